#include "impl/store/reader_group.h"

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

GroupMember& ReaderGroup::see_reader(std::string_view name, std::int64_t now_ms) {
  GroupMember* reader = find_reader(name);
  if (reader == nullptr) {
    auto& [stored_name, added] = *readers_.try_emplace(std::string(name)).first;
    added.name = stored_name;
    reader = &added;
  }
  reader->seen_ms = now_ms;
  return *reader;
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

void ReaderGroup::unlink(Unacknowledged& entry) {
  if (entry.owner != nullptr) entry.owner->pending.erase(entry.owner->pending.iterator_to(entry));
  by_time_.erase(by_time_.iterator_to(entry));
}

// A new entry nearly always belongs at the end of all three indexes.
Unacknowledged& ReaderGroup::assign(EntryId id, GroupMember* owner, std::int64_t delivered_ms) {
  const std::size_t size_before = pending_.size();
  Unacknowledged& entry = pending_.try_emplace(pending_.end(), id)->second;
  if (pending_.size() == size_before) unlink(entry);
  entry.id = id;
  entry.owner = owner;
  entry.delivered_ms = delivered_ms;
  if (owner != nullptr) owner->pending.insert(owner->pending.end(), entry);
  by_time_.insert(by_time_.end(), entry);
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
