// What the commands on single bits share with BITFIELD.
#pragma once

#include <cstddef>
#include <optional>

#include "impl/commands/call.h"

namespace redlin::impl {

// True if the string had to be created or lengthened.
bool extend_to_bit(KeyHandle& key, std::size_t bit);

// With a field width, "#2" means the third field.
std::optional<std::size_t> bit_offset(const HandlerCall& call, std::size_t index,
                                      std::size_t field_width = 0);

}  // namespace redlin::impl
