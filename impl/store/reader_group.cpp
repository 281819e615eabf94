#include "impl/store/reader_group.h"

#include <algorithm>
#include <iterator>

namespace redlin::impl {

ReaderGroup::ReaderGroup(const ReaderGroup& other)
    : last_delivered(other.last_delivered), entries_read(other.entries_read) {
  for (const auto& [name, reader] : other.readers_)
    see_reader(name, reader.seen_ms).active_ms = reader.active_ms;
  for (const Unacknowledged& entry : other.by_time_) {
    GroupMember* owner = entry.owner == nullptr ? nullptr : find_reader(entry.owner->name);
    assign(entry.id, owner, entry.delivered_ms).deliveries = entry.deliveries;
  }
}

GroupMember* ReaderGroup::find_reader(std::string_view name) {
  const auto found = readers_.find(name);
  return found == readers_.end() ? nullptr : &found->second;
}

GroupMember& ReaderGroup::ensure_reader(std::string_view name, std::int64_t now_ms) {
  auto at = readers_.lower_bound(name);
  if (at == readers_.end() || at->first != name) {
    at = readers_.try_emplace(at, std::string(name));
    at->second.name = at->first;
    at->second.seen_ms = now_ms;
  }
  return at->second;
}

GroupMember& ReaderGroup::see_reader(std::string_view name, std::int64_t now_ms) {
  GroupMember& reader = ensure_reader(name, now_ms);
  reader.seen_ms = now_ms;
  return reader;
}

std::size_t ReaderGroup::erase_reader(std::string_view name) {
  const auto found = readers_.find(name);
  if (found == readers_.end()) return 0;
  const auto& held = found->second.pending;
  const std::size_t count = held.size();
  while (!held.empty()) acknowledge(held.begin()->id);
  readers_.erase(found);
  return count;
}

Unacknowledged* ReaderGroup::find(EntryId id) {
  const auto found = pending_.find(id);
  return found == pending_.end() ? nullptr : &found->second;
}

// A delivery nearly always belongs at the end of both indexes, so the search for its place starts there.
void ReaderGroup::link(Unacknowledged& entry) {
  if (entry.owner == nullptr) {
    by_time_.insert(
        last_released_ == nullptr ? by_time_.begin() : std::next(by_time_.iterator_to(*last_released_)),
        entry);
    last_released_ = &entry;
    return;
  }
  entry.owner->pending.insert(entry.owner->pending.end(), entry);
  const auto not_later = [&](const Unacknowledged& other) {
    return other.delivered_ms <= entry.delivered_ms;
  };
  by_time_.insert(std::find_if(by_time_.rbegin(), by_time_.rend(), not_later).base(), entry);
}

void ReaderGroup::unlink(Unacknowledged& entry) {
  const auto place = by_time_.iterator_to(entry);
  if (entry.owner != nullptr) entry.owner->pending.erase(entry.owner->pending.iterator_to(entry));
  if (&entry == last_released_) last_released_ = place == by_time_.begin() ? nullptr : &*std::prev(place);
  by_time_.erase(place);
}

Unacknowledged& ReaderGroup::assign(EntryId id, GroupMember* owner, std::int64_t delivered_ms) {
  const std::size_t size_before = pending_.size();
  Unacknowledged& entry = pending_.try_emplace(pending_.end(), id)->second;
  if (pending_.size() == size_before) unlink(entry);
  entry.id = id;
  entry.owner = owner;
  entry.delivered_ms = delivered_ms;
  link(entry);
  return entry;
}

bool ReaderGroup::acknowledge(EntryId id) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return false;
  unlink(found->second);
  pending_.erase(found);
  return true;
}

}  // namespace redlin::impl
