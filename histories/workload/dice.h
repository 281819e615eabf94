// Small random choices from rapidcheck's generator, which gives the same numbers everywhere.
//
// C++ does not fix the order of a function's arguments, so never draw twice within one call's arguments.
// A braced list is evaluated in order, and is safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>

#include <rapidcheck/Random.h>

namespace redlin::workload {

class Dice {
 public:
  explicit Dice(const rc::Random& random) : random_(random) {}

  // From 0 to bound - 1, for a bound of at most a few thousand.
  std::uint32_t below(std::size_t bound) {
    if (draws_left_ == 0) {
      bits_ = random_.next();
      draws_left_ = 64 / draw_bits;
    }
    const std::uint64_t draw = bits_ & ((1U << draw_bits) - 1);
    bits_ >>= draw_bits;
    --draws_left_;
    return static_cast<std::uint32_t>((draw * bound) >> draw_bits);
  }
  std::uint32_t between(std::uint32_t least, std::uint32_t most) { return least + below(most - least + 1); }
  bool percent(std::uint32_t chance) { return chance != 0 && below(100) < chance; }

  template <class Range>
  const auto& pick(const Range& range) {
    return std::data(range)[below(std::size(range))];
  }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return pick(values);
  }

 private:
  static constexpr unsigned draw_bits = 16;

  rc::Random random_;
  std::uint64_t bits_ = 0;
  unsigned draws_left_ = 0;
};

}  // namespace redlin::workload
