// All that a command can reach while it runs: the keys, the time, the dialect and the choices of its step.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "model/clock.h"
#include "model/keyspace.h"
#include "model/memory_budget.h"
#include "model/step.h"
#include "model/version_quirks.h"

namespace redlin::model {

enum class Caller : std::uint8_t { client, woken_client, transaction, script };

class Context {
 public:
  Context(Store& store, Choices& step_choices, const StepEnvironment& step_environment, int database)
      : environment(step_environment),
        dialect(*step_environment.dialect),
        choices(step_choices),
        clock(step_environment, step_choices),
        keys(store, clock, database),
        memory(step_environment.observed),
        observed(step_environment.observed) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  // Where the dialect leaves the point open, chooses, once for the step. `fact` is a member of `dialect`.
  bool holds(const Tristate& fact) { return holds(fact, &fact); }
  bool holds(const VersionQuirk& quirk) { return holds(dialect.holds_on(quirk.holding), &quirk); }
  bool holds(Tristate fact, const void* point) {
    if (fact != Tristate::either) return fact == Tristate::yes;
    for (const auto& [known, answer] : settled_) {
      if (known == point) return answer;
    }
    return settled_.emplace_back(point, choices.pick(2) == 0).second;
  }

  // Takes a fork of `count` ways out of the step's allowance. False if too little is left.
  bool affords(double count) {
    if (choices.is_random()) return true;
    if (ways_ * count > ways_max) return false;
    ways_ *= count;
    return true;
  }

  const StepEnvironment& environment;
  const Dialect& dialect;
  Choices& choices;
  Clock clock;
  Keyspace keys;
  MemoryBudget memory;

  Caller caller = Caller::client;
  const Reply* observed;                // Of the command that is running. Null inside a script.
  const Reply* script_reply = nullptr;  // Inside a script, the observed reply of the script, if there is one.

  std::span<const Command> queue;  // Of the transaction that is running.

  // Set by the step's first script: the error of a server that refuses writes throughout the step, or null.
  std::optional<const Error*> lasting_refusal;
  // Whether each script that the step has looked up or run is cached. No other client can change that
  // meanwhile.
  boost::container::small_vector<std::pair<std::array<char, 40>, bool>, 2> scripts_cached;
  bool flushed_scripts = false;

  // What stands before each "0" and "-0" of an observed reply, so that many scores need only one look at it.
  struct Zeros {
    const Reply* guide = nullptr;
    std::set<std::string_view> before_negative;
    std::vector<std::string_view> before_positive;
  } zeros;

 private:
  static constexpr double ways_max = 1000;

  double ways_ = 1;
  boost::container::small_vector<std::pair<const void*, bool>, 2> settled_;
};

}  // namespace redlin::model
