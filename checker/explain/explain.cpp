#include "checker/explain/explain.h"

#include <array>

#include "checker/explain/cause.h"
#include "checker/explain/evidence.h"
#include "checker/explain/forms.h"
#include "checker/explain/recheck.h"
#include "checker/explain/theories/theories.h"

namespace redlin::explaining {
namespace {

// Where several hold, the first counts.
constexpr std::array theories{
    // What the culprit's reply proves by itself.
    blame_multi_state, blame_null_shape, blame_own_watch, blame_script_cache, blame_lost_wakeup, blame_expiry,
    blame_type_check,
    // What starts from a rare event, such as an error, a cut or a SELECT.
    blame_database, blame_abandoned_queue, blame_rollback, blame_interrupted_write, blame_breakdown,
    // Races.
    blame_split_transaction, blame_early_service, blame_own_writes, blame_any_watch, blame_swapped_replies,
    blame_mixed_states, blame_half_done_write, blame_double_first, blame_late_half,
    // One write out of its place, too many or too few.
    blame_pipeline, blame_failed_write, blame_repeated_write, blame_unseen_racer, blame_missing_write,
    blame_routing};

Theory first_theory(Inquiry& inquiry) {
  for (const auto theory : theories) {
    if (Theory finding = theory(inquiry)) return finding;
  }
  return std::nullopt;
}

// An order of one key alone may lack writes to the culprit's others. The traced states are then not the true
// ones, and nothing can be built on them.
Theory blame_untraced_reply(const Inquiry& inquiry) {
  constexpr std::size_t writes_shown_max = 3;
  if (!inquiry.failed.on_one_key) return std::nullopt;
  const Outline& outline = inquiry.outline;
  std::vector<bool> in_order(outline.size());
  for (const OperationIndex index : inquiry.order) in_order[index] = true;
  std::vector<OperationIndex> writes;
  for (OperationIndex index = outline.size(); index-- > 0 && writes.size() < writes_shown_max;) {
    if (in_order[index] || outline[index].lost || !outline.ends_request(index)) continue;
    const Request request = outline.request(index);
    if (request.ran() && request.precedes(inquiry.culprit) && inquiry.may_affect(request))
      writes.push_back(index);
  }
  const auto& reply = outline[inquiry.culprit.index].reply;
  if (writes.empty() || !reply) return std::nullopt;
  return Finding{"wrong-reply",
                 {inquiry.culprit.index},
                 inquiry.words.operation(inquiry.culprit.index) + " answered " + inquiry.words.reply(*reply) +
                     ", which no order of the commands on its keys explains.",
                 writes};
}

// A key of the wrong command that nothing had written, in a file that redlin did not record on fresh keys.
std::optional<KeyName> key_that_may_be_older(const Inquiry& inquiry) {
  const History& history = inquiry.outline.history();
  const bool on_fresh_keys = history.operations[inquiry.culprit.index].line == 0 ||
                             (history.header.seed && !history.header.key_prefix.empty());
  if (on_fresh_keys || inquiry.wrong() == nullptr || inquiry.failed.on_one_key) return std::nullopt;
  for (const KeyName& key : inquiry.wrong_keys()) {
    const auto writes = [&](const Call& call) {
      return call.may_write() && (call.names(key, true) || call.has(CommandSpec::whole_database));
    };
    const auto step_writes = [&](const Step& step) {
      return step.write_to({&key, 1}) || std::ranges::any_of(step.request.calls, writes);
    };
    if (std::ranges::none_of(inquiry.steps, step_writes) &&
        std::ranges::none_of(std::span(inquiry.culprit.calls.data(), inquiry.wrong_call), writes))
      return key;
  }
  return std::nullopt;
}

Explanation conclude(Inquiry& inquiry, Finding finding) {
  if (finding.needs_observers) {
    std::ranges::copy(find_observers(inquiry, finding), std::back_inserter(finding.evidence));
  }
  Explanation explanation{.kind = std::string(finding.kind),
                          .sentence = finding.sentence,
                          .culprit = inquiry.culprit.index,
                          .allowed = inquiry.failed.allowed,
                          .operations = complete_evidence(inquiry, finding),
                          .order = inquiry.failed.order,
                          .not_ruled_out = finding.not_ruled_out};
  if (explanation.sentence.starts_with("client ")) explanation.sentence.front() = 'C';
  if (const auto key = key_that_may_be_older(inquiry)) {
    explanation.sentence += " Nothing in the history had written " + inquiry.words.key(*key) +
                            ", so it may not have started on an empty database.";
  }
  for (const OperationIndex index : finding.commands) {
    explanation.commands.push_back(identity_name(inquiry.outline[index].command));
  }
  make_set(explanation.commands);
  return explanation;
}

Explanation explain_culprit(const Outline& outline, const Failed& failed, const CheckOptions& options) {
  constexpr std::size_t recent_writes = 100;
  constexpr std::size_t recent_requests = 300;
  // One key's writes are far cheaper to trace than all that went on, and they are enough for a stale read.
  const auto stale_read_within = [&](std::size_t writes) -> std::optional<Explanation> {
    if (outline.is_short() || !is_word(outline[failed.culprit].command[0], "GET")) return std::nullopt;
    Inquiry inquiry(outline, failed, options, {.writes = writes});
    const Theory finding = blame_plain_stale_read(inquiry);
    return finding ? std::optional(conclude(inquiry, *finding)) : std::nullopt;
  };
  if (auto explanation = stale_read_within(recent_writes)) return *std::move(explanation);
  Inquiry inquiry(outline, failed, options, {recent_requests, recent_writes});
  if (const Theory finding = blame_untraced_reply(inquiry)) return conclude(inquiry, *finding);
  if (const Theory finding = first_theory(inquiry)) return conclude(inquiry, *finding);
  if (auto explanation = stale_read_within(outline.size())) return *std::move(explanation);
  return conclude(inquiry, blame_reply(inquiry));
}

Explanation explain_cause(const History& history, const Failed& failed, const CheckOptions& options) {
  const Outline outline(history);
  if (const auto cause =
          outline.is_short() ? find_wrong_write(outline, failed.culprit, options) : std::nullopt) {
    return explain_culprit(Outline(cause->history), cause->failed, options);
  }
  return explain_culprit(outline, failed, options);
}

}  // namespace
}  // namespace redlin::explaining

namespace redlin {

Explanation explain(const History& history, const Failed& failed, const CheckOptions& options) {
  using namespace explaining;
  const auto excused =
      history.operations.size() <= short_history_max ? with_forms_excused(history) : std::nullopt;
  if (excused) {
    const Judgement judgement = check_within(recheck_steps_max, *excused, options);
    if (const auto* graver = std::get_if<Failed>(&judgement))
      return explain_cause(*excused, *graver, options);
    if (auto form = std::holds_alternative<Passed>(judgement) ? explain_form(history, failed.culprit)
                                                              : std::nullopt) {
      form->order = failed.order;
      return *form;
    }
  }
  return explain_cause(history, failed, options);
}

}  // namespace redlin
