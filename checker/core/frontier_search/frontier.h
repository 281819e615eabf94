// The configurations reached while one table is expanded, as rows. Each knows its parent. A row *covers*
// another if it allows every future that the other does, and a covered row is dropped.
//
// Only the variables that differ between rows are columns. The others are read from FactoredStates, and
// become columns when a row changes them.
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

  // For a variable of a group that is not joined yet, the result is meaningless and missing_group() is set.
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

  // draft() appends a row. After set() and hide(), it must be passed to offer(), keep() or discard().
  RowId draft(std::span<const std::uint32_t> values, BackPointer back_pointer);
  RowId draft(RowId parent, Placement placement);
  void set(Variable variable, std::uint32_t value);
  // Records that this blind write came just before the draft's placement, unless it is placed explicitly
  // later.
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
    RowId equal = no_parent;  // Heads a chain of the rows with one hash of all variables.
    RowId alike = no_parent;  // The same for a hash of the cells alone.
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
