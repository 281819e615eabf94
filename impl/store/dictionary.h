// Sets and hashes, and the by-name half of sorted sets: a hash table of entries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "impl/store/entry.h"
#include "impl/store/hash_table.h"

namespace redlin::impl {

// Up to this size Redis packs a collection into one block, which shows in a few replies.
inline constexpr std::size_t packed_elements_max = 128;

// The base of every collection but a list.
class EntryTable : public Collection {
 public:
  [[nodiscard]] std::size_t size() const final { return table_.size(); }
  void for_each(const Visitor& visit) const override;

  [[nodiscard]] const HashTable<Entry>& table() const { return table_; }
  [[nodiscard]] const Entry* find(std::string_view name) const { return table_.find(name, hash_bytes(name)); }

  // `count` different entries, or all if there are fewer, in time proportional to `count`.
  std::vector<const Entry*> sample(std::size_t count, Random& random) const;

  void reserve(std::size_t count) { table_.reserve(count); }

 protected:
  // The name must be absent.
  Entry& add_new(std::string_view name, std::string_view value) {
    return *table_.insert(Entry::make(name, value), hash_bytes(name));
  }
  template <class Copy>
  [[nodiscard]] std::unique_ptr<Collection> clone_as() const;
  // The entry of that name, and whether it is new. Only a new one is given `value`.
  std::pair<Entry*, bool> try_emplace(std::string_view name, std::string_view value);
  bool erase(std::string_view name);
  void erase(const Entry& entry, std::uint64_t hash) { table_.erase(&entry, hash); }
  void swap_entries(EntryTable& other) { table_.swap(other.table_); }

 private:
  HashTable<Entry> table_;
};

class MemberTable final : public EntryTable {
 public:
  [[nodiscard]] Kind kind() const override { return Kind::set; }
  [[nodiscard]] std::unique_ptr<Collection> clone() const override;

  // True if the member is new.
  bool add(std::string_view member) { return try_emplace(member, {}).second; }
  using EntryTable::erase;
};

// Its fields have no deadlines, unless it is an ExpiringFieldTable.
class FieldTable : public EntryTable {
 public:
  [[nodiscard]] Kind kind() const final { return Kind::hash; }
  [[nodiscard]] std::unique_ptr<Collection> clone() const override;

  [[nodiscard]] virtual bool allows_deadlines() const { return false; }
  [[nodiscard]] virtual std::optional<std::int64_t> deadline_ms(const Entry& /*field*/) const {
    return std::nullopt;
  }
  virtual void clear_deadline(Entry& /*field*/) {}

  // Both add the field if it is absent. Only update() keeps its deadline.
  Entry& update(std::string_view field, std::string_view value);
  void set(std::string_view field, std::string_view value) {
    if (Entry& entry = update(field, value); entry.deadline_slot() != 0) clear_deadline(entry);
  }
  bool erase(std::string_view name);
};

}  // namespace redlin::impl
