// Which keys one command depends on, and which it may write, if it gives its recorded reply.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checker/redis/script_index.h"
#include "checker/redis/unknown/unknown_keys.h"

namespace redlin {

// Its keys borrow from the command, or from the ScriptIndex. A cached script counts as a key.
struct KeyDependence {
  std::vector<model::Key> seen;
  std::vector<KeyRange> ranges_seen;
  std::vector<model::Key> written;
  std::vector<std::string> prefixes_written;  // In any database.
  std::vector<model::Key> overwritten;        // Surely, and whatever they held.
  std::optional<int> flushed;                 // Surely. It may be Survey::every_database.
  bool is_unproven = false;                   // A script that may reach keys which it does not name.
  bool calls_unmodelled = false;              // Such a script, with a call that the model does not cover.

  // The first of `seen` that is unknown in the period.
  [[nodiscard]] std::optional<model::Key> first_unknown(const UnknownKeys& keys,
                                                        const EffectPeriod& period) const;
  [[nodiscard]] bool sees_unknown(const UnknownKeys& keys, const EffectPeriod& period) const;
};

// `reply` is null if it is not known.
KeyDependence dependence_of(const Command& command, int database, const Reply* reply, ScriptIndex& scripts);

}  // namespace redlin
