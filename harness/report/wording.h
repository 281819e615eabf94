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
// "redlin run on redis://localhost (redis 7.0.15)"
std::string title_of(const Report& report);
// The operations, then all else that was exercised.
Details counts_of(const Report& report);
// The seed, what was left out, what is undecided, and so on.
Details facts_of(const Report& report);

// "MGET, MSET"
std::string commands_of(const Anomaly& anomaly);
// The rule that was broken, the seed, the files, and so on; not the replay command.
Details facts_of(const Anomaly& anomaly);

// "pass", or "anomaly: torn-exec (failed 3 of 50 runs)".
std::string result_of(const Input& input);

}  // namespace redlin
