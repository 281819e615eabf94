#include "impl/store/hash.h"

namespace redlin::impl {

[[gnu::noinline]] std::uint64_t hash_long_bytes(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace redlin::impl
