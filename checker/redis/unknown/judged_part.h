// A history without the commands that the model lacks, and without those that depend on an unknown key.
//
// Each such command gives way to one that does nothing, so every operation keeps its index. What it may have
// written becomes unknown in turn. So a valid order of the whole history is a valid order of the part, and a
// violation of the part is a violation of the whole.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "checker/redis/script_index.h"
#include "checker/redis/unknown/unknown_keys.h"
#include "protocol/settings.h"

namespace redlin {

// What to do with a script whose source does not show all its keys.
enum class UnprovenScripts : std::uint8_t {
  guarded,   // It stays, and the search cannot judge it in a state where it reaches an unknown key.
  left_out,  // It goes if any key that it might reach is unknown, or it might call what the model lacks.
};

struct JudgedPart {
  // Starts as all of the history.
  explicit JudgedPart(const History& all)
      : whole(&all),
        history{all.header, all.clients, all.operations, all.events},
        unknown(all.header.known_keys) {
    history.header.known_keys.clear();
  }

  const History* whole;
  History history;
  UnknownKeys unknown;
  std::map<OperationIndex, std::string> left_out;  // With the reasons. It has none of the starting state.
  std::set<std::string> keys;                      // The unknown ones that those depend on.
  bool spoils_messages = false;                    // One of them may have published.
  std::map<OperationIndex, EffectPeriod> guarded;  // By the command, or by its EXEC.
  mutable std::atomic<bool> guard_has_stopped_script = false;

  // For a call by a guarded script. Throws Unjudgeable if it depends on an unknown key.
  void guard(const EffectPeriod& period, int database, Args call, ScriptIndex& scripts) const;
};

std::shared_ptr<const JudgedPart> judged_part_of(const History& history, const Dialect& dialect,
                                                 const Settings& settings, ScriptIndex& scripts,
                                                 UnprovenScripts policy);

}  // namespace redlin
