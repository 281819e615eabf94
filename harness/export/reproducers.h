// The forms in which a case is exported. Users' bytes stay data in each.
#pragma once

#include <string>

#include "harness/export/exported_case.h"

namespace redlin::exporting {

// A whole script: reproducer.py, with the case in place of its example.
std::string to_python(const ExportedCase& exported);

// Lines to paste into a shell. Throws NotExportable for a case that redis-cli cannot show, such as a race.
std::string to_redis_cli(const ExportedCase& exported);

// The same for a report: empty if there are none, or too many to read. `explanation` is as for make_case().
std::string short_steps(const History& history, const Explanation* explanation, const CheckOptions& options);

}  // namespace redlin::exporting
