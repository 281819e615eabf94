#include "checker/explain/deployment_faults.h"

#include <algorithm>

#include <fmt/core.h>

#include "checker/explain/recheck.h"
#include "checker/redis/replicas.h"
#include "protocol/text.h"

namespace redlin::explaining {

bool blame_replica(const History& history, const History& judged, Explanation& explanation) {
  const Operation& culprit = history.operations[explanation.culprit];
  const ServerNode* replica = replica_of(history, culprit.client);
  if (replica == nullptr) return false;
  const bool had_caught_up = judged.operations[explanation.culprit].call_ns == culprit.call_ns;
  explanation.kind = had_caught_up ? kinds::replica_differs : kinds::replica_state_impossible;
  explanation.not_ruled_out.clear();
  explanation.sentence = fmt::format("Client {} reads from {}, which {}. {}",
                                     printable(history.clients[culprit.client]), printable(replica->name),
                                     had_caught_up ? "had caught up" : "may lag", explanation.sentence);
  return true;
}

void blame_rollback_at_restart(const History& history, const CheckOptions& options,
                               Explanation& explanation) {
  constexpr std::string_view kind = "acknowledged-write-lost";
  const std::int64_t return_ns = history.operations[explanation.culprit].return_ns;
  const auto restart = std::ranges::find_if(history.events, [&](const Event& event) {
    return event.kind == Event::Kind::restart && event.time_ns <= return_ns;
  });
  if (restart == history.events.end() || history.header.durability != Durability::acknowledged) return;
  if (explanation.kind != kind) {
    History lenient = history;
    lenient.header.durability = Durability::snapshot;
    if (!std::holds_alternative<checker::Linearizable>(check_within(recheck_steps_max, lenient, options)))
      return;
    explanation.kind = kind;
    explanation.commands.clear();
    explanation.not_ruled_out.clear();
    explanation.sentence +=
        " Every reply is right if the server lost its latest writes when it was restarted.";
  }
  if (restart->text == failover_text) explanation.sentence += " That restart was a failover.";
}

}  // namespace redlin::explaining
