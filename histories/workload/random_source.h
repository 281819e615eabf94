// Seeded choices that are the same with every compiler, which the standard distributions are not.
//
// C++ does not fix the order of a function's arguments, so never draw twice within one call's arguments.
// A braced list is evaluated in order, and is safe.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace redlin {

// SplitMix64. Each `stream` of one seed gives choices of its own.
class RandomSource {
 public:
  explicit RandomSource(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(scramble(seed) ^ scramble(~stream)) {}

  std::uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15U); }
  std::uint32_t below(std::uint64_t bound) {
    return static_cast<std::uint32_t>(((next() >> 32U) * bound) >> 32U);
  }
  // From 0 up to but not including 1.
  double fraction() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  bool percent(std::uint32_t chance) { return below(100) < chance; }
  std::uint32_t between(std::uint32_t least, std::uint32_t most) { return least + below(most - least + 1); }

  template <class Range>
  const auto& pick(const Range& range) {
    return std::data(range)[below(std::size(range))];
  }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return pick(values);
  }

 private:
  static std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace redlin
