// A full disk is an error, but an anomaly that cannot be saved is still worth showing.
#pragma once

#include <algorithm>
#include <string>

#include "harness/report/report.h"
#include "histories/format/files.h"

namespace redlin {

// Calls `write`, and says whether it succeeded. The report gets the first such error in `folder`.
template <class Write>
bool try_to_write(Report& report, const std::string& folder, const Write& write) {
  try {
    write();
    return true;
  } catch (const OutputError& error) {
    if (std::ranges::count(report.inputs, folder, &Input::path) == 0)
      report.inputs.push_back({folder, Outcome::error, error.what()});
    return false;
  }
}

}  // namespace redlin
