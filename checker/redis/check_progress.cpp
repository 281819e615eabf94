#include "checker/redis/check_progress.h"

#include <fmt/core.h>

#include "checker/redis/unknown/judged_part.h"
#include "model/choices.h"
#include "model/connection.h"
#include "protocol/text.h"

namespace redlin {

std::optional<CheckProgress::Furthest> CheckProgress::furthest() const {
  const std::int64_t time_ns = time_ns_.load(std::memory_order_acquire);
  if (time_ns == not_started) return std::nullopt;
  return Furthest{time_ns, operation_.load(std::memory_order_relaxed)};
}

void CheckProgress::start_on(const JudgedPart& part) {
  finish();
  const std::scoped_lock lock(mutex_);
  noted_.clear();
  counts_.clear();
  left_out_ = {.count = part.left_out.size(), .key_count = part.keys.size()};
  for (const auto& [index, reason] : part.left_out) {
    count(*part.whole, index, reason);
    if (left_out_.lines.size() < LeftOutOperations::listed_max)
      left_out_.lines.push_back(part.whole->operations[index].line);
  }
  for (const std::string& key : part.keys) {
    if (left_out_.keys.size() < LeftOutOperations::listed_max) left_out_.keys.push_back(show_word(key));
  }
  left_out_.reasons = counts_;
}

LeftOutOperations CheckProgress::left_out() const {
  const std::scoped_lock lock(mutex_);
  return left_out_;
}

void CheckProgress::note_unjudged(const History& history, OperationIndex index, std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  count(history, index, reason);
}

void CheckProgress::count(const History& history, OperationIndex index, std::string_view reason) {
  constexpr std::size_t reasons_max = 100;
  if (!noted_.insert(index).second) return;
  const std::string text = fmt::format(
      "cannot judge {}: {}", show_word(to_upper(history.operations[index].command[0])), printable(reason));
  ++counts_[counts_.size() < reasons_max || counts_.contains(text) ? text : "other reasons"];
}

void CheckProgress::note_uncovered(const History& history, const Folded& folded, const Dialect& dialect,
                                   const Settings& settings) {
  if (folded.reasons.empty()) return;
  std::vector<bool> abandoned(folded.reasons.size());
  for (const FoldedStep& step : folded.steps) {
    if (step.role != FoldedStep::Role::unjudgeable) continue;
    if (!abandoned[step.detail]) note_unjudged(history, step.operation, folded.reasons[step.detail]);
    abandoned[step.detail] = true;
    // The state of its own connection is unknown by now.
    const Operation& operation = history.operations[step.operation];
    try {
      model::Connection(0).receive(operation.command, dialect, observed_reply(operation), settings);
    } catch (const model::Unjudgeable& unjudgeable) {
      note_unjudged(history, step.operation, unjudgeable.reason);
    }
  }
}

std::map<std::string, std::uint64_t> CheckProgress::unjudged() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace redlin
