// The set of configurations that are still possible, stored as a product of independent tables, called
// groups.
//
// A variable with one possible value is in no group. Every other variable is in exactly one.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/core/frontier_search/product.h"
#include "checker/core/frontier_search/table.h"

namespace redlin::checker {

using GroupId = std::uint32_t;
inline constexpr GroupId no_group = 0;

class FactoredStates {
 public:
  FactoredStates(BackPointers& pointers, bool factoring) : pointers_(pointers), factoring_(factoring) {}

  struct Entry {
    std::uint32_t value = 0;  // For a variable in a group, any one of its values.
    GroupId group = no_group;
  };

  // The values of the variables from `first` on, in any configuration.
  [[nodiscard]] std::vector<std::uint32_t> values_from(Variable first) const;

  Entry operator[](Variable variable) const {
    return variable < entries_.size() ? entries_[variable] : Entry{};
  }
  [[nodiscard]] const Table& table(GroupId group) const { return groups_[group]; }

  // For a variable that is in no group.
  void set(Variable variable, std::uint32_t value) { assign(variable, {value, no_group}); }

  // Takes a group out, and makes `table` its product with that group.
  void join(Table& table, GroupId group);
  // Puts a table in, split into constants and the smallest groups that can be found. The table is consumed.
  void settle(Table& table);

  // Chooses one configuration in the back pointers, for reading its order back.
  void choose_any();
  [[nodiscard]] std::uint64_t bytes() const { return table_bytes_ + bytes_of(entries_); }

 private:
  void assign(Variable variable, Entry entry) {
    if (variable >= entries_.size()) entries_.resize(variable + 1);
    entries_[variable] = entry;
  }
  void drop_constant_columns(Table& table);
  void add_group(Table& table);

  BackPointers& pointers_;
  bool factoring_;
  std::vector<Entry> entries_;
  std::vector<Table> groups_ = std::vector<Table>(1);
  std::vector<GroupId> vacant_;
  std::uint64_t table_bytes_ = 0;
  Table scratch_;
  std::vector<std::uint32_t> varying_;
  ProductFinder products_;
};

}  // namespace redlin::checker
