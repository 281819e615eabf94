#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "harness/report/columns.h"
#include "harness/report/output.h"
#include "harness/report/wording.h"
#include "protocol/text.h"

namespace redlin {
namespace {

fmt::text_style colour_of(Outcome outcome) {
  if (outcome == Outcome::pass) return fg(fmt::terminal_color::green) | fmt::emphasis::bold;
  const auto colour = outcome == Outcome::undecided ? fmt::terminal_color::yellow : fmt::terminal_color::red;
  return fg(colour) | fmt::emphasis::bold;
}

std::string paragraph(std::string_view text, const TerminalStyle& style) {
  return fmt::format("  {}\n", fmt::join(wrap_text(text, style.width - 2), "\n  "));
}

std::string fact_lines(const Details& facts, const TerminalStyle& style) {
  constexpr std::size_t indent = 12;
  std::string lines;
  for (const checker::Detail& fact : facts) {
    const auto text = is_verbatim(fact) ? std::vector{fact.text} : wrap_text(fact.text, style.width - indent);
    lines += fmt::format("  {} {}\n", paint(fmt::format("{:<9}", fact.name), fmt::emphasis::faint, style),
                         fmt::join(text, "\n" + std::string(indent, ' ')));
  }
  return lines;
}

// Many anomalies scroll out of sight, so the end says what they were.
std::string kinds_line(const Report& report) {
  std::vector<std::pair<std::string, int>> kinds;
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.allowed_because) continue;
    if (kinds.empty() || kinds.back().first != anomaly.kind) kinds.emplace_back(anomaly.kind, 0);
    ++kinds.back().second;
  }
  std::vector<std::string> parts;
  for (const auto& [kind, count] : kinds)
    parts.push_back(count == 1 ? kind : fmt::format("{} ({})", kind, count));
  return printable(fmt::to_string(fmt::join(parts, ", ")));
}

std::string anomaly_lines(const Anomaly& anomaly, const TerminalStyle& style) {
  std::string lines = paint(printable(anomaly.kind), colour_of(Outcome::anomaly), style);
  if (!anomaly.commands.empty()) lines += "  " + commands_of(anomaly);
  lines += "\n" + paragraph(printable(anomaly.sentence), style) + "\n";
  if (const std::string columns = to_columns(anomaly.timeline, style); !columns.empty())
    lines += columns + "\n";
  return lines + fact_lines(facts_of(anomaly), style) + "\n";
}

std::string input_lines(const Report& report, const TerminalStyle& style) {
  std::string lines;
  for (const Input& input : report.inputs) {
    const bool said_elsewhere = report.inputs.size() == 1 && !input.reproduction &&
                                (input.outcome == Outcome::pass || input.outcome == Outcome::anomaly);
    if (said_elsewhere) continue;
    lines += fmt::format("{}{}\n", label_of(input), paint(result_of(input), colour_of(input.outcome), style));
  }
  return lines.empty() ? lines : lines + "\n";
}

}  // namespace

TerminalStyle terminal_style(std::FILE* stream) {
  TerminalStyle style;
  const int descriptor = fileno(stream);
  if (isatty(descriptor) == 0) return style;
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  style.colour = (no_colour == nullptr || *no_colour == '\0') &&
                 (terminal == nullptr || std::string_view(terminal) != "dumb");
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    style.width = std::max<std::size_t>(size.ws_col, 40);
  return style;
}

std::string to_terminal(const Report& report, const TerminalStyle& style) {
  std::string text;
  Details facts;
  for (const Anomaly& anomaly : report.anomalies) {
    if (anomaly.allowed_because) {
      facts.push_back({"allowed", printable(identity_of(anomaly) + ": " + *anomaly.allowed_because)});
    } else {
      text += anomaly_lines(anomaly, style);
    }
  }
  text += input_lines(report, style);

  text += fmt::format("{}: {}\n", paint(verdict_of(report), colour_of(report.outcome()), style),
                      title_of(report));
  text += paragraph(counts_line(report), style);
  if (report.anomalies.size() > facts.size() + 1) facts.insert(facts.begin(), {"kinds", kinds_line(report)});
  return text + fact_lines(facts, style) + fact_lines(facts_of(report), style);
}

}  // namespace redlin
