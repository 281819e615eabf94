// One line on standard error that is rewritten in place. It shows nothing unless that is a terminal.
#pragma once

#include <string_view>

namespace redlin {

// For one thread at a time. Destroying it clears the line.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(std::string_view text) const;

 private:
  bool on_terminal_;
};

}  // namespace redlin
