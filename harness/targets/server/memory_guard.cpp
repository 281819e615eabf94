#include "harness/targets/server/memory_guard.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/client/target_error.h"
#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A run adds about 5 MB to Redis 7.0 at its peak, most of it latency histograms and the buffers of clients.
constexpr std::int64_t room_to_start_bytes = std::int64_t{32} << 20U;
constexpr std::int64_t room_to_go_on_bytes = std::int64_t{8} << 20U;

double in_megabytes(std::int64_t bytes) {
  return static_cast<double>(std::max<std::int64_t>(bytes, 0)) / (1U << 20U);
}

// For a server that refuses INFO.
std::optional<std::int64_t> allocated_bytes(ConnectionPool& node) {
  const Reply stats = call_or_error(node, {"MEMORY", "STATS"});
  const Reply* total = value_named(stats, "total.allocated");
  if (total == nullptr || !total->is<Integer>()) return std::nullopt;
  return total->as<Integer>()->value;
}

struct Memory {
  std::optional<std::int64_t> limit_bytes;  // Zero: there is none.
  std::optional<std::int64_t> used_bytes;
  bool may_evict = true;
  bool from_info = false;
};

ServerInfo info_of(ConnectionPool& node, const std::string& shard_key, std::string_view section) {
  return shard_key.empty() ? ask_info(node, section) : ask_shard_info(node, shard_key, section);
}

// One key for each shard behind a proxy, or none if a script cannot tell. Keys are tried until a shard with
// an even share of them would be missed less than once in a million runs.
std::vector<std::string> find_shard_keys(ConnectionPool& node) {
  constexpr std::size_t tries_per_shard = 32;
  constexpr std::size_t shards_max = 1024;
  std::map<std::string, std::string> key_by_run_id;
  for (std::size_t tries = 0; tries < tries_per_shard * (key_by_run_id.size() + 1); ++tries) {
    const std::string key = "redlin:" + sha1_hex(std::to_string(tries));
    const ServerInfo info = ask_shard_info(node, key, "server");
    const auto run_id = info.field("run_id");
    if (!run_id || key_by_run_id.size() > shards_max) return {};
    key_by_run_id.emplace(*run_id, key);
  }
  std::vector<std::string> keys;
  for (const auto& [run_id, key] : key_by_run_id) keys.push_back(key);
  return keys;
}

Memory ask_memory(ConnectionPool& node, const std::string& shard_key) {
  const ServerInfo info = info_of(node, shard_key, "memory");
  if (const auto limit = info.number("maxmemory"))
    return {limit, info.number("used_memory"), info.field("maxmemory_policy") != "noeviction", true};
  const auto setting = ask_config(node, "maxmemory");
  if (!setting) return {};
  const auto limit = setting->empty() ? 0 : parse_integer(*setting);
  if (limit.value_or(0) == 0) return {limit};
  return {limit, allocated_bytes(node), ask_config(node, "maxmemory-policy") != "noeviction"};
}

}  // namespace

void MemoryGuard::require_room(ConnectionPool& node) {
  const std::scoped_lock lock(mutex_);
  if (!nodes_.contains(&node)) require_room_on(node, "");
}

// With the mutex held.
void MemoryGuard::require_room_on(ConnectionPool& node, const std::string& shard_key) {
  const std::string url = (shard_key.empty() ? "" : "a shard of ") + printable(node.endpoint().url());
  const Memory memory = ask_memory(node, shard_key);
  Watched watched{.has_info = memory.from_info, .shard_key = shard_key};
  const std::int64_t limit_bytes = memory.limit_bytes.value_or(0);
  if (!memory.limit_bytes || (limit_bytes > 0 && !memory.used_bytes)) {
    if (!assume_room_ && !holds_no_keys(node, true)) {
      // An ACL that denies INFO denies it to scripts too.
      const bool may_be_proxy = shard_key.empty() && error_code_of(call_or_error(node, {"INFO"})) != "NOPERM";
      const auto shard_keys = may_be_proxy ? find_shard_keys(node) : std::vector<std::string>();
      for (const std::string& key : shard_keys) require_room_on(node, key);
      if (!shard_keys.empty()) return;
      throw TargetError(fmt::format(
          "{} may hold keys, and does not tell how much memory it has left, so a run could make it evict "
          "them. Let redlin send INFO, or pass --assume-room if the server has {:.0f} MB to spare",
          url, in_megabytes(room_to_start_bytes)));
    }
  } else if (limit_bytes > 0) {
    const std::int64_t room_bytes = limit_bytes - memory.used_bytes.value_or(0);
    if (room_bytes >= room_to_start_bytes) {
      watched.limit_bytes = limit_bytes;
      room_bytes_ = std::min(room_bytes_.value_or(room_bytes), room_bytes);
    } else if (memory.may_evict || !holds_no_keys(node, false)) {
      throw TargetError(fmt::format(
          "{} has {:.1f} MB left below its maxmemory, so a run could make it {}. redlin needs {:.0f} MB: "
          "raise maxmemory, or test another server with the same settings",
          url, in_megabytes(room_bytes), memory.may_evict ? "evict keys" : "refuse its clients' writes",
          in_megabytes(room_to_start_bytes)));
    }
  }
  if (memory.from_info) watched.evicted_keys = info_of(node, shard_key, "stats").number("evicted_keys");
  nodes_.emplace(&node, watched);
}

void MemoryGuard::require_no_eviction(ConnectionPool& node, bool may_skip) {
  std::vector<Watched*> shards;  // None is ever removed.
  {
    const std::scoped_lock lock(mutex_);
    for (auto [each, end] = nodes_.equal_range(&node); each != end; ++each) shards.push_back(&each->second);
  }
  for (Watched* shard : shards) require_no_eviction_on(node, *shard, may_skip);
}

void MemoryGuard::require_no_eviction_on(ConnectionPool& node, Watched& shared, bool may_skip) {
  std::unique_lock lock(mutex_);
  if (may_skip && monotonic_ns() < shared.skip_until_ns) return;
  const Watched watched = shared;
  if (!watched.limit_bytes) shared.skip_until_ns = monotonic_ns() + 50 * millisecond_ns;
  lock.unlock();
  std::optional<std::int64_t> evicted_keys;
  std::optional<std::int64_t> used_bytes;
  try {
    if (watched.evicted_keys) evicted_keys = info_of(node, watched.shard_key, "stats").number("evicted_keys");
    if (watched.limit_bytes)
      used_bytes = watched.has_info ? info_of(node, watched.shard_key, "memory").number("used_memory")
                                    : allocated_bytes(node);
  } catch (const TransportFailure&) {
    return;  // The next round will report it.
  }
  const std::string url = printable(node.endpoint().url());
  if (evicted_keys > watched.evicted_keys) {
    throw TargetError(fmt::format(
        "stopped, as {} began to evict keys, which no check can tell from lost writes. Raise its maxmemory",
        url));
  }
  if (used_bytes && watched.limit_bytes && *watched.limit_bytes - *used_bytes < room_to_go_on_bytes) {
    throw TargetError(fmt::format("stopped, as {} has only {:.1f} MB left below its maxmemory", url,
                                  in_megabytes(*watched.limit_bytes - *used_bytes)));
  }
  // A restart or CONFIG RESETSTAT has set the count back.
  if (evicted_keys && evicted_keys < watched.evicted_keys) {
    lock.lock();
    shared.evicted_keys = evicted_keys;
  }
}

std::optional<std::int64_t> MemoryGuard::room_bytes() {
  const std::scoped_lock lock(mutex_);
  return room_bytes_;
}

}  // namespace redlin
