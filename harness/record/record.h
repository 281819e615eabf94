// The interface of harness/record. A target and a user's program go in, and a history file comes out.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/client/process_end.h"
#include "harness/targets/target.h"

namespace redlin {

struct RecordOptions {
  TargetOptions target;  // One URL, or a command to spawn.
  std::uint16_t port = 0;
  std::vector<std::string> key_patterns;  // If there are any, the snapshot holds only the keys that match.
  bool cold_scripts = false;              // See ScriptTexts.
  std::vector<std::string> program;       // Its words. With none, the recording lasts until interrupted().
  bool program_prints_to_stderr = false;
  std::string path;  // Of the history. If that file exists, a number is added.
  std::function<void(const std::string& url, const std::string& path)> on_listening;
};

struct RecordResult {
  std::string path;
  std::optional<ProcessEnd> program_end;
  bool lacks_scripts = false;         // The text of some script that was named is not in the history.
  std::vector<std::string> warnings;  // Reasons to fear commands that passed the recorder by.
};

// Throws TargetError and OutputError, and std::runtime_error if the program cannot be started.
RecordResult record(const RecordOptions& options);

}  // namespace redlin
