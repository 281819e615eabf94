#include "checker/core/witness_search/witness_search.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace redlin::checker {
namespace {

// How many moves can be taken back. The values that they overwrote must be kept, so it starts small.
constexpr std::size_t first_reach = 512;
constexpr std::size_t reach_max = 8192;
// How many steps of the model may pass without the search getting further, at effort 0. Each level of effort
// allows four times as many.
constexpr std::uint64_t stall_work_max = 10'000;
constexpr std::uint64_t stall_work_for_each_operation = 16;
// How many operations are placed between two reviews of the heuristic.
constexpr std::uint32_t cost_period = 128;
// 128 commands in flight on a few dozen keys take about 10 steps of the model for each operation.
constexpr std::uint64_t slow_work_each = 16;
constexpr std::uint64_t slow_head_start = 500;
constexpr std::size_t cached_steps_max = 1U << 13U;

// Advice that holds leaves little to search, so a stall soon counts against it. These come before the retries
// with each heuristic, of which only the last ignores more than the guesses.
struct QuickRetry {
  Doubt doubt = Doubt::none;
  std::size_t distance = 0;  // How many moves are taken back at first, and at most, for each open operation.
  std::uint64_t work_max = 0;
  std::size_t reorderings_max = 0;  // See CellContents::reordered_for().
};
constexpr std::array quick_retries{
    QuickRetry{Doubt::none, 2, 500},  // The first descent.
    QuickRetry{Doubt::guesses, 2, 500},      QuickRetry{Doubt::guesses, 2, 500, 1},
    QuickRetry{Doubt::guesses, 4, 1000},     QuickRetry{Doubt::guesses, 4, 1000, 2},
    QuickRetry{Doubt::guesses, 8, 2000, 16},
};
constexpr std::size_t retries_from_origins = 16;
// The forward check finds a dead end up to this many operations before its cause.
constexpr std::size_t doubted_ahead = 16;

}  // namespace

WitnessSearch::WitnessSearch(Problem& problem, const Schedule& schedule, Budget& budget,
                             WitnessReplay* replay)
    : problem_(problem),
      schedule_(schedule),
      budget_(budget),
      replay_(replay),
      steps_(problem, schedule.size(), cached_steps_max),
      reach_(first_reach) {}

void WitnessSearch::follow(AdvisedOrder advice, CellContents* contents, bool may_draft,
                           std::uint32_t draft_count) {
  may_draft_ = may_draft;
  draft_count_ = draft_count;
  advice_ = std::move(advice);
  contents_ = contents;
  if (!advice_.empty()) selector_.ask(contents);
}

WitnessSearch::Halt WitnessSearch::advance() {
  for (;;) {
    if (const auto halt = descend(); halt != Halt::stalled) return halt;
    const bool knows_origins = effort_ > 0 && contents_ != nullptr && !advised_obstacles_.empty();
    if (++retries_ >= usual_retry_count() + (knows_origins ? retries_from_origins : 0))
      return Halt::exhausted;
    retries_ < usual_retry_count() ? retry() : retry_from_origins();
    if (retries_ == std::max<std::size_t>(quick_retry_count(), 1)) return Halt::stalled;
  }
}

std::size_t WitnessSearch::quick_retry_count() const {
  return !advised_obstacles_.empty() && effort_ == 0 ? quick_retries.size() : 0;
}

void WitnessSearch::try_harder() {
  ++effort_;
  retries_ = 0;
  retry();
}

void WitnessSearch::stop_before(OperationId operation) {
  goal_ =
      static_cast<std::size_t>(std::ranges::find(schedule_.by_end(), operation) - schedule_.by_end().begin());
  forward_check_.look_no_further_than(schedule_.span(operation).end);
  retries_ = effort_ = 0;
  return_to_dead_end();
}

// That order has got furthest, and may have been hard to find.
void WitnessSearch::return_to_dead_end() {
  if (dead_end_is_stale_ || way_starts_at_ < path_.fixed_count()) return;
  while (path_.length() > way_starts_at_) path_.take_back();
  went_back();
  selector_.lift_nogoods();
  for (const auto& placement : std::views::reverse(way_to_dead_end_)) {
    if (placement.successor == OrderPrefix::left_out) {
      path_.leave_out(placement.operation);
      continue;
    }
    const auto outcome = steps_.step(placement.operation, [&](Cell cell) { return path_.value(cell); }, true);
    // It relied on a reordered value.
    if (placement.successor >= outcome.successor_count) break;
    path_.place(placement, steps_.writes(outcome, placement.successor), true);
  }
  way_to_dead_end_.clear();
  way_starts_at_ = path_.length();
  stall_work_from_ = work();
}

OrderPrefix::Move WitnessSearch::take_back() {
  const auto move = path_.take_back();
  if (!dead_end_is_stale_ && path_.length() < way_starts_at_) {
    way_to_dead_end_.push_back(move.placement);
    way_starts_at_ = path_.length();
  }
  return move;
}

std::vector<ValueId> WitnessSearch::release_values() {
  steps_.clear();
  forward_check_.forget();
  return live_values();
}

std::vector<ValueId> WitnessSearch::live_values() const {
  auto live = path_.live_values();
  live.insert(live.end(), dead_end_.values.begin(), dead_end_.values.end());
  return live;
}

WitnessSearch::Halt WitnessSearch::descend() {
  const auto stall_work = [&] {
    if (retries_ < quick_retry_count())
      return quick_retries.at(retries_).work_max * std::max<std::size_t>(open_count_ * open_count_ / 400, 1);
    return std::min(stall_work_max, stall_work_for_each_operation * schedule_.size())
           << (retries_ < usual_retry_count() ? 2 * effort_ : 0);
  };
  while (path_.due_index() < goal_) {
    budget_.spend([&] { return problem_.value_bytes() + path_.bytes() + steps_.bytes(); });
    if (path_.due_index() == furthest_ && !selector_.has_reordered()) problem_.note_progress(path_.due());
    if (const auto choice = selector_.choose()) {
      make(*choice);
      if (is_slow_ && !std::exchange(has_told_slow_, true)) return Halt::slow;
      continue;
    }
    if (path_.due_index() == furthest_ && std::exchange(dead_end_is_stale_, false)) note_dead_end();
    if (work() - stall_work_from_ > stall_work() || !jump_back()) return Halt::stalled;
    if (retries_ < quick_retry_count() &&
        path_.length() + (quick_retries.at(retries_).distance * open_count_) < longest_)
      return Halt::stalled;
  }
  return Halt::complete;
}

void WitnessSearch::note_dead_end() {
  way_to_dead_end_.clear();
  way_starts_at_ = path_.length();
  dead_end_.due = path_.due();
  dead_end_.time = path_.now();
  dead_end_.cells = selector_.blocked_cells();
  std::ranges::sort(dead_end_.cells);
  dead_end_.cells.erase(std::ranges::unique(dead_end_.cells).begin(), dead_end_.cells.end());
  dead_end_.values.clear();
  advised_obstacles_.clear();
  if (!advice_.empty()) {
    const auto call_of = [&](OperationId operation) { return schedule_.span(operation).call; };
    const std::size_t called =
        std::ranges::upper_bound(schedule_.by_call(), path_.now(), {}, call_of) - schedule_.by_call().begin();
    open_count_ = std::max({called - std::min(called, path_.length()),
                            std::min<std::size_t>(schedule_.client_count(), 32), std::size_t{4}});
  }
  for (const auto cell : dead_end_.cells) dead_end_.values.push_back(path_.value(cell));
}

void WitnessSearch::make(const MoveSelector::Choice& choice) {
  const auto [operation, successor] = choice.placement;
  if (successor == OrderPrefix::left_out) {
    path_.leave_out(operation);
  } else {
    path_.place(choice.placement, steps_.writes(choice.outcome, successor), choice.has_alternatives);
  }
  longest_ = std::max(longest_, path_.length());
  if (path_.due_index() > furthest_) {
    furthest_ = path_.due_index();
    stall_work_from_ = work();
    if (furthest_ >= costed_to_ + cost_period) note_cost();
    if (retries_ > 0) selector_.allow_reordering(nullptr, 0);
    retries_ = effort_ = 0;
    dead_end_is_stale_ = true;
  }
  tidy_up();
}

void WitnessSearch::note_cost() {
  const auto spent = work() - std::exchange(costed_work_, work());
  const auto work_each = static_cast<double>(spent) / (furthest_ - std::exchange(costed_to_, furthest_));
  heuristic_.review(work_each);
  is_slow_ = work() > slow_work_each * (furthest_ + slow_head_start);
}

bool WitnessSearch::jump_back() {
  for (const auto cell : selector_.blocked_cells()) {
    // Advice makes dead ends cheaper than a lasting forward check.
    const bool is_advised = advice_.concerns(cell) && effort_ == 0 && retries_ < quick_retries.size();
    selector_.enable_forward_check(cell, longest_, !is_advised);
    if (cell < times_blocked_.size()) ++times_blocked_[cell];
    // The kind of retries is settled by the first descent.
    if (advice_.concerns(cell) && (retries_ == 0 || !advised_obstacles_.empty()))
      advised_obstacles_.insert(cell);
  }
  while (path_.length() > path_.fixed_count()) {
    const auto move = take_back();
    if ((move.may_change & selector_.obstacles()) == 0) continue;
    went_back();
    selector_.add_nogood(move.placement, selector_.obstacles());
    return true;
  }
  went_back();
  return false;
}

void WitnessSearch::went_back() {
  selector_.went_back();
  forward_check_.went_back();
  reach_ = std::clamp(4 * (longest_ - path_.length()), reach_, reach_max);
}

void WitnessSearch::retry() {
  const bool is_quick = retries_ < quick_retry_count();
  const bool is_last = retries_ + 1 == usual_retry_count();
  const auto [doubt, distance_each, work_max, reorderings_max] =
      is_quick ? quick_retries.at(retries_) : QuickRetry{is_last ? Doubt::everything : Doubt::guesses};
  const auto distance = is_quick ? distance_each * open_count_ : std::size_t{128} << effort_;
  while (path_.length() > path_.fixed_count() && path_.length() + distance > longest_) take_back();
  went_back();
  selector_.lift_nogoods();
  if (!is_quick) heuristic_.change();
  // One draft's way out of a dead end may lead the next draft into the same one.
  for (auto turns = reorderings_max > 0 ? draft_count_ : 0; turns > 2; --turns) heuristic_.change();
  cast_doubt(doubt);
  selector_.allow_reordering(contents_, contents_ != nullptr && may_draft_ ? reorderings_max : 0);
  forward_check_.forget();
  stall_work_from_ = work();
}

// A wrong order of two pushes shows only when their items come out. Going back one move at a time would first
// try every order of all that lies between.
void WitnessSearch::retry_from_origins() {
  for (const auto origin : contents_->origins_of(dead_end_)) {
    heuristic_.shuffle_around(origin);
    while (path_.length() > path_.fixed_count() && path_.now() >= schedule_.span(origin).call) take_back();
  }
  went_back();
  selector_.lift_nogoods();
  cast_doubt(Doubt::guesses);
  forward_check_.forget();
  stall_work_from_ = work();
}

// On the operations that are to be placed again, or next.
void WitnessSearch::cast_doubt(Doubt doubt) {
  for (const auto cell : advised_obstacles_) {
    std::size_t ahead = 0;
    path_.pending().walk(cell, [&](const PendingByCell::Use& use) {
      advice_.doubt(use.operation) = doubt;
      return schedule_.span(use.operation).call <= dead_end_.time || ++ahead < doubted_ahead;
    });
  }
}

void WitnessSearch::tidy_up() {
  if (path_.length() - path_.fixed_count() >= 2 * reach_) {
    path_.fix_all_but(reach_);
    if (replay_ != nullptr) replay_->start_on(path_.fixed_order());
  }
  if (steps_.tidy_up([&] { return live_values(); })) forward_check_.forget();
}

}  // namespace redlin::checker
