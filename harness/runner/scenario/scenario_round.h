// Plays one round of a scenario on a target.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "explore/transition_system.h"
#include "harness/runner/run_loop.h"
#include "harness/runner/scenario/key_namespace.h"

namespace redlin::scenario {

// A move of the model, for a real client to follow. It sends whatever command it has come to by then.
struct ScheduleStep {
  ScenarioMove::Kind kind = ScenarioMove::Kind::send;
  std::uint32_t task = 0;
  std::uint32_t wait_ms = 0;
  bool blocks = false;
};

// The steps are followed one at a time. Then the clients race to their ends.
struct ScenarioSchedule {
  std::vector<ScheduleStep> steps;
  std::string circumstances;  // Its crashes and waits, in words.
};

// Keeps interpreters from one round to the next. Safe to use from several threads at once.
class InterpreterPool {
 public:
  InterpreterPool(ScenarioFile source, std::uint32_t requests_max);

  RoundResult play(const ScenarioSchedule& plan, std::uint64_t seed, Target& target);
  // The points that the scenario must reach, and that no round has.
  [[nodiscard]] std::set<std::string, std::less<>> unreached();

 private:
  struct PooledInterpreter {
    explicit PooledInterpreter(ScenarioFile source) : interpreter(std::move(source)) {}
    Interpreter interpreter;
    ClientStateTree client_states{interpreter};
  };
  class ScenarioRound;

  std::unique_ptr<PooledInterpreter> take();
  void give_back(std::unique_ptr<PooledInterpreter> pooled);

  ScenarioFile source_;
  std::uint32_t requests_max_;
  KeyNamespace key_namespace_;
  std::mutex mutex_;  // Guards these two, and the shared state of each round.
  std::set<std::string, std::less<>> unreached_;
  std::vector<std::unique_ptr<PooledInterpreter>> idle_;
};

}  // namespace redlin::scenario
