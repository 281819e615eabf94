#include "histories/format/json_writer.h"

#include <algorithm>

#include <fmt/core.h>
#include <openssl/evp.h>
#include <simdjson.h>

namespace redlin {
namespace {

bool needs_escape(unsigned char byte) { return byte < 0x20 || byte == '"' || byte == '\\' || byte == 0x7F; }

std::string encode_base64(std::string_view value) {
  std::string code(((value.size() + 2) / 3 * 4) + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(code.data()),
                  reinterpret_cast<const unsigned char*>(value.data()), static_cast<int>(value.size()));
  code.pop_back();
  return code;
}

}  // namespace

JsonWriter& JsonWriter::bytes(std::string_view value) {
  const auto is_plain = [](unsigned char byte) { return byte < 0x80 && !needs_escape(byte); };
  if (std::ranges::all_of(value, is_plain)) {
    open('"').text_ += value;
    return close('"');
  }
  if (!simdjson::validate_utf8(value))
    return open('{').field("base64").bytes(encode_base64(value)).close('}');
  open('"');
  for (const char letter : value) {
    if (!needs_escape(letter)) {
      text_ += letter;
    } else if (letter == '"' || letter == '\\' || letter == '\n') {
      text_ += '\\';
      text_ += letter == '\n' ? 'n' : letter;
    } else {
      text_ += fmt::format("\\u{:04x}", static_cast<int>(letter));
    }
  }
  return close('"');
}

}  // namespace redlin
