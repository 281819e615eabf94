// Turns one line of a history file into a value. history_assembler.h checks the rules that span lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "histories/format/history.h"

namespace redlin {

// Refuses a line. what() gives the cause, without file or line.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What a header says about the lines after it.
struct LineSyntax {
  int version = 1;
  std::int64_t time_unit_ns = 1;
};

// Stands for a time that a line leaves out.
inline constexpr std::int64_t unstated_ns = std::numeric_limits<std::int64_t>::min();

struct HeaderLine {
  Header header;
  bool promises_end_marker = false;
  std::int64_t time_unit_ns = 1;
};
struct EndLine {};
struct ScriptLine {
  std::string source;
};
struct ProgramLine {
  std::string key_prefix;
};
struct PipelineLine {
  std::uint32_t client = 0;
  Pipeline pipeline;
};
// std::monostate stands for a line that says nothing to this version.
using OtherLine = std::variant<std::monostate, HeaderLine, Event, EndLine, ProgramLine, PipelineLine,
                               ServerFault, ScriptLine, ServerNode>;

// Belongs to one thread. The clients in its results are indexes into its own client_names().
class LineParser {
 public:
  // This many bytes after each line must be readable, whatever they hold.
  static constexpr std::size_t padding_bytes = 64;

  // A header that it parses replaces the syntax.
  explicit LineParser(LineSyntax syntax);
  ~LineParser();
  LineParser(const LineParser&) = delete;
  LineParser& operator=(const LineParser&) = delete;

  // Appends to `operations` and returns true, or sets `other` and returns false. Throws BadLine.
  bool parse(std::string_view line, std::vector<Operation>& operations, OtherLine& other);

  [[nodiscard]] const std::vector<std::string>& client_names() const;
  [[nodiscard]] LineSyntax syntax() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace redlin
