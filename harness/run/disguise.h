// On a server with many faults, one of them often makes a history look as if it had another: a read that is
// not atomic seems stale, and a miscount seems a repeated write. No two runs meet the same such disguises, so
// they would fill the list of anomalies with wrong names, and no allow file would hold for the next run.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "harness/run/judge.h"

namespace redlin {

// Which other faults could have made a finding, once shrinking has done what it can.
class Disguise {
 public:
  explicit Disguise(const Finding& finding);

  // Whether an anomaly of this identity may be all there is to it. That takes a finding whose kind is a guess
  // at the cause, and which still needs the commands of that anomaly.
  [[nodiscard]] bool may_be(std::string_view kind, std::span<const std::string> commands) const;
  // The same for an anomaly of this kind with any commands.
  [[nodiscard]] bool may_be_any(std::string_view kind) const;

  // It is an abort that never came back by itself. However often that happens, it shows no fault of its own.
  [[nodiscard]] bool may_stem_from_other_round() const { return may_stem_from_other_round_; }

 private:
  [[nodiscard]] bool may_be_of(std::string_view kind) const;

  std::string identity_;
  bool may_be_wrong_state_ = false;
  bool may_be_needless_abort_ = false;
  bool may_stem_from_other_round_ = false;
  std::set<std::string, std::less<>> sent_;  // Before the wrong reply.
  std::set<std::string, std::less<>>
      unusual_;  // Of those, what was not an everyday command in its plain form.
};

}  // namespace redlin
