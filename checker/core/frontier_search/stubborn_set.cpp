#include "checker/core/frontier_search/stubborn_set.h"

#include <algorithm>
#include <utility>

namespace redlin::checker {
namespace {

// Looking at each cell of a longer footprint would cost more than it can save.
constexpr std::size_t short_footprint_max = 16;

}  // namespace

std::span<const Move> StubbornSet::moves(RowId row, OperationId target) {
  row_ = row;
  target_ = target;
  ++round_;
  members_.clear();
  moves_.clear();
  if (!open_.was_called(target)) return {};
  add(target, no_cell);
  if (!reductions_.stubborn_sets) add_conflicts({.everything = true}, target);
  for (std::size_t i = 0; i < members_.size() && frontier_.missing_group() == no_group; ++i) {
    if (consider(Member(members_[i]))) return std::span(moves_).last(1);
  }
  return moves_;
}

bool StubbornSet::consider(const Member& member) {
  const auto operation = member.operation;
  const auto client = schedule_.span(operation).client;
  const auto position = schedule_.position(operation);
  // If its client's progress is in a group, joining that group can wait until the operation is known to fit.
  if (frontier_.knows(client) && next_position(frontier_.get(row_, client)) > position) return false;
  const auto footprint = problem_.footprint(operation);
  if (member.via != no_cell && footprint.accesses.size() > 1 && is_ruled_out_by(operation, member.via)) {
    add_enablers_on(operation, footprint, member.via);
    return false;
  }
  const auto outcome =
      steps_.step(operation, [&](Cell cell) { return value_of(cell); }, reductions_.step_cache);
  if (outcome.successor_count == 0) {
    add_enablers(operation, footprint, outcome);
    return false;
  }

  const auto progress = frontier_.get(row_, client);
  if (next_position(progress) > position) return false;
  const bool is_next = next_position(progress) == position;
  if (!is_next || is_optional(progress)) add_next_of(client);
  if (!is_next && progress != optional_at(position - 1)) return false;
  moves_.push_back({operation, outcome, !is_next});
  if (reductions_.eager_placement && footprint.eager && !is_optional(progress)) return true;
  add_conflicts(footprint, operation);
  return false;
}

bool StubbornSet::is_ruled_out_by(OperationId operation, Cell cell) {
  return reductions_.blame &&
         steps_.step_on(operation, cell, value_of(cell)).kind == CellStep::Kind::impossible;
}

void StubbornSet::add_enablers(OperationId operation, const Footprint& footprint, const StepResult& outcome) {
  const auto reads = steps_.reads(outcome);
  if (reads.size() > 1 && reads.size() <= short_footprint_max) {
    for (auto read = reads.rbegin(); read != reads.rend(); ++read) {
      if (is_ruled_out_by(operation, read->cell)) return add_enablers_on(operation, footprint, read->cell);
    }
  }
  for (const auto& read : reads) add_enablers_on(operation, footprint, read.cell);
}

void StubbornSet::add_enablers_on(OperationId operation, const Footprint& footprint, Cell cell) {
  auto observes = Access::all;
  if (!footprint.everything && footprint.accesses.size() <= short_footprint_max) {
    const auto declared = std::ranges::find(footprint.accesses, cell, &Access::cell);
    if (declared != footprint.accesses.end()) observes = declared->observes;
  }
  const auto client = schedule_.span(operation).client;
  const auto position = schedule_.position(operation);
  for (const auto& use : open_.by_cell().on(cell)) {
    // Aspects describe only how different clients commute. Any earlier change by its own client may matter,
    // as a WATCH does for its EXEC.
    const bool enables = use.client == client ? use.access.changes != 0 && use.position < position
                                              : (use.access.changes & observes) != 0;
    if (enables) add(use.operation, cell);
  }
  add_users(open_.by_cell().everywhere(), Access::read(0), no_cell, operation);
}

void StubbornSet::add_conflicts(const Footprint& footprint, OperationId operation) {
  if (footprint.everything) {
    for (const auto client : open_.busy_clients()) add_next_of(client);
    return;
  }
  for (const auto& access : footprint.accesses)
    add_users(open_.by_cell().on(access.cell), access, access.cell, operation);
  add_users(open_.by_cell().everywhere(), Access::write(0), no_cell, operation);
}

void StubbornSet::add_users(std::span<const OpenByCell::Use> uses, const Access& access, Cell via,
                            OperationId operation) {
  const auto client = schedule_.span(operation).client;
  for (const auto& use : uses) {
    const bool comes_later = use.client == client && use.operation > operation;
    if (!comes_later && conflict(use.access, access)) add(use.operation, via);
  }
}

void StubbornSet::add_next_of(std::uint32_t client) {
  const auto progress = frontier_.get(row_, client);
  const auto past_next = next_position(progress) + (is_optional(progress) ? 2 : 1);
  for (auto position = next_position(progress); position < std::min(past_next, open_.first_uncalled(client));
       ++position) {
    if (!open_.has_ended(schedule_.at(position))) add(schedule_.at(position), no_cell);
  }
}

void StubbornSet::add(OperationId operation, Cell via) {
  if (std::exchange(joined_in_[operation], round_) == round_) return;
  const bool follows_target = schedule_.position(operation) > schedule_.position(target_) &&
                              schedule_.span(operation).client == schedule_.span(target_).client;
  if (!follows_target) members_.push_back({operation, via});
}

}  // namespace redlin::checker
