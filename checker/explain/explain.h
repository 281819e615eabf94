// Says what a violation is, from the history alone: its kind, the few operations that show it, and why.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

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
};

// Takes well under a millisecond on most small rounds, and looks at a window of a large history. Of
// `options`, it uses the dialect and the cancel flag. Safe to call from several threads at once.
Explanation explain(const History& history, const Failed& failed, const CheckOptions& options = {});

// Two anomalies are the same if this is, as in "watch-aborts-on-noop SETNX". Keys and values play no part.
std::string identity_of(std::string_view kind, std::span<const std::string> commands);
inline std::string identity_of(const Explanation& explanation) {
  return identity_of(explanation.kind, explanation.commands);
}

}  // namespace redlin
