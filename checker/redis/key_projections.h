// What a command or a transaction does to each of its keys alone, where its replies allow telling them apart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checker/redis/footprint.h"

namespace redlin {

struct KeyProjection {
  model::Key key;  // Borrows from the action.
  // The commands on this key, and the watch on it if the reply is known.
  model::Action action;
  std::optional<Reply> reply;
  bool makes_unknown = false;  // The key may be written from other keys' values, so the share says nothing.
};

// Wherever the action gives its reply, each share gives its own. None if it cannot be taken apart.
std::vector<KeyProjection> projections_of(const model::Action& action, const Reply* observed,
                                          model::ScriptIndex& scripts);

// The string that the share writes last, if its commands and replies alone show that.
std::optional<std::string> string_left_by(const KeyProjection& projection);

}  // namespace redlin
