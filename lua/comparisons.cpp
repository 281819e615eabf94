#include "lua/comparisons.h"

#include <cstring>

#include "protocol/collation.h"

namespace redlin::lua {
namespace {

thread_local bool* watched_flag = nullptr;

}  // namespace

ComparisonWatch::ComparisonWatch() { watched_flag = &locale_mattered_; }

ComparisonWatch::~ComparisonWatch() { watched_flag = nullptr; }

}  // namespace redlin::lua

// Lua has no hook for `<` on strings, but calls strcoll() for each, and the dynamic linker prefers this one
// to the C library's. Both give the same answer, as redlin never leaves the C locale.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int strcoll(const char* left, const char* right) noexcept {
  bool* const flag = redlin::lua::watched_flag;
  if (flag != nullptr && !*flag) *flag = !redlin::locales_agree(left, right);
  return std::strcmp(left, right);
}
