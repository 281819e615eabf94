#include "harness/targets/server/introspection.h"

#include <fmt/core.h>

#include "protocol/text.h"

namespace redlin {
namespace {

constexpr int databases_visited_max = 1024;

// DBSIZE alone is no proof, as Kvrocks answers it from a count that it does not keep up to date.
bool selected_database_is_empty(ClientConnection& connection) {
  const Reply size = connection.call({"DBSIZE"});
  if (!size.is<Error>() && size != Reply(Integer{0})) return false;
  const Reply key = connection.call({"RANDOMKEY"});
  // Kvrocks says that there is none with an empty string.
  if (!key.is<Error>() && key != Reply(Bulk{""})) return key.is<Null>();
  return connection.call({"SCAN", "0"}) == Reply(Array{Bulk{"0"}, Array{}});
}

bool lists_keys(std::string_view keyspace) {
  constexpr std::string_view label = ":keys=";
  for (auto at = keyspace.find(label); at != std::string_view::npos; at = keyspace.find(label, at + 1)) {
    if (!keyspace.substr(at + label.size()).starts_with("0,")) return true;
  }
  return false;
}

bool clock_agrees_once(ConnectionPool& node) {
  const std::int64_t before_ns = unix_ns_at(monotonic_ns());
  const Reply reply = call_or_error(node, {"TIME"});
  const std::int64_t after_ns = unix_ns_at(monotonic_ns());
  const Array* parts = reply.as<Array>();
  if (parts == nullptr || parts->size() != 2) return false;
  const std::int64_t seconds = parse_integer(bulk_text((*parts)[0])).value_or(0);
  const std::int64_t micros = parse_integer(bulk_text((*parts)[1])).value_or(0);
  if (seconds < before_ns / second_ns || seconds > after_ns / second_ns || micros < 0 || micros > 999'999)
    return false;
  const std::int64_t server_ns = seconds * second_ns + micros * microsecond_ns;
  return before_ns - microsecond_ns <= server_ns && server_ns <= after_ns &&
         after_ns - before_ns < millisecond_ns;
}

}  // namespace

Reply call_or_error(ConnectionPool& node, const Command& command) {
  try {
    return node.call(command);
  } catch (const TransportFailure& failure) {
    if (failure.cause != TransportFailure::Cause::closed) throw;
    return Error{"ERR"};
  }
}

std::string_view error_code_of(const Reply& reply) {
  return reply.is<Error>() ? reply.as<Error>()->code() : "";
}

bool error_mentions(const Reply& reply, std::string_view phrase) {
  return reply.is<Error>() && to_lower(reply.as<Error>()->text).find(to_lower(phrase)) != std::string::npos;
}

std::string bulk_text(const Reply& reply) { return reply.is<Bulk>() ? reply.as<Bulk>()->bytes : ""; }

std::optional<std::int64_t> integer_of(const Reply& reply) {
  return reply.is<Integer>() ? std::optional(reply.as<Integer>()->value) : std::nullopt;
}

std::span<const Reply> items_of(const Reply& reply) {
  return reply.is<Array>() ? std::span<const Reply>(*reply.as<Array>()) : std::span<const Reply>();
}

const Reply* value_named(const Reply& pairs, std::string_view name) {
  const Array* items = pairs.as<Array>();
  for (std::size_t i = 0; items != nullptr && i + 1 < items->size(); i += 2) {
    if (bulk_text((*items)[i]) == name) return &(*items)[i + 1];
  }
  return nullptr;
}

std::optional<std::string_view> ServerInfo::field(std::string_view name) const {
  const std::string label = fmt::format("\n{}:", name);
  const std::size_t line = text.starts_with(label.substr(1)) ? 0 : text.find(label);
  if (line == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(text).substr(text.find(':', line) + 1);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::optional<std::int64_t> ServerInfo::number(std::string_view name) const {
  return parse_integer(field(name).value_or(""));
}

ServerInfo ask_info(ConnectionPool& node, std::string_view section) {
  return {bulk_text(call_or_error(node, section.empty() ? Command{"INFO"} : Command{"INFO", section}))};
}

ServerInfo ask_shard_info(ConnectionPool& node, std::string_view key, std::string_view section) {
  return {bulk_text(call_or_error(node, {"EVAL", "return redis.call('INFO',ARGV[1])", "1", key, section}))};
}

bool shares_our_clock(ConnectionPool& node) {
  // A slow round trip proves nothing, so it is tried several times.
  for (int attempt = 0; attempt < 20; ++attempt) {
    if (clock_agrees_once(node)) return true;
  }
  return false;
}

std::optional<std::string> ask_config(ConnectionPool& node, std::string_view name) {
  const Reply reply = call_or_error(node, {"CONFIG", "GET", name});
  if (!reply.is<Array>()) return std::nullopt;
  const Reply* value = value_named(reply, name);
  return value != nullptr ? bulk_text(*value) : "";
}

bool holds_no_keys(ConnectionPool& node, bool trusts_first_databases) {
  const std::string keyspace = ask_info(node, "keyspace").text;
  if (lists_keys(keyspace)) return false;
  try {
    Scheduler scheduler;
    const std::unique_ptr<ClientConnection> connection = node.take(scheduler);
    if (!selected_database_is_empty(*connection)) return false;
    // Redis and Valkey list every database that holds a key, and nothing else. Other servers are asked about
    // each database.
    if (keyspace == "# Keyspace\r\n") return true;
    for (int database = 0; database < databases_visited_max; ++database) {
      const Reply selected = connection->call({"SELECT", std::to_string(database)});
      if (selected.is<Error>())
        return error_mentions(selected, "out of range") || error_mentions(selected, "cluster mode");
      if (!selected_database_is_empty(*connection)) return false;
    }
    if (trusts_first_databases && !connection->call({"SELECT", std::to_string(INT32_MAX)}).is<Error>())
      return true;
  } catch (const TransportFailure& failure) {
    if (failure.cause != TransportFailure::Cause::closed) throw;
    return false;
  }
  // Some servers with one database answer OK to any SELECT.
  return keyspace.starts_with("# Keyspace");
}

bool holds_nothing(ConnectionPool& node) {
  if (!holds_no_keys(node, false)) return false;
  const ServerInfo info = ask_info(node);
  if (info.field("role") == "slave" || info.number("number_of_cached_scripts") > 0) return false;
  // FLUSHALL also empties the other namespaces of Kvrocks, whose keys we cannot see.
  if (info.field("kvrocks_version")) {
    const Reply namespaces = call_or_error(node, {"NAMESPACE", "GET", "*"});
    if (!namespaces.is<Array>() || namespaces.as<Array>()->size() > 2) return false;
  }
  if (info.number("number_of_libraries") == 0) return true;  // An ACL may deny FUNCTION LIST.
  // Where FUNCTION is skipped or unknown, nothing that we send can remove a function.
  if (node.skips({"FUNCTION"})) return true;
  const Reply functions = call_or_error(node, {"FUNCTION", "LIST"});
  return functions == Reply(Array{}) || error_mentions(functions, "unknown command");
}

}  // namespace redlin
