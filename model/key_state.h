// All that the model knows of one key. A regular value; copying and hashing take O(1).
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include <boost/container/small_vector.hpp>

#include "model/action.h"
#include "model/value.h"

namespace redlin::model {

struct KeyState {
  std::optional<Value> value;
  std::optional<Deadline> deadline;  // Only beside a value.
  // The watches, in order, for which the key is untouched since WATCH. A touch clears them, and EXEC commits
  // only if its watch is still on each of its keys. An absent key can be watched too.
  boost::container::small_vector<WatchId, 2> watchers;
  // The key has expired, but the server may not have removed it yet, so DBSIZE may count it.
  bool lingers = false;
  // The value was stored over one of another type. Every release then fails to wake the clients that wait for
  // the key, and goes on so until the key is removed.
  bool wakes_nobody = false;
  // The key had expired fields when one of its watches began, so their removal may or may not have come
  // after.
  bool watches_in_doubt = false;
  // For the owner of the Store to use. The model never reads it, and a write may keep it or reset it.
  std::int64_t annotation = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] bool empty() const { return !value && watchers.empty() && !lingers; }
  // Null unless it holds a hash in which some field has a deadline.
  [[nodiscard]] const Hash* expiring_fields() const {
    const Hash* fields = value ? std::get_if<Hash>(&*value) : nullptr;
    return fields != nullptr && fields->has_deadlines() ? fields : nullptr;
  }
  bool operator==(const KeyState&) const = default;
};

std::uint64_t hash(const KeyState& key_state);

// The value on one short printable line, such as `list ["a", "b"]` or `absent`.
std::string describe(const KeyState& key_state);

}  // namespace redlin::model
