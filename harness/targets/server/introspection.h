// Read-only questions to a server about itself. Any of them may be renamed away, denied or unknown there.
// Each throws TransportFailure if the server is silent or breaks the protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/client/connection.h"

namespace redlin {

// Some proxies hang up on a command that they do not know, so a closed connection counts as an error reply.
Reply call_or_error(ConnectionPool& node, const Command& command);

// Each is false or empty for any other kind of reply.
bool error_mentions(const Reply& reply, std::string_view phrase);  // In any letter case.
std::string_view error_code_of(const Reply& reply);
std::string bulk_text(const Reply& reply);
std::optional<std::int64_t> integer_of(const Reply& reply);
std::span<const Reply> items_of(const Reply& reply);

// The value that follows `name` in an array of names and values, such as HELLO's. Null if there is none.
const Reply* value_named(const Reply& pairs, std::string_view name);

// The text of INFO, which is empty if it was refused.
struct ServerInfo {
  std::string text;

  [[nodiscard]] std::optional<std::string_view> field(std::string_view name) const;
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view name) const;
};
ServerInfo ask_info(ConnectionPool& node, std::string_view section = {});
// For a proxy that refuses INFO: a script asks the shard that holds `key`, which it does not touch.
ServerInfo ask_shard_info(ConnectionPool& node, std::string_view key, std::string_view section);

// Whether its TIME agrees with this machine's.
bool shares_our_clock(ConnectionPool& node);

// Nothing if CONFIG GET is refused, and an empty string if the server has no such setting.
std::optional<std::string> ask_config(ConnectionPool& node, std::string_view name);

// These are false whenever the server refuses to tell.
//
// In any database. A fake such as miniredis has a database of every number, and does not list them, so only
// the first 1024 can be looked at. `trusts_first_databases` takes that for enough.
bool holds_no_keys(ConnectionPool& node, bool trusts_first_databases);
bool holds_nothing(ConnectionPool& node);  // No keys, functions or cached scripts, and no replica.

}  // namespace redlin
