#include "harness/runner/check_files.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "checker/library/jepsen/check.h"
#include "harness/client/scheduler.h"
#include "harness/export/reproducers.h"
#include "harness/triage/past_allowed.h"
#include "histories/format/history_file.h"
#include "histories/format/input_file.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/recorded_program.h"
#include "protocol/cores.h"

namespace redlin {
namespace {

constexpr std::size_t drawings_max = 8;

struct FileResult {
  Input input;
  std::string server;
  std::optional<Anomaly> anomaly;
  std::vector<Anomaly> allowed;  // Those that came before it.
  std::optional<Drawing> drawing;
};

// A saved crash or hang has no wrong reply. The note that its run left is the evidence.
std::optional<Anomaly> recorded_server_failure(const History& history) {
  const std::string& kind = history.header.anomaly;
  if (kind != kinds::server_crash && kind != kinds::connection_closed && kind != kinds::server_hang &&
      kind != kinds::protocol_error && kind != kinds::engine_mismatch) {
    return std::nullopt;
  }
  if (history.events.empty() || history.events.back().kind != Event::Kind::note) return std::nullopt;
  return make_anomaly(kind, history.events.back().text, history);
}

// If the times look like dates in a coarser unit, the history is judged both ways, and keeps that unit.
RedisVerdict check_in_each_possible_unit(const std::string& path, History& history,
                                         const CheckOptions& options) {
  RedisVerdict as_written = check_history(history, options);
  const TimestampUnit* unit = suspected_time_unit(history);
  if (unit == nullptr) return as_written;
  reinterpret_times(history, *unit);
  RedisVerdict as_dates = check_history(history, options);
  if (as_dates.index() == as_written.index()) return as_dates;
  throw missing_time_unit(path, *unit, "the verdict depends");
}

// Asks for the user's server, since with no target it would run on the engine and pass.
std::string replay_command_of(const History& history, const std::string& path,
                              const FileCheckOptions& options) {
  // Finding what a longer recording needs would take as long as checking it.
  constexpr std::size_t examined_operations_max = 10'000;
  const bool needs_spawn = history.operations.size() <= examined_operations_max &&
                           requirements_of(with_key_prefix(program_of(history), "fresh:")).exclusive();
  return fmt::format("{} {} \"{}\"", options.replay_command.of(path), needs_spawn ? "--spawn" : "--target",
                     needs_spawn ? spawn_variable : url_variable);
}

void report_violations(FileResult& result, const History& history, const RedisViolation& failed,
                       const FileCheckOptions& options) {
  Input& input = result.input;
  const Violations found = explain_past_allowed(history, failed, options.allow, options.check);
  const Explanation& shown = found.unlisted ? *found.unlisted : found.allowed.front();
  input.outcome = Outcome::anomaly;
  input.message = shown.kind + " at line " + std::to_string(history.operations[shown.culprit].line);
  if (!found.unlisted && !found.undecided_because.empty()) {
    input.outcome = Outcome::undecided;
    input.message = found.undecided_because;
  }
  for (const Explanation& each : found.allowed)
    result.allowed.push_back(make_anomaly(history, each, options.check));
  // Set before the file is written, so that it is shown even if the disk is full.
  result.anomaly =
      found.unlisted ? make_anomaly(history, shown, options.check) : recorded_server_failure(history);
  if (result.anomaly)
    result.anomaly->steps = exporting::short_steps(history, found.unlisted ? &shown : nullptr, options.check);
  const std::string path =
      input.path != "-"
          ? input.path
          : write_new_file(options.out_folder + '/' + shown.kind + ".jsonl", format_history(history));
  const auto link = [&](Anomaly& anomaly) {
    anomaly.history = path;
    anomaly.replay = replay_command_of(history, path, options);
  };
  std::ranges::for_each(result.allowed, link);
  if (result.anomaly) link(*result.anomaly);
}

void check_redis_file(FileResult& result, History& history, const FileCheckOptions& options, bool draw) {
  Input& input = result.input;
  history = {};
  history = read_history(input.path);
  if (history.operations.empty())
    throw InputError(input.path, 1, "the history is empty: it has only a program, which `replay` runs");
  result.server = history.header.server;
  const RedisVerdict judgement = check_in_each_possible_unit(input.path, history, options.check);
  input.operations = history.operations.size();
  if (const auto* unjudged = std::get_if<checker::Undecided>(&judgement)) {
    input.outcome = Outcome::undecided;
    input.message = unjudged->reason;
  } else if (const auto* failed = std::get_if<RedisViolation>(&judgement)) {
    report_violations(result, history, *failed, options);
  } else if (std::optional<Anomaly> server_failure = recorded_server_failure(history)) {
    server_failure->steps = exporting::short_steps(history, nullptr, options.check);
    server_failure->history = input.path;
    server_failure->replay = replay_command_of(history, input.path, options);
    input.outcome = Outcome::anomaly;
    input.message = server_failure->kind + ", as the file records";
    result.anomaly = std::move(server_failure);
  } else {
    if (!history.header.anomaly.empty())
      input.message = "no reply in it is wrong, though it was saved for " + history.header.anomaly;
    if (draw)
      result.drawing =
          make_drawing(input.path, history, std::get<checker::Linearizable>(judgement), options.check);
  }
}

void check_jepsen_file(FileResult& result, const FileCheckOptions& options, bool draw) {
  Input& input = result.input;
  const std::string text = InputFile(input.path).read_all();
  jepsen::FileReport verdict = jepsen::check(text, input.path, options.model, options.check.search, draw);
  input.operations = verdict.operations;
  if (verdict.outcome == jepsen::FileOutcome::undecided) {
    input.outcome = Outcome::undecided;
    input.message = verdict.explanation;
  } else if (verdict.outcome == jepsen::FileOutcome::violation) {
    input.outcome = Outcome::anomaly;
    input.message = std::string(kinds::not_linearizable) + " at line " + std::to_string(verdict.line);
    result.anomaly = make_anomaly(kinds::not_linearizable, std::move(verdict.explanation));
    result.anomaly->timeline = std::move(verdict.timeline);
    const std::string name = input.path == "-" ? "history" : input.path.substr(input.path.rfind('/') + 1);
    input.message += ", drawn in " + write_new_file(options.out_folder + '/' + name + ".html", verdict.html);
    result.anomaly->history = input.path;
  } else if (!verdict.timeline.operations.empty()) {
    result.drawing = Drawing{input.path, std::move(verdict.timeline)};
  }
}

// Only for a hint in an error message. A pipe cannot be read a second time.
bool looks_like_jepsen(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(std::size_t{1} << 16U, '\0');
  try {
    InputFile(path).read(start.data(), start.size());
  } catch (const InputError&) {
    return false;
  }
  return start.find(":invoke") != std::string::npos || start.find("\"invoke\"") != std::string::npos;
}

void check_file(FileResult& result, History& history, const FileCheckOptions& options, bool draw) {
  try {
    if (options.model == "redis") {
      check_redis_file(result, history, options, draw);
    } else {
      check_jepsen_file(result, options, draw);
    }
  } catch (const std::bad_alloc&) {
    result.input.outcome = Outcome::undecided;
    result.input.message = "out of memory";
  } catch (const std::exception& error) {
    result.input.outcome = Outcome::error;
    result.input.message = error.what();
    if (options.model == "redis" && looks_like_jepsen(result.input.path))
      result.input.message += "; a Jepsen history needs --model, such as --model register";
  }
}

Report gather(std::vector<FileResult>& results, const FileCheckOptions& options) {
  Report report;
  const auto has_first_server = [&](const FileResult& result) {
    return result.server == results.front().server;
  };
  if (options.model == "redis" && !results.empty() &&
      std::all_of(results.begin(), results.end(), has_first_server)) {
    report.server = results.front().server;
    report.dialect = dialect_of(report.server).name;
  }
  if (results.size() == 1)
    report.conclusion = results.front().input.outcome == Outcome::pass ? results.front().input.message : "";
  if (options.check.dialect != nullptr) report.dialect = options.check.dialect->name;
  for (FileResult& result : results) {
    report.operations += result.input.operations;
    report.inputs.push_back(std::move(result.input));
    for (Anomaly& anomaly : result.allowed) report.add(std::move(anomaly));
    if (result.anomaly) report.add(std::move(*result.anomaly));
    if (result.drawing) report.drawings.push_back(std::move(*result.drawing));
  }
  return report;
}

}  // namespace

InputError missing_time_unit(const std::string& path, const TimestampUnit& unit,
                             std::string_view what_depends) {
  return {path, 0,
          fmt::format("the times look like Unix dates in {}, and {} on their unit; "
                      R"(name it in the header, as in {{"format":"redlin-history","time_unit":"{}"}})",
                      unit.name, what_depends, unit.word)};
}

std::span<const std::string_view> history_extensions(std::string_view model) {
  static constexpr std::array<std::string_view, 6> extensions{".jsonl", ".ndjson", ".json",
                                                              ".edn",   ".log",    ".txt"};
  return std::span(extensions).first(model == "redis" ? 2 : extensions.size());
}

CheckedFiles check_files(std::span<const std::string> paths, const FileCheckOptions& options) {
  const std::int64_t start_ns = monotonic_ns();
  std::vector<FileResult> results(paths.size());
  std::vector<History> histories(std::clamp<std::size_t>(paths.size(), 1, usable_cores()));
  std::atomic<std::size_t> next{0};
  const auto work = [&](History& history) {
    for (std::size_t i = next++; i < paths.size(); i = next++) {
      results[i].input.path = paths[i];
      check_file(results[i], history, options, options.draw && i < drawings_max);
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (History& history : std::span(histories).subspan(1)) helpers.emplace_back(work, std::ref(history));
    work(histories.front());
  }
  CheckedFiles checked{gather(results, options), std::move(histories)};
  checked.report.seconds = static_cast<double>(monotonic_ns() - start_ns) / second_ns;
  return checked;
}

}  // namespace redlin
