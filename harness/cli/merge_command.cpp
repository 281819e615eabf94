#include "harness/cli/exit_handling.h"
#include "harness/cli/shared_options.h"
#include "harness/report/merge.h"

namespace redlin::cli {

int merge_command(const Arguments& arguments) {
  const AllowList allow = allow_list(arguments);
  Arguments with_folder = arguments;
  with_folder.out = out_folder(arguments);
  Report report = merge_reports(arguments.paths, with_folder.out);
  return conclude(report, allow, with_folder);
}

}  // namespace redlin::cli
