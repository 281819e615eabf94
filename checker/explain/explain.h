// Explains a violation that the checker has proved: its kind, the few operations that show it, and a
// sentence.
//
// In come a history and the checker's verdict on it. Out go an Explanation and, from draw.h, a timeline. This
// folder runs the model and the checker on changed copies of the history. It uses no server, file or clock,
// and never changes a verdict.
//
// The "culprit" is the first operation whose reply no linearization allows. explain() groups commands into
// transactions (parsed_history.h), runs the valid order before the culprit on the model
// (violation_context.h), and asks each classifier in turn whether one known fault accounts for the reply
// (classifiers/). Many do so by an experiment (counterfactuals.h). The violation is proved, but its kind is
// only the best fit.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "checker/redis/history_check.h"
#include "histories/format/anomaly_kinds.h"
#include "histories/format/history.h"

namespace redlin {

namespace explaining {
struct TraceCheckpoint;
}

struct Explanation {
  std::string kind;                   // A name from anomaly_kinds(), such as "torn-exec".
  std::vector<std::string> commands;  // The commands at fault: upper case, sorted, each once. May be none.
  std::string sentence;               // What happened. It holds no control characters.
  OperationIndex culprit = 0;         // The impossible reply.
  std::vector<Reply> allowed;         // Some replies that the model allows in its place.
  // The few operations that matter, the culprit among them, in the history's order.
  std::vector<OperationIndex> operations;
  std::vector<OperationIndex> order;  // A valid order of what came before.
  // More specific kinds that this history neither shows nor rules out. A smaller history may show one of
  // them, so shrinking accepts a change to these kinds.
  std::vector<std::string_view> not_ruled_out;
  OperationIndex wrong_command = 0;  // The culprit, or the queued command whose part of its reply is wrong.
  std::string error;                 // That reply, if it is an error.
  bool should_be_error = false;
  std::shared_ptr<const explaining::TraceCheckpoint> checkpoint;  // In `order`, which speeds up the timeline.
};

// The culprit may be a later reply than `failed` names: a graver one behind a reply that is wrong only in its
// form, or the wrong write that a read merely saw. Of a large history, only a window is examined. Of
// `options`, only the dialect is used: the budgets are in steps, so one history always gets one explanation.
// Safe to call from several threads at once.
Explanation explain(const History& history, const RedisViolation& failed, const CheckOptions& options = {});

inline std::string identity_of(const Explanation& explanation) {
  return identity_of(explanation.kind, explanation.commands);
}

}  // namespace redlin
