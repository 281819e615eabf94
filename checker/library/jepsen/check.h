// Judges a Jepsen history (EDN, JSON or log lines) against one of the shipped models.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "redlin/options.h"
#include "redlin/timeline.h"

namespace redlin::jepsen {

enum class FileOutcome : std::uint8_t { linearizable, violation, undecided };

struct FileReport {
  FileOutcome outcome = FileOutcome::undecided;
  std::size_t operations = 0;  // Those that took effect, or may have.
  double search_seconds = 0;
  // For a violation: the line of the first reply that no order explains, and what surrounds it, also as a
  // page.
  std::size_t line = 0;
  checker::Timeline timeline;
  std::string html;
  // A sentence on the violation, or why the search gave up. Control characters are escaped.
  std::string explanation;
  std::string scope;  // If the search gave up on some of several keys: on which, and how many passed.
};

// Is given the line of a violation as soon as that is proved, before it is drawn.
using OnViolation = std::function<void(std::size_t line)>;

// What `model` may be: register, kv, mutex, set, queue.
std::vector<std::string> model_names();

// `text` is a whole file, and `file_name` is for messages. Bad input throws a std::runtime_error that starts
// with "file:line: ". With `draw`, a pass has a timeline too. Safe to call from several threads at once.
FileReport check(std::string_view text, std::string_view file_name, std::string_view model,
                 const checker::Options& options = {}, bool draw = false,
                 const OnViolation& on_violation = {});

}  // namespace redlin::jepsen
