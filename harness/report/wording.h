// What a report says, in words that all of its forms share. Every result is printable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/report.h"

namespace redlin {

using Details = std::vector<checker::Detail>;

inline constexpr std::string_view steps_fact = "redis-cli";
inline constexpr std::string_view output_fact = "output";

// "1,234,567"
std::string with_commas(std::uint64_t number);

// "Pass", "2 anomalies", "Undecided" or "Error". With a baseline: "1 new anomaly, 4 known, 0 fixed".
std::string verdict_of(const Report& report);
// "redlin run on redis://localhost, redis 7.0.15"
std::string title_of(const Report& report);
// The operations, then all else that was exercised.
Details counts_of(const Report& report);
// The same in one line: "120 operations, 4 commits".
std::string counts_line(const Report& report);
// The seed, what was left out, what is undecided, and so on.
Details facts_of(const Report& report);

// "MGET, MSET"
std::string commands_of(const Anomaly& anomaly);
// The rule that was broken, the seed, the files, the replay command, and so on. The fact named `steps_fact`
// is the only one with line breaks.
Details facts_of(const Anomaly& anomaly);

// What to do about an anomaly that has an `allow_hint`.
std::string outdated_entry_note(const Anomaly& anomaly);
// A line for each anomaly that does not fail the run, named "allowed", "known" or "fixed".
Details accepted_of(const Report& report);

// Whether a fact is a path or a command, which must be shown so that it can be copied.
bool is_verbatim(const checker::Detail& fact);

// Its message, and where its search got stuck.
std::string message_of(const Input& input);
// "pass", or "anomaly: torn-exec (failed 3 of 50 runs)".
std::string result_of(const Input& input);
// What stands before result_of(): "a.jsonl: ", or nothing if its message names the file.
std::string label_of(const Input& input);

}  // namespace redlin
