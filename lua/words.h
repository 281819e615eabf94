// Numbers as the bytes of a machine word, for the cmsgpack and struct libraries. Sizes are in bytes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace redlin::lua {

inline constexpr std::size_t word_bytes = 8;

inline void append_word(std::string& out, std::uint64_t value, std::size_t size, bool big_endian = true) {
  for (std::size_t i = 0; i < size; ++i) {
    const auto place = big_endian ? size - 1 - i : i;
    out += static_cast<char>(place < word_bytes ? value >> (8 * place) : 0);
  }
}

inline std::uint64_t read_word(std::string_view bytes, bool big_endian = true) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = (value << 8U) | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

inline double integer_value(std::uint64_t word, std::size_t size, bool is_signed) {
  if (!is_signed || size == 0) return static_cast<double>(word);
  const auto unused_bits = 8 * (word_bytes - std::min(size, word_bytes));
  return static_cast<double>(static_cast<std::int64_t>(word << unused_bits) >> unused_bits);
}

inline double float_value(std::uint64_t word, std::size_t size) {
  return size == sizeof(float) ? std::bit_cast<float>(static_cast<std::uint32_t>(word))
                               : std::bit_cast<double>(word);
}

inline std::uint64_t float_word(double value, std::size_t size) {
  if (size == sizeof(float)) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<std::uint64_t>(value);
}

}  // namespace redlin::lua
