#include "harness/report/wording.h"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/text.h"

namespace redlin {
namespace {

void add_fact(Details& facts, std::string name, std::string_view text) {
  if (!text.empty()) facts.push_back({std::move(name), printable(text)});
}

checker::Detail counted(const Count& count) {
  std::string name = printable(count.name);
  if (count.value == 1 && name.ends_with("ies")) name.replace(name.size() - 3, 3, "y");
  if (count.value == 1 && name.ends_with('s')) name.resize(name.size() - (name.ends_with("shes") ? 2 : 1));
  return {name, with_commas(count.value)};
}

std::string how_often(const Reproduction& reproduction) {
  return fmt::format("{} of {} run{}", with_commas(reproduction.failures), with_commas(reproduction.runs),
                     reproduction.runs == 1 ? "" : "s");
}

std::string tally_inputs(const Report& report) {
  std::vector<std::string> parts;
  for (const auto& [outcome, word] : {std::pair(Outcome::pass, "passed"),
                                      {Outcome::anomaly, "with an anomaly"},
                                      {Outcome::undecided, "undecided"},
                                      {Outcome::error, "in error"}}) {
    const auto count = std::ranges::count(report.inputs, outcome, &Input::outcome);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, word));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string with_commas(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string verdict_of(const Report& report) {
  const auto allowed = static_cast<std::size_t>(std::ranges::count_if(
      report.anomalies, [](const Anomaly& each) { return each.allowed_because.has_value(); }));
  const std::size_t failing = report.anomalies.size() - allowed;
  std::string verdict(name_of(report.outcome()));
  verdict[0] = to_upper(verdict)[0];
  if (report.outcome() == Outcome::anomaly) {
    verdict = fmt::format("{} {}", failing, failing == 1 ? "anomaly" : "anomalies");
  }
  return allowed > 0 ? fmt::format("{}, {} allowed", verdict, allowed) : verdict;
}

std::string title_of(const Report& report) {
  std::string title = "redlin " + report.mode;
  if (report.target.empty() && report.inputs.size() == 1 && !report.inputs[0].path.empty())
    title += " " + report.inputs[0].path;
  if (!report.target.empty()) title += " on " + report.target;
  if (!report.server.empty() && report.server != report.target) title += ", " + report.server;
  return printable(title);
}

Details counts_of(const Report& report) {
  Details counts{counted({"operations", report.operations})};
  for (const Count& count : report.exercised) counts.push_back(counted(count));
  return counts;
}

std::string counts_line(const Report& report) {
  std::vector<std::string> counts;
  for (const auto& [name, value] : counts_of(report)) counts.push_back(fmt::format("{} {}", value, name));
  return fmt::to_string(fmt::join(counts, ", "));
}

Details facts_of(const Report& report) {
  Details facts;
  if (report.outcome() == Outcome::pass) add_fact(facts, "result", report.conclusion);
  add_fact(facts, "time",
           fmt::format("{:.2f} s{}", report.seconds, report.interrupted ? ", interrupted" : ""));
  if (report.inputs.size() > 1) add_fact(facts, "files", tally_inputs(report));
  add_fact(facts, "dialect", report.dialect);
  add_fact(facts, "shards", fmt::to_string(fmt::join(report.shards, ", ")));
  add_fact(facts, "left out", fmt::to_string(fmt::join(report.left_out, ", ")));
  for (const Count& reason : report.undecided) {
    add_fact(facts, "undecided",
             reason.value == 1 ? reason.name
                               : fmt::format("{} ({} times)", reason.name, with_commas(reason.value)));
  }
  for (const std::string& entry : report.unmatched_allowances)
    add_fact(facts, "not seen", entry + " (allowed)");
  if (report.seed) add_fact(facts, "seed", std::to_string(*report.seed));
  add_fact(facts, "repeat", report.rerun);
  return facts;
}

std::string commands_of(const Anomaly& anomaly) {
  return printable(fmt::to_string(fmt::join(anomaly.commands, ", ")));
}

Details facts_of(const Anomaly& anomaly) {
  Details facts;
  if (const AnomalyKind* kind = find_kind(anomaly.kind)) add_fact(facts, "rule", kind->rule);
  add_fact(facts, "allowed", anomaly.allowed_because.value_or(""));
  if (anomaly.occurrences > 1) add_fact(facts, "seen", with_commas(anomaly.occurrences) + " times");
  if (anomaly.reproduction) add_fact(facts, "failed", how_often(*anomaly.reproduction));
  if (anomaly.seed) add_fact(facts, "seed", std::to_string(*anomaly.seed));
  add_fact(facts, "history", anomaly.history);
  add_fact(facts, "log", anomaly.log);
  add_fact(facts, "replay", anomaly.replay);
  return facts;
}

bool is_verbatim(const checker::Detail& fact) {
  return fact.name == "history" || fact.name == "log" || fact.name == "replay" || fact.name == "repeat";
}

std::string label_of(const Input& input) {
  return input.path.empty() || input.message.starts_with(input.path + ":") ? ""
                                                                           : printable(input.path) + ": ";
}

std::string result_of(const Input& input) {
  std::string result(name_of(input.outcome));
  if (!input.message.empty()) result += ": " + printable(input.message);
  if (input.reproduction) result += fmt::format(" (failed {})", how_often(*input.reproduction));
  return result;
}

}  // namespace redlin
