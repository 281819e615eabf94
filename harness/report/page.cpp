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

Page::Section section_of(const Anomaly& anomaly) {
  Page::Section section{.title = printable(anomaly.kind),
                        .subtitle = commands_of(anomaly),
                        .text = printable(anomaly.sentence),
                        .tone = anomaly.fails_run() ? Page::Tone::fail : Page::Tone::undecided,
                        .timeline = anomaly.timeline};
  for (const checker::Detail& fact : facts_of(anomaly))
    (is_verbatim(fact) ? section.commands : section.facts).push_back(fact);
  return section;
}

}  // namespace

std::string to_html(const Report& report) {
  Page page{.title = title_of(report),
            .verdict = verdict_of(report),
            .tone = tone_of(report.outcome()),
            .counts = counts_of(report),
            .facts = facts_of(report)};
  for (const Input& input : report.inputs) {
    if (input.outcome == Outcome::pass || (input.outcome == Outcome::anomaly && !input.reproduction))
      continue;
    page.facts.push_back({"file", label_of(input) + result_of(input)});
  }
  for (const checker::Detail& line : accepted_of(report)) {
    if (line.name == "fixed") page.facts.push_back(line);
  }
  for (const bool failing : {true, false}) {
    for (const Anomaly& anomaly : report.anomalies) {
      if (anomaly.fails_run() == failing) page.sections.push_back(section_of(anomaly));
    }
  }
  for (const Drawing& drawing : report.drawings) {
    page.sections.push_back({.title = "pass",
                             .subtitle = printable(drawing.title),
                             .text = "One order explains every reply.",
                             .tone = Page::Tone::pass,
                             .timeline = drawing.timeline});
  }
  for (Page::Section& section : page.sections) {
    checker::narrow(section.timeline, std::max<std::size_t>(page_operations_max / page.sections.size(), 50));
  }
  return checker::to_html(page);
}

}  // namespace redlin
