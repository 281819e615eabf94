#include "checker/redis/history_check.h"

#include <future>

#include <fmt/format.h>

#include "checker/redis/check_progress.h"
#include "checker/redis/clock/clock_readings.h"
#include "checker/redis/nodes.h"
#include "checker/redis/prefetch.h"
#include "checker/redis/redis_problem.h"
#include "checker/redis/surveys/narrow_surveys.h"
#include "checker/redis/uncertain_steps.h"
#include "checker/redis/unknown/judged_part.h"
#include "checker/redis/unmodelled_states.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using SteadyClock = std::chrono::steady_clock;

RedisVerdict judge(const CheckInput& input, Plan& plan, checker::Options options) {
  const bool is_plain = options.algorithm == checker::Algorithm::plain;
  plan_surveys(input, plan, is_plain ? SurveyFootprints::whole : SurveyFootprints::narrowed);
  RedisProblem problem(input, plan);
  options.time = input.give_up_at - SteadyClock::now();
  auto verdict = checker::search(problem, options);
  if (const auto* passed = std::get_if<checker::Linearizable>(&verdict))
    return checker::Linearizable{problem.operations_of(passed->witness)};
  if (auto* undecided = std::get_if<checker::Undecided>(&verdict))
    return checker::Undecided{std::move(undecided->reason)};
  const auto& violation = std::get<checker::Violation>(verdict);
  const OperationIndex culprit = problem.operation_of(violation.culprit);
  const History& whole = input.part != nullptr ? *input.part->whole : input.history;
  if (auto state =
          find_unmodelled_state(whole, input.dialect, input.profile, plan.traits.has_deadlines, culprit))
    return checker::Undecided{std::move(*state)};
  if (auto failure = find_failing_start(input.history, input.dialect))
    return checker::Undecided{std::move(*failure)};
  const auto* surveying = plan.surveying_step(violation.culprit);
  RedisViolation failed{culprit, problem.allowed_replies(violation), problem.operations_of(violation.prefix),
                        violation.on_one_cell, surveying != nullptr ? surveying->fault : std::nullopt};
  failed.message_fault = problem.message_fault(violation);
  for (const auto step : violation.evidence) failed.evidence.push_back(problem.operation_of(step));
  return failed;
}

// Decides in one search where every script is proven. Otherwise it looks for a pass under assumptions, which
// is sound since an order is replayed, and for a violation with none.
class HistoryJudge {
 public:
  HistoryJudge(const CheckInput& input, const checker::Options& options)
      : input_(input),
        options_(options),
        unused_plan_(plan_of(input.folded, Scripts::keep_to_their_keys)),
        traits_(unused_plan_->traits) {}

  RedisVerdict run() {
    if (input_.scripts.some_reads_clock()) {
      if (std::ranges::count(uncertain().needs_clock, true) > 0) return run_with_clock();
      input_.clock_readings_are_unseen = std::ranges::count(uncertain().is_uncertain, true) == 0;
    }
    return search_whole();
  }

 private:
  [[nodiscard]] Plan plan_of(const Folded& folded, Scripts assumption) const {
    return make_plan(input_.history, folded, input_.scripts, assumption);
  }

  const UncertainSteps& uncertain() {
    if (!uncertain_) uncertain_ = find_uncertain_steps(input_.history, input_.folded, input_.scripts);
    return *uncertain_;
  }

  // The verdict if each script keeps to its keys.
  RedisVerdict judge_hopefully(const CheckInput& input) {
    Plan plan = unused_plan_ ? std::move(*unused_plan_) : plan_of(input.folded, Scripts::keep_to_their_keys);
    unused_plan_.reset();
    try {
      return judge(input, plan, options_);
    } catch (const UnplannedWrite&) {
      Plan wary = plan_of(input.folded, Scripts::keep_to_their_keys);
      wary.traits.writes_unnamed_keys = true;
      return judge(input, wary, options_);
    }
  }

  RedisVerdict search_whole() {
    auto hoped = judge_hopefully(input_);
    if (std::holds_alternative<checker::Linearizable>(hoped) || !traits_.has_unproven_script) return hoped;
    const auto* suspected = std::get_if<RedisViolation>(&hoped);
    const auto& proved = refute_certain_part();
    // The suspected one may come with an order of all that returned before it.
    if (proved && suspected != nullptr && suspected->culprit == proved->culprit)
      return suspected->on_one_key ? *proved : *suspected;
    Plan plan = plan_of(input_.folded, Scripts::reach_everything);
    auto verdict = judge(input_, plan, options_);
    return proved && std::holds_alternative<checker::Undecided>(verdict) ? *proved : verdict;
  }

  RedisVerdict run_with_clock() {
    const Plan& plan = unused_plan_.value();
    const ClockReadings readings = find_clock_readings(input_, plan, uncertain().needs_clock);
    input_.clock_readings_us = readings.unix_us;
    if (readings.unexplained)
      return refute_or_give_up(input_.folded.steps[plan.steps[*readings.unexplained].folded].operation);
    CheckInput narrowed = input_;
    narrowed.narrowed_spans = readings.spans;
    auto verdict = judge_hopefully(narrowed);
    if (std::holds_alternative<checker::Linearizable>(verdict)) return verdict;
    const auto& proved = refute_certain_part();
    return proved ? *proved : search_whole();
  }

  RedisVerdict refute_or_give_up(OperationIndex unexplained) {
    if (const auto& proved = refute_certain_part()) return *proved;
    // Another order may fit the readings, but seldom, so a long search would only delay the answer.
    constexpr std::uint64_t steps_min = 20'000;
    input_.steps = options_.steps =
        std::min(options_.steps, steps_min + (3 * input_.folded.steps.size() / 2));
    auto verdict = search_whole();
    if (!std::holds_alternative<checker::Undecided>(verdict)) return verdict;
    const std::string reason = "no readings of TIME were found that explain its reply";
    if (input_.progress != nullptr) input_.progress->note_unjudged(input_.history, unexplained, reason);
    return checker::Undecided{cannot_judge(input_.history.operations[unexplained], reason)};
  }

  const std::optional<RedisViolation>& refute_certain_part() {
    if (std::exchange(has_searched_certain_part_, true)) return proved_;
    const Folded folded = certain_part(input_.folded, uncertain());
    if (folded.steps.empty()) return proved_;
    Plan plan = plan_of(folded, Scripts::reach_everything);
    plan.traits.has_deadlines |= traits_.has_deadlines;
    CheckInput input{input_.history,      folded,         input_.dialect,
                     input_.profile,      input_.scripts, input_.give_up_at,
                     input_.memory_bytes, input_.steps};
    input.clock_readings_are_unseen = true;
    input.part = input_.part;
    input.tries_wide_numbers = input_.tries_wide_numbers;
    auto verdict = judge(input, plan, options_);
    if (auto* violation = std::get_if<RedisViolation>(&verdict)) {
      violation->on_one_key = true;
      proved_ = std::move(*violation);
    }
    return proved_;
  }

  CheckInput input_;
  checker::Options options_;
  std::optional<Plan> unused_plan_;  // A search changes its plan, so each needs its own.
  PlanTraits traits_;
  std::optional<UncertainSteps> uncertain_;
  bool has_searched_certain_part_ = false;
  std::optional<RedisViolation> proved_;
};

RedisVerdict judge_within_budget(const CheckInput& input, const checker::Options& options) {
  try {
    return HistoryJudge(input, options).run();
  } catch (checker::GiveUp& given_up) {
    return checker::Undecided{std::move(given_up.reason)};
  }
}

// A sample of the times to live that scripts read finds nearly every pass, but only all of them prove a
// violation.
RedisVerdict check_folded(const CheckInput& input, const checker::Options& options) {
  if (input.progress != nullptr) {
    input.progress->note_uncovered(input.part != nullptr ? *input.part->whole : input.history, input.folded,
                                   input.dialect, input.profile.settings);
  }
  RedisVerdict verdict = judge_within_budget(input, options);
  const auto* undecided = std::get_if<checker::Undecided>(&verdict);
  if (undecided == nullptr || !undecided->reason.ends_with(model::roughly_known_number)) return verdict;
  CheckInput thorough = input;
  thorough.tries_wide_numbers = true;
  thorough.progress = nullptr;
  RedisVerdict second = judge_within_budget(thorough, options);
  return std::holds_alternative<checker::Undecided>(second) ? verdict : second;
}

// The profile and the scripts stay those of the whole history.
RedisVerdict check_part(const CheckInput& whole, const std::shared_ptr<const JudgedPart>& part,
                        const checker::Options& options) {
  Folded folded = fold(part->history, whole.dialect, whole.profile.settings);
  if (!whole.folded.judges_messages || part->spoils_messages) folded.forget_subscribers();
  CheckInput input{part->history,      folded,        whole.dialect,
                   whole.profile,      whole.scripts, whole.give_up_at,
                   whole.memory_bytes, whole.steps,   whole.progress};
  input.part = part.get();
  if (whole.progress != nullptr) whole.progress->start_on(*part);
  RedisVerdict verdict = check_folded(input, options);
  if (auto* failed = std::get_if<RedisViolation>(&verdict)) failed->judged_part = {part, &part->history};
  if (part->left_out.empty() || !std::holds_alternative<checker::Linearizable>(verdict)) return verdict;

  if (whole.progress != nullptr) whole.progress->finish();
  const auto& operations = whole.history.operations;
  const auto sent = static_cast<std::size_t>(std::ranges::count(operations, false, &Operation::is_start));
  const auto& [first, reason] = *part->left_out.begin();
  return checker::Undecided{fmt::format("{} of {} operations were judged and show no anomaly; {}",
                                        fmt::group_digits(sent - part->left_out.size()),
                                        fmt::group_digits(sent), cannot_judge(operations[first], reason))};
}

RedisVerdict check_around_unknown_keys(const CheckInput& whole, const checker::Options& options) {
  const auto part_with = [&](UnprovenScripts policy) {
    return judged_part_of(whole.history, whole.dialect, whole.profile.settings, whole.scripts, policy);
  };
  const auto guarded = part_with(UnprovenScripts::guarded);
  RedisVerdict verdict = check_part(whole, guarded, options);
  if (!std::holds_alternative<checker::Undecided>(verdict) || !guarded->guard_has_stopped_script)
    return verdict;
  return check_part(whole, part_with(UnprovenScripts::left_out), options);
}

RedisVerdict check_one_server(const History& history, const CheckOptions& options) {
  const auto now = SteadyClock::now();
  const auto give_up_at = now + std::min(options.search.time, SteadyClock::time_point::max() - now);
  const auto& dialect = options.dialect != nullptr ? *options.dialect : dialect_of(history.header.server);
  ScriptIndex scripts;
  for (const std::string& source : history.header.scripts) scripts.by_source(source);
  const auto read_profile = [&] {
    for (std::size_t index = 0; index < history.operations.size(); ++index) {
      prefetch_after(history, index);
      scripts.learn(history.operations[index].command.args());
    }
    return profile_of(history, dialect);
  };
  // The replies seldom show a setting that the header lacks, so folding need not wait for the profile.
  constexpr std::size_t two_threads_from = 8000;
  auto reading =
      std::async(history.operations.size() >= two_threads_from ? std::launch::async : std::launch::deferred,
                 read_profile);
  Settings assumed = history.header.settings;
  if (!assumed.missing_commands) assumed.missing_commands.emplace();
  auto folded = fold(history, dialect, assumed);
  const ServerProfile profile = reading.get();
  if (profile.settings != assumed) folded = fold(history, dialect, profile.settings);
  if (!options.judges_messages) folded.forget_subscribers();
  const CheckInput input{history,
                         folded,
                         dialect,
                         profile,
                         scripts,
                         give_up_at,
                         options.search.memory_bytes,
                         options.search.steps,
                         options.progress};
  const bool may_have_unknown_keys =
      !folded.reasons.empty() || !history.header.known_keys.empty() || scripts.some_calls_unmodelled();
  return may_have_unknown_keys ? check_around_unknown_keys(input, options.search)
                               : check_folded(input, options.search);
}

}  // namespace

RedisVerdict check_history(const History& history, const CheckOptions& options) {
  RedisVerdict verdict = check_nodes(history, options, check_one_server);
  const auto* failed = std::get_if<RedisViolation>(&verdict);
  for (const Event& event : history.events) {
    if (event.kind == Event::Kind::gap &&
        (failed == nullptr || history.operations[failed->culprit].return_ns >= event.time_ns))
      return checker::Undecided{"the history is not complete: " + printable(event.text, show_width)};
  }
  return verdict;
}

}  // namespace redlin
