// A string as bits. Bit 0 is the highest of the first byte, and a string is followed by zeros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "model/context.h"

namespace redlin::model {

// The `width` bits from `offset` on, at most 64, as a number.
std::uint64_t bits_at(const String& string, std::size_t offset, std::size_t width);
// Stores the lowest `width` bits of `value` there.
void put_bits(String& string, std::size_t offset, std::size_t width, std::uint64_t value);
void grow_to_bit(Context& context, String& string, std::size_t offset);

// In units of `scale` bits. None past the longest string.
std::optional<std::size_t> parse_bit_offset(Context& context, std::string_view text, std::size_t scale = 1);

}  // namespace redlin::model
