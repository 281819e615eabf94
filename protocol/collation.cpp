#include "protocol/collation.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "protocol/text.h"

namespace redlin {
namespace {

// Some alphabets sort each of these as one letter, as Czech puts "ch" after "h", and Danish "aa" after "z".
constexpr auto digraphs = std::to_array<std::string_view>(
    {"aa", "ch", "cs", "dz", "gy", "lj", "ll", "ly", "nj", "ny", "sz", "ty", "zs"});

// Whether a digit or a letter stands here, and is not joined to a neighbour or to an accent after it.
bool is_plain_at(std::string_view text, std::size_t at) {
  if (std::isalnum(static_cast<unsigned char>(text[at])) == 0) return false;
  if (at + 1 < text.size() && static_cast<unsigned char>(text[at + 1]) > 127) return false;
  const std::string around = to_lower(at == 0 ? text.substr(0, 2) : text.substr(at - 1, 3));
  return std::ranges::none_of(digraphs, [&](auto pair) { return around.find(pair) != std::string::npos; });
}

// Czech puts digits after letters, Lithuanian y beside i, and Estonian z after s. Swedish has taken w for v.
bool alphabets_agree(int earlier, int later) {
  if (std::isdigit(earlier) != 0) return std::isdigit(later) != 0;
  if (later == 'y') return earlier < 'i';
  if (later == 'z') return earlier <= 's';
  return earlier != 'v' || later != 'w';
}

}  // namespace

// Locales compare letters and digits first, and only then case, accents and perhaps punctuation. So the first
// difference decides everywhere if it is one of letters or digits.
bool locales_agree(std::string_view left, std::string_view right) {
  if (right < left) std::swap(left, right);
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  if (at == right.size() || left.empty()) return true;
  if (at == left.size()) {
    const auto is_letter_or_digit = [](unsigned char byte) { return std::isalnum(byte) != 0; };
    return right[at] >= ' ' && right[at] <= '~' && std::ranges::any_of(right.substr(at), is_letter_or_digit);
  }
  if (!is_plain_at(left, at) || !is_plain_at(right, at)) return false;
  const int earlier = std::tolower(static_cast<unsigned char>(left[at]));
  const int later = std::tolower(static_cast<unsigned char>(right[at]));
  return earlier < later && alphabets_agree(earlier, later);
}

}  // namespace redlin
