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

// Facts are not wrapped, so that paths and commands can be copied.
std::string fact_lines(const Details& facts, const TerminalStyle& style) {
  std::string lines;
  for (const auto& [name, text] : facts) {
    lines += fmt::format("  {} {}\n", paint(fmt::format("{:<9}", name), fmt::emphasis::faint, style), text);
  }
  return lines;
}

std::string anomaly_lines(const Anomaly& anomaly, const TerminalStyle& style) {
  std::string lines = paint(printable(anomaly.kind), colour_of(Outcome::anomaly), style);
  if (!anomaly.commands.empty()) lines += "  " + commands_of(anomaly);
  lines += "\n" + paragraph(printable(anomaly.sentence), style) + "\n";
  if (const std::string columns = to_columns(anomaly.timeline, style); !columns.empty())
    lines += columns + "\n";
  Details facts = facts_of(anomaly);
  if (!anomaly.replay.empty()) facts.push_back({"replay", printable(anomaly.replay)});
  return lines + fact_lines(facts, style) + "\n";
}

std::string input_lines(const Report& report, const TerminalStyle& style) {
  std::string lines;
  for (const Input& input : report.inputs) {
    const bool said_elsewhere = report.inputs.size() == 1 && !input.reproduction &&
                                (input.outcome == Outcome::pass || input.outcome == Outcome::anomaly);
    if (said_elsewhere) continue;
    lines += fmt::format("{}: {}\n", printable(input.path),
                         paint(result_of(input), colour_of(input.outcome), style));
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

  std::vector<std::string> counts;
  for (const auto& [name, value] : counts_of(report)) counts.push_back(fmt::format("{} {}", value, name));
  text += fmt::format("{}: {}\n", paint(verdict_of(report), colour_of(report.outcome()), style),
                      title_of(report));
  text += paragraph(fmt::to_string(fmt::join(counts, ", ")), style);
  return text + fact_lines(facts, style) + fact_lines(facts_of(report), style);
}

}  // namespace redlin
