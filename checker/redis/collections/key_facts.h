// The facts that each step of a history proves about one key.
#pragma once

#include <span>
#include <vector>

#include "checker/core/budget.h"
#include "checker/core/schedule.h"
#include "checker/redis/collections/script_probe.h"
#include "checker/redis/plan.h"

namespace redlin::collections {

// A history as the search sees it.
struct PlannedHistory {
  const History& history;
  const Folded& folded;
  const Plan& plan;
  const checker::Schedule& schedule;
};

// The commands of a step that ran, or may have. Empty for a step of the server's.
std::span<const Command> commands_of(const PlannedHistory& planned, checker::OperationId step);

// By call.
std::vector<checker::OperationId> steps_that_may_use(const PlannedHistory& planned, checker::Cell cell);

// The collections that these steps use the key as: that of the first to do so, or all the parts of a stream.
std::vector<CollectionView> views_in(const PlannedHistory& planned, checker::Cell cell,
                                     std::span<const checker::OperationId> steps);

class KeyFacts {
 public:
  // `steps` use the key, and stand by call. What `planned` refers to must outlive it.
  KeyFacts(const PlannedHistory& planned, checker::Cell cell, const CollectionView& view,
           std::vector<checker::OperationId> steps)
      : planned_(planned), cell_(cell), view_(view), steps_(std::move(steps)) {}

  // From now on, a script's facts include the probe's guesses.
  void guess_with(ScriptProbe& probe) { probe_ = &probe; }

  [[nodiscard]] const CollectionView& view() const { return view_; }
  [[nodiscard]] Family family() const { return view_.family; }
  [[nodiscard]] std::span<const checker::OperationId> steps() const { return steps_; }
  [[nodiscard]] const checker::Span& span(checker::OperationId step) const {
    return planned_.schedule.span(step);
  }

  // Appends them. Without its reply, a step proves less.
  void add_facts_of(checker::OperationId step, Facts& facts, bool with_reply = true) const;

  // Calls `visit` with each step's index in steps(), and each of its facts.
  template <class Visit>
  void for_each_fact(checker::Budget& budget, Visit visit) const {
    Facts facts;
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      budget.spend([] { return 0; });
      facts.clear();
      add_facts_of(steps_[index], facts);
      for (const Fact& fact : facts) visit(index, fact);
    }
  }

 protected:
  PlannedHistory planned_;
  bool may_be_rewritten_ = true;

 private:
  checker::Cell cell_;
  CollectionView view_;
  ScriptProbe* probe_ = nullptr;
  std::vector<checker::OperationId> steps_;
};

}  // namespace redlin::collections
