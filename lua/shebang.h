// The first line of a script or a library, such as "#!lua flags=no-writes".
#pragma once

#include <optional>
#include <string_view>

#include "lua/sandbox.h"

namespace redlin::lua {

// Each reads the shebang of `source` into the other fields, and says what is wrong with it.
std::optional<Error> read_shebang(Script& script);
std::optional<Error> read_shebang(Library& library);

// What Lua compiles. It keeps the shebang's line break, so that lines keep their numbers.
std::string_view after_shebang(std::string_view source);

// False for a flag that Redis does not know.
bool add_flag(ScriptFlags& flags, std::string_view name);

// Whether a library or a function may have this name.
bool is_valid_name(std::string_view name);

}  // namespace redlin::lua
