#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <boost/algorithm/string/replace.hpp>

#include "harness/report/columns.h"
#include "harness/report/output.h"
#include "harness/report/wording.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// More would push the first, which is the worst, off the screen.
constexpr std::size_t detailed_max = 3;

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
    if (fact.name == steps_fact) continue;  // The columns above have shown the same commands.
    const bool to_copy = is_verbatim(fact) || fact.name == "allow";
    const auto text =
        to_copy ? std::vector{boost::replace_all_copy(fact.text, "\n", "\n" + std::string(indent, ' '))}
                : wrap_text(fact.text, style.width - indent);
    lines += fmt::format("  {} {}\n", paint(fmt::format("{:<9}", fact.name), fmt::emphasis::faint, style),
                         fmt::join(text, "\n" + std::string(indent, ' ')));
  }
  return lines;
}

// Its identity, and as much of its sentence as fits.
std::string one_line(const Anomaly& anomaly, const TerminalStyle& style) {
  constexpr std::size_t identity_width = 44;
  constexpr std::size_t sentence_width_min = 20;
  const std::string identity = printable(identity_of(anomaly));
  std::string line = "  " + paint(identity, colour_of(Outcome::anomaly), style);
  const std::size_t column = std::max(identity.size(), identity_width) + 2;
  if (column + sentence_width_min < style.width) {
    const auto parts = wrap_text(printable(anomaly.sentence), style.width - column - 4);
    if (!parts.empty())
      line += std::string(column - identity.size(), ' ') + parts.front() + (parts.size() > 1 ? " …" : "");
  }
  return line + (anomaly.allow_hint.empty() ? "\n" : "\n    " + outdated_entry_note(anomaly) + "\n");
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
  std::string list;
  std::size_t failing = 0;
  for (const Anomaly& anomaly : report.anomalies) {
    if (!anomaly.fails_run()) continue;
    if (++failing <= detailed_max) text += anomaly_lines(anomaly, style);
    list += one_line(anomaly, style);
  }
  if (failing > 1) {
    text += fmt::format("All {}{}:\n{}\n", failing,
                        failing > detailed_max ? ", each in detail in the report's files" : "", list);
  }
  text += input_lines(report, style);

  text += fmt::format("{}: {}\n", paint(verdict_of(report), colour_of(report.outcome()), style),
                      title_of(report));
  text += paragraph(counts_line(report), style);
  return text + fact_lines(accepted_of(report), style) + fact_lines(facts_of(report), style);
}

}  // namespace redlin
