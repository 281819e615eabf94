#include "checker/core/witness_search/witness_search.h"

#include <algorithm>

namespace redlin::checker {
namespace {

// How many moves can be taken back. The values that they overwrote must be kept, so it starts small.
constexpr std::size_t first_reach = 512;
constexpr std::size_t reach_max = 8192;
// How many steps of the model may pass without the search getting further, at effort 0. Each level of effort
// allows four times as many.
constexpr std::uint64_t stall_work_max = 10'000;
constexpr std::uint64_t stall_work_for_each_operation = 16;
constexpr std::size_t cached_steps_max = 1U << 13U;

}  // namespace

WitnessSearch::WitnessSearch(Problem& problem, const Schedule& schedule, Budget& budget,
                             WitnessReplay* replay)
    : problem_(problem),
      schedule_(schedule),
      budget_(budget),
      replay_(replay),
      steps_(problem, schedule.size(), cached_steps_max),
      reach_(first_reach) {}

bool WitnessSearch::advance() {
  while (!descend()) {
    if (++heuristics_tried_ == OrderingHeuristic::kind_count) return false;
    restart_with_next_heuristic();
  }
  return true;
}

void WitnessSearch::try_harder() {
  ++effort_;
  heuristics_tried_ = 0;
  restart_with_next_heuristic();
}

void WitnessSearch::stop_before(OperationId operation) {
  goal_ =
      static_cast<std::size_t>(std::ranges::find(schedule_.by_end(), operation) - schedule_.by_end().begin());
  forward_check_.look_no_further_than(schedule_.span(operation).end);
  heuristics_tried_ = effort_ = 0;
  restart_with_next_heuristic();
}

std::vector<ValueId> WitnessSearch::release_values() {
  steps_.clear();
  forward_check_.forget();
  return path_.live_values();
}

bool WitnessSearch::descend() {
  const auto stall_work = std::min(stall_work_max, stall_work_for_each_operation * schedule_.size());
  while (path_.due_index() < goal_) {
    budget_.spend([&] { return problem_.value_bytes() + path_.bytes() + steps_.bytes(); });
    if (path_.due_index() == furthest_) problem_.note_progress(path_.due());
    if (const auto choice = selector_.choose()) {
      make(*choice);
      continue;
    }
    if (path_.due_index() == furthest_ && std::exchange(dead_end_is_stale_, false)) note_dead_end();
    if (work() - stall_work_from_ > stall_work << (2 * effort_) || !jump_back()) return false;
  }
  return true;
}

void WitnessSearch::note_dead_end() {
  dead_end_.time = path_.now();
  dead_end_.cells = selector_.blocked_cells();
  std::ranges::sort(dead_end_.cells);
  dead_end_.cells.erase(std::ranges::unique(dead_end_.cells).begin(), dead_end_.cells.end());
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
    heuristics_tried_ = effort_ = 0;
    dead_end_is_stale_ = true;
  }
  tidy_up();
}

bool WitnessSearch::jump_back() {
  for (const auto cell : selector_.blocked_cells()) selector_.enable_forward_check(cell, longest_);
  while (path_.length() > path_.fixed_count()) {
    const auto move = path_.take_back();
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

void WitnessSearch::restart_with_next_heuristic() {
  const std::size_t distance = std::size_t{128} << effort_;
  while (path_.length() > path_.fixed_count() && path_.length() + distance > longest_) path_.take_back();
  went_back();
  selector_.lift_nogoods();
  heuristic_.change();
  forward_check_.forget();
  stall_work_from_ = work();
}

void WitnessSearch::tidy_up() {
  if (path_.length() - path_.fixed_count() >= 2 * reach_) {
    path_.fix_all_but(reach_);
    if (replay_ != nullptr) replay_->start_on(path_.fixed_order());
  }
  if (steps_.tidy_up([&] { return path_.live_values(); })) forward_check_.forget();
}

}  // namespace redlin::checker
