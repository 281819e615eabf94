#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/client/interrupt.h"
#include "harness/runner/check_files.h"
#include "harness/runner/replay.h"

namespace redlin::cli {

int replay_command(const Arguments& arguments) {
  const TargetOptions where = target_options(arguments);
  ReplayOptions options{.check = check_options(arguments),
                        .out_folder = out_folder(arguments),
                        .replay_command = replay_command_for(arguments)};
  if (!arguments.runs.empty()) options.runs = parse_count("--runs", arguments.runs, 1, UINT32_MAX);
  if (!arguments.time.empty()) options.time = parse_duration("--time", arguments.time);
  if (!arguments.seed.empty()) options.seed = parse_count("--seed", arguments.seed, 0, UINT64_MAX);
  if (!arguments.durability.empty()) options.durability = where.durability;
  options.check.search.cancel = &interrupt_flag();
  options.allow = allow_list(arguments);
  const Shard shard = parse_shard(arguments.shard);
  const InputList inputs = list_inputs(arguments.paths, history_extensions("redis"), shard);
  catch_interrupts();
  Report report = replay(*open_target(where), inputs.files, options);
  report.left_out.insert(report.left_out.end(), inputs.skipped.begin(), inputs.skipped.end());
  if (arguments.targets.empty() && arguments.spawn.empty() && arguments.bug.empty()) {
    report.conclusion =
        "This tested only redlin's own engine. To test the server that a file came from, give --target or "
        "--spawn.";
  }
  report.shards = shard.names();
  return conclude(report, options.allow, arguments);
}

}  // namespace redlin::cli
