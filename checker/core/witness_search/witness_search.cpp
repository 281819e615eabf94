#include "checker/core/witness_search/witness_search.h"

#include <algorithm>

namespace redlin::checker {
namespace {

// How many moves can be taken back. The values that they overwrote must be kept, so it starts small.
constexpr std::size_t first_reach = 512;
constexpr std::size_t reach_max = 8192;
// How much work may bring no headway, at the least zeal. Each step up in zeal makes it four times as much.
constexpr std::uint64_t patience_max = 10'000;
constexpr std::uint64_t patience_for_each_operation = 16;
constexpr std::size_t cached_steps_max = 1U << 13U;

}  // namespace

Scout::Scout(Problem& problem, const Schedule& schedule, Budget& budget, Replay* replay)
    : problem_(problem),
      schedule_(schedule),
      budget_(budget),
      replay_(replay),
      steps_(problem, schedule.size(), cached_steps_max),
      reach_(first_reach) {}

bool Scout::advance() {
  while (!descend()) {
    if (++hunches_tried_ == Hunch::kind_count) return false;
    regroup();
  }
  return true;
}

void Scout::try_harder() {
  ++zeal_;
  hunches_tried_ = 0;
  regroup();
}

void Scout::stop_before(OperationId operation) {
  goal_ =
      static_cast<std::size_t>(std::ranges::find(schedule_.by_end(), operation) - schedule_.by_end().begin());
  foresight_.look_no_further_than(schedule_.span(operation).end);
  hunches_tried_ = zeal_ = 0;
  regroup();
}

std::vector<ValueId> Scout::release_values() {
  steps_.clear();
  foresight_.forget();
  return path_.live_values();
}

bool Scout::descend() {
  const auto patience = std::min(patience_max, patience_for_each_operation * schedule_.size());
  while (path_.due_index() < goal_) {
    budget_.spend([&] { return problem_.value_bytes() + path_.bytes() + steps_.bytes(); });
    if (const auto choice = chooser_.choose()) {
      make(*choice);
      continue;
    }
    if (path_.due_index() == furthest_ && std::exchange(snag_is_stale_, false)) note_snag();
    if (work() - patience_from_ > patience << (2 * zeal_) || !jump_back()) return false;
  }
  return true;
}

void Scout::note_snag() {
  snag_.time = path_.now();
  snag_.cells = chooser_.blocked_cells();
  std::ranges::sort(snag_.cells);
  snag_.cells.erase(std::ranges::unique(snag_.cells).begin(), snag_.cells.end());
}

void Scout::make(const Chooser::Choice& choice) {
  const auto [operation, successor] = choice.placement;
  if (successor == Path::left_out) {
    path_.leave_out(operation);
  } else {
    path_.place(choice.placement, steps_.writes(choice.outcome, successor), choice.has_alternatives);
  }
  longest_ = std::max(longest_, path_.length());
  if (path_.due_index() > furthest_) {
    furthest_ = path_.due_index();
    patience_from_ = work();
    hunches_tried_ = zeal_ = 0;
    snag_is_stale_ = true;
  }
  tidy_up();
}

bool Scout::jump_back() {
  for (const auto cell : chooser_.blocked_cells()) chooser_.be_careful(cell, longest_);
  while (path_.length() > path_.fixed_count()) {
    const auto move = path_.take_back();
    if ((move.may_change & chooser_.obstacles()) == 0) continue;
    went_back();
    chooser_.ban(move.placement, chooser_.obstacles());
    return true;
  }
  went_back();
  return false;
}

void Scout::went_back() {
  chooser_.went_back();
  foresight_.went_back();
  reach_ = std::clamp(4 * (longest_ - path_.length()), reach_, reach_max);
}

void Scout::regroup() {
  const std::size_t distance = std::size_t{128} << zeal_;
  while (path_.length() > path_.fixed_count() && path_.length() + distance > longest_) path_.take_back();
  went_back();
  chooser_.lift_bans();
  hunch_.change();
  foresight_.forget();
  patience_from_ = work();
}

void Scout::tidy_up() {
  if (path_.length() - path_.fixed_count() >= 2 * reach_) {
    path_.fix_all_but(reach_);
    if (replay_ != nullptr) replay_->start_on(path_.fixed_order());
  }
  if (steps_.tidy_up([&] { return path_.live_values(); })) foresight_.forget();
}

}  // namespace redlin::checker
