// A guess at when each operation took effect. It only decides what the witness search tries first.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "checker/core/schedule.h"

namespace redlin::checker {

class OrderingHeuristic {
 public:
  explicit OrderingHeuristic(const Schedule& schedule) : schedule_(schedule) {}

  [[nodiscard]] std::int64_t time_of(OperationId operation) const {
    const auto& span = schedule_.span(operation);
    if (kind_ == Kind::overtaken) return ~span.call;
    if (operation < drawn_.size() && drawn_[operation]) return *drawn_[operation];
    if (span.is_best_early) return span.call;
    if (span.lost || kind_ == Kind::at_return) return span.end;
    return kind_ == Kind::at_call ? span.call : spread_[operation];
  }

  static constexpr std::uint32_t kind_count = 4;
  // Moves on to the next way of guessing, and after the last to the first, until the next review().
  void change();
  // Tells it how much work each operation has taken since the last review. It returns to the way that it
  // favoured, or if that was costly takes the cheapest so far.
  void review(double work_each);
  // Returns to the favoured way, but from now on guesses a random time for each operation that overlaps this
  // one.
  void shuffle_around(OperationId origin);

 private:
  // A server usually runs a pipeline in one go, just before it answers or as soon as it is sent. A proxy may
  // spread it over its whole interval. A stalled server thread is overtaken by all that is sent later.
  enum class Kind : std::uint8_t { at_return, spread, at_call, overtaken };

  void take(Kind kind);
  void spread_out();

  const Schedule& schedule_;
  Kind kind_ = Kind::at_return;
  Kind favoured_ = Kind::at_return;
  // The work for each operation under each kind, on average. `overtaken` suits only short stretches.
  std::array<double, kind_count - 1> costs_{};
  std::vector<std::int64_t> spread_;
  std::vector<std::optional<std::int64_t>> drawn_;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a check must repeat exactly.
};

}  // namespace redlin::checker
