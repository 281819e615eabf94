// Strings as arrays of bits. Bit 0 is the highest bit of the first byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "impl/store/ranks.h"

namespace redlin::impl {

constexpr unsigned bit_mask(std::size_t bit) { return 0x80U >> (bit % 8); }

// False beyond the end.
inline bool bit_at(std::string_view bytes, std::size_t bit) {
  return bit / 8 < bytes.size() && (static_cast<unsigned char>(bytes[bit / 8]) & bit_mask(bit)) != 0;
}

inline void put_bit(std::string& bytes, std::size_t bit, bool value) {
  if (bit_at(bytes, bit) == value) return;
  bytes[bit / 8] = static_cast<char>(static_cast<unsigned char>(bytes[bit / 8]) ^ bit_mask(bit));
}

// The 64 bits from `bit` on, the first of them highest, with zeros beyond the end.
std::uint64_t word_at(std::string_view bytes, std::size_t bit);
// Flips those of the same bits that are set in `mask`, which must all lie within the string.
void flip_bits(std::string& bytes, std::size_t bit, std::uint64_t mask);

// For both, `bits` must lie within the string.
std::size_t count_ones(std::string_view bytes, Ranks bits);
std::size_t find_bit(std::string_view bytes, Ranks bits, bool wanted);  // `bits.end` if there is none.

enum class BitOperation : std::uint8_t { both, either, one, only_result };

// The operand counts as padded with zeros to the size of the result, which must not be smaller.
void combine_bits(std::string& result, std::string_view operand, BitOperation operation);
// The bits that are set in exactly one operand. None may be longer than `size`.
std::string bits_set_once(std::span<const std::string_view> operands, std::size_t size);

}  // namespace redlin::impl
