// The marks that editors put at the start of a text file.
#pragma once

#include <string_view>

#include "histories/files.h"

namespace redlin {

// The text after its UTF-8 byte-order mark, if it has one. Throws InputError for UTF-16.
inline std::string_view without_byte_order_mark(std::string_view text, std::string_view file) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw InputError(file, 1, "the file is UTF-16; save it as UTF-8");
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace redlin
