// What a report says, in words that all of its forms share. Every result is printable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/report.h"

namespace redlin {

using Details = std::vector<checker::Detail>;

// "1,234,567"
std::string with_commas(std::uint64_t number);

// "Pass", "2 anomalies", "Undecided" or "Error".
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
// The rule that was broken, the seed, the files, the replay command, and so on.
Details facts_of(const Anomaly& anomaly);

// Whether a fact is a path or a command, which must be shown so that it can be copied.
bool is_verbatim(const checker::Detail& fact);

// "pass", or "anomaly: torn-exec (failed 3 of 50 runs)".
std::string result_of(const Input& input);
// What stands before result_of(): "a.jsonl: ", or nothing if its message names the file.
std::string label_of(const Input& input);

}  // namespace redlin
