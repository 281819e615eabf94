// A scenario's text, and the script files beside it.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace redlin::scenario {

class ScenarioFile {
 public:
  // Reads the file once, so that copies agree even if it is a pipe. "-" is standard input. Throws InputError.
  explicit ScenarioFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& text() const { return text_; }

  // The last line on which this name or keyword stands, or else the last `return`, or else 1.
  [[nodiscard]] int line_of(std::string_view word) const;

  // A file in the scenario's folder or below. Throws std::runtime_error for any other, symbolic links that
  // lead out included.
  const std::string& script(const std::string& name);

  // The name of the file that script() read this text from, or nothing.
  [[nodiscard]] std::string_view file_with(std::string_view text) const;

 private:
  std::string path_;
  std::string text_;
  std::map<std::string, std::string> scripts_;
};

}  // namespace redlin::scenario
