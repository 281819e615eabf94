// A store of strings with get, put and append. Each key starts as the empty string.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "redlin/checker.h"
#include "redlin/models/per_key.h"

namespace redlin::checker::models {

// One key's string.
struct Text {
  using State = std::string;
  enum class Kind : std::uint8_t { get, put, append };
  struct Input {
    Kind kind = Kind::get;
    std::string value{};
    bool operator==(const Input&) const = default;
  };
  using Output = std::string;  // Empty for a put or an append.

  static Input get() { return {}; }
  static Input put(std::string value) { return {Kind::put, std::move(value)}; }
  static Input append(std::string value) { return {Kind::append, std::move(value)}; }

  static State initial() { return {}; }

  static Output step(State& text, const Input& input) {
    if (input.kind == Kind::get) return text;
    if (input.kind == Kind::put) text.clear();
    text += input.value;
    return {};
  }

  static Effect effect(const Input& input, const std::optional<Output>& /*output*/) {
    if (input.kind == Kind::get) return Effect::reads;
    return input.kind == Kind::put ? Effect::overwrites : Effect::writes;
  }

  static Verdict shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                          const Options& options);

  static std::string describe_input(const Input& input) {
    if (input.kind == Kind::get) return "get";
    return (input.kind == Kind::put ? "put " : "append ") + detail::describe(input.value);
  }
};

// An input is a key and what to do to it: {"name", Text::append("x")}.
using Kv = PerKey<std::string, Text>;

}  // namespace redlin::checker::models
