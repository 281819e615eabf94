#include "impl/store/bitmap.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>

namespace redlin::impl {
namespace {

// Two words in one vector register, which every 64-bit processor has.
using Block [[gnu::vector_size(16)]] = std::uint64_t;
constexpr std::size_t block_bits = 8 * sizeof(Block);

Block block_at(std::string_view bytes, std::size_t byte) {
  Block block;
  std::memcpy(&block, bytes.data() + byte, sizeof block);
  return block;
}

// The baseline x86-64 has no instruction for it.
std::size_t ones_in(Block block) {
  block -= (block >> 1U) & 0x5555555555555555U;
  block = (block & 0x3333333333333333U) + ((block >> 2U) & 0x3333333333333333U);
  block = (block + (block >> 4U)) & 0x0f0f0f0f0f0f0f0fU;
  return ((block[0] + block[1]) * 0x0101010101010101U) >> 56U;
}

// Adds two more bits to each bit of `sum`, and gives the carries.
Block add_with_carry(Block& sum, Block first, Block second) {
  const Block odd = first ^ second;
  const Block carries = (first & second) | (odd & sum);
  sum ^= odd;
  return carries;
}

// Harley and Seal's way: a binary counter for each column of bits, so that only its overflow is counted.
class ColumnCounter {
 public:
  static constexpr std::size_t digit_count = 4;
  static constexpr std::size_t step_bits = block_bits << digit_count;

  void add_step(std::string_view bytes, std::size_t byte) {
    overflows_ += ones_in(carries<digit_count>(bytes, byte));
  }

  [[nodiscard]] std::size_t total() const {
    std::size_t total = overflows_;
    for (std::size_t digit = digit_count; digit-- > 0;) total = (2 * total) + ones_in(digits_[digit]);
    return total;
  }

 private:
  // Adds 2^level blocks, and gives what is carried out of the lowest `level` digits.
  template <std::size_t level>
  [[gnu::always_inline]] Block carries(std::string_view bytes, std::size_t byte) {
    if constexpr (level == 0) {
      return block_at(bytes, byte);
    } else {
      const Block first = carries<level - 1>(bytes, byte);
      const Block second = carries<level - 1>(bytes, byte + (sizeof(Block) << (level - 1)));
      return add_with_carry(digits_[level - 1], first, second);
    }
  }

  Block digits_[digit_count]{};
  std::size_t overflows_ = 0;
};

template <class Operation>
void combine_with(std::string& result, std::string_view operand, Operation operation) {
  char* const target = result.data();
  const std::string_view own = result;
  std::size_t byte = 0;
  for (; byte + sizeof(Block) <= operand.size(); byte += sizeof(Block)) {
    const Block block = operation(block_at(own, byte), block_at(operand, byte));
    std::memcpy(target + byte, &block, sizeof block);
  }
  for (; byte < operand.size(); ++byte) target[byte] = static_cast<char>(operation(own[byte], operand[byte]));
}

// Runs a loop on vectors of 32 bytes. Without AVX2 the compiler splits each in two.
#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Loop& loop) {
  loop();
}
template <class Loop>
void run_wide(const Loop& loop) {
  __builtin_cpu_supports("avx2") ? run_with_avx2(loop) : loop();
}
#else
template <class Loop>
void run_wide(const Loop& loop) {
  loop();
}
#endif

using WideBlock [[gnu::vector_size(32)]] = std::uint64_t;
// Several blocks at a time, so that going from one operand to the next costs little.
constexpr std::size_t row_blocks = 4;
constexpr std::size_t row_bytes = row_blocks * sizeof(WideBlock);

// Writes a row of the bits that are set in exactly one operand. `row_of` gives an operand's part of the row.
template <class RowOf>
[[gnu::always_inline]] inline void write_bits_set_once(char* target,
                                                       std::span<const std::string_view> operands,
                                                       const RowOf& row_of) {
  WideBlock seen[row_blocks]{};
  WideBlock repeated[row_blocks]{};
  for (const std::string_view operand : operands) {
    const char* const row = row_of(operand);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < row_blocks; ++i) {
      WideBlock block;
      std::memcpy(&block, row + (i * sizeof block), sizeof block);
      repeated[i] |= seen[i] & block;
      seen[i] |= block;
    }
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < row_blocks; ++i) {
    const WideBlock once = seen[i] & ~repeated[i];
    std::memcpy(target + (i * sizeof once), &once, sizeof once);
  }
}

}  // namespace

std::uint64_t word_at(std::string_view bytes, std::size_t bit) {
  std::array<unsigned char, 9> window{};
  std::ranges::copy(bytes.substr(std::min(bit / 8, bytes.size()), window.size()), window.begin());
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < 8; ++i) word = (word << 8U) | window[i];
  return (word << (bit % 8)) | (std::uint64_t{window[8]} >> (8 - (bit % 8)));
}

void flip_bits(std::string& bytes, std::size_t bit, std::uint64_t mask) {
  for (std::size_t byte = bit / 8, taken = 8 - (bit % 8); mask != 0; ++byte, mask <<= taken, taken = 8)
    bytes[byte] = static_cast<char>(static_cast<unsigned char>(bytes[byte]) ^ (mask >> (64 - taken)));
}

std::size_t count_ones(std::string_view bytes, Ranks bits) {
  auto [bit, end] = bits;
  std::size_t ones = 0;
  ColumnCounter columns;
  for (; bit < end && bit % 8 != 0; ++bit) ones += bit_at(bytes, bit) ? 1 : 0;
  for (; bit + ColumnCounter::step_bits <= end; bit += ColumnCounter::step_bits)
    columns.add_step(bytes, bit / 8);
  for (; bit + block_bits <= end; bit += block_bits) ones += ones_in(block_at(bytes, bit / 8));
  for (; bit + 8 <= end; bit += 8) ones += std::popcount(static_cast<unsigned char>(bytes[bit / 8]));
  for (; bit < end; ++bit) ones += bit_at(bytes, bit) ? 1 : 0;
  return ones + columns.total();
}

std::size_t find_bit(std::string_view bytes, Ranks bits, bool wanted) {
  constexpr std::size_t stride_bytes = 512;
  const char barren = wanted ? '\0' : '\xff';
  auto [bit, end] = bits;
  for (; bit < end && bit % 8 != 0; ++bit) {
    if (bit_at(bytes, bit) == wanted) return bit;
  }
  // A run of bytes is all alike if it equals itself shifted by one.
  while (bit + (8 * stride_bytes) < end && bytes[bit / 8] == barren &&
         bytes.substr(bit / 8, stride_bytes) == bytes.substr((bit / 8) + 1, stride_bytes)) {
    bit += 8 * stride_bytes;
  }
  while (bit + 8 <= end && bytes[bit / 8] == barren) bit += 8;
  while (bit < end && bit_at(bytes, bit) != wanted) ++bit;
  return bit;
}

void combine_bits(std::string& result, std::string_view operand, BitOperation operation) {
  if (operation == BitOperation::either) return combine_with(result, operand, std::bit_or());
  if (operation == BitOperation::one) return combine_with(result, operand, std::bit_xor());
  if (operation == BitOperation::only_result)
    return combine_with(result, operand, [](auto own, auto other) { return own & ~other; });
  combine_with(result, operand, std::bit_and());
  std::fill(result.begin() + static_cast<std::ptrdiff_t>(operand.size()), result.end(), '\0');
}

std::string bits_set_once(std::span<const std::string_view> operands, std::size_t size) {
  const std::size_t shortest = std::ranges::min(operands, {}, &std::string_view::size).size();
  std::string result(size + row_bytes, '\0');
  const std::size_t common_bytes = shortest - (shortest % row_bytes);
  run_wide([=, target = result.data()] {
    for (std::size_t byte = 0; byte < common_bytes; byte += row_bytes)
      write_bits_set_once(target + byte, operands, [&](std::string_view operand) { return &operand[byte]; });
  });
  std::array<char, row_bytes> padded{};
  for (std::size_t byte = common_bytes; byte < size; byte += row_bytes) {
    write_bits_set_once(&result[byte], operands, [&](std::string_view operand) -> const char* {
      if (byte + row_bytes <= operand.size()) return &operand[byte];
      padded = {};
      if (byte < operand.size()) operand.copy(padded.data(), row_bytes, byte);
      return padded.data();
    });
  }
  result.resize(size);
  return result;
}

}  // namespace redlin::impl
