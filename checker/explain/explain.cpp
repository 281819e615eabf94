#include "checker/explain/explain.h"

#include <array>

#include "checker/explain/evidence.h"
#include "checker/explain/forms.h"
#include "checker/explain/inquiry.h"

namespace redlin::explaining {
namespace {

// Where several hold, the one that assumes least comes first.
constexpr std::array theories{
    blame_connection_state, blame_own_watch,      blame_script_cache, blame_reply_form,
    blame_expiry,           blame_type_check,     blame_database,     blame_split_transaction,
    blame_own_writes,       blame_any_watch,      blame_race,         blame_interrupted_write,
    blame_pipeline,         blame_repeated_write, blame_failed_write, blame_half_done_write,
    blame_missing_write,    blame_routing,
};

Theory first_theory(Inquiry& inquiry) {
  for (const auto theory : theories) {
    if (Theory finding = theory(inquiry)) return finding;
  }
  return std::nullopt;
}

Explanation conclude(Inquiry& inquiry, Finding finding, Depth depth) {
  if (depth == Depth::full && finding.needs_observers) {
    std::ranges::copy(find_observers(inquiry, finding), std::back_inserter(finding.evidence));
  }
  Explanation explanation{.kind = std::string(finding.kind),
                          .sentence = finding.sentence,
                          .culprit = inquiry.culprit.index,
                          .allowed = inquiry.failed.allowed,
                          .operations = complete_evidence(inquiry, finding),
                          .order = inquiry.failed.order};
  if (explanation.sentence.starts_with("client ")) explanation.sentence.front() = 'C';
  for (const OperationIndex index : finding.commands) {
    explanation.commands.push_back(identity_name(inquiry.outline[index].command));
  }
  make_set(explanation.commands);
  return explanation;
}

Explanation explain_culprit(const History& history, const Failed& failed, const CheckOptions& options,
                            Depth depth) {
  constexpr std::size_t recent_writes = 100;
  constexpr std::size_t recent_requests = 300;
  // One key's writes are far cheaper to trace than all that went on, and they are enough for a stale read.
  const auto stale_read_within = [&](std::size_t writes) -> std::optional<Explanation> {
    if (history.operations.size() <= traced_in_full_max) return std::nullopt;
    Inquiry inquiry(history, failed, options, {.writes = writes});
    const Theory finding = blame_plain_stale_read(inquiry);
    return finding ? std::optional(conclude(inquiry, *finding, depth)) : std::nullopt;
  };
  if (auto explanation = stale_read_within(recent_writes)) return *explanation;
  Inquiry inquiry(history, failed, options, {recent_requests, recent_writes});
  if (const Theory finding = first_theory(inquiry)) return conclude(inquiry, *finding, depth);
  if (auto explanation = stale_read_within(history.operations.size())) return *explanation;
  return conclude(inquiry, blame_reply(inquiry), depth);
}

Judgement check_briefly(const History& history, CheckOptions options) {
  options.search.time = std::min<std::chrono::nanoseconds>(options.search.time, std::chrono::seconds(1));
  return check_history(history, options);
}

// A write whose own reply is wrong has no place in any order, so a read that saw it fails first, innocently.
// Forgetting that read's reply cannot invent a violation, and shows whether the write is wrong by itself.
Explanation explain_cause(const History& history, const Failed& failed, const CheckOptions& options,
                          Depth depth) {
  if (history.operations.size() > traced_in_full_max) return explain_culprit(history, failed, options, depth);
  const Outline outline(history);
  const auto is_racing_write = [&](OperationIndex index) {
    const Operation& culprit = outline[failed.culprit];
    const Operation& other = outline[index];
    return other.client != culprit.client && !other.lost && other.call_ns <= culprit.return_ns &&
           other.return_ns >= culprit.return_ns && outline.ends_request(index) &&
           outline.request(index).may_write();
  };
  OperationIndex index = 0;
  while (index < history.operations.size() && !is_racing_write(index)) ++index;
  if (index < history.operations.size()) {
    History unheard{history.header, history.clients, history.operations, history.events};
    // Several replies in a row may have seen it.
    constexpr int replies_forgotten_max = 4;
    OperationIndex witness = failed.culprit;
    for (int forgotten = 0; forgotten < replies_forgotten_max && outline.ends_request(witness); ++forgotten) {
      unheard.operations[witness].reply.reset();
      const Judgement judgement = check_briefly(unheard, options);
      const auto* behind = std::get_if<Failed>(&judgement);
      if (behind == nullptr) break;
      if (is_racing_write(behind->culprit)) return explain_culprit(unheard, *behind, options, depth);
      witness = behind->culprit;
    }
  }
  return explain_culprit(history, failed, options, depth);
}

}  // namespace
}  // namespace redlin::explaining

namespace redlin {

Explanation explain(const History& history, const Failed& failed, const CheckOptions& options, Depth depth) {
  using namespace explaining;
  const auto excused =
      history.operations.size() <= traced_in_full_max ? with_forms_excused(history) : std::nullopt;
  if (excused) {
    const Judgement judgement = check_briefly(*excused, options);
    if (const auto* graver = std::get_if<Failed>(&judgement))
      return explain_cause(*excused, *graver, options, depth);
    if (auto form = std::holds_alternative<Passed>(judgement) ? explain_form(history, failed.culprit)
                                                              : std::nullopt) {
      if (form->allowed.empty()) form->allowed = failed.allowed;
      form->order = failed.order;
      return *form;
    }
  }
  return explain_cause(history, failed, options, depth);
}

}  // namespace redlin
