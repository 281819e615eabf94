// The end of a subcommand that could not do its job.
#pragma once

#include <exception>
#include <span>

namespace redlin::cli {

// Prints the cause, with no password from the command line's `words`, and returns the exit code. Under
// --json it also prints an object, unless the subcommand has.
int report_failure(const std::exception& error, std::span<char* const> words);

// The subcommand's own result is on standard output.
void note_result_printed();

}  // namespace redlin::cli
