// Judges one history file. On the way it keeps telling what its result is so far, since it may be stopped at
// any moment. check_files.h is what stops it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "harness/runner/check_files.h"

namespace redlin {

enum class FileStage : std::uint8_t { reading, searching, explaining, done };
enum class FileLimit : std::uint8_t { time, memory };

struct FileResult {
  explicit FileResult(const std::string& path) : report{.inputs = {{path, Outcome::undecided}}} {}

  FileStage stage = FileStage::reading;
  Report report;  // Of this file alone.

  Input& input() { return report.inputs.front(); }
  [[nodiscard]] const Input& input() const { return report.inputs.front(); }
  // Makes it final, and has it say what ran out. A violation that is already proved stands.
  void cut_short(FileLimit limit);
};

// Calls `publish` from one thread at a time, and last with a result that is done.
void judge_file(const std::string& path, const FileCheckOptions& options, bool draw,
                const std::function<void(const FileResult&)>& publish);

}  // namespace redlin
