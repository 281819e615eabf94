// Multiplies tables, and finds the tables whose product a table is.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/frontier_search/table.h"

namespace redlin::checker {

void multiply(const Table& left, const Table& right, BackPointers& pointers, Table& product);

// It is an object only to reuse its buffers.
class ProductFinder {
 public:
  // Two or more factors, valid until the next call; or none. Factors are exact, but some may be missed.
  std::span<Table> split(const Table& table, BackPointers& pointers);

 private:
  using Columns = std::uint64_t;  // One bit each. Columns past the last bit share it.

  static Columns bit(std::size_t column) { return Columns{1} << std::min<std::size_t>(column, 63); }
  static std::uint64_t hash_of_row(const Table& table, std::uint32_t row, Columns columns);
  void guess_factors(const Table& table);
  bool is_product(const Table& table, std::span<const Columns> factors);
  std::uint32_t project(const Table& table, Columns columns, Table& factor);
  void clear_index(std::uint32_t height);
  template <class Equal>
  std::uint32_t& index_slot(std::uint64_t hash, Equal equal);

  struct Difference {
    Columns columns = 0;
    std::uint32_t row = 0;
  };
  std::vector<Difference> differences_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint32_t> index_;
  std::vector<Columns> guesses_;
  std::vector<std::uint32_t> chosen_columns_;
  std::vector<std::uint32_t> offsets_;  // Of each row in the product.
  std::vector<std::uint32_t> row_in_factor_;
  std::vector<Table> factors_;
  std::vector<BackPointer> back_pointers_;
};

}  // namespace redlin::checker
