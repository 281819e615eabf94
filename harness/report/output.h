// A report as text for people and for machines. Users' bytes stay text in each form.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>

#include "harness/report/report.h"

namespace redlin {

struct TerminalStyle {
  bool colour = false;
  std::size_t width = 120;
};

// Colour only on a terminal, and never with NO_COLOR.
TerminalStyle terminal_style(std::FILE* stream);

std::string to_terminal(const Report& report, const TerminalStyle& style = {});
std::string to_json(const Report& report);  // One line, for --json and summary.json.
std::string to_junit(const Report& report);
std::string to_markdown(const Report& report);
std::string to_html(const Report& report);

// Writes summary.json, summary.md, junit.xml, report.html and, for merging, timelines.json into a folder,
// which it creates if need be. Each is replaced atomically. Throws std::runtime_error.
void write_report(const Report& report, const std::string& folder);

}  // namespace redlin
