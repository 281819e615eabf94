#include "harness/targets/server/server_settings.h"

#include <algorithm>
#include <functional>

#include "harness/targets/server/introspection.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Slow scripts take 3 ms, but far longer on a loaded machine.
constexpr std::int64_t safe_lua_time_limit_ms = 1000;

// The least number that is refused, by bisection. Nothing unless 0 is taken and `beyond` is refused.
std::optional<std::int64_t> first_refused(std::int64_t beyond,
                                          const std::function<bool(std::int64_t)>& takes) {
  if (!takes(0) || takes(beyond)) return std::nullopt;
  for (std::int64_t taken = 0; beyond - taken > 1;) {
    const std::int64_t middle = taken + (beyond - taken) / 2;
    (takes(middle) ? taken : beyond) = middle;
  }
  return beyond;
}

std::optional<std::int64_t> probe_databases(ConnectionPool& node) {
  Scheduler scheduler;
  const std::unique_ptr<ClientConnection> connection = node.take(scheduler);
  return first_refused(INT32_MAX, [&](std::int64_t database) {
    return !connection->call({"SELECT", std::to_string(database)}).is<Error>();
  });
}

// GETBIT refuses an offset past the limit, and allocates nothing.
std::optional<std::int64_t> probe_bulk_limit(ConnectionPool& node, const std::string& key) {
  return first_refused(std::int64_t{1} << 40U, [&](std::int64_t bytes) {
    return !call_or_error(node, {"GETBIT", key, std::to_string(bytes * 8)}).is<Error>();
  });
}

// Lua's < and SORT ALPHA both use the locale, and any but C puts "a" before "B".
std::optional<bool> probe_collation(ConnectionPool& node, const std::string& key, const Capabilities& known) {
  if (!known.lacks.contains("EVAL")) {
    const Reply reply = call_or_error(node, {"EVAL", "return 'B' < 'a' and 1 or 0", "1", key});
    if (const auto* answer = reply.as<Integer>()) return answer->value == 1;
  }
  if (known.lacks.contains("RPUSH") || known.lacks.contains("SORT") || known.lacks.contains("SORT ALPHA"))
    return std::nullopt;
  const std::vector<Command> commands{{"RPUSH", key, "a", "B"}, {"SORT", key, "ALPHA"}, {"DEL", key}};
  const Reply sorted = node.call_all(commands)[1];
  if (!sorted.is<Array>() || sorted.as<Array>()->size() != 2) return std::nullopt;
  return bulk_text(sorted.as<Array>()->front()) == "B";
}

// A call that is refused for its arguments, or does nothing.
Command harmless_call(const CommandSpec& spec) {
  if (spec.arity == 1 || spec.name.starts_with("FLUSH")) return {spec.name, "NOSUCH"};
  return spec.name == "COMMAND" ? Command{"COMMAND", "COUNT"} : Command{spec.name};
}

}  // namespace

Settings read_settings(ConnectionPool& node) {
  const auto lua_time_limit = ask_config(node, "lua-time-limit");
  if (!lua_time_limit) return {};
  const auto configured = [&](std::string_view name) { return ask_config(node, name).value_or(""); };
  Settings settings{.proto_max_bulk_len = parse_integer(configured("proto-max-bulk-len")),
                    .lua_time_limit_ms = parse_integer(*lua_time_limit),
                    .writable_replica = configured("replica-read-only") == "no" &&
                                        ask_info(node, "replication").field("role") == "slave",
                    .import_mode = configured("import-mode") == "yes"};
  if (configured("cluster-enabled") != "yes") settings.databases = parse_integer(configured("databases"));
  return settings;
}

Settings ask_settings(ConnectionPool& node, const std::string& key, Capabilities& capabilities) {
  const auto& lacks = capabilities.lacks;
  Settings settings = read_settings(node);
  settings.collates_by_bytes = probe_collation(node, key, capabilities);
  const bool has_config = ask_config(node, "lua-time-limit").has_value();
  if (capabilities.cluster) settings.databases.reset();
  if (!settings.databases && capabilities.has_databases()) settings.databases = probe_databases(node);
  if (!settings.proto_max_bulk_len && !lacks.contains("GETBIT"))
    settings.proto_max_bulk_len = probe_bulk_limit(node, key);

  // HELLO answers where an ACL denies INFO and CONFIG.
  const Reply hello = call_or_error(node, {"HELLO"});
  const auto hello_says = [&](std::string_view name, std::string_view value) {
    const Reply* found = value_named(hello, name);
    return found != nullptr && bulk_text(*found) == value;
  };
  const bool is_replica =
      hello_says("role", "replica") || ask_info(node, "replication").field("role") == "slave";
  if (is_replica) {
    settings.writable_replica = !call_or_error(node, {"DEL", key}).is<Error>();
  } else if (!has_config && hello_says("server", "valkey") && !lacks.contains("PEXPIRE")) {
    // In import mode a key outlasts a deadline in the past.
    const std::vector<Command> commands{{"SET", key, "1"}, {"PEXPIRE", key, "-1"}, {"DEL", key}};
    const std::vector<Reply> replies = node.call_all(commands);
    settings.import_mode = replies[1] == Reply(Integer{1}) && replies[2] == Reply(Integer{1});
  }

  const std::int64_t limit_ms = settings.lua_time_limit_ms.value_or(0);
  const auto leave_out = [&](std::string_view name, const char* reason) {
    capabilities.add_lack(name, {Lack::Cause::unsafe, reason});
  };
  if (!has_config || (limit_ms > 0 && limit_ms < safe_lua_time_limit_ms))
    leave_out(features::slow_scripts, "lua-time-limit is unknown, or under 1 s");
  if (settings.writable_replica || settings.import_mode)
    leave_out(features::expiry, "keys do not expire on a writable replica, or in import mode");
  if (!settings.collates_by_bytes.value_or(true)) {
    for (const auto* name : {"SORT ALPHA", "SORT_RO ALPHA"})
      leave_out(name, "the locale does not order by bytes");
  }
  return settings;
}

Settings common_settings(Settings first, const Settings& second) {
  const auto keep_if_equal = [](auto& ours, const auto& theirs) {
    if (ours != theirs) ours.reset();
  };
  keep_if_equal(first.databases, second.databases);
  keep_if_equal(first.proto_max_bulk_len, second.proto_max_bulk_len);
  keep_if_equal(first.lua_time_limit_ms, second.lua_time_limit_ms);
  keep_if_equal(first.collates_by_bytes, second.collates_by_bytes);
  first.writable_replica |= second.writable_replica;
  first.import_mode |= second.import_mode;
  return first;
}

std::set<std::string> ask_missing_commands(ConnectionPool& node, Capabilities& capabilities,
                                           const std::set<std::string, std::less<>>& present) {
  std::set<std::string> missing;
  for (const CommandSpec& spec : command_table()) {
    const bool is_subcommand = spec.name.find(' ') != std::string_view::npos;
    const bool reaches_all = spec.has(CommandSpec::server_wide) || spec.name == "FUNCTION";
    if (is_subcommand || present.contains(spec.name) || (reaches_all && !capabilities.exclusive)) continue;
    const Command call = harmless_call(spec);
    const Reply reply = call_or_error(node, call);
    if (error_mentions(reply, "unknown command")) {
      missing.emplace(spec.name);
      capabilities.add_lack(spec.name, refusal_of_probe(call, reply));
    }
    if (!reply.is<Error>()) node.clear();  // It may have changed its connection, as QUIT does.
  }
  return missing;
}

}  // namespace redlin
