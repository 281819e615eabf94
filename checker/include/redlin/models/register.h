// A register with read, write and compare-and-set. It starts unset, unless it is given a first value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "redlin/checker.h"

namespace redlin::checker::models {

template <class T>
struct Register {
  using State = std::optional<T>;
  enum class Kind : std::uint8_t { read, write, cas };
  struct Input {
    Kind kind = Kind::read;
    State expected{};
    State value{};
    bool operator==(const Input&) const = default;
  };
  // What a read saw, or whether a write or a compare-and-set stored its value.
  struct Output {
    State seen{};
    std::optional<bool> stored{};
    bool operator==(const Output&) const = default;
  };

  static Input read() { return {}; }
  static Input write(State value) { return {Kind::write, {}, std::move(value)}; }
  static Input cas(State expected, State value) { return {Kind::cas, std::move(expected), std::move(value)}; }
  static Output saw(State value) { return {std::move(value), {}}; }
  static Output stored(bool stored = true) { return {{}, stored}; }

  State first{};

  [[nodiscard]] State initial() const { return first; }

  static Output step(State& state, const Input& input) {
    if (input.kind == Kind::read) return saw(state);
    if (input.kind == Kind::cas && state != input.expected) return stored(false);
    state = input.value;
    return stored();
  }

  static Effect effect(const Input& input, const std::optional<Output>& output) {
    if (input.kind == Kind::write) return Effect::overwrites;
    const bool changes = input.kind == Kind::cas && input.expected != input.value && output != stored(false);
    return changes ? Effect::writes : Effect::reads;
  }

  static std::string describe_input(const Input& input) {
    if (input.kind == Kind::read) return "read";
    const auto verb = input.kind == Kind::write ? "write" : "cas " + detail::describe(input.expected);
    return verb + " " + detail::describe(input.value);
  }
  static std::string describe_output(const Output& output) {
    if (!output.stored) return detail::describe(output.seen);
    return *output.stored ? "ok" : "refused";
  }
};

}  // namespace redlin::checker::models
