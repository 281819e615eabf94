// A string as bits. Bit 0 is the highest of the first byte, and a string is followed by zeros.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "model/context.h"

namespace redlin::model {

bool bit_at(const String& string, std::size_t offset);
// The string must reach that far.
void put_bit(String& string, std::size_t offset, bool bit);
void grow_to_bit(Context& context, String& string, std::size_t offset);

// In units of `scale` bits. None past the longest string.
std::optional<std::size_t> parse_bit_offset(Context& context, std::string_view text, std::size_t scale = 1);

}  // namespace redlin::model
