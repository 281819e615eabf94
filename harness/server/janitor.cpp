#include "harness/server/janitor.h"

#include <algorithm>

namespace redlin {
namespace {

constexpr std::size_t keys_in_a_batch = 256;
constexpr std::int64_t sweep_ns_max = second_ns;

// Database 0 is the URL's, where connections start. Empty if the server cannot be reached.
std::vector<Reply> call_in_database(ConnectionPool& node, std::uint32_t database,
                                    std::vector<Command> commands) {
  if (database != 0) {
    commands.insert(commands.begin(), {"SELECT", std::to_string(database)});
    commands.push_back({"SELECT", std::to_string(node.endpoint().database)});
  }
  try {
    std::vector<Reply> replies = node.call_all(commands);
    if (database != 0) replies.erase(replies.begin());
    return replies;
  } catch (const std::runtime_error&) {
    return {};
  }
}

Command delete_all(std::span<const std::string> keys) {
  std::vector<std::string_view> words{"DEL"};
  words.insert(words.end(), keys.begin(), keys.end());
  return Command(Args(words));
}

std::vector<std::string> keys_left_by(const Round& round, const History& history) {
  std::vector<std::string> keys = round.needs.keys;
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

void Janitor::clear_after(const Round& round, const History& history) {
  std::vector<std::string> keys = keys_left_by(round, history);
  std::erase_if(keys, [&](const std::string& key) { return !key.starts_with(run_prefix_); });
  if (cluster_) return remove_from_cluster(keys);
  KeysByDatabase due;
  {
    const std::scoped_lock lock(mutex_);
    const auto gather = [&](std::uint32_t database) {
      gathered_[database].insert(gathered_[database].end(), keys.begin(), keys.end());
      gathered_count_ += keys.size();
    };
    gather(0);
    for (const std::uint32_t database : round.needs.databases) {
      if (database != 0 && (gathered_.contains(database) || gathered_.size() < 256)) gather(database);
    }
    if (gathered_count_ < keys_in_a_batch) return;
    for (auto& [database, gathered] : gathered_) due[database].swap(gathered);
    gathered_count_ = 0;
  }
  remove(due);
}

// Through every URL, as some may lead to replicas.
void Janitor::remove(const KeysByDatabase& keys) {
  for (const auto& [database, names] : keys) {
    if (names.empty()) continue;
    for (ConnectionPool* entry : deployment_.entries())
      call_in_database(*entry, database, {delete_all(names)});
  }
}

// While a slot is on the move, its keys may be on two nodes, and must be found one by one.
void Janitor::remove_from_cluster(const std::vector<std::string>& keys) {
  if (keys.empty()) return;
  const auto remove_at_once = [&](std::span<const std::string> some) {
    const Command command = delete_all(some);
    return !deployment_.locate(some.front()).call_all({&command, 1}).front().is<Error>();
  };
  try {
    if (remove_at_once(keys)) return;
    for (const std::string& key : keys) remove_at_once({&key, 1});
  } catch (const std::runtime_error&) {
    return;
  }
}

void Janitor::finish() {
  const std::scoped_lock lock(mutex_);
  remove(gathered_);
  const std::int64_t deadline_ns = monotonic_ns() + sweep_ns_max;
  for (ConnectionPool* node : deployment_.nodes()) {
    for (const auto& used : gathered_) sweep(*node, used.first, deadline_ns);
  }
}

void Janitor::sweep(ConnectionPool& node, std::uint32_t database, std::int64_t deadline_ns) {
  for (std::string cursor = "0"; monotonic_ns() < deadline_ns;) {
    const auto replies =
        call_in_database(node, database, {{"SCAN", cursor, "MATCH", run_prefix_ + '*', "COUNT", "1000"}});
    const Array* page = replies.empty() ? nullptr : replies.front().as<Array>();
    if (page == nullptr || page->size() != 2 || !page->front().is<Bulk>() || !page->back().is<Array>())
      return;
    std::vector<std::string> keys;
    for (const Reply& key : *page->back().as<Array>()) {
      // The pattern is not trusted: this is a server under test.
      if (key.is<Bulk>() && key.as<Bulk>()->bytes.starts_with(run_prefix_))
        keys.push_back(key.as<Bulk>()->bytes);
    }
    if (cluster_) {
      remove_from_cluster(keys);
    } else if (!keys.empty()) {
      call_in_database(node, database, {delete_all(keys)});
    }
    cursor = page->front().as<Bulk>()->bytes;
    if (cursor == "0") return;
  }
}

}  // namespace redlin
