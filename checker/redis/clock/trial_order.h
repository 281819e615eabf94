// An order of some steps with a clock reading for each, and a cursor before which every step fits. It can be
// edited anywhere, and edits can be taken back. A step runs again only if its input has changed.
//
// Readings are on the history's clock.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "checker/core/successors.h"
#include "checker/redis/clock/reply_gap.h"
#include "checker/redis/redis_problem.h"

namespace redlin {

struct TrialStep {
  struct Touch {
    checker::Cell cell = 0;
    checker::ValueId before = 0;
    checker::ValueId after = 0;
    bool operator==(const Touch&) const = default;
  };
  using Touches = boost::container::small_vector<Touch, 2>;

  checker::OperationId id = 0;
  bool takes_effect = true;  // Only a lost step may not.
  bool has_reading = false;
  bool is_retimed = false;  // An edit chose its reading, which stays until the next commit.
  std::int64_t reading_us = 0;

  // What its last run showed.
  bool has_run = false;
  std::int64_t previous_us = std::numeric_limits<std::int64_t>::min();  // The reading of the step before it.
  std::int64_t slack_us = 0;
  bool reads_clock = false;
  bool writes = false;              // Perhaps only the value that was there.
  bool is_off_by_rounding = false;  // The recorded number lies between those of two adjacent readings.
  ReplyGap gap;
  Touches touches;

  [[nodiscard]] bool changes_nothing() const {
    return std::ranges::all_of(touches, [](const Touch& touch) { return touch.before == touch.after; });
  }
};

class TrialOrder {
 public:
  TrialOrder(RedisProblem& problem, const Plan& plan, const CheckInput& input);

  // Starts an empty order on an empty keyspace. A reading plus the offset is a Unix time.
  void reset(std::int64_t offset_us);
  // Runs a step for the scripts or functions that it loads, which every later order then has.
  void load_code(checker::OperationId id);
  void append(checker::OperationId id);
  // Forgets the first steps. There must be no edit to take back.
  void drop_first(std::size_t count);

  [[nodiscard]] const std::vector<TrialStep>& steps() const { return steps_; }
  [[nodiscard]] const checker::Span& span(std::size_t position) const {
    return plan_.spans[steps_[position].id];
  }
  [[nodiscard]] const Operation& operation(std::size_t position) const {
    return input_.history.operations[problem_.operation_of(steps_[position].id)];
  }
  // Whether real time and the clients' own orders allow it.
  [[nodiscard]] bool may_move(std::size_t from, std::size_t to) const;
  [[nodiscard]] std::size_t cursor() const { return cursor_; }
  [[nodiscard]] std::int64_t offset_us() const { return offset_us_; }
  // Runs of the model, and a little for each step that the cursor passed without one.
  [[nodiscard]] std::uint64_t work() const;

  // How far a new reading may lie outside its step's interval. Returns the old value.
  std::int64_t set_slack(std::int64_t slack_us) { return std::exchange(slack_us_, slack_us); }
  static constexpr std::int64_t keeps_readings = -1;  // In place of a slack: no step tries other readings.
  [[nodiscard]] ClockRange interval_of(std::size_t position) const;
  [[nodiscard]] ClockRange readings_for(std::size_t position) const;

  // Moves the cursor on to `goal`, and returns false if it stops at a step that does not fit. Such a step is
  // first tried with other readings of its own.
  bool advance_to(std::size_t goal);
  // The same, but it assumes that the steps which changed nothing still fit, except for the last. It leaves
  // the cursor where it was, and returns where it stopped.
  std::size_t look_ahead_to(std::size_t goal);

  // Each edit moves the cursor back to the first step that it affects.
  void move(std::size_t from, std::size_t to);
  // The clock does not go back, so it may also push the readings that it passes, as far as they can go. That
  // is right only if the steps are in their true order.
  void retime(std::size_t position, std::int64_t reading_us, bool pushes);
  // Gives a step a reading to start from, which it may change in order to fit.
  void guess(std::size_t position, std::int64_t reading_us);
  void toggle_effect(std::size_t position);

  [[nodiscard]] std::size_t mark() const { return journal_.size(); }
  // Both may reuse the number of any value that no step holds.
  void take_back(std::size_t mark);
  void commit();

 private:
  class StepState;
  // A step that was replaced, or else one that was moved.
  struct Change {
    std::size_t position = 0;
    std::size_t to = 0;
    std::optional<TrialStep> old;
  };

  bool advance();
  void go_back_to(std::size_t position);
  [[nodiscard]] std::int64_t likely_reading_us() const;
  [[nodiscard]] std::int64_t previous_us() const;
  [[nodiscard]] bool is_overtaken(const TrialStep& step) const;
  [[nodiscard]] bool is_stale(const TrialStep& step) const;
  void run(TrialStep& step);
  void run_and_fit(TrialStep& step);
  void find_own_reading(TrialStep& step);
  TrialStep& edit(std::size_t position);
  void collect_garbage();
  void rotate(std::size_t from, std::size_t to);

  RedisProblem& problem_;
  const Plan& plan_;
  const CheckInput& input_;
  checker::Collector collector_{problem_};
  std::int64_t offset_us_ = 0;
  std::int64_t slack_us_ = 0;
  double us_per_unit_ = 0;  // How far the last reading had to move, for each unit of its gap.
  std::uint64_t run_count_ = 0;
  std::uint64_t pass_count_ = 0;
  std::vector<TrialStep> steps_;
  std::size_t cursor_ = 0;
  checker::State values_;            // At the cursor.
  std::vector<checker::Cell> used_;  // The cells that may hold a value, but for those of `code_`.
  std::vector<checker::Write> code_;
  std::vector<Change> journal_;
  bool has_retimed_ = false;  // Since the last commit.
};

}  // namespace redlin
