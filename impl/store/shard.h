// The keys of one database that fall to one stripe, with their deadlines. The stripe's lock guards it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "impl/store/entry.h"
#include "impl/store/hash_table.h"

namespace redlin::impl {

// A cache line each, so that threads on different stripes share none.
class alignas(64) DatabaseShard {
 public:
  HashTable<Entry> entries;

  [[nodiscard]] std::optional<std::int64_t> deadline_ms(const Entry& entry) const {
    if (entry.deadline_slot() == 0) return std::nullopt;
    return deadlines_[entry.deadline_slot() - 1].unix_ms;
  }
  void set_deadline(Entry& entry, std::int64_t unix_ms);
  void clear_deadline(Entry& entry);
  [[nodiscard]] std::size_t deadline_count() const { return deadlines_.size(); }

  // The entries whose deadline is before `now_ms`. The caller must erase them.
  std::vector<const Entry*> collect_expired(std::int64_t now_ms);

 private:
  struct Deadline {
    std::int64_t unix_ms;
    Entry* entry;
  };

  // Unordered, so that EXPIRE takes constant time and a sweep reads contiguous memory.
  std::vector<Deadline> deadlines_;
  std::int64_t earliest_ms_ = std::numeric_limits<std::int64_t>::max();  // No deadline is before it.
};

}  // namespace redlin::impl
