// Counts what the judged rounds exercised, and whether that was enough for a pass to mean anything.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "harness/client/round_and_recording.h"
#include "harness/report/report.h"

namespace redlin {

struct RunStatistics {
  enum Kind : std::uint8_t {
    rounds,
    commits,
    aborts,
    discards,
    runtime_errors,
    scripts,
    messages,
    cuts,
    kills,
    pauses,
    failovers,
    moves,
    replica_reads,
    lost_replies,
    refusals,
    rounds_set_aside,
    kind_count
  };
  std::array<std::uint64_t, kind_count> counts{};
  std::uint64_t operations = 0;
  std::uint64_t writes = 0;  // Those that were answered.
  std::uint64_t writes_refused = 0;
  std::uint64_t missed_aborts = 0;  // EXECs that surely had to abort, in rounds where none did.
  std::string first_refusal;
  std::string first_void_reason;

  static RunStatistics of(const Recording& recording);
  RunStatistics& operator+=(const RunStatistics& other);

  // Fills in the operations and what was exercised.
  void add_to(Report& report) const;
  // Empty if enough succeeded.
  [[nodiscard]] std::string why_too_little() const;
  // The same for a whole run, which must also have seen an abort if it provoked some.
  [[nodiscard]] std::string why_no_pass() const;
};

}  // namespace redlin
