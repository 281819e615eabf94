#include "harness/report/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include <fmt/core.h>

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

void SlowWorkProgress::show(std::string_view text) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start_;
  const std::string timed = fmt::format("{} s, {}", elapsed / 1s, text);
  if (line_.on_terminal()) {
    line_.show(timed);
    due_after_ = elapsed + 200ms;
  } else {
    std::fputs(fmt::format("redlin: {}\n", timed).c_str(), stderr);
    due_after_ = elapsed + std::min<std::chrono::nanoseconds>(due_after_, 1min);
  }
}

}  // namespace redlin
