// The notation in which the catalogue lists a command's forms, close to that of Redis's manual:
//
//   SET str value [NX|XX] [EX seconds|KEEPTTL]        LMPOP (1 list|2 list list) (LEFT|RIGHT)
//
// [...] is optional, (...) is required, and | separates alternatives. A lower-case word that names a
// placeholder is filled in anew for each command. Any other word stands for itself.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace redlin::workload {

enum class Type : std::uint8_t { string, list, hash, set, sorted_set, stream };
inline constexpr unsigned type_count = 6;

using Types = std::uint8_t;
constexpr Types bit_of(Type type) { return static_cast<Types>(1U << static_cast<unsigned>(type)); }
inline constexpr Types all_types = (1U << type_count) - 1;

struct Placeholder {
  enum class Kind : std::uint8_t {
    key,       // A key of one of `types`.
    value,     // Unique, or from the round's alphabet.
    member,    // From the round's alphabet.
    score,     // Listed, but 0 in a round of equal scores.
    prefixed,  // Listed, after the key prefix.
    source,    // The script that the form runs.
    new_id,    // Listed, or the one by which this round has the server choose a stream's next ID.
    place,     // Listed, or in a round of large values any number up to their size.
    listed,
  };

  std::string_view name;
  Kind kind = Kind::listed;
  std::vector<std::string_view> usual;  // The first is valid wherever the placeholder is used.
  std::vector<std::string_view> odd;    // Malformed or extreme.
  Types types = 0;
};

struct SyntaxToken {
  std::string_view word;
  const Placeholder* placeholder = nullptr;

  [[nodiscard]] bool is_key() const {
    return placeholder != nullptr && placeholder->kind == Placeholder::Kind::key;
  }
  [[nodiscard]] bool is_keyword() const { return word[0] >= 'A' && word[0] <= 'Z'; }
};

// One way through a pattern. Its words point into the pattern's text.
using Variant = std::vector<SyntaxToken>;

// Every way through the pattern, the shortest first.
std::vector<Variant> expand(std::string_view pattern);

}  // namespace redlin::workload
