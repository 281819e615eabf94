// SORT ALPHA and Lua's `<` order strings by the server's locale, which a history may not name.
#pragma once

#include <string_view>

namespace redlin {

// Whether every locale orders these two as their bytes do. False where it cannot tell. As for strcoll(),
// neither holds a zero byte.
bool locales_agree(std::string_view left, std::string_view right);

}  // namespace redlin
