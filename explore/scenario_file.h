// A scenario's text, and the script files beside it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lua/sandbox.h"

namespace redlin::scenario {

class ScenarioFile {
 public:
  // Reads the file once, so that copies agree even if it is a pipe. "-" is standard input. Its scripts are in
  // its own folder or in `script_folders`. Throws InputError.
  explicit ScenarioFile(std::string path, std::vector<std::string> script_folders = {});

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& text() const { return text_; }

  // The last line on which this name or keyword stands, or else the last `return`, or else 1.
  [[nodiscard]] int line_of(std::string_view word) const;

  // A file in the first of those folders that has it, or below. Throws std::runtime_error for any other,
  // symbolic links that lead out included.
  const std::string& script(const std::string& name);

  // The name of the file that script() read this text from, or nothing.
  [[nodiscard]] std::string_view file_with(std::string_view text) const;

  // As in "deduct.lua:3". It also finds a line of a script that was put together from several files.
  [[nodiscard]] std::optional<std::string> locate(const SourceLine& line) const;
  // Its own, and those of the scripts read so far.
  [[nodiscard]] std::vector<std::string_view> texts() const;

 private:
  std::string path_;
  std::vector<std::string> script_folders_;
  std::string text_;
  std::map<std::string, std::string> scripts_;
};

}  // namespace redlin::scenario
