#include "harness/runner/scenario/exploration_report.h"

#include <algorithm>

#include <fmt/core.h>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include "checker/explain/draw.h"
#include "explore/trace_builder.h"
#include "harness/triage/saving.h"
#include "histories/format/anomaly_kinds.h"
#include "histories/format/files.h"
#include "histories/format/history_file.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

// EVAL <scripts/deduct.lua> 1 stock. A script written in place shows its first words instead.
std::string label_of_eval(const Command& command, const ScenarioFile* source, std::string_view key_prefix) {
  constexpr std::size_t script_width = 40;
  std::string name(source != nullptr ? source->file_with(command[1]) : "");
  if (name.empty()) name = boost::trim_all_copy(std::string(command[1].substr(0, 10 * script_width)));
  std::ranges::replace(name, '\n', ' ');
  auto label = fmt::format("{} <{}> {}", command[0], printable(name, script_width),
                           show_command(command.args().subspan(2)));
  boost::erase_all(label, key_prefix);
  return label;
}

// The operation that ended last, among those that `counts` accepts.
template <class Predicate>
std::optional<OperationIndex> last_to_end(const History& history, Predicate counts) {
  std::optional<OperationIndex> last;
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    const Operation& operation = history.operations[index];
    if (operation.return_ns == never_ns || !counts(operation)) continue;
    if (!last || operation.return_ns >= history.operations[*last].return_ns) last = index;
  }
  return last;
}

// A path ends at its failure. The invariant's reads only show what the last command did, so that one is
// named.
std::optional<std::uint32_t> failing_client_of(const History& history, const EdgePath& path,
                                               std::span<const Task> tasks) {
  if (!path.empty() && path.back().move.kind == ScenarioMove::Kind::ask_locally)
    return std::ranges::find(history.clients, std::to_string(tasks[path.back().move.task].client + 1)) -
           history.clients.begin();
  const bool ends_with_command = !path.empty() && path.back().move.kind != ScenarioMove::Kind::wait &&
                                 path.back().move.kind != ScenarioMove::Kind::die;
  const auto last = last_to_end(history, [&](const Operation& operation) {
    return !ends_with_command || history.clients[operation.client] != field_of(Observer::invariant);
  });
  return last ? std::optional(history.operations[*last].client) : std::nullopt;
}

void add_failure(Report& report, TransitionSystem& system, const EdgePath& path, const ScenarioFile& source,
                 const std::string& out_folder) {
  ScenarioTrace trace = trace_of(system, path);
  const auto& [kind, sentence] = trace.assertion_failure;
  trace.history.header.title = sentence;
  trace.history.header.anomaly = kind;
  auto anomaly = anomaly_of(kind, with_full_stop(sentence) + trace.circumstances, trace.history,
                            failing_client_of(trace.history, path, system.driver().tasks()), &source);
  for (auto& operation : anomaly.timeline.operations) {
    const auto task = trace.sharing_tasks.find(operation.line);
    if (task != trace.sharing_tasks.end())
      operation.label = fmt::format("task {}: {}", task->second, operation.label);
  }
  try_to_write(report, out_folder, [&] {
    anomaly.history =
        write_new_file(fmt::format("{}/{}.jsonl", out_folder, kind), format_history(trace.history));
  });
  report.add(std::move(anomaly));
}

}  // namespace

Anomaly anomaly_of(std::string_view kind, std::string sentence, const History& history,
                   std::optional<std::uint32_t> failing_client, const ScenarioFile* source) {
  auto anomaly = make_anomaly(kind, std::move(sentence));
  // After a reconnect, client 2 goes on as client 2.2.
  const auto first_name = [&](std::uint32_t client) {
    return history.clients[client].substr(0, history.clients[client].find('.'));
  };
  const auto is_failing_client = [&](const Operation& operation) {
    return failing_client && *failing_client < history.clients.size() &&
           first_name(operation.client) == first_name(*failing_client);
  };
  anomaly.timeline = draw_scenario(history, last_to_end(history, is_failing_client));
  for (auto& drawn : anomaly.timeline.operations) {
    const auto& operation = *std::ranges::find(history.operations, drawn.line, &Operation::line);
    const Command& command = operation.command;
    if (command.size() > 2 && (is_word(command[0], "EVAL") || is_word(command[0], "EVAL_RO"))) {
      drawn.label = label_of_eval(command, source, history.header.key_prefix);
    }
    if (operation.return_ns != never_ns) drawn.end = operation.return_ns;
  }
  for (auto& name : anomaly.timeline.lanes) {
    if (name.find_first_of("123456789") == std::string::npos) boost::erase_first(name, "client ");
  }
  return anomaly;
}

std::string bounds_of_proof(const TransitionSystem& system) {
  const Bounds& bounds = system.bounds();
  const auto clients = system.driver().tasks().back().client + 1;
  auto text = fmt::format(
      "all interleavings of {} client{}, with {}", clients, clients == 1 ? "" : "s",
      bounds.crashes == 0 ? "no crashes"
                          : fmt::format("up to {} crash{}", bounds.crashes, bounds.crashes == 1 ? "" : "es"));
  text += fmt::format(". Each client ends within {} commands.", bounds.requests_max);
  if (system.time_has_passed())
    text += " Time passed between any two commands, to each expiry and each end of a wait.";
  if (system.date_was_read())
    text +=
        " The clock was read after the shortest and the longest stall of each range that led to the same "
        "commands and replies.";
  if (bounds.horizon_ms)
    text += fmt::format(" Clients stalled for at most {} ms in all.", *bounds.horizon_ms);
  return text;
}

std::int64_t waits_ms(const EdgePath& path) {
  std::int64_t total_ms = 0;
  for (const Edge& edge : path) total_ms += edge.move.wait_ms;
  return total_ms;
}

std::string with_full_stop(std::string sentence) {
  if (!sentence.ends_with('.') && !sentence.ends_with('!') && !sentence.ends_with('?')) sentence += '.';
  return sentence;
}

Report report_of(TransitionSystem& system, const Exploration& exploration, const ScenarioFile& source,
                 const std::string& out_folder) {
  Report report{.mode = "explore", .target = "model", .dialect = std::string(system.bounds().dialect->name)};
  report.operations = exploration.progress.moves;
  report.count("states", exploration.progress.states);
  if (exploration.failure) {
    add_failure(report, system, *exploration.failure, source, out_folder);
  } else if (!exploration.unreached.empty()) {
    report.add(make_anomaly(kinds::assertion_failed,
                            fmt::format("No interleaving reaches {}, which {}:{} lists as reachable.",
                                        show_word(exploration.unreached.front()), printable(source.path()),
                                        source.line_of("reachable"))));
  } else if (exploration.incompleteness.empty()) {
    report.conclusion = "The scenario holds for " + bounds_of_proof(system);
  } else {
    for (const auto& reason : exploration.incompleteness) report.count_undecided(reason);
  }
  return report;
}

}  // namespace redlin::scenario
