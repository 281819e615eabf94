// Progress, on standard error.
#pragma once

#include <chrono>
#include <string_view>

namespace redlin {

// One line that is rewritten in place. It shows nothing but on a terminal. For one thread at a time.
// Destroying it clears the line.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(std::string_view text) const;
  [[nodiscard]] bool on_terminal() const { return on_terminal_; }

 private:
  bool on_terminal_;
};

// Says nothing of work that ends soon. Of other work, it keeps a line up to date on a terminal, and elsewhere
// writes a plain line at growing intervals.
class SlowWorkProgress {
 public:
  [[nodiscard]] bool is_due() const { return std::chrono::steady_clock::now() - start_ >= due_after_; }
  // Puts the time so far before the text.
  void show(std::string_view text);

 private:
  ProgressLine line_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds due_after_ = std::chrono::milliseconds(line_.on_terminal() ? 500 : 4000);
};

}  // namespace redlin
