// The hash of a key or a member. It is the same in every process, so that one seed gives one order of
// SMEMBERS.
#pragma once

#include <cstdint>
#include <string_view>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace redlin::impl {

std::uint64_t hash_long_bytes(std::string_view bytes);

// Knowing that the bytes are few, the compiler inlines just the short path of XXH3.
[[gnu::flatten]] inline std::uint64_t hash_bytes(std::string_view bytes) {
  return bytes.size() <= 16 ? XXH3_64bits(bytes.data(), bytes.size()) : hash_long_bytes(bytes);
}

}  // namespace redlin::impl
