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
  for (const Anomaly& anomaly : report.anomalies) {
    if (!anomaly.allowed_because) parts.push_back(markdown_anomaly(anomaly));
  }
  std::string_view heading = "\n### Allowed\n\n";
  for (const Anomaly& anomaly : report.anomalies) {
    if (!anomaly.allowed_because) continue;
    parts.push_back(
        fmt::format("{}- {}\n", std::exchange(heading, ""),
                    markdown_text(printable(identity_of(anomaly) + ": " + *anomaly.allowed_because))));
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
