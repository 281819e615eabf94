// An allow file: the deviations that a team accepts, one a line, each with its reason.
//
//   # A comment.
//   watch-aborts-on-noop SETNX: it is harmless, as our clients retry
//   torn-command *: any commands
//
// An entry allows each anomaly of its kind that involves all of its commands.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/report.h"

namespace redlin {

class AllowList {
 public:
  struct Entry {
    std::string kind;
    std::vector<std::string> commands;  // None for *.
    std::string reason;

    [[nodiscard]] bool matches(std::string_view anomaly_kind, std::span<const std::string> involved) const;
    [[nodiscard]] std::string name() const;  // As the file has it, without the reason.
  };

  AllowList() = default;  // Allows nothing.

  // These throw std::runtime_error, naming the file and line.
  static AllowList read(const std::string& path);
  static AllowList parse(std::string_view text, const std::string& path);

  // Safe to call from several threads at once.
  [[nodiscard]] bool allows(std::string_view kind, std::span<const std::string> commands) const;

  // Marks the report's allowed anomalies, and lists there the entries that matched none. So a run should
  // add() an allowed anomaly too, though it need not shrink or save it, nor stop.
  void apply(Report& report) const;

 private:
  static Entry parse_entry(const std::string& line);

  std::vector<Entry> entries_;
};

// Adds to the file, which need not exist, entries for the anomalies that neither it nor the report allows.
// Throws std::runtime_error.
void extend_allow_file(const Report& report, const std::string& path);

}  // namespace redlin
