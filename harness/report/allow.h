// An allow file: the deviations that a team accepts, one a line, each with its reason.
//
//   # A comment.
//   watch-aborts-on-noop SETNX: it is harmless, as our clients retry
//   torn-command *: any commands
//   watch-misses-expiry: no command is to blame
//
// An entry allows each anomaly of its kind that involves all of its commands.
#pragma once

#include <optional>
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
    std::vector<std::string> commands;
    bool is_for_any = false;  // It has a *.
    std::string reason;

    [[nodiscard]] bool matches(std::string_view anomaly_kind, std::span<const std::string> involved,
                               bool is_generalized) const;
    [[nodiscard]] std::string name() const;  // Its line without the reason.
  };

  AllowList() = default;  // Allows nothing.

  // These throw std::runtime_error, naming the file and line.
  static AllowList read(const std::string& path);
  static AllowList parse(std::string_view text, const std::string& path);

  // These are safe to call from several threads at once. Only experiments can show that no command is to
  // blame, so until an anomaly `is_generalized`, an entry without commands allows it by its kind,
  // unless that is only a symptom.
  [[nodiscard]] std::optional<std::string> reason_for(std::string_view kind,
                                                      std::span<const std::string> commands,
                                                      bool is_generalized = false) const;
  [[nodiscard]] bool allows(std::string_view kind, std::span<const std::string> commands,
                            bool is_generalized = false) const {
    return reason_for(kind, commands, is_generalized).has_value();
  }
  [[nodiscard]] bool allows_any(std::string_view kind) const;
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  // Marks the report's allowed anomalies, gives the others the line that would replace an outdated entry, and
  // lists the entries that matched none. So a run should add() an allowed anomaly too, though it need not
  // save it, nor stop.
  void apply(Report& report) const;

 private:
  static Entry parse_entry(const std::string& line);

  std::vector<Entry> entries_;
};

// Adds to the file, which need not exist, entries for the anomalies that neither it nor the report allows.
// Throws std::runtime_error.
void extend_allow_file(const Report& report, const std::string& path);

}  // namespace redlin
