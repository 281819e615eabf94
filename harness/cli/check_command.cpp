#include "checker/library/jepsen/check.h"
#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/runner/check_files.h"

namespace redlin::cli {

int check_command(const Arguments& arguments) {
  const std::vector<std::string> jepsen_models = jepsen::model_names();
  std::vector<std::string_view> models{"redis"};
  models.insert(models.end(), jepsen_models.begin(), jepsen_models.end());
  FileCheckOptions options{.model = std::string(models[parse_choice("--model", arguments.model, models)]),
                           .check = check_options(arguments),
                           .draw = arguments.draw,
                           .out_folder = out_folder(arguments),
                           .replay_command = replay_command_for(arguments)};
  if (options.model != "redis" && !arguments.dialect.empty())
    throw std::invalid_argument("--dialect is for Redis histories only");
  if (!arguments.time.empty()) options.check.search.time = parse_duration("--time", arguments.time);
  // A pipe may bring a history for as long as it is being recorded.
  options.reading_is_timed = !arguments.time.empty();
  options.allow = allow_list(arguments);
  const Shard shard = parse_shard(arguments.shard);
  const InputList inputs = list_inputs(arguments.paths, history_extensions(options.model), shard);
  Report report = check_files(inputs.files, options);
  report.left_out = inputs.skipped;
  report.shards = shard.names();
  return conclude(report, options.allow, arguments);
}

}  // namespace redlin::cli
