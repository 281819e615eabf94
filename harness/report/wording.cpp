#include "harness/report/wording.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <boost/algorithm/string/split.hpp>

#include "harness/report/shell_command.h"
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

std::string runs_of(const Reproduction& reproduction) {
  return fmt::format("{} run{}", with_commas(reproduction.runs), reproduction.runs == 1 ? "" : "s");
}

std::string how_often(const Reproduction& reproduction) {
  return fmt::format("{} of {}", with_commas(reproduction.failures), runs_of(reproduction));
}

// What can be replayed from its file can be exported from it, by the same program.
std::string export_command(const Anomaly& anomaly) {
  const std::string file = shell_word(anomaly.history);
  const std::size_t program_end = anomaly.replay.find(" replay " + file);
  if (program_end == std::string::npos) return "";
  return fmt::format("{} export {} --as python", anomaly.replay.substr(0, program_end), file);
}

std::string printable_lines(const std::string& text) {
  std::vector<std::string> lines;
  boost::split(lines, text, [](char each) { return each == '\n'; });
  if (lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) line = printable(line);
  return fmt::to_string(fmt::join(lines, "\n"));
}

// One line for each reason.
void add_left_out(Details& facts, const Report& report) {
  std::map<std::string, std::vector<std::string_view>> names_by_reason;
  for (const std::string& name : report.left_out) {
    const auto reason = report.left_out_because.find(name);
    names_by_reason[reason == report.left_out_because.end() ? "" : reason->second].emplace_back(name);
  }
  for (const auto& [reason, names] : names_by_reason)
    add_fact(facts, "left out",
             fmt::format("{}{}{}", fmt::join(names, ", "), reason.empty() ? "" : ": ", reason));
}

std::string sentences_of(const StuckPoint& stuck) {
  std::string text = fmt::format("The search got stuck at line {}, {}", stuck.line, stuck.command);
  if (!stuck.keys.empty())
    text += fmt::format(", on the key{} {}", stuck.keys.size() == 1 ? "" : "s", fmt::join(stuck.keys, ", "));
  if (stuck.valid_through_line > 0)
    text += fmt::format(". Every reply up to line {} has a valid order", stuck.valid_through_line);
  return printable(text + '.');
}

// Such as "lines 3, 5 and 1,200 more".
template <class Item>
std::string first_few(std::string_view noun, const std::vector<Item>& items, std::uint64_t count) {
  constexpr std::size_t shown_max = 8;
  const auto shown = std::span(items).first(std::min(items.size(), shown_max));
  return fmt::format("{}{} {}{}", noun, count == 1 ? "" : "s", fmt::join(shown, ", "),
                     count > shown.size() ? " and " + with_commas(count - shown.size()) + " more" : "");
}

void add_not_judged(Details& facts, const Report& report) {
  for (const Input& input : report.inputs) {
    if (!input.not_judged) continue;
    const NotJudged& part = *input.not_judged;
    std::string text = first_few("line", part.lines, part.operations);
    if (report.inputs.size() > 1) text += " of " + input.path;
    if (part.key_count > 0) text += ", with the " + first_few("unknown key", part.keys, part.key_count);
    add_fact(facts, "unjudged", text);
  }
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
  const auto failing = std::ranges::count_if(report.anomalies, &Anomaly::fails_run);
  const auto allowed = std::ranges::count_if(
      report.anomalies, [](const Anomaly& each) { return each.allowed_because.has_value(); });
  const auto known = std::ssize(report.anomalies) - failing - allowed;
  const bool compared = !report.baseline.empty();
  std::string verdict(name_of(report.outcome()));
  verdict[0] = to_upper(verdict)[0];
  for (std::size_t i = 0; report.outcome() == Outcome::pass && i < report.untested_features.size(); ++i) {
    const char* joint = i + 1 == report.untested_features.size() ? " or " : ", ";
    verdict += (i == 0 ? ", without " : joint) + printable(report.untested_features[i]);
  }
  if (report.outcome() == Outcome::anomaly) {
    verdict = fmt::format("{} {}{}", failing, compared ? "new " : "", failing == 1 ? "anomaly" : "anomalies");
  } else if (compared) {
    verdict += fmt::format(", {} new", failing);
  }
  if (compared) verdict += fmt::format(", {} known, {} fixed", known, report.fixed.size());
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
  add_fact(facts, "baseline", report.baseline);
  add_fact(facts, "dialect", report.dialect);
  add_fact(facts, "shards", fmt::to_string(fmt::join(report.shards, ", ")));
  add_left_out(facts, report);
  for (const Count& reason : report.undecided) {
    add_fact(facts, "undecided",
             reason.value == 1 ? reason.name
                               : fmt::format("{} ({} times)", reason.name, with_commas(reason.value)));
  }
  add_not_judged(facts, report);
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
  if (!anomaly.output.empty()) facts.push_back({std::string(output_fact), printable_lines(anomaly.output)});
  if (const AnomalyKind* kind = find_kind(anomaly.kind)) add_fact(facts, "rule", kind->rule);
  if (!anomaly.also_through.empty())
    add_fact(facts, "also", fmt::format("through {}", fmt::join(anomaly.also_through, ", ")));
  add_fact(facts, "allowed", anomaly.allowed_because.value_or(""));
  if (anomaly.known) add_fact(facts, "known", "The baseline has it too.");
  if (!anomaly.allow_hint.empty()) add_fact(facts, "allow", outdated_entry_note(anomaly));
  if (anomaly.occurrences > 1) add_fact(facts, "seen", with_commas(anomaly.occurrences) + " times");
  if (const auto& again = anomaly.reproduction) {
    add_fact(facts, "failed",
             how_often(*again) + (again->failures == 0 ? ": the case does not reproduce alone" : ""));
  }
  if (const auto& there = anomaly.on_baseline)
    add_fact(facts, "baseline",
             there->failures == 0 ? "passed " + runs_of(*there) : "failed " + how_often(*there));
  if (anomaly.seed) add_fact(facts, "seed", std::to_string(*anomaly.seed));
  add_fact(facts, "history", anomaly.history);
  add_fact(facts, "log", anomaly.log);
  add_fact(facts, "replay", anomaly.replay);
  add_fact(facts, "export", export_command(anomaly));
  if (!anomaly.steps.empty()) facts.push_back({std::string(steps_fact), printable_lines(anomaly.steps)});
  return facts;
}

std::string outdated_entry_note(const Anomaly& anomaly) {
  return "your entry no longer matches; the new line is: " + printable(anomaly.allow_hint);
}

Details accepted_of(const Report& report) {
  Details lines;
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.allowed_because)
      add_fact(lines, "allowed", identity_of(anomaly) + ": " + *anomaly.allowed_because);
  }
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.known && !anomaly.allowed_because) add_fact(lines, "known", identity_of(anomaly));
  }
  for (const Anomaly& anomaly : report.fixed) add_fact(lines, "fixed", identity_of(anomaly));
  return lines;
}

bool is_verbatim(const checker::Detail& fact) {
  constexpr std::array<std::string_view, 7> names{output_fact, "history", "log",     "replay",
                                                  "export",    "repeat",  steps_fact};
  return std::ranges::count(names, fact.name) > 0;
}

std::string label_of(const Input& input) {
  return input.path.empty() || input.message.starts_with(input.path + ":") ? ""
                                                                           : printable(input.path) + ": ";
}

std::string message_of(const Input& input) {
  return printable(input.message) + (input.stuck ? ". " + sentences_of(*input.stuck) : "");
}

std::string result_of(const Input& input) {
  std::string result(name_of(input.outcome));
  if (!input.message.empty()) result += ": " + message_of(input);
  if (input.reproduction) result += fmt::format(" (failed {})", how_often(*input.reproduction));
  return result;
}

}  // namespace redlin
