// Whether two operations may fail to commute.
#pragma once

#include <algorithm>

#include "redlin/problem.h"

namespace redlin::checker {

inline bool conflict(const Access& left, const Access& right) {
  return ((left.changes & right.observes) | (left.observes & right.changes)) != 0;
}

inline bool conflict(const Footprint& left, const Footprint& right) {
  if (left.everything || right.everything) return true;
  return std::ranges::any_of(left.accesses, [&](const Access& mine) {
    return std::ranges::any_of(right.accesses, [&](const Access& theirs) {
      return mine.cell == theirs.cell && conflict(mine, theirs);
    });
  });
}

}  // namespace redlin::checker
