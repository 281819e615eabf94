// A shrunk case under experiment: plays variants of it, and moves on to a plainer one that fails alike.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/triage/stand_ins.h"
#include "harness/triage/trials.h"

namespace redlin {

using CommandNames = std::set<std::string>;

// A way to rewrite all the commands of a case at once.
struct Rewrite {
  enum class Writes : std::uint8_t {
    fresh,      // Each adds or sets a value of its own.
    restoring,  // Each replaces the whole value, by an earlier one where the case does.
    emptying,   // As `fresh`, but a write that leaves its key absent takes out the elements.
  };
  Writes writes = Writes::fresh;
  bool keeps_scripts = true;
  bool joins_keys = false;  // Into MSET and MGET.
};

class Experiments {
 public:
  // `budget` is for each further shrinking, and for each experiment on a race.
  Experiments(Trials& trials, FailedRound failure, std::chrono::nanoseconds budget);

  FailedRound current;
  std::vector<CommandEffect> effects;  // Of its program.
  CommandNames suspected;              // By an explanation or an experiment, whether or not cleared since.

  [[nodiscard]] const Program& program() const { return *current.history().program; }
  void adopt(FailedRound found);
  void adopt_and_shrink(FailedRound found);

  // Plays the variant often enough for the case's fault to show, if it has it.
  std::optional<FailedRound> fails(const Program& variant, const Trials::Accepts& accepts);
  // A stand-in may have a fault of its own, so this counts only a failure like the case's, and where that
  // was.
  std::optional<FailedRound> fails_alike(const std::vector<shrinking::Replacement>& replacements);
  // Whether the variant goes on passing while the case, played in turn with it, fails several times.
  bool surely_passes(const Program& variant, const Trials::Accepts& accepts);

  // The case in a plain style. Empty if nothing in it has a stand-in.
  [[nodiscard]] std::vector<shrinking::Replacement> rewritten(const PlainStyle& style, Rewrite rewrite) const;
  // Rewrites the case in each plain style, and adopts the first if two types of value show the fault. Each
  // experiment on a race takes many runs, so there one type is enough.
  bool fails_in_plain_styles(Rewrite rewrite);

 private:
  Trials& trials_;
  std::chrono::nanoseconds budget_;
};

// Sends the stand-in as the command was sent: through a script if that was.
shrinking::Replacement in_place_of(const CommandEffect& effect, StandIn stand_in);

}  // namespace redlin
