// The value of a stream key: its entries, its counters, its groups, and what it remembers of producers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "impl/store/entry.h"
#include "impl/store/entry_log.h"
#include "impl/store/producer_memory.h"
#include "impl/store/reader_group.h"

namespace redlin::impl {

// What erasing an entry does about the groups that still need it: KEEPREF, DELREF and ACKED.
enum class GroupPolicy : std::uint8_t { keep_pending, drop_pending, spare_entry };

class LogStream final : public Collection {
 public:
  [[nodiscard]] Kind kind() const override { return Kind::stream; }
  [[nodiscard]] std::size_t size() const override { return log.size(); }
  [[nodiscard]] std::unique_ptr<Collection> clone() const override;
  void for_each(const Visitor& visit) const override;

  ReaderGroup* find_group(std::string_view name);

  void append(EntryId id, Args words);
  bool erase(EntryId id);
  std::size_t trim(const TrimGoal& goal, GroupPolicy policy);
  // Applies the policy to an entry that is about to be erased. False if the entry must stay.
  bool release(EntryId id, GroupPolicy policy);

  // Moves a group on to the entry that follows its last one.
  void advance(ReaderGroup& group, EntryId id) const;
  // How many entries the group has yet to read. Empty where deletions hide that.
  [[nodiscard]] std::optional<std::int64_t> lag(const ReaderGroup& group) const;

  EntryLog log;
  EntryId last_id;      // The greatest that it has given out.
  EntryId max_deleted;  // Trimming does not count.
  std::int64_t entries_added = 0;
  std::map<std::string, ReaderGroup, std::less<>> groups;
  ProducerMemory producers;

 private:
  [[nodiscard]] bool has_exact_count(const ReaderGroup& group) const;
  [[nodiscard]] std::optional<std::int64_t> entries_up_to(EntryId id) const;
};

}  // namespace redlin::impl
