// What a history says of one key alone. If the whole is linearizable then so is each projection, and a
// projection has few operations open at once, so a violation that shows there is found cheaply.
//
// A transaction keeps its commands on that key. Whatever may write the key from others' values scrambles it:
// the key then allows every reply until it is overwritten.
#pragma once

#include <deque>
#include <vector>

#include "checker/redis/fold.h"
#include "model/footprint.h"

namespace redlin {

struct Projection {
  History history;
  Folded folded;
  std::vector<OperationIndex> origins;  // Of each of its operations, in the whole history.
};

// One for each key; none if the history cannot be taken apart.
std::deque<Projection> project_by_key(const History& history, const Folded& folded,
                                      model::ScriptIndex& scripts);

}  // namespace redlin
