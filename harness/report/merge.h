// Joins the results of shards into one report.
#pragma once

#include <span>
#include <string>

#include "harness/report/report.h"

namespace redlin {

// Each path is a folder that write_report() filled, or its summary.json. Each anomaly appears once, and its
// history and log are copied into `out_folder`, unless that is empty. A missing shard makes the result
// undecided. Throws std::runtime_error for a file that is no summary, and for a shard given twice.
Report merge_reports(std::span<const std::string> paths, const std::string& out_folder);

}  // namespace redlin
