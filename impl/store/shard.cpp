#include "impl/store/shard.h"

#include <algorithm>

namespace redlin::impl {

void DatabaseShard::set_deadline(Entry& entry, std::int64_t unix_ms) {
  if (entry.deadline_slot() == 0) {
    deadlines_.push_back({unix_ms, &entry});
    entry.set_deadline_slot(deadlines_.size());
  } else {
    deadlines_[entry.deadline_slot() - 1].unix_ms = unix_ms;
  }
  earliest_ms_ = std::min(earliest_ms_, unix_ms);
}

void DatabaseShard::clear_deadline(Entry& entry) {
  constexpr std::size_t kept_deadlines_max = 16;
  const std::size_t slot = entry.deadline_slot();
  if (slot == 0) return;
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
  earliest_ms_ = std::numeric_limits<std::int64_t>::max();
  for (const Deadline& deadline : deadlines_) {
    if (deadline.unix_ms < now_ms) {
      expired.push_back(deadline.entry);
    } else {
      earliest_ms_ = std::min(earliest_ms_, deadline.unix_ms);
    }
  }
  return expired;
}

}  // namespace redlin::impl
