// The order that the depth-first search is building, and how far through the operations' ends it has come.
// Both can be rolled back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "checker/core/schedule.h"
#include "checker/core/successors.h"

namespace redlin::checker::detail {

class Placements {
 public:
  static constexpr auto nowhere = std::numeric_limits<std::uint32_t>::max();
  struct Entry {
    Placement placement;
    std::uint32_t hidden_by =
        nowhere;           // For a blind write that is placed retroactively, the entry that it precedes.
    bool omitted = false;  // It was lost, and never took effect.
  };

  explicit Placements(const Schedule& schedule)
      : schedule_(schedule), ranks_(schedule.size(), nowhere), settled_(schedule.size()) {
    std::uint32_t rank = 0;
    for (const auto id : schedule.by_end()) ranks_[id] = rank++;
    admit();
  }

  // How many operations have ended. The next to end is the target, and its end is the time.
  [[nodiscard]] std::uint32_t moment() const { return moment_; }
  [[nodiscard]] bool finished() const { return moment_ == schedule_.by_end().size(); }
  [[nodiscard]] OperationId target() const { return open_.front(); }
  [[nodiscard]] std::int64_t now() const { return schedule_.span(schedule_.by_end()[moment_]).end; }
  // The operations that have been called and have not ended, soonest end first, without those that never end.
  [[nodiscard]] std::span<const OperationId> open() const { return open_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  [[nodiscard]] bool is_settled(OperationId id) const { return settled_[id] != 0; }
  [[nodiscard]] bool may_go_next(OperationId id) const {
    const auto position = schedule_.position(id);
    return !is_settled(id) &&
           (position == schedule_.first(schedule_.span(id).client) || is_settled(schedule_.at(position - 1)));
  }

  void add(const Entry& entry) {
    entries_.push_back(entry);
    settled_[entry.placement.operation] = 1;
  }

  void pass_target() {
    open_.erase(open_.begin());
    ++moment_;
    admit();
  }

  void go_back(std::uint32_t moment, std::size_t entry_count) {
    for (; entries_.size() > entry_count; entries_.pop_back())
      settled_[entries_.back().placement.operation] = 0;
    while (moment_ > moment) open_.insert(open_.begin(), schedule_.by_end()[--moment_]);
    for (; called_ > 0 && schedule_.span(schedule_.by_call()[called_ - 1]).call > now(); --called_) {
      std::erase(open_, schedule_.by_call()[called_ - 1]);
    }
  }

  // A cache key. It is equal for two orders that have the same moment, state and owner, and have placed or
  // left out the same open operations.
  [[nodiscard]] std::string key(ValueId state, OperationId owner) const {
    const std::uint32_t head[] = {moment_, state, owner};
    std::string key(reinterpret_cast<const char*>(head), sizeof head);
    key.resize(sizeof head + ((open_.size() + 7) / 8));
    for (std::size_t i = 0; i < open_.size(); ++i) {
      auto& byte = key[sizeof head + (i / 8)];
      byte = static_cast<char>(byte | (settled_[open_[i]] << (i % 8)));
    }
    return key;
  }

  static std::vector<Placement> in_order(const std::vector<Entry>& entries) {
    std::vector<std::pair<std::uint64_t, Placement>> sorted;
    for (std::uint64_t i = 0; i < entries.size(); ++i) {
      const auto& [placement, hidden_by, omitted] = entries[i];
      if (!omitted)
        sorted.emplace_back(hidden_by == nowhere ? (2 * i) + 1 : 2 * std::uint64_t{hidden_by}, placement);
    }
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& left, const auto& right) { return left.first < right.first; });
    std::vector<Placement> order;
    order.reserve(sorted.size());
    for (const auto& entry : sorted) order.push_back(entry.second);
    return order;
  }

 private:
  void admit() {
    const auto calls = schedule_.by_call();
    for (; !finished() && called_ < calls.size() && schedule_.span(calls[called_]).call <= now(); ++called_) {
      const auto id = calls[called_];
      if (ranks_[id] == nowhere) continue;
      open_.insert(std::partition_point(open_.begin(), open_.end(),
                                        [&](auto other) { return ranks_[other] < ranks_[id]; }),
                   id);
    }
  }

  const Schedule& schedule_;
  std::vector<std::uint32_t> ranks_;  // Each operation's place among the ends.
  std::vector<std::uint8_t> settled_;
  std::vector<OperationId> open_;
  std::vector<Entry> entries_;
  std::uint32_t moment_ = 0;
  std::size_t called_ = 0;
};

}  // namespace redlin::checker::detail
