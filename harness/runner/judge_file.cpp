#include "harness/runner/judge_file.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "checker/core/shared_deadline.h"
#include "checker/explain/formatter.h"
#include "checker/library/jepsen/check.h"
#include "harness/export/reproducers.h"
#include "harness/triage/past_allowed.h"
#include "harness/triage/stuck_point.h"
#include "histories/format/history_file.h"
#include "histories/format/input_file.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/recorded_program.h"

namespace redlin {
namespace {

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

// Names the impossible reply and no more, which takes no time in a history of any length.
Anomaly unexplained_anomaly(const History& history, const RedisViolation& failed) {
  const Operation& culprit = history.operations[failed.culprit];
  History alone{history.header, {history.clients[culprit.client]}, {culprit}};
  alone.operations.front().client = 0;
  const explaining::Formatter formatter(alone);
  std::string sentence =
      fmt::format("No order of the commands explains that {} answered {}.", formatter.operation(0),
                  formatter.reply(culprit.reply.value_or(Status{"nothing"})));
  Anomaly anomaly = make_anomaly("wrong-reply", std::move(sentence), alone, 0, failed.allowed);
  anomaly.commands = {explaining::identity_name(culprit.command)};
  return anomaly;
}

// The search ends a little before the process is stopped, so that it can give its own reason.
checker::Options with_time_to_spare(checker::Options options) {
  options.time -= options.time / 20;
  return options;
}

class FileJudge {
 public:
  FileJudge(const std::string& path, const FileCheckOptions& options, bool draw,
            const std::function<void(const FileResult&)>& publish)
      : path_(path), options_(options), draw_(draw), publish_(publish), result_(path) {}

  void run() {
    try {
      options_.model == "redis" ? judge_redis() : judge_jepsen();
    } catch (const std::bad_alloc&) {
      result_.cut_short(FileLimit::memory);
    } catch (const std::exception& error) {
      input().outcome = Outcome::error;
      input().message = error.what();
      input().stuck.reset();
      if (options_.model == "redis" && looks_like_jepsen(path_))
        input().message += "; a Jepsen history needs --model, such as --model register";
    }
    enter(FileStage::done);
  }

 private:
  Input& input() { return result_.input(); }
  [[nodiscard]] CheckOptions remaining() const { return {deadline_.rest(), options_.check.dialect}; }

  void enter(FileStage stage) {
    if (result_.stage == FileStage::reading && !options_.reading_is_timed) deadline_ = fresh_deadline();
    result_.stage = stage;
    publish_(result_);
  }
  [[nodiscard]] checker::detail::SharedDeadline fresh_deadline() const {
    return checker::detail::SharedDeadline(with_time_to_spare(options_.check.search));
  }

  void judge_redis() {
    history_ = read_history(path_);
    if (history_.operations.empty())
      throw InputError(path_, 1, "the history is empty: it has only a program, which `replay` runs");
    result_.report.server = history_.header.server;
    input().operations = history_.operations.size();
    enter(FileStage::searching);
    const RedisVerdict verdict = check_in_each_possible_unit();
    if (const auto* undecided = std::get_if<checker::Undecided>(&verdict)) return give_up(undecided->reason);
    input().stuck.reset();
    if (const auto* failed = std::get_if<RedisViolation>(&verdict)) return report_violations(*failed);
    if (std::optional<Anomaly> server_failure = recorded_server_failure(history_)) {
      server_failure->steps = exporting::short_steps(history_, nullptr, options_.check);
      server_failure->history = path_;
      server_failure->replay = replay_command_of(history_, path_, options_);
      conclude(Outcome::anomaly, server_failure->kind + ", as the file records");
      return result_.report.anomalies.push_back(std::move(*server_failure));
    }
    const std::string& saved_for = history_.header.anomaly;
    conclude(Outcome::pass,
             saved_for.empty() ? "" : "no reply in it is wrong, though it was saved for " + saved_for);
    if (!draw_) return;
    enter(FileStage::explaining);
    result_.report.drawings = {
        make_drawing(path_, history_, std::get<checker::Linearizable>(verdict), options_.check)};
  }

  // If the times look like dates in a coarser unit, the history is judged both ways, and keeps that unit.
  RedisVerdict check_in_each_possible_unit() {
    RedisVerdict as_written = check_and_publish_progress();
    const TimestampUnit* unit = suspected_time_unit(history_);
    if (unit == nullptr) return as_written;
    reinterpret_times(history_, *unit);
    RedisVerdict as_dates = check_and_publish_progress();
    const bool ran_out =
        std::holds_alternative<checker::Undecided>(as_dates) && deadline_.rest().time.count() == 0;
    if (ran_out || as_dates.index() == as_written.index()) return as_dates;
    throw missing_time_unit(path_, *unit, "the verdict depends");
  }

  RedisVerdict check_and_publish_progress() {
    CheckProgress progress;
    StuckPointFinder finder(history_, progress);
    const auto note_progress = [&] {
      input().stuck = finder.find();
      result_.report.undecided.clear();
      for (const auto& [reason, count] : progress.unjudged()) result_.report.count_undecided(reason, count);
    };
    std::jthread publisher([&](const std::stop_token& stop) {
      while (waits_out(std::chrono::milliseconds(25), stop)) {
        note_progress();
        publish_(result_);
      }
    });
    CheckOptions options = remaining();
    options.progress = &progress;
    RedisVerdict verdict = check_history(history_, options);
    publisher = {};
    note_left_out(progress.left_out());
    if (std::holds_alternative<checker::Undecided>(verdict)) note_progress();
    return verdict;
  }

  void note_left_out(LeftOutOperations left_out) {
    result_.report.undecided.clear();
    for (const auto& [reason, count] : left_out.reasons) result_.report.count_undecided(reason, count);
    input().not_judged.reset();
    if (left_out.count == 0) return;
    input().not_judged = {left_out.count, std::move(left_out.lines), left_out.key_count,
                          std::move(left_out.keys)};
  }

  static bool waits_out(std::chrono::milliseconds pause, const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    return !std::condition_variable_any().wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
  }

  void conclude(Outcome outcome, std::string message) {
    input().outcome = outcome;
    input().message = std::move(message);
  }

  void give_up(const std::string& reason) {
    conclude(Outcome::undecided, reason);
    // If it is about one operation, then its part after the command is counted already.
    const auto is_counted = [&](const Count& counted) {
      const std::size_t colon = counted.name.find(": ");
      return colon != std::string::npos && reason.ends_with(counted.name.substr(colon));
    };
    if (std::ranges::none_of(result_.report.undecided, is_counted)) result_.report.count_undecided(reason);
  }

  // For the case that the explanation is cut short. Only that can tell whether the allow file has the kind.
  void publish_unexplained(Anomaly anomaly, std::size_t line, bool may_be_allowed) {
    if (may_be_allowed) {
      conclude(Outcome::undecided, fmt::format("line {} is wrong, in a way that may be allowed", line));
    } else {
      conclude(Outcome::anomaly, fmt::format("{} at line {}", anomaly.kind, line));
      anomaly.history = path_ == "-" ? "" : path_;
      result_.report.anomalies = {std::move(anomaly)};
    }
    enter(FileStage::explaining);
  }

  void report_violations(const RedisViolation& failed) {
    const auto line_of = [&](OperationIndex index) { return history_.operations[index].line; };
    publish_unexplained(unexplained_anomaly(history_, failed), line_of(failed.culprit),
                        !options_.allow.empty());
    const Violations found = explain_past_allowed(history_, failed, options_.allow, remaining());
    const Explanation& shown = found.unlisted ? *found.unlisted : found.allowed.front();
    std::vector<Anomaly> anomalies;
    for (const Explanation& each : found.allowed)
      anomalies.push_back(make_anomaly(history_, each, options_.check));
    if (auto last = found.unlisted ? make_anomaly(history_, shown, options_.check)
                                   : recorded_server_failure(history_)) {
      last->steps = exporting::short_steps(history_, found.unlisted ? &shown : nullptr, options_.check);
      anomalies.push_back(std::move(*last));
    }
    // Set before the file is written, so that they are shown even if the disk is full.
    result_.report.anomalies = std::move(anomalies);
    conclude(Outcome::anomaly, fmt::format("{} at line {}", shown.kind, line_of(shown.culprit)));
    if (!found.unlisted && !found.undecided_because.empty()) give_up(found.undecided_because);
    const std::string path = path_ != "-" ? path_
                                          : write_new_file(options_.out_folder + '/' + shown.kind + ".jsonl",
                                                           format_history(history_));
    for (Anomaly& anomaly : result_.report.anomalies) {
      anomaly.history = path;
      anomaly.replay = replay_command_of(history_, path, options_);
    }
  }

  void judge_jepsen() {
    const std::string text = InputFile(path_).read_all();
    enter(FileStage::searching);
    const auto on_violation = [&](std::size_t line) {
      const std::string sentence =
          fmt::format("No order of the operations explains the reply on line {}.", line);
      publish_unexplained(make_anomaly(kinds::not_linearizable, sentence), line, false);
    };
    jepsen::FileReport verdict =
        jepsen::check(text, path_, options_.model, deadline_.rest(), draw_, on_violation);
    input().operations = verdict.operations;
    if (verdict.outcome == jepsen::FileOutcome::undecided) {
      give_up(verdict.explanation);
      if (!verdict.scope.empty()) input().message += "; " + verdict.scope;
    } else if (verdict.outcome == jepsen::FileOutcome::violation) {
      Anomaly& anomaly = result_.report.anomalies.front();
      anomaly.sentence = std::move(verdict.explanation);
      anomaly.timeline = std::move(verdict.timeline);
      const std::string name = path_ == "-" ? "history" : path_.substr(path_.rfind('/') + 1);
      input().message +=
          ", drawn in " + write_new_file(options_.out_folder + '/' + name + ".html", verdict.html);
      anomaly.history = path_;
    } else {
      conclude(Outcome::pass, "");
      if (!verdict.timeline.operations.empty())
        result_.report.drawings = {{path_, std::move(verdict.timeline)}};
    }
  }

  const std::string& path_;
  const FileCheckOptions& options_;
  bool draw_;
  const std::function<void(const FileResult&)>& publish_;
  checker::detail::SharedDeadline deadline_ = fresh_deadline();
  FileResult result_;
  History history_;
};

}  // namespace

void FileResult::cut_short(FileLimit limit) {
  constexpr std::array subjects{"reading the file", "the search", "the explanation"};
  const auto cut = static_cast<std::size_t>(std::exchange(stage, FileStage::done));
  const std::string reason =
      fmt::format("{} ran out of {}", subjects.at(cut), limit == FileLimit::time ? "time" : "memory");
  if (input().outcome == Outcome::anomaly) {
    report.anomalies.back().sentence += fmt::format(" That is proved, but {}.", reason);
    return;
  }
  input().message += (input().message.empty() ? "" : ", but ") + reason;
  if (input().outcome == Outcome::undecided) report.count_undecided(reason);
}

void judge_file(const std::string& path, const FileCheckOptions& options, bool draw,
                const std::function<void(const FileResult&)>& publish) {
  FileJudge(path, options, draw, publish).run();
}

}  // namespace redlin
