#include "harness/targets/server/key_cleaner.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::size_t keys_in_a_batch = 256;
constexpr std::int64_t scan_ns_max = second_ns;

// Matches what new_run_prefix() gives, and no key that a person is likely to have named.
constexpr const char* any_run_pattern =
    "redlin:[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]:*";

// Database 0 is the URL's, where connections start. An error if the server cannot be reached.
Reply call_in_database(ConnectionPool& node, std::uint32_t database, const Command& command) {
  try {
    if (database == 0) return node.call(command);
    Scheduler scheduler;
    std::unique_ptr<ClientConnection> connection = node.take(scheduler);
    if (Reply selected = connection->call({"SELECT", std::to_string(database)}); selected.is<Error>())
      return selected;
    Reply reply = connection->call(command);
    connection->queue({"SELECT", std::to_string(node.endpoint().database)}, true);
    node.give_back(std::move(connection));
    return reply;
  } catch (const std::runtime_error& error) {
    return Error{error.what()};
  }
}

bool is_absent_database(const Reply& reply) { return error_mentions(reply, "DB index is out of range"); }

Command delete_all(std::span<const std::string> keys) {
  std::vector<std::string_view> words{"DEL"};
  words.insert(words.end(), keys.begin(), keys.end());
  return Command(Args(words));
}

std::vector<std::string> keys_left_by(const Round& round, const History& history) {
  std::vector<std::string> keys = round.requirements.keys;
  if (!keys.empty()) return keys;
  for (const Operation& operation : history.operations) {
    for (const std::string_view word : operation.command.args()) {
      if (word.starts_with(round.key_prefix)) keys.emplace_back(word);
    }
  }
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

}  // namespace

std::string new_run_prefix() {
  std::random_device entropy;
  return fmt::format("redlin:{:08x}{:02x}:", entropy(), entropy() % 256);
}

KeyCleaner::KeyCleaner(Deployment& deployment, const Capabilities& capabilities, std::string run_prefix)
    : deployment_(deployment),
      cluster_(capabilities.cluster),
      can_scan_(!capabilities.lacks.contains("SCAN")),
      // A proxy may refuse one DEL for the keys of several shards.
      keys_in_a_batch_(capabilities.hash_tag ? 1 : keys_in_a_batch),
      run_prefix_(std::move(run_prefix)) {
  // An earlier run may have left keys in the workload's second database.
  if (capabilities.has_databases()) pending_.try_emplace(1);
}

void KeyCleaner::clear_after(const Round& round, const History& history) {
  std::vector<std::string> keys = keys_left_by(round, history);
  std::erase_if(keys, [&](const std::string& key) { return !key.starts_with(run_prefix_); });
  if (cluster_) {
    remove(0, keys);
    return;
  }
  KeysByDatabase due;
  {
    const std::scoped_lock lock(mutex_);
    add_pending(round, keys);
    if (pending_count_ < keys_in_a_batch_) return;
    for (auto& [database, pending] : pending_) due[database].swap(pending);
    pending_count_ = 0;
  }
  for (const auto& [database, names] : due) remove(database, names);
}

void KeyCleaner::leave_for_final_scan(const Round& round) {
  const std::scoped_lock lock(mutex_);
  add_pending(round, {});
  missed_some_ = true;
}

// With the mutex held.
void KeyCleaner::add_pending(const Round& round, std::span<const std::string> keys) {
  const auto add = [&](std::uint32_t database) {
    pending_[database].insert(pending_[database].end(), keys.begin(), keys.end());
    pending_count_ += keys.size();
  };
  add(0);
  for (const std::uint32_t database : round.requirements.databases) {
    if (database != 0 && (pending_.contains(database) || pending_.size() < 256)) add(database);
  }
}

// Through every URL, as some may lead to replicas. True if the keys are gone.
bool KeyCleaner::remove(std::uint32_t database, std::span<const std::string> keys) {
  if (keys.empty()) return true;
  bool removed = false;
  if (cluster_) {
    removed = remove_from_cluster(keys);
  } else {
    for (ConnectionPool* entry : deployment_.entries()) {
      const Reply reply = call_in_database(*entry, database, delete_all(keys));
      removed |= !reply.is<Error>() || is_absent_database(reply);
    }
  }
  if (!removed) missed_some_ = true;
  return removed;
}

// While a slot is on the move, its keys may be on two nodes, and must be found one by one.
bool KeyCleaner::remove_from_cluster(std::span<const std::string> keys) {
  const auto remove_at_once = [&](std::span<const std::string> some) {
    const Command command = delete_all(some);
    return !deployment_.locate(some.front()).call_all({&command, 1}).front().is<Error>();
  };
  try {
    if (remove_at_once(keys)) return true;
    bool removed = true;
    for (const std::string& key : keys) removed &= remove_at_once({&key, 1});
    return removed;
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::vector<LeftoverKeys> KeyCleaner::finish(bool server_is_gone) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [database, names] : pending_) {
    if (!server_is_gone) remove(database, names);
  }
  const std::int64_t deadline_ns = monotonic_ns() + scan_ns_max;
  std::vector<LeftoverKeys> found;
  for (ConnectionPool* node : deployment_.nodes()) {
    for (const auto& used : pending_) {
      LeftoverKeys others{node->endpoint(), any_run_pattern, false, cluster_};
      if (used.first != 0) others.place.database = used.first;
      LeftoverKeys ours{others.place, run_prefix_ + '*', true, cluster_};
      const bool scanned =
          !server_is_gone && can_scan_ && scan_and_remove(*node, used.first, deadline_ns, ours, others);
      if (!scanned && (missed_some_ || server_is_gone)) ours.count.reset();
      if (ours.count != 0U) found.push_back(std::move(ours));
      if (others.count != 0U) found.push_back(std::move(others));
    }
  }
  return found;
}

// Removes this run's keys, and counts those that remain. True if it scanned the whole database in time.
bool KeyCleaner::scan_and_remove(ConnectionPool& node, std::uint32_t database, std::int64_t deadline_ns,
                                 LeftoverKeys& ours, LeftoverKeys& others) {
  for (std::string cursor = "0"; monotonic_ns() < deadline_ns;) {
    const Reply reply =
        call_in_database(node, database, {"SCAN", cursor, "MATCH", others.pattern, "COUNT", "1000"});
    const Array* page = reply.as<Array>();
    if (page == nullptr || page->size() != 2 || !page->front().is<Bulk>() || !page->back().is<Array>())
      return is_absent_database(reply);
    std::vector<std::string> keys;
    for (const Reply& item : *page->back().as<Array>()) {
      // The pattern is not trusted: this is a server under test.
      if (std::string key = bulk_text(item); key.starts_with(run_prefix_)) {
        keys.push_back(std::move(key));
      } else if (glob_matches(others.pattern, key)) {
        others.count = others.count.value_or(0) + 1;
      }
    }
    if (!remove(database, keys)) ours.count = ours.count.value_or(0) + keys.size();
    cursor = page->front().as<Bulk>()->bytes;
    if (cursor == "0") return true;
  }
  return false;
}

}  // namespace redlin
