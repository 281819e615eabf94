#include "histories/format/json_writer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/core.h>
#include <openssl/evp.h>
#include <simdjson.h>

namespace redlin {
namespace {

bool needs_escape(unsigned char byte) { return byte < 0x20 || byte == '"' || byte == '\\' || byte == 0x7F; }

// Whether all is ASCII that needs no escape. It looks at eight bytes at once.
bool is_plain_text(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    // Each term sets the high bit of a byte that is, in turn: above 0x7E, below 0x20, a quote, a backslash.
    const std::uint64_t flags = word | (word + ones) | (word - (ones * 0x20)) |
                                ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones);
    if ((flags & (ones * 0x80)) != 0) return false;
  }
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80 && !needs_escape(byte); });
}

std::string encode_base64(std::string_view value) {
  std::string code(((value.size() + 2) / 3 * 4) + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(code.data()),
                  reinterpret_cast<const unsigned char*>(value.data()), static_cast<int>(value.size()));
  code.pop_back();
  return code;
}

}  // namespace

void JsonWriter::flush(std::string_view more) {
  text_.append(line_.data(), std::exchange(used_, 0)).append(more);
}

JsonWriter& JsonWriter::bytes(std::string_view value) {
  if (is_plain_text(value)) {
    open('"').put(value);
    return close('"');
  }
  if (!simdjson::validate_utf8(value))
    return open('{').field("base64").bytes(encode_base64(value)).close('}');
  open('"');
  for (const char letter : value) {
    if (!needs_escape(letter)) {
      put(letter);
    } else if (letter == '"' || letter == '\\' || letter == '\n') {
      put('\\');
      put(letter == '\n' ? 'n' : letter);
    } else {
      put(fmt::format("\\u{:04x}", static_cast<int>(letter)));
    }
  }
  return close('"');
}

}  // namespace redlin
