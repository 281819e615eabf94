// A history: what each client sent, what came back, and when. Judging needs nothing else.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "histories/format/program.h"
#include "protocol/command.h"
#include "protocol/reply.h"
#include "protocol/settings.h"

namespace redlin {

inline constexpr std::int64_t never_ns = std::numeric_limits<std::int64_t>::max();

struct Operation {
  std::uint32_t client = 0;  // Dense, from 0: an index into History::clients.
  std::uint32_t line = 0;    // In the file that it came from; 0 when it was recorded here.
  std::int64_t call_ns = 0;
  // For a lost operation, the time after which it cannot take effect: `until`, or never_ns.
  std::int64_t return_ns = never_ns;
  Command command;
  // Absent when lost. Absent too when forgotten: the command took effect, but any reply will do.
  std::optional<Reply> reply;
  bool lost = false;  // No reply came, so it may never have taken effect.
  // The server sent `reply` unasked, as it does a subscription's message. The command is then push_command(),
  // which is never sent, and `call_ns` is that of the client's operation before.
  bool is_push = false;
  // Nobody sent it. It helps to build the state in which the history starts, so it precedes every operation
  // that was sent. It has no reply, and its client sends nothing else.
  bool is_start = false;
};

inline const Command& push_command() {
  static const Command command{"(push)"};
  return command;
}

// Something that happened to the system under test, rather than a command.
struct Event {
  // At a restart the server was killed at `time_ns` and served again from `end_ns`.
  // From a gap on, the history may lack something that happened, for the reason in `text`.
  // At a sync, the replica that serves `client` has applied all that returned before `time_ns`.
  // During a move, keys go from one node of a cluster to another.
  enum class Kind : std::uint8_t { restart, cut, pause, note, gap, sync, move };
  Kind kind = Kind::note;
  std::int64_t time_ns = 0;
  std::int64_t end_ns = 0;
  std::optional<std::uint32_t> client;
  std::string text;
};

enum class Durability : std::uint8_t {
  acknowledged,  // Every acknowledged write survives a restart.
  snapshot,      // A restart may lose the latest writes, but never part of a transaction or script.
};

// The `text` of a restart at which another server took over.
inline constexpr std::string_view failover_text = "failover";

inline constexpr std::string_view replica_role = "replica";

// One of several servers that each hold their own keys and scripts, as in a cluster, or else a replica of the
// primary.
struct ServerNode {
  std::string name;
  std::string role = "primary";      // Or replica_role. A history with any other cannot be judged.
  std::vector<std::string> clients;  // The names of those that it served.
};

struct Header {
  // In version 1, a connection that speaks RESP3 or subscribes cannot be judged, as the file has neither the
  // types of its replies nor its pushes.
  int version = 2;
  std::string title;
  std::string server;      // Such as "redis 7.0.15". Selects the dialect.
  std::string key_prefix;  // What every key starts with.
  std::optional<std::uint64_t> seed;
  std::optional<std::int64_t> epoch_ns;  // The Unix time of clock zero, for EXPIREAT.
  bool script_cache_unknown = false;     // Any script may be cached at the start.
  Durability durability = Durability::acknowledged;
  std::string anomaly;  // In a saved failure, the kind that it was found as, such as "torn-exec".
  std::string bug;      // In a regression, the engine's planted bug that it exposes.
  Settings settings;
  bool time_unit_assumed = false;  // Its file names no unit, so the times were taken for nanoseconds.
  // No client outside the history subscribes to its channels, so PUBLISH's count can be judged exactly.
  bool no_other_subscribers = false;
  // If there are any, then nothing is known of a key that matches none of these patterns.
  std::vector<std::string> known_keys;

  // These two have lines of their own in a file, since a recorder learns them as it goes.
  std::vector<std::string> scripts;  // The texts of scripts that it runs by their digests but never sends.
  std::vector<ServerNode> nodes;     // Empty for one server.
};

struct History {
  Header header;
  std::vector<std::string> clients;   // Their names.
  std::vector<Operation> operations;  // Each client's are in the order that it sent them.
  std::vector<Event> events;
  std::optional<Program> program;  // What `replay` runs. Without it, see program_of().
};

}  // namespace redlin
