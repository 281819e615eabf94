// The entries of a stream, in order of ID, packed into blocks.
//
// A block ends about where Redis ends a node, since approximate trimming shows where that is. The bytes of an
// erased entry stay until its whole block goes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "impl/store/entry_id.h"
#include "protocol/command.h"

namespace redlin::impl {

// A view of one entry, valid until the log changes.
struct LoggedEntry {
  EntryId id;
  std::size_t word_count = 0;   // Fields and values.
  const char* words = nullptr;  // Null for a pending entry that is no longer in the log.

  // Each word follows its size, which is written seven bits to a byte.
  template <class Visit>
  void for_each_word(const Visit& visit) const {
    const char* at = words;
    for (std::size_t i = 0; i < word_count; ++i) {
      std::size_t size = 0;
      for (unsigned shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
        byte = static_cast<unsigned char>(*at++);
        size |= std::size_t{byte & 0x7fU} << shift;
      }
      visit(std::string_view(at, size));
      at += size;
    }
  }
};
using LoggedEntries = boost::container::small_vector<LoggedEntry, 16>;

// Trimming erases from the front until the log is short enough, or has no ID below `id_min`.
struct TrimGoal {
  std::optional<std::size_t> size_max;
  EntryId id_min;
  bool approximate = false;  // Only whole blocks go.
  std::size_t limit = 0;     // Stop at a block that could take the count past this. Zero for none.
};

class EntryLog {
 public:
  static constexpr std::size_t block_entries_max = 100;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t block_count() const { return blocks_.size(); }
  // Zero if the log is empty.
  [[nodiscard]] EntryId first_id() const;
  [[nodiscard]] EntryId last_id() const;

  [[nodiscard]] std::optional<LoggedEntry> find(EntryId id) const;
  [[nodiscard]] LoggedEntries read(EntryIdRange range, std::size_t count_max, bool backwards = false) const;

  void append(EntryId id, Args words);  // The ID must be above all others.
  bool erase(EntryId id);

  // Returns how many entries went. If there is a `may_erase`, it is asked about each of them first, and
  // blocks are then taken apart even for an approximate goal, as in Redis.
  std::size_t trim(const TrimGoal& goal, const std::function<bool(EntryId)>& may_erase);

 private:
  struct EntrySlot {
    EntryId id;
    std::uint32_t offset;
    std::uint32_t word_count;
  };
  struct EntryBlock {
    std::vector<EntrySlot> slots;  // Never empty.
    std::string bytes;
    std::size_t appended = 0;  // These two count erased entries too.
    EntryId last_appended;

    [[nodiscard]] LoggedEntry view(const EntrySlot& slot) const {
      return {slot.id, slot.word_count, bytes.data() + slot.offset};
    }
  };

  void trim_within(EntryBlock& block, const TrimGoal& goal, const std::function<bool(EntryId)>& may_erase);

  std::map<EntryId, EntryBlock> blocks_;  // By the first ID that each was given.
  std::size_t size_ = 0;
};

}  // namespace redlin::impl
