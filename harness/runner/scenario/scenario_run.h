// Plays one round of a scenario on a target.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "harness/runner/search.h"
#include "harness/runner/scenario/key_namespace.h"
#include "explore/transition_system.h"

namespace redlin::scenario {

// A move of the model, for a real client to follow. It sends whatever command it has come to by then.
struct Cue {
  Move::Kind kind = Move::Kind::send;
  std::uint32_t task = 0;
  std::uint32_t wait_ms = 0;
  bool blocks = false;
};

// The cues are followed one at a time. Then the clients race to their ends.
struct Plan {
  std::vector<Cue> cues;
  std::string circumstances;  // Its crashes and waits, in words.
};

// Keeps interpreters from one round to the next. Safe to use from several threads at once.
class Company {
 public:
  Company(Source source, std::uint32_t requests_max);

  RoundResult perform(const Plan& plan, std::uint64_t seed, Target& target);

 private:
  struct Player {
    explicit Player(Source source) : interpreter(std::move(source)) {}
    Interpreter interpreter;
    Behaviours behaviours{interpreter};
  };
  class Performance;

  std::unique_ptr<Player> hire();
  void dismiss(std::unique_ptr<Player> player);

  Source source_;
  std::uint32_t requests_max_;
  Confinement confinement_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Player>> idle_;
};

}  // namespace redlin::scenario
