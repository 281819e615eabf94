// Seeded choices that are the same with every compiler, which the standard distributions are not.
#pragma once

#include <cstdint>

namespace redlin {

// SplitMix64. Each `stream` of one seed gives choices of its own.
class Dice {
 public:
  explicit Dice(std::uint64_t seed, std::uint64_t stream = 0) : state_(scramble(seed) ^ scramble(~stream)) {}

  std::uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15U); }
  std::uint32_t below(std::uint64_t bound) {
    return static_cast<std::uint32_t>(((next() >> 32U) * bound) >> 32U);
  }
  bool one_in(std::uint64_t count) { return below(count) == 0; }

 private:
  static std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace redlin
