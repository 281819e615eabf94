#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "harness/report/columns.h"
#include "harness/report/output.h"
#include "harness/report/wording.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr std::size_t markdown_bytes_max = 60'000;

// The rest of the anomalies get one line each, which keeps a long report readable.
constexpr std::size_t sections_max = 10;
constexpr std::size_t listed_sentence_max = 200;

// Printable text that makes no markup, link or mention.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("\\`*_[]<>|~&$#").find(character) != std::string_view::npos) escaped += '\\';
    escaped += character;
  }
  // GitHub finds these after it has removed backslashes, so a word joiner must break them.
  for (const std::string start : {"@", "#", ":/", "www"})
    boost::replace_all(escaped, start, start + "&#8288;");
  return escaped;
}

// At least `least` backticks, and more than stand together in the text.
std::string fence_for(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string markdown_facts(const Details& facts) {
  std::string list;
  for (const checker::Detail& fact : facts) {
    if (fact.name == output_fact) {
      list += fmt::format("The program printed:\n\n{0}\n{1}\n{0}\n\n", fence_for(fact.text, 3), fact.text);
      continue;
    }
    if (fact.name == steps_fact) {
      list +=
          fmt::format("\nTo see it with redis-cli:\n\n{0}sh\n{1}\n{0}\n", fence_for(fact.text, 3), fact.text);
      continue;
    }
    list += fmt::format("- **{}:** {}\n", fact.name,
                        is_verbatim(fact) ? fmt::format("{0} {1} {0}", fence_for(fact.text, 1), fact.text)
                                          : markdown_text(fact.text));
  }
  return list;
}

std::string markdown_anomaly(const Anomaly& anomaly) {
  std::string text = fmt::format("\n### {}\n\n{}\n\n", markdown_text(printable(identity_of(anomaly))),
                                 markdown_text(printable(anomaly.sentence)));
  if (const std::string columns = to_columns(anomaly.timeline, {.width = 110}); !columns.empty()) {
    text += fmt::format("{0}text\n{1}{0}\n\n", fence_for(columns, 3), columns);
  }
  return text + markdown_facts(facts_of(anomaly));
}

std::string markdown_line(const Anomaly& anomaly) {
  return fmt::format(
      "- **{}**: {}{}\n", markdown_text(printable(identity_of(anomaly))),
      markdown_text(printable(anomaly.sentence, listed_sentence_max)),
      anomaly.allow_hint.empty() ? "" : " (" + markdown_text(outdated_entry_note(anomaly)) + ")");
}

// The first anomalies that fail the run get a section, as far as those fit in `room` beside a line for each
// of the others.
std::vector<std::string> failing_entries(const Report& report, std::ptrdiff_t room) {
  std::vector<const Anomaly*> failing;
  std::vector<std::string> entries;
  for (const Anomaly& anomaly : report.anomalies) {
    if (!anomaly.fails_run()) continue;
    failing.push_back(&anomaly);
    room -= std::ssize(entries.emplace_back(markdown_line(anomaly)));
  }
  for (std::size_t at = 0; at < entries.size(); ++at) {
    std::string section = markdown_anomaly(*failing[at]);
    room -= std::ssize(section) - std::ssize(entries[at]);
    if (at == sections_max || (at > 0 && room < 0)) {
      entries[at].insert(0, fmt::format("\n### {} more, in detail in report.html\n\n", entries.size() - at));
      break;
    }
    entries[at] = std::move(section);
  }
  return entries;
}

}  // namespace

std::string to_markdown(const Report& report) {
  std::string text =
      fmt::format("## {}: {}\n\n{}.\n\n{}", verdict_of(report), markdown_text(title_of(report)),
                  markdown_text(counts_line(report)), markdown_facts(facts_of(report)));
  std::vector<std::string> parts;
  for (const Input& input : report.inputs) {
    if (input.outcome == Outcome::pass) continue;
    parts.push_back(fmt::format("- {}\n", markdown_text(label_of(input) + result_of(input))));
  }
  // A sixth is kept for the headings and for what does not fail the run.
  std::ptrdiff_t room = markdown_bytes_max * 5 / 6 - std::ssize(text);
  for (const std::string& part : parts) room -= std::ssize(part);
  std::ranges::move(failing_entries(report, room), std::back_inserter(parts));
  std::string group;
  for (const auto& [name, line] : accepted_of(report)) {
    const bool first = std::exchange(group, name) != name;
    parts.push_back(fmt::format("{}- {}\n",
                                first ? fmt::format("\n### {}{}\n\n", to_upper(name)[0], name.substr(1)) : "",
                                markdown_text(line)));
  }
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (text.size() + parts[at].size() > markdown_bytes_max) {
      return text + fmt::format("\n{} more entries are in report.html.\n", parts.size() - at);
    }
    text += parts[at];
  }
  return text;
}

}  // namespace redlin
