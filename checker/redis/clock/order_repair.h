// A local search that edits a TrialOrder until its cursor gets past a step that does not fit. It moves steps,
// and changes the clock readings of earlier ones. It is not complete, so its failure proves nothing.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "checker/redis/clock/suspects.h"
#include "checker/redis/clock/trial_order.h"

namespace redlin {

class OrderRepair {
 public:
  // How far a step is moved. The order must hold this many steps past the cursor, if there are as many.
  static constexpr std::size_t move_distance_max = 48;

  explicit OrderRepair(TrialOrder& order) : order_(order), suspects_(order) {}

  // Gets further, by a step or within a step's reply, or returns false.
  bool advance();

  // After advance() has failed: the shifts of all readings, within `allowed`, that might let it go on.
  std::optional<ClockRange> helpful_shifts(ClockRange allowed);

 private:
  // A step that does not fit, and how long a chain of edits may be in which each breaks another step.
  struct Target {
    std::size_t position = 0;
    std::size_t depth = 0;
  };
  // It edits the order, and returns whether that helped.
  using Attempt = std::function<bool()>;

  // Of ReadingSuspects::of().
  static constexpr std::size_t few_rounds = 3;
  static constexpr std::size_t many_rounds = 24;

  bool within(std::uint64_t work, const Attempt& attempt);
  bool the_other_way(const Attempt& attempt);
  bool or_take_back(const Attempt& attempt);
  [[nodiscard]] bool is_out_of_work() const { return order_.work() > work_end_; }

  bool try_usual_edits(std::size_t position, std::uint64_t work);
  bool repair(Target target);
  bool reach(std::size_t goal, std::size_t depth);
  bool try_deferring(std::size_t position);
  bool try_others_first(std::size_t position, bool backtracks, const Attempt& otherwise);
  bool try_earlier_places(std::size_t position, const std::function<bool(std::size_t)>& then);
  bool try_delaying_others(Target target);
  bool try_lost_steps(std::size_t position);
  bool try_afresh(std::size_t position);

  GapAtReading gap_if_retimed(std::size_t suspect, std::size_t position);
  bool try_retiming(std::size_t position, std::size_t rounds);
  bool try_retiming_one(std::size_t suspect, std::size_t position);
  bool try_other_last_writer(std::size_t position);
  bool try_own_reading(std::size_t position);
  std::optional<std::int64_t> other_reading_of(std::size_t position, std::int64_t end_us);
  bool try_retiming_in_chain(Target target);
  bool try_nearby_readings(std::size_t position);

  TrialOrder& order_;
  ReadingSuspects suspects_;
  bool pushes_ = true;  // See TrialOrder::retime().
  std::uint64_t work_end_ = UINT64_MAX;
  std::array<std::int64_t, 2> credits_{
      10000, 40000};  // The work that may still go into doing with each lesser slack.
};

}  // namespace redlin
