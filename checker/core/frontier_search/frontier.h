// The rows met while one table is extended: where each came from, and which of them cover others.
//
// A variable that is no column has its one value in FactoredStates, and becomes a column when a row changes
// it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/frontier_search/client_progress.h"
#include "checker/core/frontier_search/factored_states.h"

namespace redlin::checker {

using RowId = std::uint32_t;

class Frontier {
 public:
  static constexpr RowId no_parent = ~RowId{0};

  struct Row {
    RowId parent = no_parent;
    BackPointer back_pointer = BackPointers::start;  // Known at first only for a row with no parent.
    Placement placement;                             // What led here from the parent.
    std::uint32_t first_hidden = 0;
    std::uint32_t hidden_count = 0;
    bool finished = false;  // It needs no further extending.
    bool covered = false;
    std::uint64_t cell_hash = 0;
    std::uint64_t progress_hash = 0;
    RowId next_equal = no_parent;
    RowId next_alike = no_parent;
  };

  Frontier(const FactoredStates& states, const ProgressRules& rules, std::uint32_t client_count)
      : states_(states), rules_(rules), client_count_(client_count) {}

  void reset(std::span<const Variable> columns);

  [[nodiscard]] RowId size() const { return static_cast<RowId>(rows_.size()); }
  Row& operator[](RowId row) { return rows_[row]; }

  // A variable of a group that was not joined gives one of its values, and sets missing_group().
  std::uint32_t get(RowId row, Variable variable) {
    if (variable < column_of_.size() && column_of_[variable] != no_column) {
      return values_[(row * stride_) + column_of_[variable]];
    }
    const auto entry = states_[variable];
    if (entry.group != no_group && missing_ == no_group) missing_ = entry.group;
    return entry.value;
  }
  [[nodiscard]] bool knows(Variable variable) const { return states_[variable].group == no_group; }
  [[nodiscard]] GroupId missing_group() const { return missing_; }

  // A draft is the last row. It is changed, and then offered, kept or discarded.
  RowId draft(std::span<const std::uint32_t> values, BackPointer back_pointer);
  RowId draft(RowId parent, Placement placement);
  void set(Variable variable, std::uint32_t value);
  // The operation goes unseen just before the draft's own placement, unless it is placed again later.
  void hide(OperationId operation);
  [[nodiscard]] std::span<const OperationId> hidden_by(RowId row) const {
    return std::span(hidden_).subspan(rows_[row].first_hidden, rows_[row].hidden_count);
  }
  // Keeps the draft unless another row allows all that it does.
  void offer();
  void keep();
  void discard();

  // The finished rows that no other covers.
  void collect_finished(Table& table, BackPointers& pointers);
  [[nodiscard]] std::uint64_t bytes() const {
    return bytes_of(rows_) + bytes_of(values_) + bytes_of(buckets_);
  }

 private:
  static constexpr std::uint32_t no_column = ~std::uint32_t{0};
  struct Bucket {
    RowId equal = no_parent;  // Chains rows by all their variables,
    RowId alike = no_parent;  // and by their cells alone.
  };

  [[nodiscard]] const std::uint32_t* values_of(RowId row) const { return values_.data() + (row * stride_); }
  Bucket& bucket(std::uint64_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }
  std::uint32_t* grow();
  void add_column(Variable variable, std::uint32_t value);
  void link(RowId row);
  [[nodiscard]] bool covers(RowId wider, RowId narrower) const;
  BackPointer back_pointer_to(RowId row, BackPointers& pointers);

  const FactoredStates& states_;
  const ProgressRules& rules_;
  std::uint32_t client_count_;
  std::vector<Variable> columns_;
  std::vector<std::uint32_t> column_of_;
  std::size_t stride_ = 0;
  std::vector<std::uint32_t> values_;  // May be longer than the rows need.
  std::vector<Row> rows_;
  std::vector<OperationId> hidden_;
  std::vector<Bucket> buckets_;
  std::vector<RowId> path_;
  GroupId missing_ = no_group;
};

}  // namespace redlin::checker
