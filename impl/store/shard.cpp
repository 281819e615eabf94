#include "impl/store/shard.h"

#include <algorithm>

namespace redlin::impl {

void DatabaseShard::set_deadline(Entry& entry, std::optional<std::int64_t> unix_ms) {
  std::int64_t due_ms = unix_ms.value_or(no_deadline_ms);
  if (const Collection* value = entry.collection()) due_ms = std::min(due_ms, value->earliest_deadline_ms());
  if (!unix_ms && due_ms == no_deadline_ms) return forget(entry);
  if (entry.deadline_slot() == 0) {
    deadlines_.push_back({.entry = &entry});
    entry.set_deadline_slot(deadlines_.size());
  }
  Deadline& deadline = deadlines_[entry.deadline_slot() - 1];
  if (deadline.key_ms == only_fields) --only_fields_count_;
  if (!unix_ms) ++only_fields_count_;
  deadline = {due_ms, unix_ms.value_or(only_fields), &entry};
  earliest_ms_ = std::min(earliest_ms_, due_ms);
}

void DatabaseShard::forget(Entry& entry) {
  constexpr std::size_t kept_deadlines_max = 16;
  const std::size_t slot = entry.deadline_slot();
  if (slot == 0) return;
  if (deadlines_[slot - 1].key_ms == only_fields) --only_fields_count_;
  deadlines_[slot - 1] = deadlines_.back();
  deadlines_.back().entry->set_deadline_slot(slot);
  deadlines_.pop_back();
  entry.set_deadline_slot(0);
  if (deadlines_.capacity() > kept_deadlines_max && deadlines_.size() < deadlines_.capacity() / 8)
    deadlines_.shrink_to_fit();
}

std::vector<const Entry*> DatabaseShard::collect_expired(std::int64_t now_ms) {
  std::vector<const Entry*> expired;
  if (now_ms <= earliest_ms_) return expired;
  earliest_ms_ = no_deadline_ms;
  for (const Deadline& deadline : deadlines_) {
    if (deadline.due_ms < now_ms) {
      expired.push_back(deadline.entry);
    } else {
      earliest_ms_ = std::min(earliest_ms_, deadline.due_ms);
    }
  }
  return expired;
}

}  // namespace redlin::impl
