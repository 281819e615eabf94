#include "checker/core/frontier_search/factored_states.h"

#include <algorithm>

namespace redlin::checker {

void FactoredStates::join(Table& table, GroupId group) {
  auto& other = groups_[group];
  table_bytes_ -= other.bytes();
  for (const auto variable : other.columns) entries_[variable].group = no_group;
  if (table.width() == 0 && table.height() == 1 && table.back_pointers[0] == BackPointers::start) {
    std::swap(table, other);
  } else {
    multiply(table, other, pointers_, scratch_);
    std::swap(table, scratch_);
  }
  other.clear();
  vacant_.push_back(group);
}

void FactoredStates::settle(Table& table) {
  drop_constant_columns(table);
  if (table.width() == 0) return pointers_.choose(table.back_pointers[0]);
  const auto factors = factoring_ ? products_.split(table, pointers_) : std::span<Table>();
  if (factors.empty()) return add_group(table);
  for (auto& factor : factors) add_group(factor);
}

void FactoredStates::drop_constant_columns(Table& table) {
  const auto width = table.width();
  varying_.clear();
  for (std::uint32_t column = 0; column < width; ++column) {
    auto at = column + width;
    while (at < table.values.size() && table.values[at] == table.values[column]) at += width;
    if (at < table.values.size()) {
      varying_.push_back(column);
    } else {
      set(table.columns[column], table.values[column]);
    }
  }
  if (varying_.size() == width) return;
  std::size_t next = 0;
  for (std::size_t row = 0; row < table.values.size(); row += width) {
    for (const auto column : varying_) table.values[next++] = table.values[row + column];
  }
  table.values.resize(next);
  for (std::size_t i = 0; i < varying_.size(); ++i) table.columns[i] = table.columns[varying_[i]];
  table.columns.resize(varying_.size());
}

void FactoredStates::add_group(Table& table) {
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<GroupId>(groups_.size()));
    groups_.emplace_back();
  }
  const auto group = vacant_.back();
  vacant_.pop_back();
  for (std::size_t column = 0; column < table.width(); ++column) {
    assign(table.columns[column], {table.values[column], group});
  }
  table_bytes_ += table.bytes();
  std::swap(groups_[group], table);
}

void FactoredStates::choose_any() {
  for (const auto& group : groups_) {
    if (group.height() > 0) pointers_.choose(group.back_pointers[0]);
  }
}

std::vector<std::uint32_t> FactoredStates::values_from(Variable first) const {
  std::vector<std::uint32_t> values;
  for (auto variable = first; variable < entries_.size(); ++variable)
    values.push_back(entries_[variable].value);
  for (const auto& group : groups_) {
    for (std::size_t column = 0; column < group.width(); ++column) {
      if (group.columns[column] < first) continue;
      for (auto at = column; at < group.values.size(); at += group.width())
        values.push_back(group.values[at]);
    }
  }
  return values;
}

}  // namespace redlin::checker
