// A target: something that plays rounds and records them. It is the engine, the model, or a RESP server.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "harness/client/endpoint.h"
#include "harness/client/round_and_recording.h"
#include "harness/client/target_error.h"
#include "histories/workload/capabilities.h"

namespace redlin {

// How the engine's clients are interleaved.
enum class EngineSchedule : std::uint8_t {
  mixed,     // Each round's seed chooses one of the others.
  seeded,    // Fibers that switch at lock boundaries, on a virtual clock: one seed, one history.
  lockstep,  // Whole commands, each also run on the model; every reply and the final state are compared.
  threads,   // Real threads and the real clock.
};

struct TargetOptions {
  // "engine", "model", or the URLs of one logical store. With `spawn`, URLs may hold {port} and {dir}.
  std::vector<std::string> targets;
  std::string spawn;  // A shell command that runs a server in the foreground.
  std::string bug;    // To plant in the engine.
  EngineSchedule schedule = EngineSchedule::mixed;
  Durability durability = Durability::acknowledged;
  std::string password;  // For a URL that has none.
  TlsOptions tls;
  std::chrono::milliseconds patience{10'000};  // A server that is silent for this long has hung.
  bool assume_room = false;  // Run even on a server with keys that does not tell its memory limit.
};

struct TargetInfo {
  std::string name;    // "engine", "model", or the URLs without their passwords.
  std::string server;  // As a history's header names it.
  Capabilities capabilities;
  Settings settings = default_settings();
  std::optional<std::int64_t> request_bytes_max;  // The memory that a user's program may ask the server for.
  bool has_process = false;                       // We started it, so it can be killed and paused.
  unsigned workers = 1;     // How many rounds are best played at once, not counting those that wait.
  bool real_waits = false;  // A round's pauses take real time.
  // Set for a cluster that did not refuse a transaction across slots whole.
  std::optional<Recording> cross_slot_fault;
};

// Its functions may be called from several threads at once. Destroying it removes the keys that are left,
// and ends the server if we started it.
class Target {
 public:
  virtual ~Target() = default;

  [[nodiscard]] virtual const TargetInfo& info() const = 0;

  // A prefix under which no key exists. On a target that starts each round empty, it is always the same.
  virtual std::string fresh_prefix() = 0;

  // Whether such a round is best played while no other is: it needs the whole server, or every core.
  [[nodiscard]] virtual bool wants_alone(const Requirements& requirements, std::uint64_t seed) const = 0;

  // Throws TargetError.
  virtual Recording play(const Round& round) = 0;

  // Makes ready for more rounds after an anomaly: drops connections that may be in a bad state, and restarts
  // a server of ours that has crashed or hung. False if the target is gone for good.
  virtual bool recover() { return true; }
};

// Starts or reaches the target, and probes what it supports. Throws TargetError.
std::unique_ptr<Target> open_target(const TargetOptions& options);

// Plays a program as it is, under its own key prefix, and attaches it to the history.
Recording play_program(Target& target, Program program, std::uint64_t seed);
Recording play_program(Target& target, Program program, Requirements requirements, std::uint64_t seed);

}  // namespace redlin
