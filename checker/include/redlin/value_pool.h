// Gives equal values equal numbers, as a Problem must.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker {

// References stay valid until keep_only() drops their value.
template <class Value, class Hash = std::hash<Value>>
class ValuePool {
 public:
  // `initial` gets the number 0.
  explicit ValuePool(Value initial = {}, Hash hash = {}) : hash_(std::move(hash)), index_(16, vacant) {
    intern(std::move(initial));
  }

  const Value& operator[](ValueId id) const { return entries_[id].value; }
  [[nodiscard]] std::size_t size() const { return entries_.size() - free_.size(); }

  ValueId intern(const Value& value) { return intern(Value(value)); }
  ValueId intern(Value&& value) {
    const std::uint64_t hash = hash_(value);
    auto slot = first_slot(hash);
    for (; index_[slot] != vacant; slot = next_slot(slot)) {
      const auto& entry = entries_[index_[slot]];
      if (entry.hash == hash && entry.value == value) return index_[slot];
    }
    auto id = static_cast<ValueId>(entries_.size());
    if (free_.empty()) {
      entries_.push_back({std::move(value), hash, true});
    } else {
      id = free_.back();
      free_.pop_back();
      entries_[id].value = std::move(value);
      entries_[id].hash = hash;
      entries_[id].live = true;
    }
    index_[slot] = id;
    if (size() * 2 > index_.size()) reindex(index_.size() * 4);
    return id;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& entry : entries_) {
      if (entry.live) visit(entry.value);
    }
  }

  void keep_only(std::span<const ValueId> live) {
    std::vector<bool> kept(entries_.size());
    kept[0] = true;
    for (const auto id : live) kept[id] = true;
    ValueId id = 0;
    for (auto& entry : entries_) {
      if (entry.live && !kept[id]) {
        // The initial value stands in, so that Value needs no default constructor.
        entry.value = entries_[0].value;
        entry.live = false;
        free_.push_back(id);
      }
      ++id;
    }
    reindex(index_.size());
  }

 private:
  struct Entry {
    Value value;
    std::uint64_t hash;
    bool live;
  };
  static constexpr ValueId vacant = ~ValueId{0};

  // The multiplication spreads weak hashes, such as std::hash of an integer.
  [[nodiscard]] std::size_t first_slot(std::uint64_t hash) const {
    return (hash * 0x9E3779B97F4A7C15U) >> (64 - std::countr_zero(index_.size()));
  }
  [[nodiscard]] std::size_t next_slot(std::size_t slot) const { return (slot + 1) & (index_.size() - 1); }

  void reindex(std::size_t slots) {
    index_.assign(slots, vacant);
    ValueId id = 0;
    for (const auto& entry : entries_) {
      if (entry.live) {
        auto slot = first_slot(entry.hash);
        while (index_[slot] != vacant) slot = next_slot(slot);
        index_[slot] = id;
      }
      ++id;
    }
  }

  Hash hash_;
  std::deque<Entry> entries_;
  std::vector<ValueId> free_;
  std::vector<ValueId> index_;
};

}  // namespace redlin::checker
