#include "harness/runner/baseline_search.h"

#include <algorithm>

#include "histories/workload/key_prefix.h"
#include "histories/workload/program_edits.h"
#include "protocol/text.h"

namespace redlin {

BaselineSearch::BaselineSearch(Target& baseline, TrialServer& target, TriageOptions options)
    : server(baseline, target.check, target.allow, target.patience),
      triage(server, &target, own_options(std::move(options))) {}

TriageOptions BaselineSearch::own_options(TriageOptions options) {
  options.keep_going = true;
  options.is_baseline = true;
  options.broke_server = [this](std::span<const std::string> commands) {
    const std::scoped_lock lock(mutex_);
    fatal_.insert(commands.begin(), commands.end());
  };
  return options;
}

bool BaselineSearch::is_fatal(const Program& program) {
  const std::scoped_lock lock(mutex_);
  // Any word, as a script may take a command as its arguments.
  const auto is_fatal_word = [&](std::string_view word) { return fatal_.contains(to_upper(word)); };
  return !fatal_.empty() &&
         std::ranges::any_of(shrinking::joined(shrinking::units_of(program)), [&](auto place) {
           return std::ranges::any_of(shrinking::command_at(program, place).args(), is_fatal_word);
         });
}

void BaselineSearch::play(const Program& program, std::uint64_t seed) {
  if (server.is_gone() || !server.can_run(program) || is_fatal(program)) return;
  Program fresh = with_key_prefix(program, server.target.fresh_prefix());
  Requirements requirements = requirements_of(fresh);
  // What it has is no failure of the run, so a hang of it is not worth the whole wait.
  requirements.patience_ms =
      static_cast<std::uint32_t>(std::max<std::int64_t>(server.patience.count() / 10, 1));
  RoundResult result{play_program(server.target, std::move(fresh), std::move(requirements), seed)};
  if (auto failure = judge(result, server.check, server.allow).failure) triage.add(*std::move(failure));
}

void BaselineSearch::add_to(Report& report) {
  report.baseline = server.target.info().name;
  for (Anomaly& anomaly : triage.take_report().anomalies) {
    if (anomaly.known || !anomaly.on_baseline || anomaly.on_baseline->runs == 0) continue;
    const auto is_same = [&](const Anomaly& each) { return identity_of(each) == identity_of(anomaly); };
    if (std::ranges::any_of(report.anomalies, is_same)) continue;
    // The counts were taken from the baseline's side.
    std::swap(anomaly.reproduction, anomaly.on_baseline);
    anomaly.allowed_because.reset();
    report.fixed.push_back(std::move(anomaly));
  }
}

}  // namespace redlin
