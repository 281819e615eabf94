// A register with read, write and compare-and-set. It starts unset, unless it is given a first value. T needs
// < and ==.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "redlin/checker.h"
#include "redlin/detail/shortcuts.h"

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

  [[nodiscard]] Verdict shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                                 const Options& options) const {
    detail::Elements<State> number;
    number(first);
    std::vector<detail::RegisterCall> numbered;
    for (const auto& [input, output] : calls) {
      auto& call = numbered.emplace_back();
      if (input.kind == Kind::read && output) call.expected = number(output->seen);
      if (effect(input, output) != Effect::reads) call.stored = number(input.value);
      if (input.kind != Kind::cas || (!output && !call.stored)) continue;
      // One that was lost and failed may as well not have happened. One that returned had to do either.
      if (!output && !spans[numbered.size() - 1].lost)
        return Undecided{"a compare-and-set has no known outcome"};
      call.expected = number(input.expected);
      call.matches = output != stored(false);
    }
    return detail::search_register(numbered, number.size(), spans, options);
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
