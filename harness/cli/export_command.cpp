#include <array>
#include <cstdio>

#include <fmt/core.h>

#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/export/reproducers.h"
#include "harness/runner/check_files.h"
#include "histories/format/history_file.h"

namespace redlin::cli {

int export_command(const Arguments& arguments) {
  constexpr std::array<std::string_view, 2> forms{"redis-cli", "python"};
  const bool as_python = parse_choice("--as", arguments.form, forms) == 1;
  const std::string& path = arguments.paths.front();
  const History history = read_history(path);
  if (const TimestampUnit* unit = suspected_time_unit(history))
    throw missing_time_unit(path, *unit, "the pauses of a reproducer depend");
  try {
    const auto exported = exporting::make_case(history, check_options(arguments));
    fmt::print("{}", as_python ? to_python(exported) : to_redis_cli(exported));
  } catch (const exporting::NotExportable& refusal) {
    throw InputError(path, 0, fmt::format("cannot be exported: {}", refusal.what()));
  }
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace redlin::cli
