#include <fmt/core.h>

#include "harness/cli/command_line_rendering.h"
#include "harness/cli/exit_handling.h"
#include "harness/cli/shared_options.h"
#include "harness/cli/value_parsers.h"
#include "harness/client/interrupt.h"
#include "harness/record/record.h"
#include "harness/runner/check_files.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

void advise(const std::string& text) { fmt::print(stderr, "redlin: {}\n", printable(text)); }

}  // namespace

int record_command(const Arguments& arguments) {
  RecordOptions recording{.target = served_target(arguments),
                          .key_patterns = arguments.key_patterns,
                          .cold_scripts = arguments.cold_scripts,
                          .program = arguments.command,
                          .program_prints_to_stderr = arguments.json,
                          .path = out_folder(arguments) + "/recording.jsonl"};
  if (!arguments.port.empty()) recording.port = parse_count("--listen", arguments.port, 0, 65535);
  if (arguments.command.empty()) {
    recording.on_listening = [](const std::string& url, const std::string& path) {
      advise(fmt::format("recording {} into {} until Ctrl-C", url, path));
    };
  }
  FileCheckOptions judging{.check = check_options(arguments),
                           .reading_is_timed = !arguments.time.empty(),
                           .draw = arguments.draw,
                           .out_folder = out_folder(arguments),
                           .replay_command = replay_command_for(arguments),
                           .allow = allow_list(arguments)};
  if (!arguments.time.empty()) judging.check.search.time = parse_duration("--time", arguments.time);

  catch_interrupts();
  const RecordResult recorded = record(recording);
  stop_catching_interrupts();
  Report report = check_files({&recorded.path, 1}, judging);
  if (!arguments.allow.empty()) judging.allow.apply(report);
  if (report.outcome() == Outcome::anomaly) {
    for (const std::string& warning : recorded.warnings)
      advise(warning + ". A write that did not pass through redlin looks like an anomaly");
  }
  if (report.outcome() == Outcome::undecided && recorded.lacks_scripts && !arguments.cold_scripts)
    advise(
        "the program ran scripts that the server already held. With --cold-scripts it will send their text");
  if (recorded.program_end && !recorded.program_end->succeeded) {
    const std::string failure = show_word(arguments.command[0]) + " " + recorded.program_end->description;
    if (report.outcome() == Outcome::pass) {
      report.inputs.front().outcome = Outcome::error;
      report.inputs.front().message = "the history has no anomaly, but " + failure;
    } else {
      advise(failure);
    }
  }
  return conclude(report, judging.allow, arguments);
}

}  // namespace redlin::cli
