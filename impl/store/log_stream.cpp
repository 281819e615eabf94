#include "impl/store/log_stream.h"

#include <algorithm>

namespace redlin::impl {
namespace {

// XSETID can put a counter at its greatest value, from where it wraps as in Redis.
std::int64_t wrapping_next(std::int64_t count) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(count) + 1);
}

std::int64_t wrapping_difference(std::int64_t from, std::int64_t taken) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(from) - static_cast<std::uint64_t>(taken));
}

}  // namespace

std::unique_ptr<Collection> LogStream::clone() const {
  auto copy = std::make_unique<LogStream>();
  copy->log = log;
  copy->last_id = last_id;
  copy->max_deleted = max_deleted;
  copy->entries_added = entries_added;
  copy->groups.insert(groups.begin(), groups.end());
  copy->producers = producers;
  return copy;
}

void LogStream::for_each(const Visitor& visit) const {
  for (const LoggedEntry& entry : log.read({}, size()))
    entry.for_each_word([&](std::string_view word) { visit(word, {}); });
}

ReaderGroup* LogStream::find_group(std::string_view name) {
  const auto found = groups.find(name);
  return found == groups.end() ? nullptr : &found->second;
}

void LogStream::append(EntryId id, Args words) {
  log.append(id, words);
  last_id = id;
  entries_added = wrapping_next(entries_added);
}

bool LogStream::erase(EntryId id) {
  if (!log.erase(id)) return false;
  max_deleted = std::max(max_deleted, id);
  return true;
}

bool LogStream::release(EntryId id, GroupPolicy policy) {
  if (policy == GroupPolicy::keep_pending) return true;
  for (auto& [name, group] : groups) {
    if (policy == GroupPolicy::drop_pending) {
      group.acknowledge(id);
    } else if (id > group.last_delivered || group.find(id) != nullptr) {
      return false;
    }
  }
  return true;
}

std::size_t LogStream::trim(const TrimGoal& goal, GroupPolicy policy) {
  if (policy == GroupPolicy::keep_pending) return log.trim(goal, nullptr);
  return log.trim(goal, [&](EntryId id) { return release(id, policy); });
}

// True if the group knows how many entries it has read, and none that lies ahead of it was deleted.
bool LogStream::has_exact_count(const ReaderGroup& group) const {
  return group.entries_read && (max_deleted == zero_id || max_deleted < group.last_delivered);
}

// How many entries were ever added up to an ID. The counters tell that only at the two ends of the stream.
std::optional<std::int64_t> LogStream::entries_up_to(EntryId id) const {
  if (entries_added == 0 || (size() == 0 && id <= last_id)) return entries_added;
  if (id != zero_id && id < max_deleted) return std::nullopt;
  if (id == last_id) return entries_added;
  const EntryId first = log.first_id();
  if (id > first || max_deleted >= first) return std::nullopt;
  return wrapping_difference(entries_added, static_cast<std::int64_t>(size()) - (id == first ? 1 : 0));
}

void LogStream::advance(ReaderGroup& group, EntryId id) const {
  if (has_exact_count(group) && group.last_delivered >= log.first_id()) {
    group.entries_read = wrapping_next(*group.entries_read);
  } else if (entries_added != 0) {
    group.entries_read = entries_up_to(id);
  }
  group.last_delivered = id;
}

std::optional<std::int64_t> LogStream::lag(const ReaderGroup& group) const {
  if (entries_added == 0 || size() == 0) return 0;
  if (std::max(group.last_delivered, max_deleted) < log.first_id()) return size();
  const auto read = has_exact_count(group) ? group.entries_read : entries_up_to(group.last_delivered);
  return read ? std::optional(wrapping_difference(entries_added, *read)) : std::nullopt;
}

}  // namespace redlin::impl
