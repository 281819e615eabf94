// A lock that starts free. Each operation replies whether it succeeded, so a blocking acquire replies true.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "redlin/checker.h"

namespace redlin::checker::models {

struct Mutex {
  using State = bool;  // Whether it is held.
  enum class Input : std::uint8_t { acquire, release };
  using Output = bool;

  static Input acquire() { return Input::acquire; }
  static Input release() { return Input::release; }

  static State initial() { return false; }

  static Output step(State& held, Input input) {
    const bool wanted = input == Input::acquire;
    return std::exchange(held, wanted) != wanted;
  }

  static Effect effect(Input /*input*/, const std::optional<Output>& succeeded) {
    return succeeded.value_or(true) ? Effect::writes : Effect::reads;
  }

  static std::string describe_input(Input input) { return input == Input::acquire ? "acquire" : "release"; }
  static std::string describe_output(Output succeeded) { return succeeded ? "ok" : "refused"; }
  static std::string describe_state(State held) { return held ? "held" : "free"; }
};

}  // namespace redlin::checker::models
