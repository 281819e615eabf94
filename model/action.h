// What a connection asks of the keyspace: one atomic step.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/subscriptions.h"
#include "protocol/text.h"

namespace redlin::model {

// Names one watch, from a connection's first WATCH to the command that ends it.
using WatchId = std::uint64_t;

inline constexpr int database_count = 16;

// None unless it is the index of one of the model's databases.
inline std::optional<int> parse_database(std::string_view text) {
  const std::int64_t index = parse_integer(text).value_or(-1);
  return index >= 0 && index < database_count ? std::optional(static_cast<int>(index)) : std::nullopt;
}

struct WatchedKey {
  int database = 0;
  std::string name;
  bool operator==(const WatchedKey&) const = default;
};

struct Action {
  enum class Kind : std::uint8_t {
    command,      // Runs `command`.
    watch,        // Starts to watch `watched`, and answers OK.
    unwatch,      // Stops watching `watched`. Its reply means nothing: the connection has answered.
    transaction,  // Stops watching `watched`, and runs `queue` unless one of them was touched.
  };
  Kind kind = Kind::command;
  // It may not have run: its reply is lost, and may have been a refusal, or on some dialects an EXECABORT.
  bool may_be_discarded = false;
  Protocol protocol = Protocol::resp2;  // That the client speaks when the action starts.
  int database = 0;                     // Selected when the action starts.
  WatchId watch = 0;
  Command command;
  std::vector<Command> queue;
  std::vector<WatchedKey> watched;
  // For an action that asks for the client's name: empty if it has no name, and none if that is not known.
  std::optional<std::string> client_name;
  Subscriptions subscriptions;  // At the start of a transaction, or of a command that changes them.

  bool operator==(const Action&) const = default;
};

}  // namespace redlin::model
