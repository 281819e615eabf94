#include "checker/redis/clock/trial_order.h"

#include <algorithm>
#include <numeric>

#include "checker/core/budget.h"

namespace redlin {

// Records what one run touches. Of several states that may follow, it keeps the first.
class TrialOrder::StepState final : public checker::Cells {
 public:
  StepState(const TrialOrder& order, TrialStep& step) : order_(order), step_(step) {}

  checker::ValueId read(checker::Cell cell) override {
    return order_.plan_.cells.holds_code(cell) ? checker::value_in(order_.values_, cell) : touch(cell).before;
  }
  void write(checker::Cell cell, checker::ValueId value) override {
    if (fits_) return;
    if (order_.plan_.cells.holds_code(cell)) return loaded_.push_back({cell, value});
    touch(cell).after = value;
    step_.writes = true;
  }
  void accept() override { fits_ = true; }

  [[nodiscard]] bool fits() const { return fits_; }
  [[nodiscard]] const std::vector<checker::Write>& loaded() const { return loaded_; }

 private:
  TrialStep::Touch& touch(checker::Cell cell) {
    const auto place = std::ranges::lower_bound(step_.touches, cell, {}, &TrialStep::Touch::cell);
    if (place != step_.touches.end() && place->cell == cell) return *place;
    const checker::ValueId value = checker::value_in(order_.values_, cell);
    return *step_.touches.insert(place, {cell, value, value});
  }

  const TrialOrder& order_;
  TrialStep& step_;
  std::vector<checker::Write> loaded_;
  bool fits_ = false;
};

TrialOrder::TrialOrder(RedisProblem& problem, const Plan& plan, const CheckInput& input)
    : problem_(problem), plan_(plan), input_(input) {}

void TrialOrder::reset(std::int64_t offset_us) {
  offset_us_ = offset_us;
  steps_.clear();
  journal_.clear();
  cursor_ = 0;
  for (const checker::Cell cell : std::exchange(used_, {})) values_[cell] = 0;
}

void TrialOrder::load_code(checker::OperationId id) {
  TrialStep step;
  StepState state(*this, step);
  problem_.load_code(id, state);
  checker::apply_writes(state.loaded(), values_);
  code_.insert(code_.end(), state.loaded().begin(), state.loaded().end());
}

void TrialOrder::append(checker::OperationId id) { steps_.push_back({id, !plan_.spans[id].lost}); }

void TrialOrder::drop_first(std::size_t count) {
  steps_.erase(steps_.begin(), steps_.begin() + static_cast<std::ptrdiff_t>(count));
  cursor_ -= std::min(cursor_, count);
}

bool TrialOrder::may_move(std::size_t from, std::size_t to) const {
  for (std::size_t passed = std::min(from, to); passed <= std::max(from, to); ++passed) {
    const checker::Span& first = span(std::min(from, passed));
    const checker::Span& second = span(std::max(from, passed));
    if (passed != from && (first.end < second.call || first.client == second.client)) return false;
  }
  return true;
}

std::uint64_t TrialOrder::work() const {
  constexpr std::uint64_t passes_per_run = 256;
  return run_count_ + (pass_count_ / passes_per_run);
}

ClockRange TrialOrder::interval_of(std::size_t position) const {
  return {span(position).call / 1000, std::min(span(position).end, input_.folded.end_ns) / 1000};
}

ClockRange TrialOrder::readings_for(std::size_t position) const {
  const ClockRange interval = interval_of(position);
  return {interval.earliest_us - slack_us_, interval.latest_us + slack_us_};
}

// A server runs most commands soon after they are sent, and its clock does not go back.
std::int64_t TrialOrder::likely_reading_us() const {
  constexpr std::int64_t usual_delay_us = 100;
  const auto [earliest_us, latest_us] = interval_of(cursor_);
  std::int64_t reading_us = std::min(std::midpoint(earliest_us, latest_us), earliest_us + usual_delay_us);
  if (cursor_ + 1 < steps_.size() && steps_[cursor_ + 1].has_reading)
    reading_us = std::min(reading_us, steps_[cursor_ + 1].reading_us - 1);
  if (cursor_ > 0) reading_us = std::max(reading_us, steps_[cursor_ - 1].reading_us + 1);
  return std::min(std::max(reading_us, earliest_us), latest_us);
}

void TrialOrder::run(TrialStep& step) {
  constexpr std::uint64_t runs_between_checks = 16;
  if (++run_count_ % runs_between_checks == 0 && std::chrono::steady_clock::now() > input_.give_up_at)
    checker::give_up_out_of_time();
  step.has_run = true;
  step.writes = false;
  step.touches.clear();
  step.gap = {};
  if (!step.takes_effect) return;
  StepState state(*this, step);
  const StepTrial trial = problem_.try_step(step.id, state, step.reading_us + offset_us_);
  step.reads_clock = trial.is_sample;
  // A step on all keys is run for what it does to ours. Its reply may depend on others.
  if (state.fits() || plan_.steps[step.id].everything) return;
  const Reply* recorded = observed_reply(operation(cursor_));
  if (trial.wrong_reply && recorded != nullptr) step.gap = gap_between(*trial.wrong_reply, *recorded);
  if (step.gap.is_closed()) step.gap = ReplyGap::unmeasured();
}

void TrialOrder::run_and_fit(TrialStep& step) {
  const ClockRange range = readings_for(cursor_);
  if (!std::exchange(step.has_reading, true)) {
    step.reading_us = likely_reading_us();
  } else if (is_overtaken(step)) {
    step.reading_us = std::max(step.reading_us, std::min(previous_us() + 1, range.latest_us));
    step.has_run = false;
  }
  step.previous_us = previous_us();
  if (!step.has_run || is_stale(step)) run(step);
  step.slack_us = slack_us_;
  if (!step.gap.is_closed() && step.reads_clock && !step.is_retimed && slack_us_ != keeps_readings)
    find_own_reading(step);
}

void TrialOrder::find_own_reading(TrialStep& step) {
  const ReadingProbe start{step.reading_us, step.gap};
  step.is_off_by_rounding = false;
  TrialStep tried = step;
  std::vector<ReadingProbe> probes{start};
  // A search ends on the last reading that fitted.
  const auto gap_at = [&](std::int64_t reading_us) {
    tried.reading_us = reading_us;
    run(tried);
    if (tried.gap.is_closed()) step = tried;
    step.is_off_by_rounding |= std::ranges::any_of(probes, [&](const ReadingProbe& probe) {
      return std::abs(probe.reading_us - reading_us) == 1 && probe.gap.given != std::floor(probe.gap.given) &&
             probe.gap.place == tried.gap.place && probe.gap.distance * tried.gap.distance < 0;
    });
    probes.push_back({reading_us, tried.gap});
    return tried.gap;
  };
  const ClockRange range = readings_for(cursor_);
  const ClockRange in_order{std::clamp(previous_us() + 1, range.earliest_us, range.latest_us),
                            range.latest_us};
  const double scaled_us = static_cast<double>(start.reading_us) + (start.gap.distance * us_per_unit_);
  const bool may_scale = us_per_unit_ != 0 && scaled_us >= static_cast<double>(in_order.earliest_us) &&
                         scaled_us <= static_cast<double>(in_order.latest_us);
  if (may_scale && gap_at(std::llround(scaled_us)).is_closed()) return;
  if (!find_reading(start, in_order, gap_at) && in_order.earliest_us != range.earliest_us)
    find_reading(start, {range.earliest_us, start.reading_us}, gap_at);
  // Only a reply that shows the time in fine steps is worth an extra try.
  constexpr double units_min = 4;
  const auto moved_us = static_cast<double>(step.reading_us - start.reading_us);
  const double units = std::abs(start.gap.distance);
  if (moved_us != 0 && (units >= units_min || units < 1)) us_per_unit_ = moved_us / start.gap.distance;
}

std::int64_t TrialOrder::previous_us() const {
  return cursor_ > 0 ? steps_[cursor_ - 1].reading_us : std::numeric_limits<std::int64_t>::min();
}

// Whether the step before it has been given as late a reading since it ran. Equal readings are avoided, as no
// later one could tell their stored values apart.
bool TrialOrder::is_overtaken(const TrialStep& step) const {
  return !step.is_retimed && previous_us() >= step.reading_us && previous_us() > step.previous_us;
}

bool TrialOrder::is_stale(const TrialStep& step) const {
  return std::ranges::any_of(step.touches, [&](const TrialStep::Touch& touch) {
    return checker::value_in(values_, touch.cell) != touch.before;
  });
}

bool TrialOrder::advance() {
  ++pass_count_;
  const TrialStep& step = steps_[cursor_];
  if (!step.has_run || is_stale(step) || is_overtaken(step) ||
      (!step.gap.is_closed() && slack_us_ > step.slack_us))
    run_and_fit(edit(cursor_));
  if (!step.gap.is_closed()) return false;
  for (const TrialStep::Touch& touch : step.touches) {
    if (touch.after == touch.before) continue;
    if (touch.before == 0) used_.push_back(touch.cell);
    const checker::Write write{touch.cell, touch.after};
    checker::apply_writes({&write, 1}, values_);
  }
  ++cursor_;
  return true;
}

bool TrialOrder::advance_to(std::size_t goal) {
  while (cursor_ < goal) {
    if (!advance()) return false;
  }
  return true;
}

std::size_t TrialOrder::look_ahead_to(std::size_t goal) {
  const std::size_t start = cursor_;
  while (cursor_ < goal) {
    const TrialStep& step = steps_[cursor_];
    if (cursor_ + 1 < goal && step.has_run && step.gap.is_closed() && step.changes_nothing() &&
        !is_overtaken(step)) {
      ++cursor_;
      ++pass_count_;
    } else if (!advance()) {
      break;
    }
  }
  const std::size_t end = cursor_;
  go_back_to(start);
  return end;
}

void TrialOrder::go_back_to(std::size_t position) {
  for (; cursor_ > position; --cursor_) {
    for (const TrialStep::Touch& touch : steps_[cursor_ - 1].touches) {
      if (touch.before != touch.after) values_[touch.cell] = touch.before;
    }
  }
}

TrialStep& TrialOrder::edit(std::size_t position) {
  go_back_to(position);
  journal_.push_back({position, position, steps_[position]});
  return steps_[position];
}

void TrialOrder::rotate(std::size_t from, std::size_t to) {
  go_back_to(std::min(from, to));
  const auto at = [&](std::size_t position) {
    return steps_.begin() + static_cast<std::ptrdiff_t>(position);
  };
  if (from < to) std::rotate(at(from), at(from + 1), at(to + 1));
  if (to < from) std::rotate(at(to), at(from), at(from + 1));
}

void TrialOrder::move(std::size_t from, std::size_t to) {
  rotate(from, to);
  journal_.push_back({from, to});
  // A reading that has been stored may have been read since, so it stays.
  TrialStep& step = edit(to);
  if (!step.writes) step.has_reading = step.has_run = false;
}

void TrialOrder::retime(std::size_t position, std::int64_t reading_us, bool pushes) {
  if (!pushes && position + 1 < steps_.size()) edit(position + 1).previous_us = reading_us;
  TrialStep& step = edit(position);
  step.reading_us = reading_us;
  step.has_reading = step.is_retimed = has_retimed_ = true;
  step.has_run = false;
  while (pushes && position > 0 && steps_[position - 1].reading_us >= reading_us &&
         !steps_[position - 1].is_retimed) {
    TrialStep& earlier = edit(--position);
    reading_us = std::min(earlier.reading_us, std::max(reading_us - 1, readings_for(position).earliest_us));
    earlier.reading_us = reading_us;
    earlier.has_run = false;
  }
}

void TrialOrder::guess(std::size_t position, std::int64_t reading_us) {
  TrialStep& step = edit(position);
  step = {.id = step.id, .takes_effect = step.takes_effect, .has_reading = true, .reading_us = reading_us};
}

void TrialOrder::toggle_effect(std::size_t position) {
  TrialStep& step = edit(position);
  step.takes_effect = !step.takes_effect;
  step.has_run = false;
}

void TrialOrder::take_back(std::size_t mark) {
  for (; journal_.size() > mark; journal_.pop_back()) {
    Change& change = journal_.back();
    rotate(change.to, change.position);
    if (change.old) steps_[change.position] = std::move(*change.old);
  }
  collect_garbage();
}

void TrialOrder::commit() {
  std::size_t first = steps_.size();
  for (const Change& change : journal_) first = std::min({first, change.position, change.to});
  for (std::size_t position = first; has_retimed_ && position < steps_.size(); ++position)
    steps_[position].is_retimed = false;
  has_retimed_ = false;
  journal_.clear();
  collect_garbage();
}

void TrialOrder::collect_garbage() {
  if (!collector_.is_due()) return;
  std::ranges::sort(used_);
  used_.erase(std::ranges::unique(used_).begin(), used_.end());
  std::vector<checker::ValueId> live;
  for (const checker::Write& write : code_) live.push_back(write.value);
  for (const checker::Cell cell : used_) live.push_back(values_[cell]);
  const auto keep = [&](const TrialStep& step) {
    for (const TrialStep::Touch& touch : step.touches) live.insert(live.end(), {touch.before, touch.after});
  };
  std::ranges::for_each(steps_, keep);
  for (const Change& change : journal_) {
    if (change.old) keep(*change.old);
  }
  collector_.keep_only(live);
}

}  // namespace redlin
