#include "harness/runner/coverage.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "histories/workload/coverage_names.h"
#include "model/refusal.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A probe's reply without the words that name the command, so that like refusals read alike.
std::string general_reason(const Lack& lack) {
  std::string text = lack.reason.substr(0, lack.reason.find(", with args"));
  const std::string command = to_upper(lack.probe.substr(0, lack.probe.find(' ')));
  const std::size_t open = text.find_first_of("'`");
  const std::size_t close = open == std::string::npos ? open : text.find(text[open], open + 1);
  if (close != std::string::npos && !command.empty() && to_upper(text.substr(open + 1)).starts_with(command))
    text.replace(open + 1, close - open - 1, "...");
  return text;
}

}  // namespace

std::vector<Anomaly> missing_features(const Capabilities& target, std::span<const std::string> names) {
  std::vector<Anomaly> anomalies;
  for (const std::string& name : names) {
    const std::optional<Lack> lack = why_untested(target, name);
    if (!lack || lack->cause != Lack::Cause::refused) continue;
    Anomaly& anomaly = anomalies.emplace_back(make_anomaly(
        kinds::missing_feature, fmt::format("The target lacks {}. It was sent {}, and the result was: {}",
                                            name, lack->probe, lack->reason)));
    anomaly.commands = {name};
  }
  return anomalies;
}

std::vector<Anomaly> lost_features(const Capabilities& target, const Capabilities& baseline) {
  const auto is_lost = [&](std::string_view name) {
    const std::optional<Lack> lack = why_untested(target, name);
    return lack && lack->cause == Lack::Cause::refused && !why_untested(baseline, name);
  };
  std::vector<std::string> lost;
  Capabilities reported;
  const auto report = [&](const std::string& name) {
    const auto earlier = why_untested(reported, name);
    if (!is_lost(name) || (earlier && earlier->cause == Lack::Cause::skipped)) return;
    lost.push_back(name);
    add_lacking(reported, name, {Lack::Cause::skipped});
  };
  for (const Feature& feature : all_features()) report(feature.name);
  for (const std::string& name : target.lacks) {
    if (is_testable(name)) report(name);
  }
  return missing_features(target, lost);
}

void add_lost_features(const Capabilities& target, const Capabilities& baseline, Report& report) {
  for (Anomaly& anomaly : lost_features(target, baseline)) {
    anomaly.sentence += " The baseline has it.";
    report.add(std::move(anomaly));
  }
}

RunCoverage::RunCoverage(Capabilities capabilities, std::vector<std::string> required)
    : capabilities_(std::move(capabilities)), required_(std::move(required)) {
  for (const std::string& name : required_) {
    if (!is_testable(name)) throw std::invalid_argument(fmt::format("--require: no run tests {}", name));
    if (const auto lack = why_untested(capabilities_, name)) {
      if (lack->cause == Lack::Cause::refused) continue;
      throw std::invalid_argument(fmt::format("--require: {} cannot be tested: {}", name, lack->reason));
    }
    Sought& sought = sought_.emplace_back();
    sought.name = name;
    const Feature* feature = find_feature(name);
    for (const std::string& each : feature != nullptr ? feature->evidence : std::vector{name})
      sought.evidence.lacks.insert(each);
  }
}

RoundSource RunCoverage::observe(RoundSource source) {
  if (sought_.empty()) return source;
  source.plan = [this, plan = std::move(source.plan)](std::uint64_t number, std::uint64_t seed) {
    PlannedRound round = plan(number, seed);
    round.play = [this, play = std::move(round.play)] {
      RoundResult result = play();
      note(result.recording);
      return result;
    };
    return round;
  };
  return source;
}

void RunCoverage::note(const Recording& recording) {
  if (!recording.void_because.empty()) return;
  for (Sought& sought : sought_) {
    const auto exercises = [&](const Operation& operation) {
      return operation.reply && !model::is_refusal(*operation.reply) &&
             !sought.evidence.lacked_by(operation.command).empty();
    };
    if (!sought.seen && std::ranges::any_of(recording.history.operations, exercises)) sought.seen = true;
  }
}

void RunCoverage::add_to(Report& report) const {
  for (const std::string& name : left_out(capabilities_))
    report.left_out_because[name] = general_reason(capabilities_.why_lacked(name));
  if (capabilities_.clients_max != UINT32_MAX) {
    report.left_out.push_back(fmt::format("more than {} connections at once", capabilities_.clients_max));
    report.left_out_because[report.left_out.back()] = "the server limits its connections";
  }
  for (const Feature& feature : all_features()) {
    const std::optional<Lack> lack = why_untested(capabilities_, feature.name);
    const bool is_implied = feature.name == (capabilities_.lacks.contains("MULTI") ? "WATCH" : "") ||
                            feature.name == (capabilities_.lacks.contains("EVAL") ? "functions" : "");
    if (lack && !is_implied && (feature.is_common || lack->cause == Lack::Cause::skipped))
      report.untested_features.push_back(feature.name);
  }
  for (Anomaly& anomaly : missing_features(capabilities_, required_)) {
    if (report.find(anomaly.cause()) == nullptr) report.add(std::move(anomaly));
  }
  for (const Sought& sought : sought_) {
    if (!sought.seen)
      report.count_undecided(fmt::format("{} is required, but no round exercised it", sought.name));
  }
}

}  // namespace redlin
