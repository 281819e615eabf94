// What a step's commands and replies show of whether each key that it writes exists afterwards.
#pragma once

#include <cstdint>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "checker/redis/script_index.h"
#include "model/action.h"
#include "model/store.h"

namespace redlin {

struct WriteEffect {
  enum class Kind : std::uint8_t {
    keeps,    // At most, it finds that the key has expired.
    removes,  // The key is gone, and DBSIZE does not count it.
    ends,     // The same, unless the key had expired.
    stores,   // The key has a value, and the deadline that `life_ms` gives.
    extends,  // The key has a value. It keeps its deadline if it was alive, and otherwise has none.
    unknown,
  };
  Kind kind = Kind::keeps;
  // It only sets the deadline, as EXPIRE does. If that passes during the step, the key may be removed
  // outright.
  bool keeps_value = false;
  std::uint32_t life_ms = 0;  // 0 for no deadline.
};

using WriteEffects = boost::container::small_vector<std::pair<model::Key, WriteEffect>, 4>;

// An entry for each key that the action names, in the order of the keys. It holds in every state that the
// action fits. `observed` is null if the reply is not known.
WriteEffects write_effects(const model::Action& action, const Reply* observed, ScriptIndex& scripts);

}  // namespace redlin
