#include "harness/report/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace redlin {

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::show(std::string_view text) const {
  if (!on_terminal_) return;
  // A line that wraps could not be rewritten.
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
    text = text.substr(0, window.ws_col - 1);
  std::fputs(("\r" + std::string(text) + "\x1b[K").c_str(), stderr);
}

}  // namespace redlin
