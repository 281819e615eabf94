// What the server says about itself: INFO, CONFIG and their like.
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

std::string server_info(const HandlerCall& call) {
  return info_field("redis_version", redis_version) + info_field("redlin_version", REDLIN_VERSION) +
         info_field("redis_mode", "standalone") + info_field("process_id", getpid()) +
         info_field("tcp_port", call.client.shared.port);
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

void memory_stats(const HandlerCall& call) {
  call.out.map(1);
  call.out.bulk("total.allocated");
  call.out.count(resident_bytes());
}

// Commands are not timed, so the log is empty, as in a Redis that has it turned off.
void slowlog_get(const HandlerCall& call) {
  if (call.args.size() > 3) return call.fail_arity();
  if (call.args.size() == 2 || call.integer(2, -1)) call.out.array(0);
}

}  // namespace

Bindings server_commands() {
  return {
      {"TIME", server_time},
      {"INFO", info},
      {"MEMORY STATS", memory_stats},
      {"SLOWLOG GET", slowlog_get},
      {"SLOWLOG LEN", [](const HandlerCall& call) { call.out.integer(0); }},
      {"MODULE LIST", [](const HandlerCall& call) { call.out.array(0); }},
      {"CONFIG GET", config_get},
      {"CONFIG SET",
       [](const HandlerCall& call) { call.out.error("ERR this server's settings cannot be changed"); }},
      {"CONFIG RESETSTAT", [](const HandlerCall& call) { call.out.ok(); }},
  };
}

}  // namespace redlin::impl
