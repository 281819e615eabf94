// Says what a violation is, from the history alone: its kind, the few operations that show it, and why.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checker/explain/kinds.h"
#include "checker/history_check.h"
#include "histories/history.h"

namespace redlin {

struct Explanation {
  std::string kind;                   // A name from anomaly_kinds(), such as "torn-exec".
  std::vector<std::string> commands;  // The commands at fault: upper case, sorted, each once. May be none.
  std::string sentence;               // What happened. It holds no control characters.
  OperationIndex culprit = 0;         // The impossible reply.
  std::vector<Reply> allowed;         // Some replies that the model allows in its place.
  // The few operations that matter, the culprit among them, in the history's order.
  std::vector<OperationIndex> operations;
  std::vector<OperationIndex> order;  // A valid order of what came before.
  // Kinds that would say more, but that the evidence neither shows nor rules out. Shrinking should move
  // towards them, and never away.
  std::vector<std::string_view> not_ruled_out;
};

// The culprit may be a later reply than `failed` names: the graver one behind a reply that is wrong only in
// its form, or the wrong write that a read merely saw. Of a large history it looks at a window. Of `options`,
// it uses only the dialect: its budgets are in steps, so one history always gets one explanation. Safe to
// call from several threads at once.
Explanation explain(const History& history, const Failed& failed, const CheckOptions& options = {});

inline std::string identity_of(const Explanation& explanation) {
  return identity_of(explanation.kind, explanation.commands);
}

}  // namespace redlin
