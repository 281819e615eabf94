#include "checker/core/witness_search/forward_check.h"

#include <algorithm>
#include <bit>

namespace redlin::checker {
namespace {

constexpr std::size_t entries_max = 64;
constexpr std::size_t entries_ahead_max = 16;
constexpr std::size_t tries_for_each_question = 1000;
// A cell that has not changed for this many moves is assumed not to change within a scope.
constexpr std::size_t long_unchanged = 500;

constexpr std::uint64_t only(std::size_t index) { return std::uint64_t{1} << index; }

}  // namespace

bool ForwardCheck::may_go_next(OperationId operation, Cell cell) {
  auto& scope = scopes_[cell];
  scope.cell = cell;
  if (scope.entries.empty() || path_.now() >= scope.stale_at) rebuild(scope);
  Operations done = 0;
  auto index = scope.entries.size();
  for (std::size_t i = 0; i < scope.entries.size(); ++i) {
    if (path_.is_settled(scope.entries[i].operation)) done |= only(i);
    if (scope.entries[i].operation == operation) index = i;
  }
  if (index == scope.entries.size()) return true;
  if ((scope.entries[index].before & ~(done | scope.lost)) != 0) return false;
  tries_max_ = tries_ + tries_for_each_question;
  return can_finish_after(scope, path_.value(cell), done, index).value_or(false);
}

void ForwardCheck::went_back() {
  for (auto& [cell, scope] : scopes_) {
    if (scope.built_at > path_.length()) scope.entries.clear();
  }
}

void ForwardCheck::rebuild(Scope& scope) {
  scope.entries.clear();
  scope.verdicts.clear();
  scope.built_at = path_.length();
  auto horizon = never;
  path_.pending().walk(PendingByCell::everywhere, [&](const PendingByCell::Use& use) {
    horizon = schedule_.span(use.operation).call;
    return false;
  });
  std::size_t ahead = 0;
  scope.stale_at = never;
  path_.pending().walk(scope.cell, [&](const PendingByCell::Use& use) {
    const auto call = schedule_.span(use.operation).call;
    ahead += call > path_.now() ? 1 : 0;
    if (ahead == entries_ahead_max / 2) scope.stale_at = call;
    if (ahead > entries_ahead_max || scope.entries.size() == entries_max) horizon = std::min(horizon, call);
    if (call >= horizon) return false;
    const bool changes = use.changes != 0;
    scope.entries.push_back({use.operation, !changes || problem_.footprint(use.operation).eager, changes, 0,
                             heuristic_.time_of(use.operation)});
    return true;
  });
  scope.stale_at = std::min(scope.stale_at, horizon);
  order_entries(scope, std::min(horizon, limit_));
}

void ForwardCheck::order_entries(Scope& scope, std::int64_t horizon) {
  std::ranges::sort(scope.entries, {},
                    [](const Entry& entry) { return std::pair(entry.time, entry.operation); });
  scope.required = scope.lost = 0;
  for (std::size_t i = 0; i < scope.entries.size(); ++i) {
    const auto operation = scope.entries[i].operation;
    const auto& span = schedule_.span(operation);
    if (span.lost) scope.lost |= only(i);
    if (!span.lost && span.end < horizon) scope.required |= only(i);
    for (auto& other : scope.entries) {
      const auto& later = schedule_.span(other.operation);
      const bool precedes = later.client == span.client ? operation < other.operation : span.end < later.call;
      other.before |= precedes ? only(i) : 0;
    }
    for (const auto advised : advice_.before(operation)) {
      const auto earlier =
          std::ranges::find(scope.entries, OperationId{advised.operation}, &Entry::operation);
      if (advice_.is_binding(advised, operation) && earlier != scope.entries.end())
        scope.entries[i].before |= only(earlier - scope.entries.begin());
    }
  }
}

bool ForwardCheck::can_finish(Scope& scope, ValueId value, Operations done) {
  if ((scope.required & ~done) == 0) return true;
  if (const auto known = scope.verdicts.find({value, done}); known != scope.verdicts.end())
    return known->second;
  if (++tries_ > tries_max_) return true;

  Operations choices = 0;
  std::optional<bool> verdict;
  for (auto rest = ~done & (~Operations{0} >> (entries_max - scope.entries.size())); rest != 0 && !verdict;
       rest &= rest - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(rest));
    const auto& entry = scope.entries[index];
    if ((entry.before & ~(done | scope.lost)) != 0) continue;
    if (entry.eager && (entry.before & ~done) == 0) {
      verdict = can_finish_after(scope, value, done, index);
    } else {
      choices |= only(index);
    }
  }
  for (; choices != 0 && !verdict; choices &= choices - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(choices));
    if (can_finish_after(scope, value, done, index).value_or(false)) verdict = true;
  }
  return scope.verdicts[{value, done}] = verdict.value_or(false);
}

std::optional<bool> ForwardCheck::can_finish_after(Scope& scope, ValueId value, Operations done,
                                                   std::size_t index) {
  const auto& entry = scope.entries[index];
  auto after = steps_.step_on(entry.operation, scope.cell, value);
  if (after.kind == CellStep::Kind::unknown && entry.changes) {
    after = guess_step(entry.operation, scope.cell, value);
    if (after.kind == CellStep::Kind::unknown) return true;
  }
  if (after.kind == CellStep::Kind::impossible) return std::nullopt;
  return can_finish(scope, entry.changes ? after.value : value, done | entry.before | only(index));
}

CellStep ForwardCheck::guess_step(OperationId operation, Cell cell, ValueId value) {
  bool others_unchanged = true;
  const auto read = [&](Cell other) {
    others_unchanged =
        others_unchanged && (other == cell || path_.moves_since_change(other) >= long_unchanged);
    return other == cell ? value : path_.value(other);
  };
  const auto outcome = steps_.step(operation, read, true);
  if (!others_unchanged || outcome.successor_count > 1) return {};
  if (outcome.successor_count == 0) return {CellStep::Kind::impossible};
  return {CellStep::Kind::leaves, value_left(steps_.writes(outcome, 0), cell, value)};
}

}  // namespace redlin::checker
