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

// How much at the start is ASCII that needs no escape. It looks at eight bytes at once.
std::size_t plain_length(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::size_t length = 0;
  for (std::uint64_t word = 0; text.size() - length >= sizeof word; length += sizeof word) {
    std::memcpy(&word, text.data() + length, sizeof word);
    // Each term sets the high bit of a byte that is, in turn: above 0x7E, below 0x20, a quote, a backslash.
    const std::uint64_t flags = word | (word + ones) | (word - (ones * 0x20)) |
                                ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones);
    if ((flags & (ones * 0x80)) != 0) break;
  }
  const auto is_plain = [](unsigned char byte) { return byte < 0x80 && !needs_escape(byte); };
  while (length < text.size() && is_plain(text[length])) ++length;
  return length;
}

// A control byte takes six as text, so a long bitmap would outgrow a line of a history.
bool is_shorter_in_base64(std::string_view value) {
  constexpr std::size_t readable_bytes_max = 4096;
  const auto is_control = [](unsigned char byte) { return byte < 0x20 && byte != '\n'; };
  return value.size() > readable_bytes_max &&
         std::ranges::count_if(value, is_control) > std::ssize(value) / 15;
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
  std::size_t plain = plain_length(value);
  if (plain < value.size() && (!simdjson::validate_utf8(value) || is_shorter_in_base64(value)))
    return open('{').field("base64").bytes(encode_base64(value)).close('}');
  open('"');
  for (; plain < value.size(); plain = plain_length(value)) {
    put(value.substr(0, plain));
    const char letter = value[plain];
    value.remove_prefix(plain + 1);
    if (!needs_escape(letter)) {
      put(letter);
    } else if (letter == '"' || letter == '\\' || letter == '\n') {
      put('\\');
      put(letter == '\n' ? 'n' : letter);
    } else {
      put(fmt::format("\\u{:04x}", static_cast<int>(letter)));
    }
  }
  put(value);
  return close('"');
}

}  // namespace redlin
