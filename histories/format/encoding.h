// The marks that editors put at the start of a text file.
#pragma once

#include <string_view>

#include "histories/format/files.h"

namespace redlin {

inline constexpr std::string_view utf8_byte_order_mark = "\xEF\xBB\xBF";
inline constexpr std::string_view utf16_refusal = "the file is UTF-16; save it as UTF-8";

inline bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}

// The text after its UTF-8 byte-order mark, if it has one. Throws InputError for UTF-16.
inline std::string_view without_byte_order_mark(std::string_view text, std::string_view file) {
  if (is_utf16(text)) throw InputError(file, 1, utf16_refusal);
  return text.substr(text.starts_with(utf8_byte_order_mark) ? utf8_byte_order_mark.size() : 0);
}

}  // namespace redlin
