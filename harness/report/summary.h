// A report's folder, read back. docs/reports.md defines summary.json.
#pragma once

#include <string>

#include "harness/report/report.h"

namespace redlin {

// The anomalies' timelines, which summary.json leaves out.
std::string timelines_json(const Report& report);

// Reads a summary.json, and the timelines.json beside it if there is one. Throws InputError.
Report read_summary(const std::string& path);

// A report of `check`, timelines included, for another process of the same program.
std::string pack_report(const Report& report);
Report unpack_report(std::string_view bytes);

}  // namespace redlin
