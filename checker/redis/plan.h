// The operations of the search, made from a history's folded steps and its restarts: when each happens, and
// which cells it may touch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "checker/redis/fold.h"
#include "checker/redis/footprint.h"
#include "checker/redis/key_cells.h"
#include "checker/redis/surveys/survey_fault.h"
#include "checker/redis/waiters.h"
#include "redlin/problem.h"

namespace redlin {

// What to assume of a script that is not proven to keep to its declared keys.
enum class Scripts : std::uint8_t {
  keep_to_their_keys,  // Quick. An order found is still valid, since it is replayed, but a violation is not.
  reach_everything,
};

struct PlannedStep {
  enum class Kind : std::uint8_t {
    whole,
    attempt,   // A blocking pop looks for data,
    wake,      // and later, if it found none, is served.
    time_out,  // In place of `wake`, for one that answered null. Both its steps only read.
    snapshot,  // The last state that the server saved before it was killed.
    restart,
  };
  std::uint32_t folded = 0;  // An index into Folded::steps; nothing for a snapshot or a restart.
  std::uint32_t first_access = 0;
  Kind kind = Kind::whole;
  bool everything = false;
  bool eager = false;
  // Its first access is to a cell that both steps of its wait share. That holds the wait's note, or else an
  // empty string if the attempt was served.
  bool has_wait_cell = false;
  bool is_surveying = false;  // It is in Plan::surveying.

  [[nodiscard]] bool ends_wait() const { return kind == Kind::wake || kind == Kind::time_out; }
};

// A step that reaches keys which it does not name.
struct SurveyingStep {
  checker::OperationId id = 0;
  std::vector<Survey> surveys;
  bool reads_other_keys = false;  // In a way that `surveys` does not describe.
  bool is_narrowed = false;       // It need see no key outside its footprint. See narrow_surveys.h.
  std::optional<SurveyFault> fault;

  [[nodiscard]] bool has(Survey::Kind kind) const {
    return std::ranges::count(surveys, kind, &Survey::kind) > 0;
  }
  [[nodiscard]] bool has_only(Survey::Kind kind) const {
    return std::ranges::count(surveys, kind, &Survey::kind) == std::ssize(surveys);
  }
};

// One cell for each of Folded::subscribers, in order.
struct SubscriberCells {
  checker::Cell first = 0;
  checker::Cell count = 0;
  // A step that is called later may count subscribers that the plan does not follow.
  std::int64_t counts_exact_until_ns = 0;

  [[nodiscard]] bool has(checker::Cell cell) const { return cell >= first && cell - first < count; }
};

class PresenceIndex;

// What is true of at least one step of the plan.
struct PlanTraits {
  bool has_unproven_script = false;
  bool looks_up_scripts = false;
  bool lists_keys = false;
  bool has_deadlines = false;  // Even one that falls after the history's end.
  bool moves_any_deadline = false;
  bool writes_unnamed_keys = false;  // Other than by a flush.

  void operator|=(const PlanTraits& other) {
    has_unproven_script |= other.has_unproven_script;
    looks_up_scripts |= other.looks_up_scripts;
    lists_keys |= other.lists_keys;
    has_deadlines |= other.has_deadlines;
    moves_any_deadline |= other.moves_any_deadline;
    writes_unnamed_keys |= other.writes_unnamed_keys;
  }
};

struct Plan {
  KeyCells cells;  // The keys that the steps name.
  std::vector<PlannedStep> steps;
  std::vector<checker::Span> spans;
  std::vector<checker::Access> accesses;  // Step after step.
  std::vector<bool> unseen;               // For each cell: nothing ever looks at it, so it need not be kept.
  std::vector<bool> fields_may_expire;    // For each cell: a field of its hash may expire during the history.
  PlanTraits traits;
  TimedOutWaiters waiters;
  GroupWaits group_waits;
  SubscriberCells subscribers;
  std::vector<SurveyingStep> surveying;           // By id.
  std::shared_ptr<const PresenceIndex> presence;  // May be null.

  // Null for any other step.
  [[nodiscard]] const SurveyingStep* surveying_step(checker::OperationId id) const {
    return steps[id].is_surveying ? &*std::ranges::lower_bound(surveying, id, {}, &SurveyingStep::id)
                                  : nullptr;
  }
  [[nodiscard]] checker::Footprint footprint(checker::OperationId id) const {
    const auto end = id + 1 < steps.size() ? steps[id + 1].first_access : accesses.size();
    const auto& step = steps[id];
    return {{accesses.data() + step.first_access, end - step.first_access}, step.everything, step.eager};
  }
};

Plan make_plan(const History& history, const Folded& folded, ScriptIndex& scripts, Scripts assumption);

}  // namespace redlin
