#include "checker/explain/explain.h"

#include <array>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/deployment_faults.h"
#include "checker/explain/evidence.h"
#include "checker/explain/likelier_culprit.h"
#include "checker/explain/recheck.h"
#include "checker/explain/reply_forms.h"
#include "checker/explain/wrong_messages.h"
#include "checker/explain/wrong_survey.h"
#include "checker/explain/wrong_write.h"

namespace redlin::explaining {
namespace {

// The first classifier that gives a diagnosis wins, so those with the strongest evidence come first.
constexpr std::array classifiers{
    // What the culprit's reply proves by itself.
    blame_reply_type, blame_form, blame_multi_state, blame_own_watch, blame_script_cache, blame_lost_wakeup,
    blame_expiry, blame_type_check, blame_conversion,
    // What starts from a rare event, such as an error, a cut or a SELECT.
    blame_closed_waiter, blame_leaked_select, blame_other_database, blame_abandoned_queue, blame_rollback,
    blame_interrupted_write, blame_breakdown,
    // Races.
    blame_split_transaction, blame_early_service, blame_own_writes, blame_any_watch, blame_swapped_replies,
    blame_mixed_states, blame_half_done_write, blame_double_first, blame_late_half,
    // One write out of its place, too many or too few.
    blame_pipeline, blame_discarded_write, blame_idle_write, blame_repeated_write, blame_unseen_racer,
    blame_missing_write, blame_routing};

// When the checker refuted the history on one key alone, its order may lack writes to the culprit's other
// keys. The traced states are then not the true ones, so no classifier can be trusted, and the reply is just
// called wrong.
MaybeDiagnosis blame_untraced_reply(const ViolationContext& context) {
  constexpr std::size_t writes_shown_max = 3;
  if (!context.failed.on_one_key) return std::nullopt;
  const ParsedHistory& parsed = context.parsed;
  if (const auto& proof = context.failed.evidence; !proof.empty() && parsed[context.culprit.index].reply) {
    return Diagnosis{"wrong-reply",
                     {context.culprit.index},
                     context.say("{} answered {}, and no order explains that together with the reply to {}.",
                                 context.culprit.index, *parsed[context.culprit.index].reply, proof.back())};
  }
  std::vector<OperationIndex> writes;
  for (OperationIndex index = parsed.size(); index-- > 0 && writes.size() < writes_shown_max;) {
    if (context.in_order[index] || parsed[index].lost || !parsed.ends_request(index)) continue;
    const AtomicRequest request = parsed.request(index);
    if (request.ran() && request.precedes(context.culprit) && context.may_affect(request))
      writes.push_back(index);
  }
  const auto& reply = parsed[context.culprit.index].reply;
  if (writes.empty() || !reply) return std::nullopt;
  return Diagnosis{"wrong-reply",
                   {context.culprit.index},
                   context.say("{} answered {}, which no order of the commands on its keys explains.",
                               context.culprit.index, *reply),
                   writes};
}

// A key of the wrong command that nothing had written, in a file that redlin did not record on fresh keys.
std::optional<QualifiedKey> key_that_may_be_older(const ViolationContext& context) {
  const History& history = context.parsed.history();
  const bool on_fresh_keys = history.operations[context.culprit.index].line == 0 ||
                             (history.header.seed && !history.header.key_prefix.empty());
  if (on_fresh_keys || context.wrong() == nullptr || context.failed.on_one_key || context.lacks_early_steps)
    return std::nullopt;
  for (const QualifiedKey& key : context.wrong_keys()) {
    const auto writes = [&](const CommandCall& call) {
      return call.may_write() && (call.names(key, true) || call.has(CommandSpec::whole_database));
    };
    const auto step_writes = [&](const TracedRequest& step) {
      return step.write_to({&key, 1}) || std::ranges::any_of(step.request.calls, writes);
    };
    if (std::ranges::none_of(context.steps, step_writes) &&
        std::ranges::none_of(std::span(context.culprit.calls.data(), context.wrong_call), writes))
      return key;
  }
  return std::nullopt;
}

Explanation conclude(const ViolationContext& context, const Diagnosis& diagnosis) {
  Explanation explanation{.kind = std::string(diagnosis.kind),
                          .sentence = diagnosis.sentence,
                          .culprit = context.culprit.index,
                          .allowed = context.failed.allowed,
                          .operations = complete_evidence(context, diagnosis),
                          .order = context.failed.order,
                          .not_ruled_out = diagnosis.not_ruled_out,
                          .wrong_command = context.wrong_origin(),
                          .error = context.observed().is<Error>() ? context.observed().as<Error>()->text : "",
                          .should_be_error = context.expected().is<Error>(),
                          .checkpoint = context.checkpoint};
  // The reply is right for the keys, and wrong only for overtaking a waiter.
  if (diagnosis.kind == "waiter-overtaken") explanation.allowed.clear();
  if (explanation.sentence.starts_with("client ")) explanation.sentence.front() = 'C';
  if (const auto key = key_that_may_be_older(context)) {
    explanation.sentence += context.say(
        " Nothing in the history had written {}, so it may not have started on an empty database.", *key);
  }
  for (const OperationIndex index : diagnosis.commands) {
    explanation.commands.push_back(identity_name(context.parsed[index].command));
  }
  make_set(explanation.commands);
  return explanation;
}

Explanation explain_culprit(const ParsedHistory& parsed, const RedisViolation& failed,
                            const CheckOptions& options) {
  constexpr std::size_t recent_writes = 100;
  constexpr std::size_t recent_requests = 300;
  // One key's writes are far cheaper to trace than all that went on, and they are enough for a stale read.
  const auto stale_read_within = [&](std::size_t writes) -> std::optional<Explanation> {
    if (parsed.is_short() || !is_word(parsed[failed.culprit].command[0], "GET")) return std::nullopt;
    ViolationContext context(parsed, failed, options, {.writes = writes});
    const MaybeDiagnosis diagnosis = blame_plain_stale_read(context);
    return diagnosis ? std::optional(conclude(context, *diagnosis)) : std::nullopt;
  };
  if (auto explanation = stale_read_within(recent_writes)) return *std::move(explanation);
  ViolationContext context(parsed, failed, options, {recent_requests, recent_writes});
  if (const MaybeDiagnosis diagnosis = blame_untraced_reply(context)) return conclude(context, *diagnosis);
  MaybeDiagnosis diagnosis;
  for (const auto classifier : classifiers) {
    if (!diagnosis) diagnosis = classifier(context);
  }
  if (auto explanation = diagnosis ? std::nullopt : stale_read_within(parsed.size()))
    return *std::move(explanation);
  if (!diagnosis) diagnosis = blame_reply(context);
  if (context.are_experiments_cheap()) add_observers(context, *diagnosis);
  if (!parsed.is_short() && failed.evidence.empty()) add_likelier_culprit(context, *diagnosis);
  return conclude(context, *diagnosis);
}

Explanation explain_root_cause(const History& history, const RedisViolation& failed,
                               const CheckOptions& options) {
  const ParsedHistory parsed(history);
  // The classifiers would trace every key of a long history, and see nothing wrong with one page of a scan.
  if (failed.survey_fault && (!parsed.is_short() || failed.survey_fault->first_page))
    return explain_wrong_survey(parsed, failed);
  if (const auto cause =
          parsed.is_short() ? find_wrong_write(parsed, failed.culprit, options) : std::nullopt) {
    return explain_culprit(ParsedHistory(cause->history), cause->failed, options);
  }
  return explain_culprit(parsed, failed, options);
}

Explanation explain_on_one_server(const History& history, const RedisViolation& failed,
                                  const CheckOptions& options) {
  if (auto explanation = explain_wrong_messages(history, failed, options)) return *std::move(explanation);
  const auto normalized =
      history.operations.size() <= short_history_max ? with_forms_normalized(history) : std::nullopt;
  if (normalized) {
    const RedisVerdict verdict = check_within(recheck_steps_max, *normalized, options);
    if (const auto* graver = std::get_if<RedisViolation>(&verdict))
      return explain_root_cause(*normalized, *graver, options);
    const auto form = find_wrong_form(history, failed);
    if (form && std::holds_alternative<checker::Linearizable>(verdict))
      return explain_culprit(ParsedHistory(history), *form, options);
  }
  return explain_root_cause(history, failed, options);
}

}  // namespace
}  // namespace redlin::explaining

namespace redlin {

Explanation explain(const History& history, const RedisViolation& failed, const CheckOptions& options) {
  const History& judged = failed.judged_part ? *failed.judged_part : history;
  Explanation explanation = explaining::explain_on_one_server(judged, failed, options);
  if (!explaining::blame_replica(history, judged, explanation))
    explaining::blame_rollback_at_restart(judged, options, explanation);
  return explanation;
}

}  // namespace redlin
