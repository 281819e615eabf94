// Splits a command or a transaction into what it does to each key alone, for Problem::step_on().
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
  bool makes_unknown = false;  // The key may be written from other keys' values, so nothing is known of it.
};

// In any state where the action gives its recorded reply, each projection gives its own. Empty if the action
// cannot be split.
std::vector<KeyProjection> projections_of(const model::Action& action, const Reply* observed,
                                          ScriptIndex& scripts);

// The string that the projection leaves in its key, if its last command and reply show that.
std::optional<std::string> string_left_by(const KeyProjection& projection);

}  // namespace redlin
