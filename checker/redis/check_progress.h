// How far a check has come, and what it could not judge. It tells of an undecided history, and of a check
// that is still running: one thread at a time reports how far it is, and any may read.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "checker/redis/fold.h"

namespace redlin {

struct JudgedPart;

// The operations that a check left out, so as to judge the others.
struct LeftOutOperations {
  static constexpr std::size_t listed_max = 100;

  std::uint64_t count = 0;
  std::vector<std::uint32_t> lines;  // The first of them.
  std::uint64_t key_count = 0;       // Of the unknown keys that they depend on.
  std::vector<std::string> keys;     // The first of them, as they are shown.
  std::map<std::string, std::uint64_t> reasons;
};

class CheckProgress {
 public:
  struct Furthest {
    std::int64_t time_ns = 0;      // All that returned before this time has a valid order.
    OperationIndex operation = 0;  // The next to return, which no order holds yet.
  };

  void reach(Furthest point) {
    if (point.time_ns < time_ns_.load(std::memory_order_relaxed)) return;
    operation_.store(point.operation, std::memory_order_relaxed);
    time_ns_.store(point.time_ns, std::memory_order_release);
  }
  // The search has ordered everything.
  void finish() { time_ns_.store(not_started, std::memory_order_release); }
  // None unless a search has started, and has not finished.
  [[nodiscard]] std::optional<Furthest> furthest() const;

  // Forgets any earlier search.
  void start_on(const JudgedPart& part);
  [[nodiscard]] LeftOutOperations left_out() const;

  // Counts each operation once.
  void note_unjudged(const History& history, OperationIndex index, std::string_view reason);
  // A search ends at the first command that the model lacks, so this looks for the others.
  void note_uncovered(const History& history, const Folded& folded, const Dialect& dialect,
                      const Settings& settings);
  // Each reason, with the number of operations that it concerns.
  [[nodiscard]] std::map<std::string, std::uint64_t> unjudged() const;

 private:
  void count(const History& history, OperationIndex index, std::string_view reason);

  static constexpr std::int64_t not_started = std::numeric_limits<std::int64_t>::min();

  std::atomic<std::int64_t> time_ns_ = not_started;
  std::atomic<OperationIndex> operation_ = 0;

  mutable std::mutex mutex_;
  std::set<OperationIndex> noted_;
  std::map<std::string, std::uint64_t> counts_;
  LeftOutOperations left_out_;
};

}  // namespace redlin
