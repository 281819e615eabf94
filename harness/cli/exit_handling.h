// How a subcommand ends: what it prints, the files that it leaves, and its exit code.
#pragma once

#include <exception>
#include <span>

#include "harness/cli/arguments.h"

namespace redlin {
class AllowList;
struct Report;
}  // namespace redlin

namespace redlin::cli {

// Prints the report, and writes its files if it has an anomaly or --out was given.
int conclude(Report& report, const AllowList& allow, const Arguments& arguments);

// For a subcommand that could not do its job. No password of the command line's `words` is shown.
int conclude(const std::exception& error, std::span<char* const> words, const Arguments& arguments);

}  // namespace redlin::cli
