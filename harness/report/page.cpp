#include <algorithm>

#include <fmt/format.h>

#include "harness/report/output.h"
#include "harness/report/wording.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using checker::Page;

// All of a page's timelines share this many operations, which keeps it small.
constexpr std::size_t page_operations_max = 4000;

Page::Tone tone_of(Outcome outcome) {
  if (outcome == Outcome::pass) return Page::Tone::pass;
  return outcome == Outcome::undecided ? Page::Tone::undecided : Page::Tone::fail;
}

void add_facts(const Details& all, Details& facts, Details& commands) {
  for (const checker::Detail& fact : all) (is_verbatim(fact) ? commands : facts).push_back(fact);
}

Page::Section section_of(const Anomaly& anomaly, std::string group, Page::Tone tone) {
  Page::Section section{.title = printable(anomaly.kind),
                        .subtitle = commands_of(anomaly),
                        .text = printable(anomaly.sentence),
                        .tone = tone,
                        .timeline = anomaly.timeline,
                        .group = std::move(group)};
  add_facts(facts_of(anomaly), section.facts, section.commands);
  return section;
}

// Those that fail the run come first. They need no heading if there are no others.
void add_anomalies(const Report& report, std::vector<Page::Section>& sections) {
  const bool mixed = !report.baseline.empty() || !std::ranges::all_of(report.anomalies, &Anomaly::fails_run);
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.fails_run()) sections.push_back(section_of(anomaly, mixed ? "New" : "", Page::Tone::fail));
  }
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.known && !anomaly.allowed_because)
      sections.push_back(section_of(anomaly, "Known: the baseline has them too", Page::Tone::undecided));
  }
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.allowed_because)
      sections.push_back(section_of(anomaly, "Allowed by the allow file", Page::Tone::undecided));
  }
  for (const Anomaly& anomaly : report.fixed)
    sections.push_back(section_of(anomaly, "Fixed: only the baseline has them", Page::Tone::pass));
}

// What a pass rests on, and what it says nothing of.
Details scope_of_pass(const Report& report) {
  if (report.mode == "explore") {
    return {{"tested", "The scenario on redlin's model of Redis, within the bounds that the result states."},
            {"not tested", "A real server, and anything beyond those bounds."}};
  }
  const std::string tested = fmt::format(
      "The replies to {} operation{}, against the model of Redis{}.{}", with_commas(report.operations),
      report.operations == 1 ? "" : "s", report.anomalies.empty() ? "" : ", apart from the anomalies below",
      report.exercised.empty() ? "" : " The counts above say what they included.");
  std::vector<std::string> untested;
  for (const std::string& feature : report.untested_features) untested.push_back(printable(feature));
  if (!report.left_out.empty()) untested.emplace_back("all that is listed as left out");
  for (const Count& count : report.exercised) {
    if (count.value == 0) untested.push_back(printable(count.name) + ", as there were none");
  }
  if (report.mode == "run") {
    if (std::ranges::count(report.exercised, "kills", &Count::name) == 0)
      untested.emplace_back("recovery from a crash, as the server was never killed");
    untested.emplace_back("commands that the model lacks, such as those of streams");
    untested.emplace_back("schedules that this run did not happen to make: it is a sample, not a proof");
  } else {
    untested.emplace_back("anything that the histories do not hold");
  }
  return {{"tested", tested}, {"not tested", fmt::format("• {}", fmt::join(untested, "\n• "))}};
}

}  // namespace

std::string to_html(const Report& report) {
  Page page{.title = title_of(report),
            .verdict = verdict_of(report),
            .tone = tone_of(report.outcome()),
            .counts = counts_of(report)};
  if (report.outcome() == Outcome::pass) page.facts = scope_of_pass(report);
  add_facts(facts_of(report), page.facts, page.commands);
  for (const Input& input : report.inputs) {
    if (input.outcome == Outcome::pass || (input.outcome == Outcome::anomaly && !input.reproduction))
      continue;
    page.facts.push_back({"file", label_of(input) + result_of(input)});
  }
  add_anomalies(report, page.sections);
  const bool grouped = !page.sections.empty() && !page.sections.back().group.empty();
  for (const Drawing& drawing : report.drawings) {
    page.sections.push_back({.title = "pass",
                             .subtitle = printable(drawing.title),
                             .text = "One order explains every reply.",
                             .tone = Page::Tone::pass,
                             .timeline = drawing.timeline,
                             .group = grouped ? "Passed" : ""});
  }
  for (Page::Section& section : page.sections) {
    checker::narrow(section.timeline, std::max<std::size_t>(page_operations_max / page.sections.size(), 50));
  }
  return checker::to_html(page);
}

}  // namespace redlin
