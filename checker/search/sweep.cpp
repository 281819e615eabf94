// Visits the ends of the operations in time order. At each, it extends every configuration just far enough
// to place that operation, and drops those that cannot. docs/algorithm.md says why each rule is sound.
#include <algorithm>

#include "checker/search/searches.h"
#include "checker/search/stubborn.h"
#include "checker/search/value_parts.h"

namespace redlin::checker {
namespace {

bool overwrites_cell(const Footprint& footprint, Cell cell) {
  return std::ranges::any_of(footprint.accesses,
                             [&](const Access& own) { return own.cell == cell && own.overwrites; });
}

// Whether nothing of `earlier` would show if `later` came straight after it.
bool hides(const Footprint& later, const Footprint& earlier) {
  return !earlier.everything && !later.everything &&
         std::ranges::all_of(earlier.accesses, [&](const Access& access) {
           return access.overwrites && overwrites_cell(later, access.cell);
         });
}

class Sweep {
 public:
  Sweep(Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions)
      : problem_(problem), schedule_(schedule), budget_(budget), reductions_(reductions) {
    for (std::uint32_t client = 0; client < first_cell_; ++client) {
      doubts_.set(client, rules_.arriving_at(client, schedule.first(client)));
    }
  }

  Finding run() {
    std::optional<OperationId> culprit;
    for (const auto operation : schedule_.by_end()) {
      spend();
      collect_garbage();
      window_.advance_to(schedule_.span(operation).end);
      if (!is_placed(operation) && !place_alone(operation) && !place_in_doubt(operation)) {
        culprit = operation;
        break;
      }
      window_.end(operation);
      ++ended_count_;
    }
    doubts_.choose_any();
    return {trail_.read_back(schedule_.size()), culprit};
  }

  // False if some orders were left untried, so that only a pass is conclusive.
  [[nodiscard]] bool was_complete() const { return complete_; }

 private:
  [[nodiscard]] bool is_placed(OperationId operation) const {
    const auto client = schedule_.span(operation).client;
    const auto position = schedule_.position(operation);
    const auto entry = doubts_[client];
    if (entry.group == no_group) return next_position(entry.value) > position;
    const auto& table = doubts_.table(entry.group);
    const auto column =
        static_cast<std::size_t>(std::ranges::find(table.columns, client) - table.columns.begin());
    for (auto at = column; at < table.values.size(); at += table.width()) {
      if (next_position(table.values[at]) <= position) return false;
    }
    return true;
  }

  [[nodiscard]] bool has_rivals(std::uint32_t client, const Footprint& footprint) const {
    if (footprint.everything || !window_.pending().everywhere().empty()) return true;
    for (const auto& access : footprint.accesses) {
      for (const auto& use : window_.pending().on(access.cell)) {
        if (use.client == client || !conflict(use.access, access)) continue;
        const auto progress = doubts_[use.client];
        if (progress.group != no_group || next_position(progress.value) <= use.position) return true;
      }
    }
    return false;
  }

  // The common case, which needs no table: nothing that the operation touches is in doubt or contended.
  bool place_alone(OperationId operation) {
    const auto& span = schedule_.span(operation);
    const auto position = schedule_.position(operation);
    const auto progress = doubts_[span.client];
    if (!reductions_.stubborn_sets || span.lost || progress.group != no_group ||
        progress.value != required_at(position) || !window_.was_called(operation)) {
      return false;
    }
    const auto footprint = problem_.footprint(operation);
    const auto in_doubt = [&](Cell cell) { return doubts_[first_cell_ + cell].group != no_group; };
    if (std::ranges::any_of(footprint.accesses, in_doubt, &Access::cell)) return false;
    const bool contended = has_rivals(span.client, footprint);
    if (contended && !(footprint.eager && reductions_.eager_placement)) return false;

    bool certain = true;
    const auto read = [&](Cell cell) {
      certain = certain && !in_doubt(cell);
      return doubts_[first_cell_ + cell].value;
    };
    const auto outcome = steps_.step(operation, read, contended && reductions_.step_cache);
    if (!certain || outcome.successor_count != 1) return false;
    const auto writes = steps_.writes(outcome, 0);
    if (std::ranges::any_of(writes, in_doubt, &Write::cell)) return false;
    for (const auto& write : writes) doubts_.set(first_cell_ + write.cell, write.value);
    doubts_.set(span.client, rules_.arriving_at(span.client, position + 1));
    trail_.choose(trail_.place(Trail::start, {operation, 0}));
    return true;
  }

  bool place_in_doubt(OperationId target) {
    table_.clear();
    table_.trails.push_back(Trail::start);
    join(doubts_[schedule_.span(target).client].group);
    for (const auto& access : problem_.footprint(target).accesses)
      join(doubts_[first_cell_ + access.cell].group);
    lost_max_ = reductions_.few_lost_first ? 1 : ~std::uint32_t{0};
    for (bool done = false; !done;) {
      const auto missing = extend(target);
      const bool left_out = stubborn_.take_left_out();
      join(missing);
      if (missing != no_group) continue;
      done = !left_out || frontier_.has_finished_row();
      complete_ &= !(done && left_out);
      ++lost_max_;
    }

    const auto any_row = table_.trails[0];
    frontier_.harvest(table_, trail_);
    if (table_.height() == 0) {
      trail_.choose(any_row);
      return false;
    }
    if (reductions_.factoring) factor_values(problem_, first_cell_, table_);
    doubts_.settle(table_);
    return true;
  }

  void join(GroupId group) {
    if (group == no_group) return;
    const auto& other = doubts_.table(group);
    const auto row_bytes =
        sizeof(Frontier::Row) + (3 * sizeof(std::uint32_t) * (table_.width() + other.width()));
    const auto product_bytes = row_bytes * table_.height() * other.height();
    if (product_bytes > small_table_bytes) budget_.check(bytes() + product_bytes);
    doubts_.join(table_, group);
  }

  // Fills the frontier from the table, breadth first. Stops early to name a group that must be joined first.
  GroupId extend(OperationId target) {
    frontier_.reset(table_.columns);
    for (std::uint32_t row = 0; row < table_.height(); ++row) seed(row, target);
    for (RowId row = 0; row < frontier_.size(); ++row) {
      budget_.exert(ended_count_);
      if (frontier_[row].finished || frontier_[row].covered) continue;
      spend();
      const auto moves = stubborn_.moves(row, target, frontier_[row].lost_placed < lost_max_);
      for (const auto& move : moves) {
        for (std::uint32_t successor = 0; successor < move.outcome.successor_count; ++successor) {
          if (frontier_.missing_group() == no_group) place(row, move, successor, moves, target);
        }
      }
      if (const auto missing = frontier_.missing_group(); missing != no_group) {
        if (table_.height() > 1) drop_stuck_rows(target);
        return missing;
      }
    }
    return no_group;
  }

  void seed(std::uint32_t row, OperationId target) {
    const auto& span = schedule_.span(target);
    const auto position = schedule_.position(target);
    const auto draft = [&] { return frontier_.draft(table_.row(row), table_.trails[row]); };
    auto id = draft();
    const auto progress = frontier_.get(id, span.client);
    frontier_[id].finished = next_position(progress) > position;
    if (frontier_[id].finished) return frontier_.offer();
    if (progress == optional_at(position)) frontier_.set(span.client, required_at(position));
    frontier_.keep();
    if (progress != optional_at(position) && !span.lost) return;

    // The other way: it is already placed, or was lost and never will be.
    id = draft();
    frontier_[id].finished = true;
    if (progress == optional_at(position))
      frontier_.set(span.client, rules_.arriving_at(span.client, position + 1));
    if (progress == required_at(position))
      frontier_.set(span.client, required_at(schedule_.past_last(span.client)));
    frontier_.offer();
  }

  // A row that has no move would be multiplied by each group that the other rows still need.
  void drop_stuck_rows(OperationId target) {
    if (schedule_.span(target).lost) return;
    std::uint32_t kept = 0;
    for (std::uint32_t row = 0; row < table_.height(); ++row) {
      frontier_.reset(table_.columns);
      const auto id = frontier_.draft(table_.row(row), Trail::start);
      const bool stuck =
          frontier_.get(id, schedule_.span(target).client) == required_at(schedule_.position(target)) &&
          stubborn_.moves(id, target, true).empty() && frontier_.missing_group() == no_group;
      if (stuck) continue;
      std::copy_n(table_.row(row).data(), table_.width(), table_.values.data() + (kept * table_.width()));
      table_.trails[kept++] = table_.trails[row];
    }
    table_.trails.resize(kept);
    table_.values.resize(kept * table_.width());
  }

  void place(RowId parent, const Move& move, std::uint32_t successor, std::span<const Move> moves,
             OperationId target) {
    const auto client = schedule_.span(move.operation).client;
    const bool finishes = move.operation == target;
    if (finishes && !move.skips_optional && reductions_.drop_early_writes && placed_too_early(parent, target))
      return;
    const auto id = frontier_.draft(parent, {move.operation, successor});
    frontier_[id].finished = finishes;
    frontier_[id].skipped_optional = move.skips_optional;
    frontier_[id].lost_placed += schedule_.span(move.operation).lost ? 1 : 0;
    for (const auto& write : steps_.writes(move.outcome, successor))
      frontier_.set(first_cell_ + write.cell, write.value);
    frontier_.set(client, rules_.arriving_at(client, schedule_.position(move.operation) + 1));
    if (reductions_.hidden_writes && moves.size() > 1) hide_writes(id, move, moves, target);
    frontier_.offer();
  }

  // Any of the blind writes that this move overwrites may have come just before it. One row stands for all.
  void hide_writes(RowId row, const Move& move, std::span<const Move> moves, OperationId target) {
    const auto footprint = problem_.footprint(move.operation);
    if (std::ranges::none_of(footprint.accesses, &Access::overwrites)) return;
    for (const auto& other : moves) {
      const auto client = schedule_.span(other.operation).client;
      const auto position = schedule_.position(other.operation);
      if (client == schedule_.span(target).client || other.skips_optional ||
          frontier_.get(row, client) != required_at(position) ||
          !hides(footprint, problem_.footprint(other.operation))) {
        continue;
      }
      frontier_.set(client, optional_at(position));
      frontier_.hide(other.operation);
    }
  }

  // Whether the way to this row placed an operation that could as well come after the target.
  bool placed_too_early(RowId row, OperationId target) {
    needed_.assign(1, target);
    for (; frontier_[row].parent != Frontier::no_parent; row = frontier_[row].parent) {
      const auto operation = frontier_[row].placement.operation;
      const auto footprint = problem_.footprint(operation);
      const auto follows = [&](OperationId later) {
        return schedule_.span(later).client == schedule_.span(operation).client ||
               conflict(footprint, problem_.footprint(later));
      };
      if (std::ranges::any_of(needed_, follows)) {
        // Its predecessor hides behind one of the earlier steps, which is then needed too.
        if (frontier_[row].skipped_optional) return false;
        needed_.push_back(operation);
      } else if (!footprint.eager || !reductions_.eager_placement) {
        return true;
      }
    }
    return false;
  }

  void collect_garbage() {
    const bool due = collector_.is_due();
    if (due || steps_.size() > cached_steps_max) steps_.clear();
    if (due) collector_.keep_only(doubts_.values_from(first_cell_));
  }

  [[nodiscard]] std::uint64_t bytes() const {
    return problem_.value_bytes() + trail_.bytes() + doubts_.bytes() + table_.bytes() + frontier_.bytes() +
           steps_.bytes();
  }
  void spend() {
    budget_.spend([&] { return bytes(); });
  }

  static constexpr std::size_t cached_steps_max = 1U << 15U;
  static constexpr std::size_t small_table_bytes = 1U << 16U;

  Problem& problem_;
  const Schedule& schedule_;
  Budget& budget_;
  const Reductions& reductions_;
  Variable first_cell_ = schedule_.client_count();
  ProgressRules rules_{problem_, schedule_, reductions_.eager_placement};
  Window window_{problem_, schedule_};
  Trail trail_;
  Doubts doubts_{trail_, reductions_.factoring};
  StepCache steps_{problem_, schedule_.size()};
  Frontier frontier_{doubts_, rules_, first_cell_};
  StubbornSet stubborn_{problem_, schedule_, window_, steps_, frontier_, reductions_};
  Table table_;
  std::uint32_t lost_max_ = 0;  // How many lost operations one extension may place.
  bool complete_ = true;
  std::uint64_t ended_count_ = 0;
  std::vector<OperationId> needed_;
  Collector collector_{problem_};
};

}  // namespace

Finding sweep(Problem& problem, const Schedule& schedule, Budget& budget, const Reductions& reductions) {
  {
    Sweep narrow(problem, schedule, budget, reductions);
    auto finding = narrow.run();
    if (!finding.culprit || narrow.was_complete()) return finding;
  }
  auto complete = reductions;
  complete.few_lost_first = false;
  return Sweep(problem, schedule, budget, complete).run();
}

}  // namespace redlin::checker
