#include "checker/search/stubborn.h"

#include <algorithm>
#include <utility>

namespace redlin::checker {

std::span<const Move> StubbornSet::moves(RowId row, OperationId target) {
  row_ = row;
  ++round_;
  members_.clear();
  moves_.clear();
  add(schedule_.span(target).client);
  if (!reductions_.stubborn_sets) {
    for (const auto client : window_.busy_clients()) add(client);
  }
  for (std::size_t i = 0; i < members_.size() && frontier_.missing_group() == no_group; ++i) {
    const auto client = members_[i];
    const auto progress = frontier_.get(row, client);
    const auto position = next_position(progress);
    const auto limit =
        std::min(window_.first_uncalled(client), i == 0 ? schedule_.position(target) + 1 : ~Position{0});
    if (position >= limit) continue;
    if (consider(position, false, !is_optional(progress))) return std::span(moves_).last(1);
    if (is_optional(progress) && position + 1 < limit) consider(position + 1, true, false);
  }
  return moves_;
}

bool StubbornSet::consider(Position position, bool skips_optional, bool alone) {
  const auto operation = schedule_.at(position);
  if (window_.has_ended(operation)) return false;
  const auto first_cell = schedule_.client_count();
  const auto outcome = steps_.step(
      operation, [&](Cell cell) { return frontier_.get(row_, first_cell + cell); }, reductions_.step_cache);
  const auto footprint = problem_.footprint(operation);
  if (outcome.successor_count == 0) {
    add_enablers(footprint, outcome);
    return false;
  }
  moves_.push_back({operation, outcome, skips_optional});
  if (alone && footprint.eager && reductions_.eager_placement) return true;
  add_conflicts(footprint);
  return false;
}

void StubbornSet::add_conflicts(const Footprint& footprint) {
  if (footprint.everything) {
    for (const auto client : window_.busy_clients()) add(client);
    return;
  }
  for (const auto& access : footprint.accesses) add_users(window_.pending().on(access.cell), access);
  add_users(window_.pending().everywhere(), Access::write(0));
}

void StubbornSet::add_enablers(const Footprint& footprint, const Outcome& outcome) {
  // Looking each cell up in a long footprint would cost more than the narrower aspect saves.
  constexpr std::size_t accesses_searched_max = 16;
  const auto searched = footprint.accesses.first(std::min(footprint.accesses.size(), accesses_searched_max));
  for (const auto& read : steps_.reads(outcome)) {
    auto access = Access::read(read.cell);
    const auto declared = std::ranges::find(searched, read.cell, &Access::cell);
    if (declared != searched.end() && !footprint.everything) access.observes = declared->observes;
    add_users(window_.pending().on(read.cell), access);
  }
  add_users(window_.pending().everywhere(), Access::read(0));
}

void StubbornSet::add_users(std::span<const Pending::Use> uses, const Access& access) {
  for (const auto& use : uses) {
    if (joined_in_[use.client] != round_ && conflict(use.access, access) &&
        next_position(frontier_.get(row_, use.client)) <= use.last) {
      add(use.client);
    }
  }
}

void StubbornSet::add(std::uint32_t client) {
  if (std::exchange(joined_in_[client], round_) != round_) members_.push_back(client);
}

}  // namespace redlin::checker
