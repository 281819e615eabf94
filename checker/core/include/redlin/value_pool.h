// Gives equal values equal numbers, as a Problem must.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker {

// References stay valid until keep_only() drops their value.
template <class Value, class Hash = std::hash<Value>>
class ValuePool {
 public:
  // `initial` gets the number 0.
  explicit ValuePool(Value initial = {}, Hash hash = {}) : hash_(std::move(hash)), index_(16) {
    intern(std::move(initial));
  }

  const Value& operator[](ValueId id) const { return **values_[id]; }
  [[nodiscard]] std::size_t size() const { return live_.size(); }

  ValueId intern(const Value& value) { return intern(Value(value)); }
  ValueId intern(Value&& value) {
    // The multiplication spreads weak hashes, such as std::hash of an integer.
    const auto hash = static_cast<std::uint32_t>((std::uint64_t{hash_(value)} * 0x9E3779B97F4A7C15U) >> 32U);
    auto slot = first_slot(hash);
    for (; index_[slot].id != vacant; slot = next_slot(slot)) {
      if (index_[slot].hash == hash && **values_[index_[slot].id] == value) return index_[slot].id;
    }
    auto id = static_cast<ValueId>(values_.size());
    if (free_.empty()) {
      values_.push_back(&storage_.emplace_back(std::move(value)));
    } else {
      id = free_.back();
      values_[id]->emplace(std::move(value));
      free_.pop_back();
    }
    live_.push_back(index_[slot] = {id, hash});
    if (size() * 2 > index_.size()) reindex(index_.size() * 4);
    return id;
  }

  // Calls `drop` with each value that goes.
  template <class Drop>
  void keep_only(std::span<const ValueId> live, Drop drop) {
    std::vector<bool> kept(values_.size());
    kept[0] = true;
    for (const auto id : live) kept[id] = true;
    const auto slots = std::bit_ceil(size() * 4);
    std::erase_if(live_, [&](const Entry& entry) {
      if (kept[entry.id]) return false;
      drop(**values_[entry.id]);
      values_[entry.id]->reset();
      free_.push_back(entry.id);
      return true;
    });
    reindex(slots);
  }
  void keep_only(std::span<const ValueId> live) {
    keep_only(live, [](const Value& /*dropped*/) {});
  }

 private:
  static constexpr ValueId vacant = ~ValueId{0};
  struct Entry {
    ValueId id = vacant;
    std::uint32_t hash = 0;
  };

  [[nodiscard]] std::size_t first_slot(std::uint32_t hash) const {
    return (std::uint64_t{hash} * index_.size()) >> 32U;
  }
  [[nodiscard]] std::size_t next_slot(std::size_t slot) const { return (slot + 1) & (index_.size() - 1); }

  void reindex(std::size_t slots) {
    index_.assign(slots, {});
    for (const auto& entry : live_) {
      auto slot = first_slot(entry.hash);
      while (index_[slot].id != vacant) slot = next_slot(slot);
      index_[slot] = entry;
    }
  }

  Hash hash_;
  std::deque<std::optional<Value>> storage_;
  std::vector<std::optional<Value>*> values_;  // By number. Quicker to index than the deque.
  std::vector<ValueId> free_;
  std::vector<Entry> live_;
  std::vector<Entry> index_;
};

}  // namespace redlin::checker
