// The result of a run, a check, a replay or an exploration, as plain values. In come explanations and counts,
// and out go text, JSON, XML and HTML (output.h). This folder judges nothing and touches no server.
//
// A report's strings may hold any bytes, since each output escapes them. They must hold no password.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/explain/explain.h"
#include "checker/redis/history_check.h"
#include "histories/format/anomaly_kinds.h"
#include "redlin/timeline.h"

namespace redlin {

// The values are the exit codes. `error` is for an input that could not be read.
enum class Outcome : std::uint8_t { pass = 0, anomaly = 1, error = 2, undecided = 3 };

struct Reproduction {
  std::uint64_t runs = 0;
  std::uint64_t failures = 0;
};

// What makes two anomalies one entry.
struct Cause {
  std::string kind;
  std::vector<std::string> commands;
  bool known = false;

  // The kinds may differ, if they only guess why the same commands gave wrong values.
  [[nodiscard]] bool is_same_as(const Cause& other) const;
};

// MULTI, EXEC, WATCH and their like, for which no command can stand in.
bool controls_transaction(std::string_view name);

// Adds to a sorted list those of `more` that are not to blame.
void add_also_through(std::vector<std::string>& also_through, std::span<const std::string> blamed,
                      std::span<const std::string> more);

struct Anomaly {
  std::string kind;                   // From anomaly_kinds(), which also gives the rule that was broken.
  std::vector<std::string> commands;  // With the kind, its identity.
  // Other commands through which the same cause showed, and which experiments cleared. Sorted.
  std::vector<std::string> also_through;
  std::string sentence;
  checker::Timeline timeline;  // Its evidence and culprit are the explanation. May be empty.

  std::string history;  // The path of a file that `check` and `replay` accept.
  std::string replay;   // A shell command that shows it again.
  std::string steps;    // Lines for redis-cli that show it again. Empty if no fixed order does.
  std::string log;      // The path of the server's log or of a program's output, if it was kept.
  std::string output;   // The last lines that a failing program printed.
  std::optional<std::uint64_t> seed;
  std::uint64_t occurrences = 1;
  std::optional<Reproduction> reproduction;
  std::optional<std::string> allowed_because;  // Set by an allow file: it does not fail the run.
  // How the baseline build fared on this case. If it failed too, the anomaly is known.
  std::optional<Reproduction> on_baseline;
  bool known = false;  // The baseline has it too, so it does not fail the run.
  // Set by an allow file that has an entry for it under an outdated name: the line to put in its place.
  std::string allow_hint;

  // Experiments have named its commands, so that having none means that any will do.
  bool is_generalized = false;

  [[nodiscard]] Cause cause() const { return {kind, commands, known}; }
  [[nodiscard]] bool fails_run() const { return !allowed_because && !known; }
};

// From a violation. These fill the first four fields, and take milliseconds: call them once per anomaly.
Anomaly make_anomaly(const History& history, const Explanation& explanation,
                     const CheckOptions& options = {});
// With no verdict of the checker, as for a crash or a failed assertion. The evidence is the last operations
// of `history`, which may be empty, up to the culprit if there is one. `expected` is shown beside it.
Anomaly make_anomaly(std::string_view kind, std::string sentence, const History& history = {},
                     std::optional<OperationIndex> culprit = {}, const std::vector<Reply>& expected = {});

// Where the search of an undecided history got no further.
struct StuckPoint {
  std::uint32_t line = 0;  // The first reply that it could not add to a valid order.
  std::string command;
  std::vector<std::string> keys;         // That the command names, or its transaction. The first few.
  std::uint32_t valid_through_line = 0;  // One valid order gives every reply up to this line. 0 if none does.
};

// The operations of a history that were left out, so that the others could be judged.
struct NotJudged {
  std::uint64_t operations = 0;
  std::vector<std::uint32_t> lines;  // The first of them.
  std::uint64_t key_count = 0;       // Of the unknown keys that they depend on.
  std::vector<std::string> keys;     // The first of them.
};

// One file of `check` or `replay`.
struct Input {
  std::string path;
  Outcome outcome = Outcome::pass;
  std::string message;  // The anomaly's kind, why it is undecided, or why it could not be read.
  std::uint64_t operations = 0;
  std::optional<Reproduction> reproduction;
  std::optional<StuckPoint> stuck;
  std::optional<NotJudged> not_judged;
};

struct Count {
  std::string name;  // A plural in lower case, such as "commits" or "runtime errors".
  std::uint64_t value = 0;
};

// A history to draw although it shows no anomaly.
struct Drawing {
  std::string title;
  checker::Timeline timeline;
};

struct Report {
  std::string mode;      // The subcommand: run, check, replay or explore.
  std::string target;    // "engine", a URL without its password, or empty.
  std::string server;    // Its name and version, such as "redis 7.0.15".
  std::string baseline;  // As `target`, for the build that it was compared with. Empty if there is none.
  std::string dialect;
  std::string rerun;       // A shell command that repeats the whole run.
  std::string conclusion;  // Optional: what a pass means here, such as "Holds for all interleavings."
  std::optional<std::uint64_t> seed;
  std::vector<std::string> shards;  // Those that it covers, such as "1/4". Empty for a whole run.
  bool interrupted = false;         // It was ended early, as by Ctrl-C.

  std::uint64_t operations = 0;
  double seconds = 0;
  std::vector<Count> exercised;
  std::vector<std::string> left_out;  // What the target lacks, or what is not safe on it.
  // For some of `left_out`: the reply to its probe, or another reason.
  std::map<std::string, std::string> left_out_because;
  std::vector<std::string> untested_features;  // Those that were missing or skipped whole, such as "scripts".
  std::vector<Count> undecided;                // Each reason, and how often it arose.
  std::vector<Input> inputs;
  std::vector<Anomaly> anomalies;  // Distinct, the worst first. Use add().
  std::vector<Anomaly> fixed;      // Those that only the baseline has.
  std::vector<Drawing> drawings;
  std::vector<std::string> unmatched_allowances;  // Set by an allow file.

  // Keeps one anomaly for each cause: the one with the smallest explanation, with occurrences summed.
  // True if it keeps this one.
  bool add(Anomaly anomaly);
  // Null when none has this cause. Valid until the next add().
  Anomaly* find(const Cause& cause);
  [[nodiscard]] const Anomaly* find(const Cause& cause) const;
  // These add to the count of that name.
  void count(std::string_view name, std::uint64_t value);
  void count_undecided(std::string_view reason, std::uint64_t times = 1);

  // The first that applies: error, an anomaly that is not allowed, undecided, pass.
  [[nodiscard]] Outcome outcome() const;
};

std::string_view name_of(Outcome outcome);
std::string identity_of(const Anomaly& anomaly);

// How many operations explain it.
std::size_t explanation_size(const Anomaly& anomaly);

// The start of a passing history, with its order.
Drawing make_drawing(std::string title, const History& history, const checker::Linearizable& passed,
                     const CheckOptions& options = {});

}  // namespace redlin
