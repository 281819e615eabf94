// What an action may touch in any state in which it gives its observed reply. In a state where it gives
// another reply it may write the keys that are listed as read. It then reads no others, unless it is a script
// that names a key by a value in its reply.
//
// Expiry is left out: any access to a key that has a deadline, but an overwrite, may find it dead, and so
// write it. So is what a read learns of a stream: see may_leave_unknowns.
#pragma once

#include <cstdint>

#include <boost/container/small_vector.hpp>

#include "checker/redis/script_index.h"
#include "checker/redis/surveys/survey.h"
#include "model/action.h"
#include "model/step.h"
#include "model/store.h"
#include "protocol/reply.h"

namespace redlin {

enum class KeyAccessKind : std::uint8_t {
  none,       // Only its watch matters.
  read,       // The value is left alone, and so are the watches of others.
  write,      // May read it, and may change it.
  overwrite,  // Always replaces the key's whole state, and neither the reply nor the result depends on the
              // old one.
};

struct KeyAccess {
  model::Key key;  // Borrows from the action.
  KeyAccessKind access = KeyAccessKind::none;
  // The action adds its own watch to the key, or checks and removes it.
  bool watched = false;
};

// A use of one key of script_database or function_database.
struct CodeAccess {
  enum class Kind : std::uint8_t {
    look_up,  // Only reads.
    load,     // Caches a script unless it is cached already. Its reply does not depend on which.
    change,   // Reads and writes the function libraries.
  };
  Kind kind = Kind::look_up;
  model::Key key;  // Borrows from the action, or from the ScriptIndex.
};

struct KeyFootprint {
  boost::container::small_vector<KeyAccess, 4> keys;  // Each key once.
  boost::container::small_vector<CodeAccess, 1> code;

  // It reaches keys that it does not name, through Store::keys() or a pattern: `read` for KEYS, DBSIZE, SCAN,
  // RANDOMKEY and SORT BY; `write` for FLUSHDB, FLUSHALL, SWAPDB and SCRIPT FLUSH.
  KeyAccessKind every_key = KeyAccessKind::none;
  std::vector<Survey> surveys;
  bool beyond_surveys = false;   // It also reaches them in a way that `surveys` does not describe,
  bool swaps_databases = false;  // such as this one.
  // It runs a script that is not proven to keep to `keys`, and so may do all that these fields can say.
  bool unproven_script = false;
  bool gives_deadline = false;     // Even one that cannot fall within the history.
  bool may_set_deadline = false;   // On the keys that it writes.
  bool may_expire_fields = false;  // The same, for the fields of a hash.
  bool may_move_deadline = false;  // Between its keys, or between all keys when it reaches them all.
  // A stream that it writes may then have IDs or a length that no reply has shown, which a later read
  // narrows.
  bool may_leave_unknowns = false;
  bool may_block = false;  // apply() may give no reply, and then resume() follows.
};

// `observed` is null when the reply is not known. `rest`, if given, runs from the action's call to the latest
// return of any step, and a deadline that cannot fall in it does not count for may_set_deadline.
KeyFootprint key_footprint(const model::Action& action, const Reply* observed, ScriptIndex& scripts,
                           const model::StepEnvironment* rest = nullptr);
// The same for an action that runs this command in database 0.
KeyFootprint key_footprint(const Command& command, const Reply* observed, ScriptIndex& scripts,
                           const model::StepEnvironment* rest = nullptr);

}  // namespace redlin
