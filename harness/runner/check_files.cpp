#include "harness/runner/check_files.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>

#include <fmt/core.h>

#include "harness/client/scheduler.h"
#include "harness/report/progress_line.h"
#include "harness/report/summary.h"
#include "harness/report/wording.h"
#include "harness/runner/judge_file.h"
#include "harness/runner/worker_process.h"
#include "protocol/cores.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::size_t drawings_max = 8;

// One file, in a process of its own that is stopped at either limit, whatever it is doing then.
class RunningCheck {
 public:
  RunningCheck(FileResult& result, const FileCheckOptions& options, bool draw)
      : result_(result), options_(options), worker_([&](const WorkerProcess::Send& send) {
          judge_file(result.input().path, options, draw, [&](const FileResult& so_far) {
            send(static_cast<char>(so_far.stage) + pack_report(so_far.report));
            // Freeing the history would take a tenth of the time of checking it.
            if (so_far.stage == FileStage::done) std::_Exit(0);
          });
        }) {}

  [[nodiscard]] const WorkerProcess& worker() const { return worker_; }

  // True once its result is final.
  bool follow() {
    if (result_.stage == FileStage::reading && !options_.reading_is_timed) start_ns_ = monotonic_ns();
    receive();
    bytes_ = worker_.resident_bytes();
    const bool out_of_time = time_left().count() <= 0;
    if (!worker_.has_ended() && !out_of_time && bytes_ <= options_.check.search.memory_bytes) return false;
    const bool died = worker_.has_ended();
    const int signal = worker_.stop();
    receive();
    if (result_.stage == FileStage::done) return true;
    if (died) {
      const std::string& path = result_.input().path;
      result_.input() = {path, Outcome::error,
                         fmt::format("{}: its check ended early: {}", path, strsignal(signal))};
    } else {
      result_.cut_short(out_of_time ? FileLimit::time : FileLimit::memory);
    }
    return true;
  }

  // How long it can be left alone without passing a limit by much.
  [[nodiscard]] std::chrono::microseconds slack() const {
    using std::chrono::microseconds;
    constexpr std::uint64_t bytes_per_microsecond_max = 10'000;  // About what the kernel can clear.
    const microseconds to_fill((options_.check.search.memory_bytes - bytes_) / bytes_per_microsecond_max);
    return std::clamp(std::min(to_fill, std::chrono::duration_cast<microseconds>(time_left())),
                      microseconds(250), microseconds(100'000));
  }

  // searching at line 1,234, 120 MB: history.jsonl
  [[nodiscard]] std::string status() const {
    constexpr std::array stages{"reading", "searching", "explaining", "done"};
    const Input& input = result_.input();
    const std::string place = input.stuck
                                  ? fmt::format(" {} operations, at line {}", with_commas(input.operations),
                                                with_commas(input.stuck->line))
                                  : "";
    return fmt::format("{}{}, {} MB: {}", stages.at(static_cast<std::size_t>(result_.stage)), place,
                       bytes_ >> 20U, printable(input.path));
  }

 private:
  void receive() {
    const auto message = worker_.receive();
    if (!message) return;
    result_.stage = static_cast<FileStage>(message->front());
    result_.report = unpack_report(std::string_view(*message).substr(1));
  }

  [[nodiscard]] std::chrono::nanoseconds time_left() const {
    return options_.check.search.time - std::chrono::nanoseconds(monotonic_ns() - start_ns_);
  }

  FileResult& result_;
  const FileCheckOptions& options_;
  std::int64_t start_ns_ = monotonic_ns();
  std::uint64_t bytes_ = 0;
  WorkerProcess worker_;
};

void wait_for_news(const std::list<RunningCheck>& running) {
  std::vector<const WorkerProcess*> workers;
  auto timeout = std::chrono::microseconds::max();
  for (const RunningCheck& check : running) {
    workers.push_back(&check.worker());
    timeout = std::min(timeout, check.slack());
  }
  WorkerProcess::wait_for_any(workers, timeout);
}

Report gather(std::vector<FileResult>& results, const FileCheckOptions& options) {
  Report report;
  const auto has_first_server = [&](const FileResult& result) {
    return result.report.server == results.front().report.server;
  };
  if (options.model == "redis" && !results.empty() && std::ranges::all_of(results, has_first_server)) {
    report.server = results.front().report.server;
    report.dialect = dialect_of(report.server).name;
  }
  if (results.size() == 1 && results.front().input().outcome == Outcome::pass)
    report.conclusion = results.front().input().message;
  if (options.check.dialect != nullptr) report.dialect = options.check.dialect->name;
  for (FileResult& result : results) {
    report.operations += result.input().operations;
    report.inputs.push_back(std::move(result.input()));
    for (const Count& reason : result.report.undecided) report.count_undecided(reason.name, reason.value);
    for (Anomaly& anomaly : result.report.anomalies) report.add(std::move(anomaly));
    std::ranges::move(result.report.drawings, std::back_inserter(report.drawings));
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

Report check_files(std::span<const std::string> paths, const FileCheckOptions& options) {
  const std::int64_t start_ns = monotonic_ns();
  std::vector<FileResult> results(paths.begin(), paths.end());
  std::list<RunningCheck> running;
  SlowWorkProgress progress;
  for (std::size_t started = 0; started < paths.size() || !running.empty();) {
    for (; started < paths.size() && running.size() < usable_cores(); ++started)
      running.emplace_back(results[started], options, options.draw && started < drawings_max);
    if (progress.is_due()) {
      const std::string files = fmt::format("{} of {} files done, ", started - running.size(), paths.size());
      progress.show((paths.size() > 1 ? files : "") + running.front().status());
    }
    wait_for_news(running);
    running.remove_if([](RunningCheck& check) { return check.follow(); });
  }
  Report report = gather(results, options);
  report.seconds = static_cast<double>(monotonic_ns() - start_ns) / second_ns;
  return report;
}

}  // namespace redlin
