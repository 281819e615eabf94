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
    const std::int64_t key_ms = deadlines_[entry.deadline_slot() - 1].key_ms;
    return key_ms != only_fields ? std::optional(key_ms) : std::nullopt;
  }
  // Neither the key nor any of its fields expires before this.
  [[nodiscard]] std::int64_t due_ms(const Entry& entry) const {
    return entry.deadline_slot() == 0 ? no_deadline_ms : deadlines_[entry.deadline_slot() - 1].due_ms;
  }
  // Sets the key's own deadline, or none, and takes note of its fields' deadlines.
  void set_deadline(Entry& entry, std::optional<std::int64_t> unix_ms);
  void forget(Entry& entry);  // Before it is erased.

  [[nodiscard]] bool has_deadlines() const { return !deadlines_.empty(); }
  [[nodiscard]] std::size_t key_deadline_count() const { return deadlines_.size() - only_fields_count_; }

  // The entries that are due before `now_ms`. The caller must erase each, or call set_deadline().
  std::vector<const Entry*> collect_expired(std::int64_t now_ms);

 private:
  static constexpr std::int64_t only_fields = std::numeric_limits<std::int64_t>::min();

  struct Deadline {
    std::int64_t due_ms;
    std::int64_t key_ms;  // Or `only_fields`.
    Entry* entry;
  };

  // Unordered, so that EXPIRE takes constant time and a sweep reads contiguous memory.
  std::vector<Deadline> deadlines_;
  std::int64_t earliest_ms_ = no_deadline_ms;  // Nothing is due before it.
  std::size_t only_fields_count_ = 0;
};

}  // namespace redlin::impl
