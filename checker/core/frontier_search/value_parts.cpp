#include "checker/core/frontier_search/value_parts.h"

#include <algorithm>

namespace redlin::checker {

void factor_values(Problem& problem, Variable first_cell, Table& table) {
  // Two independent alternatives make at least this many versions.
  constexpr std::size_t versions_min = 4;
  if (table.height() < versions_min) return;
  std::vector<ValueId> versions;
  for (std::size_t column = table.width(); column-- > 0;) {
    if (table.columns[column] < first_cell) continue;
    versions.clear();
    for (auto at = column; at < table.values.size(); at += table.width()) {
      if (versions.empty() || versions.back() != table.values[at]) versions.push_back(table.values[at]);
    }
    if (versions.size() < versions_min) continue;
    std::ranges::sort(versions);
    versions.erase(std::ranges::unique(versions).begin(), versions.end());
    Factored factored;
    if (versions.size() < versions_min || !problem.factor(versions, factored)) continue;

    std::vector<std::uint32_t> values;
    for (std::uint32_t row = 0; row < table.height(); ++row) {
      const auto before = table.row(row);
      const auto version =
          static_cast<std::size_t>(std::ranges::lower_bound(versions, before[column]) - versions.begin());
      const auto parts =
          std::span(factored.parts).subspan(version * factored.cells.size(), factored.cells.size());
      values.insert(values.end(), before.begin(), before.end());
      values[values.size() - before.size() + column] = factored.wholes[version];
      values.insert(values.end(), parts.begin(), parts.end());
    }
    table.values = std::move(values);
    for (const auto cell : factored.cells) table.columns.push_back(first_cell + cell);
  }
}

}  // namespace redlin::checker
