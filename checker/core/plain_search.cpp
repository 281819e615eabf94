// Keeps the calls and returns in a list, in time order. It places any call that stands before the first
// return, and takes the last one back when it meets a return. No reduction applies, so this is the oracle.
#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <limits>
#include <unordered_set>

#include "checker/core/searches.h"

namespace redlin::checker {
namespace {

class PlainSearch {
 public:
  PlainSearch(Problem& problem, const Schedule& schedule, Budget& budget)
      : problem_(problem), schedule_(schedule), budget_(budget), return_of_(schedule.size()) {
    now_.first.resize((schedule.size() + word_bits - 1) / word_bits);
    entries_.emplace_back();
    auto call = schedule.by_call().begin();
    for (const auto operation : schedule.by_end()) {
      if (schedule.span(operation).lost) continue;
      for (; call != schedule.by_call().end() && schedule.span(*call).call <= schedule.span(operation).end;
           ++call) {
        append(*call, true);
      }
      return_of_[operation] = append(operation, false);
      ++unplaced_;
    }
  }

  SearchResult run() {
    SearchResult furthest;
    EntryId furthest_return = head;
    EntryId entry = entries_[head].next;
    std::uint32_t successor = 0;
    while (unplaced_ > 0) {
      budget_.spend([&] { return cache_bytes_ + problem_.value_bytes(); });
      if (entry == entries_[head].next) problem_.note_progress(due());
      if (entries_[entry].is_call) {
        entry = try_to_place(entry, successor) ? entries_[head].next : entries_[entry].next;
        successor = 0;
        continue;
      }
      if (entry > furthest_return) {
        furthest_return = entry;
        furthest.order.resize(shared_with_furthest_);
        furthest.order.insert(furthest.order.end(), order_.begin() + shared_with_furthest_, order_.end());
        furthest.culprit = entries_[entry].operation;
        shared_with_furthest_ = static_cast<std::uint32_t>(order_.size());
      }
      if (order_.empty()) return furthest;
      entry = undo_.back().entry;
      successor = order_.back().successor + 1;
      take_back();
    }
    return SearchResult{std::move(order_), std::nullopt};
  }

 private:
  using EntryId = std::uint32_t;
  struct Entry {
    OperationId operation = 0;
    bool is_call = false;
    EntryId previous = 0;
    EntryId next = 0;
  };
  struct Undo {
    EntryId entry = 0;
    std::int64_t latest_call = 0;
    State state;
  };
  using Configuration = std::pair<std::vector<std::uint64_t>, State>;  // The operations placed, as bits.
  static constexpr EntryId head = 0;
  static constexpr std::size_t word_bits = 64;

  EntryId append(OperationId operation, bool is_call) {
    const auto entry = static_cast<EntryId>(entries_.size());
    entries_.push_back({operation, is_call, entry - 1, head});
    relink(entry);
    return entry;
  }
  void unlink(EntryId entry) {
    entries_[entries_[entry].previous].next = entries_[entry].next;
    entries_[entries_[entry].next].previous = entries_[entry].previous;
  }
  void relink(EntryId entry) {
    entries_[entries_[entry].previous].next = entry;
    entries_[entries_[entry].next].previous = entry;
  }

  // The first operation to return of those that are not placed.
  [[nodiscard]] OperationId due() const {
    EntryId entry = entries_[head].next;
    while (entries_[entry].is_call) entry = entries_[entry].next;
    return entries_[entry].operation;
  }

  static void flip(Configuration& configuration, OperationId operation) {
    configuration.first[operation / word_bits] ^= std::uint64_t{1} << (operation % word_bits);
  }

  [[nodiscard]] bool may_go_next(OperationId operation) const {
    const auto& span = schedule_.span(operation);
    if (span.end < std::max(span.call, latest_call_)) return false;
    const auto position = schedule_.position(operation);
    if (position == schedule_.first(span.client)) return true;
    const auto predecessor = schedule_.at(position - 1);
    return ((now_.first[predecessor / word_bits] >> (predecessor % word_bits)) & 1U) != 0;
  }

  bool try_to_place(EntryId entry, std::uint32_t first_successor) {
    const auto operation = entries_[entry].operation;
    if (!may_go_next(operation)) return false;
    successors_.truncate(0);
    successors_.add(problem_, operation, [&](Cell cell) { return value_in(now_.second, cell); });
    for (auto successor = first_successor; successor < successors_.size(); ++successor) {
      auto next = now_;
      flip(next, operation);
      apply_writes(successors_[successor], next.second);
      while (!next.second.empty() && next.second.back() == 0) next.second.pop_back();
      if (!seen_.insert(next).second) continue;
      constexpr std::size_t node_bytes = 128;
      cache_bytes_ += node_bytes + (next.first.size() * sizeof(std::uint64_t)) + bytes_of(next.second);
      undo_.push_back({entry, latest_call_, std::move(now_.second)});
      order_.push_back({operation, successor});
      now_ = std::move(next);
      latest_call_ = std::max(latest_call_, schedule_.span(operation).call);
      unlink(entry);
      if (!schedule_.span(operation).lost) {
        unlink(return_of_[operation]);
        --unplaced_;
      }
      return true;
    }
    return false;
  }

  void take_back() {
    const auto operation = order_.back().operation;
    if (!schedule_.span(operation).lost) {
      relink(return_of_[operation]);
      ++unplaced_;
    }
    relink(undo_.back().entry);
    flip(now_, operation);
    now_.second = std::move(undo_.back().state);
    latest_call_ = undo_.back().latest_call;
    undo_.pop_back();
    order_.pop_back();
    shared_with_furthest_ = std::min(shared_with_furthest_, static_cast<std::uint32_t>(order_.size()));
  }

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  std::vector<Entry> entries_;
  std::vector<EntryId> return_of_;
  std::size_t unplaced_ = 0;  // Answered operations only.
  Configuration now_;
  std::int64_t latest_call_ = std::numeric_limits<std::int64_t>::min();
  std::vector<Placement> order_;
  std::uint32_t shared_with_furthest_ = 0;
  std::vector<Undo> undo_;
  Successors successors_;
  std::unordered_set<Configuration, boost::hash<Configuration>> seen_;
  std::uint64_t cache_bytes_ = 0;
};

}  // namespace

SearchResult search_plainly(Problem& problem, const Schedule& schedule, Budget& budget) {
  return PlainSearch(problem, schedule, budget).run();
}

}  // namespace redlin::checker
