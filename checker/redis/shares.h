// What a command or a transaction does to each of its keys alone, where its replies allow telling them apart.
#pragma once

#include <optional>
#include <vector>

#include "model/footprint.h"

namespace redlin {

struct Share {
  model::Key key;  // Borrows from the action.
  // A transaction of the commands on this key. With a known reply it keeps its watch on this key.
  model::Action action;
  std::optional<Reply> reply;
  bool scrambles = false;  // The key may be written from other keys' values, so the share says nothing.
};

// Whether one key decides all that the action does.
bool stands_alone(const model::Footprint& footprint);
bool reaches_unnamed_keys(const model::Footprint& footprint);

// Wherever the action gives its reply, each share gives its own. Nothing if it cannot be taken apart.
std::optional<std::vector<Share>> shares_of(const model::Action& action, const Reply* observed,
                                            model::ScriptIndex& scripts);

}  // namespace redlin
