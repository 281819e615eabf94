// The interface of harness/targets. A target is the engine, the model or a RESP server. In comes a Round, and
// out goes its Recording.
//
// Only this folder starts processes and decides what a server is sent besides the rounds. On a server that is
// not proved empty it touches only the run's own keys. It judges nothing and prints nothing.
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

// Keys of redlin's that remain on a shared server after a run.
struct LeftoverKeys {
  Endpoint place;       // With the database that they are in.
  std::string pattern;  // For SCAN.
  bool of_this_run = false;
  bool in_cluster = false;
  std::optional<std::uint64_t> count = 0;  // Absent if the server could not be searched.
};

struct TargetOptions {
  // "engine", "model", or the URLs of one logical store. With `spawn`, URLs may hold {port} and {dir}.
  std::vector<std::string> targets;
  std::string spawn;                   // A shell command that runs a server in the foreground.
  std::vector<std::string> replicas;   // URLs.
  std::uint32_t spawned_replicas = 0;  // More servers to start with `spawn`, as replicas of the first.
  std::uint32_t cluster_size = 0;      // If not 0, so many are started, as one cluster.
  std::string bug;                     // To plant in the engine.
  EngineSchedule schedule = EngineSchedule::mixed;
  Durability durability = Durability::acknowledged;
  std::string password;  // For a URL that has none.
  TlsOptions tls;
  std::chrono::milliseconds patience{10'000};  // A server that is silent for this long has hung.
  bool assume_room = false;       // Run even on a server with keys that does not tell its memory limit.
  bool adds_no_keys = false;      // So its memory limit does not matter.
  std::vector<std::string> skip;  // Never sent. As coverage_name() spells them.
  bool hash_tag = false;          // Keep each round's keys on one shard of a proxy.
  std::uint32_t clients = 0;      // If not 0, a round may have so many.
  std::function<void(const LeftoverKeys&)> on_leftover_keys;  // Optional. Called as the target is destroyed.
};

struct TargetInfo {
  std::string name;    // "engine", "model", or the URLs without their passwords.
  std::string server;  // As a history's header names it.
  Capabilities capabilities;
  Settings settings = default_settings();
  std::optional<std::int64_t> request_bytes_max;  // The memory that a user's program may ask the server for.
  bool has_process = false;                       // We started it, so it can be killed and paused.
  std::uint32_t spawned_nodes = 0;                // With its replicas, or the other nodes of its cluster.
  bool is_own_cluster = false;                    // We made it, so its slots can be moved.
  unsigned workers = 1;     // How many rounds to play at once, not counting those that mostly sleep.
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

  // A key prefix under which no key exists. A target that starts each round empty needs only one.
  virtual std::string fresh_prefix() { return "redlin:"; }

  // Whether such a round should run with no other beside it, as it needs the whole server or every core.
  [[nodiscard]] virtual bool wants_alone(const Requirements& /*requirements*/, std::uint64_t /*seed*/) const {
    return false;
  }

  // Waits while other rounds hold the connections that it needs. Throws TargetError.
  virtual Recording play(const Round& round) = 0;

  // Makes ready for more rounds after an anomaly: drops connections that may be in a bad state, and restarts
  // a server of ours that has crashed or hung. False if the target is gone for good.
  virtual bool recover() { return true; }
  // The first part of that alone, which rounds in flight do not notice.
  virtual void drop_connections() {}
  // Has the next recover() restart the server. False unless it is ours, and started empty.
  virtual bool request_restart() { return false; }

  // An evicted key looks like a lost write, so play() asks a server about evictions after each round, which
  // takes 5% of a run's CPU time. Once they are deferred it asks seldom, and the caller must call
  // require_no_eviction() before it believes that a round failed. That ends the deferral, and throws
  // TargetError.
  virtual void defer_eviction_checks() {}
  virtual void require_no_eviction() {}
};

// Starts or reaches the target, and probes what it supports. Throws TargetError.
std::unique_ptr<Target> open_target(const TargetOptions& options);

// Plays a program as it is, under its own key prefix, and attaches it to the history.
Recording play_program(Target& target, Program program, std::uint64_t seed);
Recording play_program(Target& target, Program program, Requirements requirements, std::uint64_t seed);

}  // namespace redlin
