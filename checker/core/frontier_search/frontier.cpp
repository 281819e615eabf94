#include "checker/core/frontier_search/frontier.h"

#include <algorithm>
#include <utility>

namespace redlin::checker {
namespace {

constexpr std::size_t spare_columns = 8;
constexpr std::size_t first_bucket_count = 8;
// Finding a covering row is only a saving, so it need not cost a comparison with every row.
constexpr int cover_tries_max = 64;

}  // namespace

void Frontier::reset(std::span<const Variable> columns) {
  for (const auto variable : columns_) column_of_[variable] = no_column;
  columns_.clear();
  rows_.clear();
  hidden_.clear();
  buckets_.assign(first_bucket_count, {});
  missing_ = no_group;
  stride_ = columns.size() + spare_columns;
  for (const auto variable : columns) add_column(variable, 0);
}

void Frontier::add_column(Variable variable, std::uint32_t value) {
  if (columns_.size() == stride_) {
    values_.resize(std::max(values_.size(), rows_.size() * stride_ * 2));
    for (auto row = rows_.size(); row-- > 1;) {
      std::copy_n(values_.data() + (row * stride_), stride_, values_.data() + (row * stride_ * 2));
    }
    stride_ *= 2;
  }
  if (variable >= column_of_.size()) column_of_.resize(variable + 1, no_column);
  column_of_[variable] = static_cast<std::uint32_t>(columns_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) values_[(row * stride_) + columns_.size()] = value;
  columns_.push_back(variable);
}

std::uint32_t* Frontier::grow() {
  rows_.emplace_back();
  if (values_.size() < rows_.size() * stride_) values_.resize(rows_.size() * stride_ * 2);
  return values_.data() + ((rows_.size() - 1) * stride_);
}

RowId Frontier::draft(std::span<const std::uint32_t> values, BackPointer back_pointer) {
  auto* own = grow();
  auto& row = rows_.back();
  row.back_pointer = back_pointer;
  for (std::size_t column = 0; column < values.size(); ++column) {
    own[column] = values[column];
    (columns_[column] < client_count_ ? row.progress_hash : row.cell_hash) +=
        hash_of(columns_[column], own[column]);
  }
  for (auto column = values.size(); column < columns_.size(); ++column)
    own[column] = states_[columns_[column]].value;
  return size() - 1;
}

RowId Frontier::draft(RowId parent, Placement placement) {
  auto* own = grow();
  std::copy_n(values_of(parent), columns_.size(), own);
  auto& row = rows_.back();
  row.parent = parent;
  row.placement = placement;
  row.first_hidden = static_cast<std::uint32_t>(hidden_.size());
  row.cell_hash = rows_[parent].cell_hash;
  row.progress_hash = rows_[parent].progress_hash;
  return size() - 1;
}

void Frontier::set(Variable variable, std::uint32_t value) {
  const auto id = size() - 1;
  const auto before = get(id, variable);
  if (before == value || missing_ != no_group) return;
  if (variable >= column_of_.size() || column_of_[variable] == no_column) add_column(variable, before);
  values_[(id * stride_) + column_of_[variable]] = value;
  auto& row = rows_.back();
  (variable < client_count_ ? row.progress_hash : row.cell_hash) +=
      hash_of(variable, value) - hash_of(variable, before);
}

void Frontier::hide(OperationId operation) {
  hidden_.push_back(operation);
  ++rows_.back().hidden_count;
}

bool Frontier::covers(RowId wider, RowId narrower) const {
  const auto* mine = values_of(wider);
  const auto* theirs = values_of(narrower);
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (mine[column] == theirs[column]) continue;
    if (columns_[column] >= client_count_ || !rules_.covers(mine[column], theirs[column])) return false;
  }
  return true;
}

void Frontier::offer() {
  const auto id = size() - 1;
  const auto& row = rows_.back();
  const auto alike = [&](RowId other) {
    return rows_[other].cell_hash == row.cell_hash && rows_[other].finished == row.finished;
  };
  for (auto other = bucket(row.cell_hash + row.progress_hash).equal; other != no_parent;
       other = rows_[other].next_equal) {
    if (alike(other) && rows_[other].progress_hash == row.progress_hash &&
        std::equal(values_of(id), values_of(id) + columns_.size(), values_of(other))) {
      return discard();
    }
  }
  auto tries = cover_tries_max;
  for (auto other = bucket(row.cell_hash).alike; other != no_parent && tries-- > 0;
       other = rows_[other].next_alike) {
    if (!alike(other) || rows_[other].covered) continue;
    if (covers(other, id)) return discard();
    rows_[other].covered = covers(id, other);
  }
  keep();
}

void Frontier::keep() {
  if (rows_.size() <= buckets_.size()) return link(size() - 1);
  buckets_.assign(buckets_.size() * 4, {});
  for (RowId row = 0; row < size(); ++row) link(row);
}

void Frontier::link(RowId row) {
  auto& linked = rows_[row];
  linked.next_equal = std::exchange(bucket(linked.cell_hash + linked.progress_hash).equal, row);
  linked.next_alike = std::exchange(bucket(linked.cell_hash).alike, row);
}

void Frontier::discard() {
  hidden_.resize(hidden_.size() - rows_.back().hidden_count);
  rows_.pop_back();
}

BackPointer Frontier::back_pointer_to(RowId row, BackPointers& pointers) {
  path_.clear();
  for (; rows_[row].parent != no_parent && rows_[row].back_pointer == BackPointers::start;
       row = rows_[row].parent)
    path_.push_back(row);
  auto node = rows_[row].back_pointer;
  for (auto step = path_.rbegin(); step != path_.rend(); ++step) {
    auto& next = rows_[*step];
    for (const auto hidden : hidden_by(*step)) {
      node = pointers.place(node, {hidden, 0});
    }
    next.back_pointer = node = pointers.place(node, next.placement);
  }
  return node;
}

void Frontier::collect_finished(Table& table, BackPointers& pointers) {
  table.clear();
  table.columns = columns_;
  for (RowId row = 0; row < size(); ++row) {
    if (!rows_[row].finished || rows_[row].covered) continue;
    table.values.insert(table.values.end(), values_of(row), values_of(row) + columns_.size());
    table.back_pointers.push_back(back_pointer_to(row, pointers));
  }
}

}  // namespace redlin::checker
