#include "checker/core/witness_search/move_selector.h"

#include <algorithm>

#include "checker/core/conflict.h"

namespace redlin::checker {
namespace {

// Past this many open operations on a cell, it is quicker to try each client's next.
constexpr std::size_t open_on_cell_max = 96;
// Only this many cells of one footprint are looked at, since more would cost more than they save.
constexpr std::size_t cells_asked_max = 16;
// An operation that does not fit has each cell asked whether it is to blame, if it read no more than this.
constexpr std::size_t cells_blamed_max = 256;
// Bounds the recursion, whatever the number of clients.
constexpr std::uint32_t depth_max = 200;
// How many moves the forward check stays on for a cell. The period grows if the cell causes another dead end
// within `soon` periods.
constexpr std::size_t first_period = 16;
constexpr std::size_t period_max = 8192;
constexpr std::size_t soon = 4;

}  // namespace

MoveSelector::MoveSelector(const Problem& problem, const Schedule& schedule, const OrderPrefix& path,
                           const OrderingHeuristic& heuristic, const AdvisedOrder& advice, StepCache& steps,
                           ForwardCheck& forward_check)
    : problem_(problem),
      schedule_(schedule),
      path_(path),
      heuristic_(heuristic),
      advice_(advice),
      steps_(steps),
      forward_check_(forward_check),
      nogood_of_(schedule.size()),
      check_periods_(path.pending().cell_count()),
      advanced_in_(schedule.client_count()) {}

std::optional<MoveSelector::Choice> MoveSelector::choose() {
  auto choice = advance_due(false);
  if (!choice && reordered_at_.size() < reorderings_max_) choice = advance_due(true);
  return choice;
}

void MoveSelector::allow_reordering(CellContents* contents, std::size_t count) {
  contents_ = contents;
  reorderings_max_ = count == 0 ? 0 : reordered_at_.size() + count;
}

std::optional<MoveSelector::Choice> MoveSelector::advance_due(bool may_reorder) {
  may_reorder_ = may_reorder;
  ++round_;
  obstacles_ = 0;
  blocked_cells_.clear();
  const auto due = path_.due();
  if (schedule_.span(due).lost) {
    const auto& nogood = nogoods_[nogood_of_[due]];
    if (!nogood.must_place) return Choice{{due, OrderPrefix::left_out}};
    obstacles_ = nogood.obstacles;
  }
  return advance(schedule_.span(due).client);
}

std::optional<MoveSelector::Choice> MoveSelector::advance(std::uint32_t client) {
  if (depth_ == depth_max || std::exchange(advanced_in_[client], round_) == round_) return std::nullopt;
  const auto operation = path_.next_of(client);
  if (schedule_.span(operation).call > path_.now()) return std::nullopt;
  const auto footprint = problem_.footprint(operation);
  for (const auto earlier : advice_.before(operation)) {
    if (!path_.is_settled(earlier.operation) && advice_.is_binding(earlier, operation))
      return wait_for(earlier.operation, footprint);
  }
  const auto outcome = step(operation);
  if (outcome.successor_count == 0) {
    auto choice = may_reorder_ ? place_reordered(operation, footprint) : std::nullopt;
    return choice ? choice : enable(operation, footprint, outcome);
  }
  if (footprint.eager && outcome.successor_count == 1) return Choice{{operation, 0}, outcome, false};

  const auto* nogood = nogood_in_force(operation, footprint);
  if (nogood != nullptr && nogood->next_successor >= outcome.successor_count) {
    obstacles_ |= nogood->obstacles;
    return wait_on(operation, footprint, nogood->obstacles);
  }
  for (const auto& access : footprint.accesses.first(std::min(footprint.accesses.size(), cells_asked_max))) {
    if (access.changes != 0 && checks_forward(access.cell) &&
        !forward_check_.may_go_next(operation, access.cell))
      return wait_on(operation, footprint, set_of(access.cell));
  }
  if (adviser_ != nullptr && footprint.accesses.size() == 1) {
    const auto cell = footprint.accesses[0].cell;
    if (adviser_->contradicts_later_reply(operation, cell, path_.value(cell)))
      return wait_on(operation, footprint, set_of(cell));
  }
  if (auto choice = better_first(operation, footprint)) return choice;
  return Choice{{operation, nogood != nullptr ? nogood->next_successor : 0}, outcome};
}

// The operation does not fit, so another must first change a cell that it read.
std::optional<MoveSelector::Choice> MoveSelector::enable(OperationId operation, const Footprint& footprint,
                                                         const StepResult& outcome) {
  // If one cell alone rules it out, only that one matters. With 50 clients this saves a fifth of the time.
  auto reads = steps_.reads(outcome);
  for (auto count = reads.size(); reads.size() > 1 && reads.size() <= cells_blamed_max && count > 0;
       --count) {
    const auto read = reads[count - 1];
    const bool to_blame = steps_.step_on(operation, read.cell, read.value).kind == CellStep::Kind::impossible;
    if (to_blame) reads = reads.subspan(count - 1, 1);
  }
  const auto first = rivals_.size();
  for (const auto& read : reads) {
    const auto known = footprint.accesses.first(std::min(footprint.accesses.size(), cells_asked_max));
    const auto declared = std::ranges::find(known, read.cell, &Access::cell);
    add_obstacle(read.cell);
    // The forward check may want a read to come before the change.
    add_rivals(operation,
               checks_forward(read.cell)
                   ? Access::write(read.cell)
                   : Access{read.cell, declared != known.end() ? declared->observes : Access::all, 0});
  }
  add_rivals(operation, Access::read(PendingByCell::everywhere));
  return advance_any(first);
}

// The operation fits, but something else on one of these cells must come first.
std::optional<MoveSelector::Choice> MoveSelector::wait_on(OperationId operation, const Footprint& footprint,
                                                          CellSet cells) {
  const auto first = rivals_.size();
  for (const auto& access : footprint.accesses) {
    if ((set_of(access.cell) & cells) == 0) continue;
    add_obstacle(access.cell);
    add_rivals(operation, checks_forward(access.cell) ? Access::write(access.cell) : access);
  }
  if (footprint.everything) add_every_client(operation);
  add_rivals(operation, Access::write(PendingByCell::everywhere));
  return advance_any(first);
}

std::optional<MoveSelector::Choice> MoveSelector::place_reordered(OperationId operation,
                                                                  const Footprint& footprint) {
  if (nogood_in_force(operation, footprint) != nullptr) return std::nullopt;
  const auto read = [&](Cell cell) { return contents_->reordered_for(operation, cell, path_.value(cell)); };
  const auto outcome = steps_.step(operation, read, true);
  if (outcome.successor_count == 0) return std::nullopt;
  reordered_at_.push_back(path_.length());
  return Choice{{operation, 0}, outcome};
}

// The advice puts another operation before one with this footprint.
std::optional<MoveSelector::Choice> MoveSelector::wait_for(OperationId earlier, const Footprint& footprint) {
  for (const auto& access : footprint.accesses) add_obstacle(access.cell);
  ++depth_;
  auto choice = advance(schedule_.span(earlier).client);
  --depth_;
  return choice;
}

// The operation could be placed now. Returns a better move, if there is one: a conflicting read that fits now
// and might not afterwards, or an operation that the heuristic puts earlier.
std::optional<MoveSelector::Choice> MoveSelector::better_first(OperationId operation,
                                                               const Footprint& footprint) {
  const auto first = rivals_.size();
  for (const auto& access : footprint.accesses) add_rivals(operation, access);
  if (footprint.everything) add_every_client(operation);
  add_rivals(operation, Access::write(PendingByCell::everywhere));

  const auto time = heuristic_.time_of(operation);
  auto kept = first;
  for (auto index = first; index < rivals_.size(); ++index) {
    const auto rival = rivals_[index];
    const auto& span = schedule_.span(rival.operation);
    if (problem_.footprint(rival.operation).eager && !span.lost &&
        path_.next_of(span.client) == rival.operation) {
      const auto outcome = step(rival.operation);
      if (outcome.successor_count != 1) continue;
      rivals_.resize(first);
      return Choice{{rival.operation, 0}, outcome, false};
    }
    if (rival.time < time) rivals_[kept++] = rival;
  }
  rivals_.resize(kept);
  return advance_any(first);
}

std::optional<MoveSelector::Choice> MoveSelector::advance_any(std::size_t first_rival) {
  const auto past_last = rivals_.size();
  if (first_rival == past_last) return std::nullopt;
  std::ranges::sort(std::span(rivals_).subspan(first_rival), {},
                    [](const Rival& rival) { return std::pair(rival.time, rival.operation); });
  std::optional<Choice> choice;
  ++depth_;
  for (auto index = first_rival; index < past_last && !choice; ++index) {
    const auto client = schedule_.span(rivals_[index].operation).client;
    if (advanced_in_[client] != round_ && is_plausible(rivals_[index])) choice = advance(client);
  }
  --depth_;
  rivals_.resize(first_rival);
  return choice;
}

void MoveSelector::add_rivals(OperationId operation, const Access& access) {
  const auto client = schedule_.span(operation).client;
  std::size_t open = 0;
  path_.pending().walk(access.cell, [&](const PendingByCell::Use& use) {
    const auto& span = schedule_.span(use.operation);
    if (span.call > path_.now() || ++open > open_on_cell_max) return false;
    if (span.client != client && conflict(Access{access.cell, use.observes, use.changes}, access))
      rivals_.push_back({heuristic_.time_of(use.operation), use.operation, access.cell});
    return true;
  });
  if (open > open_on_cell_max) add_every_client(operation);
}

void MoveSelector::add_every_client(OperationId operation) {
  looks_ += schedule_.client_count() / 16;
  for (std::uint32_t client = 0; client < schedule_.client_count(); ++client) {
    if (client == schedule_.span(operation).client || !path_.has_more(client)) continue;
    const auto next = path_.next_of(client);
    if (schedule_.span(next).call <= path_.now())
      rivals_.push_back({heuristic_.time_of(next), next, PendingByCell::everywhere});
  }
}

void MoveSelector::add_obstacle(Cell cell) {
  obstacles_ |= set_of(cell);
  blocked_cells_.push_back(cell);
}

// Whether the rival could be the next operation on the cell through which it was found.
bool MoveSelector::is_plausible(const Rival& rival) {
  if (rival.cell == PendingByCell::everywhere || may_reorder_) return true;
  if (checks_forward(rival.cell)) return forward_check_.may_go_next(rival.operation, rival.cell);
  if (path_.next_of(schedule_.span(rival.operation).client) == rival.operation) {
    if (step(rival.operation).successor_count > 0) return true;
    if (problem_.footprint(rival.operation).accesses.size() == 1) return false;
  }
  return steps_.step_on(rival.operation, rival.cell, path_.value(rival.cell)).kind !=
         CellStep::Kind::impossible;
}

StepResult MoveSelector::step(OperationId operation) {
  ++looks_;
  return steps_.step(operation, [&](Cell cell) { return path_.value(cell); }, true);
}

const MoveSelector::Nogood* MoveSelector::nogood_in_force(OperationId operation,
                                                          const Footprint& footprint) const {
  if (nogood_of_[operation] == 0) return nullptr;
  const auto& nogood = nogoods_[nogood_of_[operation]];
  return nogood.placed_count == path_.placed_count(footprint, nogood.obstacles) ? &nogood : nullptr;
}

void MoveSelector::add_nogood(Placement placement, CellSet obstacles) {
  const auto operation = placement.operation;
  const auto footprint = problem_.footprint(operation);
  const auto earlier = nogoods_[nogood_of_[operation]];
  const bool left_out = placement.successor == OrderPrefix::left_out;
  if (earlier.must_place || nogood_in_force(operation, footprint) != nullptr) obstacles |= earlier.obstacles;
  nogoods_.push_back({operation, nogood_of_[operation], left_out ? 0 : placement.successor + 1,
                      left_out || earlier.must_place, obstacles, path_.placed_count(footprint, obstacles),
                      path_.length()});
  nogood_of_[operation] = static_cast<std::uint32_t>(nogoods_.size() - 1);
}

void MoveSelector::went_back() {
  while (!reordered_at_.empty() && reordered_at_.back() >= path_.length()) reordered_at_.pop_back();
  for (; nogoods_.back().made_at > path_.length(); nogoods_.pop_back())
    nogood_of_[nogoods_.back().operation] = nogoods_.back().previous;
}

void MoveSelector::lift_nogoods() {
  for (; nogoods_.size() > 1; nogoods_.pop_back()) nogood_of_[nogoods_.back().operation] = 0;
}

// The forward check costs less than frequent dead ends, so it stays on longer for a cell that soon causes
// another.
void MoveSelector::enable_forward_check(Cell cell, std::size_t length, bool may_last) {
  if (cell >= check_periods_.size()) return;
  auto& [until, period] = check_periods_[cell];
  if (length >= until)
    period = length - until < soon * period && may_last ? std::min(4 * period, period_max) : first_period;
  until = std::max(until, length + period);
}

}  // namespace redlin::checker
