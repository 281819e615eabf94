#include "checker/search/lookahead.h"

#include <algorithm>
#include <bit>

namespace redlin::checker {
namespace {

constexpr std::size_t scope_size_max = 64;
constexpr std::size_t upcoming_max = 24;
constexpr int tries_each_max = 1000;

constexpr std::uint64_t bit_at(std::size_t index) { return std::uint64_t{1} << index; }

}  // namespace

Lookahead::Lookahead(const Problem& problem, const Schedule& schedule, const Window& window, StepCache& steps,
                     std::int64_t limit)
    : problem_(problem), schedule_(schedule), window_(window), steps_(steps), limit_(limit) {
  for (const auto operation : schedule.by_call()) {
    const auto footprint = problem.footprint(operation);
    if (footprint.everything) everywhere_.push_back(operation);
    for (const auto& access : footprint.accesses) {
      if (access.cell >= by_cell_.size()) by_cell_.resize(access.cell + 1);
      by_cell_[access.cell].push_back(operation);
    }
  }
}

bool Lookahead::may_go_next(OperationId operation, Cell cell, Frontier& frontier, RowId row,
                            std::uint64_t round) {
  if (!window_.pending().everywhere().empty()) return true;
  auto& scope = scopes_[cell];
  if (scope.era != era_ || window_.now() >= scope.stale_at) {
    scope.cell = cell;
    rebuild(scope);
  }
  const auto entry = std::ranges::find(scope.entries, operation, &Entry::operation);
  if (entry == scope.entries.end()) return true;
  if (std::exchange(scope.round, round) != round) read_row(scope, frontier, row);
  if ((entry->before & ~(scope.now.done | scope.now.optional)) != 0) return false;
  tries_left_ = tries_each_max;
  return can_finish_after(scope, scope.now, static_cast<std::size_t>(entry - scope.entries.begin()))
      .value_or(false);
}

bool Lookahead::must_go_next(OperationId operation, Cell cell, std::uint64_t round) {
  auto& scope = scopes_[cell];
  if (scope.round != round) return false;
  const auto settled = scope.now.done | scope.now.optional;
  bool required = false;
  for (std::size_t i = 0; i < scope.entries.size(); ++i) {
    const auto& entry = scope.entries[i];
    if (entry.operation == operation) {
      required = (scope.required & bit_at(i)) != 0;
    } else if ((scope.now.done & bit_at(i)) == 0 && (entry.before & ~settled) == 0) {
      tries_left_ = tries_each_max;
      if (can_finish_after(scope, scope.now, i).value_or(false)) return false;
    }
  }
  return required;
}

void Lookahead::rebuild(Scope& scope) {
  scope.era = era_;
  scope.round = 0;
  scope.entries.clear();
  scope.verdicts.clear();
  const auto call_of = [&](OperationId operation) { return schedule_.span(operation).call; };
  const auto& all = by_cell_[scope.cell];
  const auto upcoming = std::span(std::ranges::upper_bound(all, window_.now(), {}, call_of), all.end());
  const auto open = window_.pending().on(scope.cell);
  const auto count =
      std::min({upcoming.size(), upcoming_max, scope_size_max - std::min(open.size(), scope_size_max)});
  const auto next_everywhere = std::ranges::upper_bound(everywhere_, window_.now(), {}, call_of);
  const auto wide_call = next_everywhere == everywhere_.end() ? never : call_of(*next_everywhere);
  scope.stale_at = std::min(wide_call, count / 2 < upcoming.size() ? call_of(upcoming[count / 2]) : never);
  if (open.size() > scope_size_max || std::ranges::any_of(open, &Pending::Use::stands_for_more)) return;

  for (const auto& use : open) scope.entries.push_back({use.operation});
  for (const auto operation : upcoming.first(count)) scope.entries.push_back({operation});
  std::ranges::stable_sort(scope.entries, {},
                           [&](const Entry& entry) { return schedule_.span(entry.operation).end; });
  const auto horizon =
      std::min({limit_, wide_call, count < upcoming.size() ? call_of(upcoming[count]) : never});
  scope.required = 0;
  for (std::size_t i = 0; i < scope.entries.size(); ++i) {
    auto& entry = scope.entries[i];
    const auto& span = schedule_.span(entry.operation);
    const auto footprint = problem_.footprint(entry.operation);
    entry.changes = std::ranges::find(footprint.accesses, scope.cell, &Access::cell)->changes != 0;
    entry.eager = footprint.eager || !entry.changes;
    if (!span.lost && span.end < horizon) scope.required |= bit_at(i);
    for (std::size_t j = 0; j < scope.entries.size(); ++j) {
      const auto other = scope.entries[j].operation;
      const auto& earlier = schedule_.span(other);
      const bool precedes = earlier.client == span.client ? other < entry.operation : earlier.end < span.call;
      if (precedes) entry.before |= bit_at(j);
    }
  }
}

void Lookahead::read_row(Scope& scope, Frontier& frontier, RowId row) const {
  scope.now = {frontier.get(row, schedule_.client_count() + scope.cell)};
  for (std::size_t i = 0; i < scope.entries.size(); ++i) {
    const auto operation = scope.entries[i].operation;
    const auto& span = schedule_.span(operation);
    const auto position = schedule_.position(operation);
    const bool open = window_.was_called(operation);
    const bool known = frontier.knows(span.client);
    const auto progress = open && known ? frontier.get(row, span.client) : 0;
    if (window_.has_ended(operation) || next_position(progress) > position) {
      scope.now.done |= bit_at(i);
    } else if (span.lost || (open && (!known || progress == optional_at(position)))) {
      scope.now.optional |= bit_at(i);
    }
  }
}

bool Lookahead::can_finish(Scope& scope, const State& state) {
  const auto settled = state.done | state.optional;
  if ((scope.required & ~settled) == 0) return true;
  const std::tuple key{state.value, state.done, state.optional};
  if (const auto known = scope.verdicts.find(key); known != scope.verdicts.end()) return known->second;
  if (--tries_left_ < 0) return true;

  Operations ready = 0;
  std::optional<bool> verdict;
  for (std::size_t i = 0; i < scope.entries.size() && !verdict; ++i) {
    const auto& entry = scope.entries[i];
    if ((state.done & bit_at(i)) != 0 || (entry.before & ~settled) != 0) continue;
    if (entry.eager && (entry.before & ~state.done) == 0 &&
        (!entry.changes || (state.optional & bit_at(i)) == 0)) {
      verdict = can_finish_after(scope, state, i);
    } else {
      ready |= bit_at(i);
    }
  }
  for (; ready != 0 && !verdict; ready &= ready - 1) {
    if (can_finish_after(scope, state, static_cast<std::size_t>(std::countr_zero(ready))).value_or(false))
      verdict = true;
  }
  return scope.verdicts[key] = verdict.value_or(false);
}

std::optional<bool> Lookahead::can_finish_after(Scope& scope, const State& state, std::size_t index) {
  const auto& entry = scope.entries[index];
  const auto done = state.done | entry.before | bit_at(index);
  const auto after = steps_.step_on(entry.operation, scope.cell, state.value);
  const bool unknown = after.kind == CellStep::Kind::unknown;
  if (unknown && entry.changes) return true;
  if (after.kind == CellStep::Kind::impossible) return std::nullopt;
  return can_finish(scope, {unknown ? state.value : after.value, done, state.optional & ~done});
}

}  // namespace redlin::checker
