// What the server says about itself: INFO, COMMAND and CONFIG.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "impl/client/client.h"
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

void server_time(const HandlerCall& call) {
  const auto& injected_ms = call.keys.store.options.clock_ms;
  const auto now = injected_ms ? std::chrono::milliseconds(injected_ms())
                               : std::chrono::system_clock::now().time_since_epoch();
  const std::int64_t now_us = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
  call.out.array(2);
  call.out.bulk(Digits(now_us / 1'000'000).view());
  call.out.bulk(Digits(now_us % 1'000'000).view());
}

std::string info_field(std::string_view name, std::string_view value) {
  return std::string(name).append(":").append(value).append("\r\n");
}

std::string info_field(std::string_view name, std::size_t value) {
  return info_field(name, std::to_string(value));
}

std::string server_info(const HandlerCall& /*call*/) {
  return info_field("redis_version", redis_version) + info_field("redlin_version", REDLIN_VERSION) +
         info_field("redis_mode", "standalone") + info_field("process_id", getpid());
}

std::string clients_info(const HandlerCall& call) {
  const std::scoped_lock lock(call.client.shared.mutex);
  return info_field("connected_clients", call.client.shared.clients.size());
}

// Of the whole process. The allocator's own figures take time in proportion to its free blocks.
std::size_t resident_bytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::string memory_info(const HandlerCall& call) {
  const std::size_t bytes = resident_bytes();
  return info_field("used_memory", bytes) + info_field("used_memory_rss", bytes) +
         info_field("maxmemory", 0) + info_field("maxmemory_policy", "noeviction") +
         info_field("number_of_cached_scripts", call.client.shared.scripts.script_count());
}

std::string keyspace_info(const HandlerCall& call) {
  std::string lines;
  for (std::size_t index = 0; index < database_count; ++index) {
    if (!call.keys.store.in_use(index)) continue;
    const Database& database = call.keys.whole(index);
    if (database.key_count() == 0) continue;
    std::size_t deadlines = 0;
    for (const DatabaseShard& shard : database.shards) deadlines += shard.key_deadline_count();
    lines += info_field("db" + std::to_string(index), "keys=" + std::to_string(database.key_count()) +
                                                          ",expires=" + std::to_string(deadlines));
  }
  return lines;
}

void info(const HandlerCall& call) {
  using Section = std::pair<std::string_view, std::string (*)(const HandlerCall&)>;
  static constexpr auto sections = std::to_array<Section>({
      {"Server", server_info},
      {"Clients", clients_info},
      {"Memory", memory_info},
      {"Persistence",
       [](const HandlerCall&) { return info_field("loading", 0) + info_field("aof_enabled", 0); }},
      {"Replication",
       [](const HandlerCall&) { return info_field("role", "master") + info_field("connected_slaves", 0); }},
      {"Cluster", [](const HandlerCall&) { return info_field("cluster_enabled", 0); }},
      {"Keyspace", keyspace_info},
  });
  std::string text;
  for (const auto& [title, fields] : sections) {
    const auto asks_for_it = [name = to_upper(title)](std::string_view word) {
      return is_word(word, name) || is_word(word, "ALL") || is_word(word, "DEFAULT") ||
             is_word(word, "EVERYTHING");
    };
    if (call.args.size() > 1 && std::ranges::none_of(call.args.subspan(1), asks_for_it)) continue;
    text.append(text.empty() ? "# " : "\r\n# ").append(title).append("\r\n").append(fields(call));
  }
  call.out.text(text);
}

std::vector<const CommandSpec*> top_level_commands() {
  std::vector<const CommandSpec*> specs;
  for (const CommandSpec& spec : command_table()) {
    if (spec.name.find(' ') == std::string_view::npos && is_served(spec)) specs.push_back(&spec);
  }
  return specs;
}

void describe_command(Output& out, const CommandSpec* spec) {
  if (spec == nullptr || !is_served(*spec)) return out.null();
  std::vector<std::string_view> flags;
  if (spec->has(CommandSpec::writes)) flags.emplace_back("write");
  if (!spec->has(CommandSpec::writes) && spec->keys.has_any()) flags.emplace_back("readonly");
  if (spec->has(CommandSpec::no_script)) flags.emplace_back("noscript");
  if (spec->has(CommandSpec::blocking)) flags.emplace_back("blocking");
  if (spec->family == Family::pubsub) flags.emplace_back("pubsub");
  if (spec->keys.count_at != 0 || spec->keys.follows_streams) flags.emplace_back("movablekeys");
  out.array(10);
  out.bulk(to_lower(spec->name));
  out.integer(spec->arity);
  out.set(flags.size());
  for (const std::string_view flag : flags) out.status(flag);
  out.integer(spec->keys.first);
  out.integer(spec->keys.last);
  out.integer(spec->keys.first == 0 ? 0 : spec->keys.step);
  // No ACL categories, tips, key specifications or subcommands.
  for (int i = 0; i < 4; ++i) out.array(0);
}

// COMMAND, and COMMAND INFO.
void command_info(const HandlerCall& call) {
  auto specs = call.args.size() > 2 ? std::vector<const CommandSpec*>() : top_level_commands();
  for (std::size_t i = 2; i < call.args.size(); ++i) specs.push_back(find_command(call.args.subspan(i, 1)));
  call.out.array(specs.size());
  for (const CommandSpec* spec : specs) describe_command(call.out, spec);
}

void command_list(const HandlerCall& call) {
  if (call.args.size() > 2) return call.out.error("ERR COMMAND LIST takes no filter here");
  const auto specs = top_level_commands();
  call.out.array(specs.size());
  for (const CommandSpec* spec : specs) call.out.bulk(to_lower(spec->name));
}

void command_getkeys(const HandlerCall& call) {
  const Args args = call.args.subspan(2);
  const CommandSpec* spec = find_command(args);
  if (spec == nullptr) return call.out.error("ERR Invalid command specified");
  if (!spec->accepts_count(args.size()))
    return call.out.error("ERR Invalid number of arguments specified for command");
  const KeyUses uses = key_uses(*spec, args);
  if (uses.empty() && !spec->has(CommandSpec::runs_script))
    return call.out.error("ERR The command has no key arguments");
  call.out.array(uses.size());
  for (const KeyUse use : uses) call.out.bulk(args[use.position]);
}

// The settings that tools ask about. None can be changed.
void config_get(const HandlerCall& call) {
  using Setting = std::pair<std::string_view, std::string_view>;
  static_assert(database_count == 16);
  std::vector<Setting> settings{{"appendonly", "no"}, {"databases", "16"},
                                {"maxmemory", "0"},   {"maxmemory-policy", "noeviction"},
                                {"save", ""},         {"timeout", "0"}};
  std::erase_if(settings, [&](const Setting& setting) {
    return std::ranges::none_of(call.args.subspan(2), [&](std::string_view pattern) {
      return glob_matches(to_lower(pattern), setting.first);
    });
  });
  call.out.map(settings.size());
  for (const auto& [name, value] : settings) {
    call.out.bulk(name);
    call.out.bulk(value);
  }
}

}  // namespace

Bindings server_commands() {
  return {
      {"TIME", server_time},
      {"INFO", info},
      {"COMMAND", command_info},
      {"COMMAND INFO", command_info},
      {"COMMAND COUNT", [](const HandlerCall& call) { call.out.count(top_level_commands().size()); }},
      {"COMMAND LIST", command_list},
      {"COMMAND GETKEYS", command_getkeys},
      // On this error redis-cli falls back to its own help.
      {"COMMAND DOCS",
       [](const HandlerCall& call) { call.out.error("ERR this server has no command documentation"); }},
      {"CONFIG GET", config_get},
      {"CONFIG SET",
       [](const HandlerCall& call) { call.out.error("ERR this server's settings cannot be changed"); }},
      {"CONFIG RESETSTAT", [](const HandlerCall& call) { call.out.ok(); }},
  };
}

}  // namespace redlin::impl
