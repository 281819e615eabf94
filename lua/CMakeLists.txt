find_package(OpenSSL REQUIRED)
pkg_check_modules(lua REQUIRED IMPORTED_TARGET GLOBAL lua5.1-c++)
# By file rather than by pkg-config, which would also link the C build of Lua.
find_library(REDLIN_LUA_CJSON lua5.1-cjson REQUIRED)
find_library(REDLIN_LUA_BITOP lua5.1-bitop REQUIRED)

redlin_library(lua redlin_protocol fmt::fmt OpenSSL::Crypto ${REDLIN_LUA_CJSON} ${REDLIN_LUA_BITOP} PkgConfig::lua)
