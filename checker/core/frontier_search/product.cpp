#include "checker/core/frontier_search/product.h"

#include <algorithm>
#include <array>
#include <bit>

namespace redlin::checker {
namespace {

constexpr std::uint32_t no_row = ~std::uint32_t{0};

bool is_composite(std::uint32_t number) {
  for (std::uint64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return true;
  }
  return false;
}

}  // namespace

void multiply(const Table& left, const Table& right, BackPointers& pointers, Table& product) {
  product.clear();
  product.columns = left.columns;
  product.columns.insert(product.columns.end(), right.columns.begin(), right.columns.end());
  product.values.resize(std::size_t{left.height()} * right.height() * product.width());
  auto next = product.values.begin();
  for (std::uint32_t i = 0; i < left.height(); ++i) {
    for (std::uint32_t j = 0; j < right.height(); ++j) {
      next = std::ranges::copy(right.row(j), std::ranges::copy(left.row(i), next).out).out;
      product.back_pointers.push_back(pointers.join(left.back_pointers[i], right.back_pointers[j]));
    }
  }
}

std::span<Table> ProductFinder::split(const Table& table, BackPointers& pointers) {
  if (table.width() < 2 || !is_composite(table.height())) return {};
  guess_factors(table);
  if (guesses_.size() < 2) return {};
  auto count = guesses_.size();
  if (!is_product(table, guesses_)) {
    // The guessed factors are not all independent, but one of them may still be independent of the rest.
    const auto stands_apart = [&](Columns guess) { return is_product(table, std::array{guess, ~guess}); };
    if (count == 2 || std::ranges::none_of(guesses_, stands_apart)) return {};
    count = 2;
  }
  back_pointers_.resize(table.height());
  for (std::uint32_t row = 0; row < table.height(); ++row)
    back_pointers_[offsets_[row]] = table.back_pointers[row];
  const auto whole = pointers.split(back_pointers_);
  std::uint32_t stride = 1;
  const auto factors = std::span(factors_).first(count);
  for (auto& factor : factors) {
    for (std::uint32_t row = 0; row < factor.height(); ++row)
      factor.back_pointers[row] = pointers.part(whole, row * stride);
    stride *= factor.height();
  }
  return factors;
}

std::uint64_t ProductFinder::hash_of_row(const Table& table, std::uint32_t row, Columns columns) {
  std::uint64_t hash = 0;
  for (std::size_t column = 0; column < table.width(); ++column) {
    hash += hash_of(table.columns[column], table.row((columns & bit(column)) != 0 ? row : 0)[column]);
  }
  return hash;
}

void ProductFinder::clear_index(std::uint32_t height) {
  index_.assign(std::bit_ceil(std::size_t{height} * 2), no_row);
}

template <class Equal>
std::uint32_t& ProductFinder::index_slot(std::uint64_t hash, Equal equal) {
  const auto mask = index_.size() - 1;
  auto slot = hash & mask;
  while (index_[slot] != no_row && !equal(index_[slot])) slot = (slot + 1) & mask;
  return index_[slot];
}

// In a product, a row's difference from the first row can be applied one factor at a time, and gives another
// row each time. So the smallest differences suggest the factors, and a difference that cannot be applied in
// parts merges the factors that it spans.
void ProductFinder::guess_factors(const Table& table) {
  differences_.clear();
  hashes_.resize(table.height());
  clear_index(table.height());
  for (std::uint32_t row = 0; row < table.height(); ++row) {
    Columns different = 0;
    for (std::size_t column = 0; column < table.width(); ++column) {
      if (table.row(row)[column] != table.values[column]) different |= bit(column);
    }
    if (row > 0) differences_.push_back({different, row});
    hashes_[row] = hash_of_row(table, row, different);
    index_slot(hashes_[row], [](std::uint32_t) { return false; }) = row;
  }
  std::ranges::sort(differences_, {},
                    [](const Difference& difference) { return std::popcount(difference.columns); });

  const Columns all = (bit(table.width() - 1) << 1U) - 1;
  guesses_.clear();
  for (const auto& difference : differences_) {
    auto merged = difference.columns;
    const auto is_row = [&](Columns columns) {
      const auto hash = hash_of_row(table, difference.row, columns);
      return index_slot(hash, [&](std::uint32_t row) { return hashes_[row] == hash; }) != no_row;
    };
    if (std::ranges::any_of(guesses_, [&](Columns guess) { return (merged & ~guess) == 0; })) continue;
    for (const auto guess : guesses_) {
      if ((merged & guess) != 0 && is_row(guess) && is_row(~guess)) merged &= ~guess;
    }
    if (merged == 0) continue;
    std::erase_if(guesses_, [&](Columns guess) {
      if ((merged & guess) != 0) merged |= guess;
      return (merged & guess) != 0;
    });
    guesses_.push_back(merged);
    if (merged == all) return;
  }
}

// The rows are distinct and all lie in the product of their projections, so equal heights prove it.
bool ProductFinder::is_product(const Table& table, std::span<const Columns> factors) {
  if (factors_.size() < factors.size()) factors_.resize(factors.size());
  offsets_.assign(table.height(), 0);
  std::uint64_t stride = 1;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const auto height = project(table, factors[i], factors_[i]);
    if (table.height() % (stride * height) != 0) return false;
    for (std::uint32_t row = 0; row < table.height(); ++row) {
      offsets_[row] += static_cast<std::uint32_t>(stride * row_in_factor_[row]);
    }
    stride *= height;
  }
  return stride == table.height();
}

std::uint32_t ProductFinder::project(const Table& table, Columns columns, Table& factor) {
  factor.clear();
  chosen_columns_.clear();
  for (std::uint32_t column = 0; column < table.width(); ++column) {
    if ((columns & bit(column)) == 0) continue;
    chosen_columns_.push_back(column);
    factor.columns.push_back(table.columns[column]);
  }
  clear_index(table.height());
  row_in_factor_.resize(table.height());
  for (std::uint32_t row = 0; row < table.height(); ++row) {
    std::uint64_t hash = 0;
    for (const auto column : chosen_columns_) {
      factor.values.push_back(table.row(row)[column]);
      hash += hash_of(column, factor.values.back());
    }
    const auto added = factor.row(factor.height());
    auto& slot =
        index_slot(hash, [&](std::uint32_t other) { return std::ranges::equal(factor.row(other), added); });
    if (slot == no_row) {
      slot = factor.height();
      factor.back_pointers.push_back(BackPointers::start);
    } else {
      factor.values.resize(factor.values.size() - factor.width());
    }
    row_in_factor_[row] = slot;
  }
  return factor.height();
}

}  // namespace redlin::checker
