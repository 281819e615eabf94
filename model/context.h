// All that a command can reach while it runs: the keys, the time, the dialect and the choices of its step.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "lua/sandbox.h"
#include "model/clock.h"
#include "model/keyspace.h"
#include "model/memory_budget.h"
#include "model/nondeterminism/nondeterminism.h"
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
        keys(store, clock, step_choices, database),
        memory(step_environment.observed),
        choose(*this, step_environment.observed) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  // Whether the server behaves this way. If the dialect does not say, chooses once for the whole step. The
  // choice is remembered by the address of `fact`, `quirk` or `point`.
  bool holds(const Tristate& fact) { return holds(fact, &fact); }
  bool holds(const VersionQuirk& quirk) { return holds(dialect.holds_on(quirk.holding), &quirk); }
  bool holds(Tristate fact, const void* point) {
    if (fact != Tristate::either) return fact == Tristate::yes;
    for (const auto& [known, answer] : settled_) {
      if (known == point) return answer;
    }
    return settled_.emplace_back(point, choices.pick(2) == 0).second;
  }

  // Whether the step may branch `count` more ways without passing `ways_max` paths.
  [[nodiscard]] bool could_afford(double count) const { return ways_ * count <= ways_max; }
  // The same, and if so, counts them.
  bool affords(double count) {
    if (choices.is_random()) return true;
    if (!could_afford(count)) return false;
    ways_ *= count;
    return true;
  }

  [[nodiscard]] bool may_keep_going() const { return !environment.keep_going || environment.keep_going(); }

  const StepEnvironment& environment;
  const Dialect& dialect;
  Choices& choices;
  Clock clock;
  Keyspace keys;
  MemoryBudget memory;
  bool only_counts_keys = false;            // The running script cannot tell the order of a reply to KEYS.
  bool passes_reply_on = false;             // The running script does nothing with this reply but return it.
  ReplyUse reply_use = ReplyUse::examined;  // By the running script, for a call on channels or streams.
  bool has_guessed_subscribers = false;     // The running script got a reply that unknown subscribers affect.
  Nondeterminism choose;

  Protocol protocol = Protocol::resp2;          // That the caller speaks: the client, or a running script.
  std::optional<std::string_view> client_name;  // As in Action.
  Subscriptions subscriptions;  // Of the client. Known only to a transaction, or a command that changes them.
  Caller caller = Caller::client;
  std::span<const Command> queue;  // Of the transaction that is running.

  // Whether each script that the step has used is cached. No other client can change that during the step.
  boost::container::small_vector<std::pair<std::array<char, 40>, bool>, 2> scripts_cached;
  bool flushed_scripts = false;

 private:
  static constexpr double ways_max = 1000;

  double ways_ = 1;
  boost::container::small_vector<std::pair<const void*, bool>, 2> settled_;
};

}  // namespace redlin::model
