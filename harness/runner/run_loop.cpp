// Most rounds are played by the worker that planned them. Slow rounds, which sleep until a key expires or a
// pop times out, go to extra threads. Rounds that need the whole server run in batches, because each batch
// must first wait for all slow rounds to end. Failures that do not end the run are shrunk at those times too.
#include "harness/runner/run_loop.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <shared_mutex>
#include <thread>

#include "harness/client/interrupt.h"
#include "harness/client/scheduler.h"
#include "harness/report/progress_line.h"
#include "harness/report/wording.h"
#include "harness/runner/baseline_search.h"
#include "harness/runner/run_statistics.h"
#include "harness/triage/triage.h"

namespace redlin {
namespace {

constexpr std::size_t slow_workers_max = 48;
constexpr std::size_t batch_rounds_max = 256;
constexpr std::int64_t batch_age_ns_max = 2 * second_ns;
constexpr std::int64_t failure_age_ns_max = second_ns / 2;

// One in so many of the rounds that pass is played on the baseline too, to find what has been fixed.
constexpr std::uint64_t rounds_per_baseline_round = 2;

class RunLoop {
 public:
  RunLoop(Target& target, const RoundSource& source, const RunOptions& options, Target* baseline);

  Report run();

 private:
  [[nodiscard]] bool should_stop() const;
  [[nodiscard]] bool has_urgent() const {
    return triage_.has_urgent() || (baseline_ && baseline_->triage.has_urgent());
  }
  [[nodiscard]] bool has_pending() const {
    return triage_.has_pending() || (baseline_ && baseline_->triage.has_pending());
  }
  [[nodiscard]] TriageOptions triage_options();
  void guarded(void (RunLoop::*work)());
  void run_worker();
  void run_slow_worker();
  void queue_slow_round(PlannedRound round);
  void add_to_batch(PlannedRound round);
  void make_batch_due_by(std::int64_t due_ns);
  void play_batch(bool due_only);
  void play_with_others(const PlannedRound& round);
  void judge_and_count(RoundResult result);
  void investigate();
  void finish_investigations();
  Report conclude();
  void show_progress_until_done();

  Target& target_;
  const RoundSource& source_;
  const RunOptions& options_;
  RunClock clock_{options_.time};
  WriterPriorityMutex server_mutex_;
  WriterPriorityMutex whole_server_;  // See TriageOptions. It is taken after server_mutex_.
  TrialServer server_;
  std::unique_ptr<BaselineSearch> baseline_;
  Triage triage_;

  std::atomic<std::uint64_t> rounds_planned_{0};
  std::atomic<bool> stop_{false};
  std::atomic<bool> played_any_{false};
  std::atomic<bool> investigating_{false};
  std::atomic<std::int64_t> batch_due_ns_{never_ns};

  std::mutex mutex_;  // Guards all below.
  std::condition_variable workers_changed_;
  std::condition_variable slow_round_queued_;
  std::condition_variable slow_round_ended_;
  unsigned workers_running_ = 0;
  std::vector<PlannedRound> batch_;
  std::deque<PlannedRound> slow_queue_;
  std::vector<std::thread> slow_workers_;
  std::size_t slow_rounds_open_ = 0;  // Queued or being played.
  RunStatistics statistics_;
  std::exception_ptr error_;
};

RunLoop::RunLoop(Target& target, const RoundSource& source, const RunOptions& options, Target* baseline)
    : target_(target),
      source_(source),
      options_(options),
      server_(target, options.check, options.allow, options.patience),
      baseline_(baseline != nullptr ? std::make_unique<BaselineSearch>(*baseline, server_, triage_options())
                                    : nullptr),
      triage_(server_, baseline_ ? &baseline_->server : nullptr, triage_options()) {}

TriageOptions RunLoop::triage_options() {
  return {options_.seed,       options_.keep_going,     options_.shrink_budget, clock_,
          options_.out_folder, options_.replay_command, whole_server_,          source_.broke_server};
}

// Once rounds fail, the end of the time is kept for the last failures.
bool RunLoop::should_stop() const {
  const std::int64_t kept_ns =
      triage_.has_failures() ? std::min(options_.time.count() / 20, 2 * second_ns) : 0;
  return stop_ || interrupted() || triage_.has_ended() || (baseline_ && baseline_->server.is_gone()) ||
         (played_any_ && clock_.left_ns() <= kept_ns);
}

Report RunLoop::run() {
  if (const auto& fault = target_.info().cross_slot_fault) {
    judge_and_count({*fault});
    investigate();
  }
  target_.defer_eviction_checks();
  workers_running_ = target_.info().workers;
  std::vector<std::thread> workers(workers_running_);
  for (std::thread& worker : workers) {
    worker = std::thread([this] {
      guarded(&RunLoop::run_worker);
      const std::scoped_lock lock(mutex_);
      --workers_running_;
      workers_changed_.notify_all();
      slow_round_queued_.notify_all();
    });
  }
  show_progress_until_done();
  for (std::thread& worker : workers) worker.join();
  for (std::thread& worker : slow_workers_) worker.join();
  guarded(&RunLoop::finish_investigations);
  return conclude();
}

Report RunLoop::conclude() {
  Report report = triage_.take_report();
  if (baseline_) baseline_->add_to(report);
  options_.allow.apply(report);
  try {
    if (error_) std::rethrow_exception(error_);
  } catch (const std::exception& error) {
    if (std::ranges::none_of(report.anomalies, &Anomaly::fails_run)) throw;
    report.count_undecided(fmt::format("the run ended early: {}", error.what()));
  }
  const bool went_on = options_.keep_going || std::ranges::none_of(report.anomalies, &Anomaly::fails_run);
  if (went_on && !interrupted() && (server_.is_gone() || (baseline_ && baseline_->server.is_gone())))
    report.count_undecided(
        fmt::format("the {} was gone before the end of the run", server_.is_gone() ? "server" : "baseline"));
  introduce(target_.info(), options_.check, report);
  statistics_.add_to(report);
  const std::string too_little = statistics_.why_no_pass();
  if (report.outcome() == Outcome::pass && !too_little.empty()) report.count_undecided(too_little);
  report.seed = options_.seed;
  report.shards = options_.shard.names();
  report.interrupted = interrupted();
  report.seconds = static_cast<double>(clock_.elapsed_ns()) / second_ns;
  return report;
}

void RunLoop::show_progress_until_done() {
  const ProgressLine progress;
  std::unique_lock lock(mutex_);
  while (!workers_changed_.wait_for(lock, std::chrono::milliseconds(200),
                                    [&] { return workers_running_ == 0; })) {
    const std::int64_t elapsed_ms = clock_.elapsed_ns() / millisecond_ns;
    const std::string line =
        fmt::format("seed {}: {} s, {} operations ({} a second), {} found{}", options_.seed,
                    elapsed_ms / 1000, with_commas(statistics_.operations),
                    with_commas(statistics_.operations * 1000 / std::max<std::int64_t>(elapsed_ms, 1)),
                    triage_.anomaly_count(), investigating_ ? ", shrinking" : "");
    lock.unlock();
    progress.show(line);
    lock.lock();
  }
}

void RunLoop::guarded(void (RunLoop::*work)()) {
  try {
    (this->*work)();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = std::current_exception();
    stop_ = true;
    slow_round_ended_.notify_all();
  }
}

void RunLoop::run_worker() {
  while (!should_stop()) {
    const std::uint64_t number = rounds_planned_++ * options_.shard.count + options_.shard.index;
    if (options_.rounds && number >= *options_.rounds) return play_batch(false);
    PlannedRound round = source_.plan(number, RandomSource(options_.seed, number).next() >> 11U);
    if (round.alone) {
      add_to_batch(std::move(round));
    } else if (round.waits && target_.info().real_waits) {
      queue_slow_round(std::move(round));
    } else {
      play_with_others(round);
    }
    if (monotonic_ns() >= batch_due_ns_) play_batch(true);
  }
}

void RunLoop::queue_slow_round(PlannedRound round) {
  std::unique_lock lock(mutex_);
  slow_round_ended_.wait(lock, [&] { return slow_rounds_open_ < slow_workers_max || stop_; });
  slow_queue_.push_back(std::move(round));
  if (++slow_rounds_open_ > slow_workers_.size())
    slow_workers_.emplace_back([this] { guarded(&RunLoop::run_slow_worker); });
  slow_round_queued_.notify_one();
}

void RunLoop::run_slow_worker() {
  std::unique_lock lock(mutex_);
  while (true) {
    slow_round_queued_.wait(lock, [&] { return !slow_queue_.empty() || workers_running_ == 0; });
    if (slow_queue_.empty()) return;
    const PlannedRound round = std::move(slow_queue_.front());
    slow_queue_.pop_front();
    lock.unlock();
    play_with_others(round);
    lock.lock();
    --slow_rounds_open_;
    slow_round_ended_.notify_one();
  }
}

// The wait for a batch grows with the age of the run, so that a short run still plays such rounds.
void RunLoop::add_to_batch(PlannedRound round) {
  const std::scoped_lock lock(mutex_);
  batch_.push_back(std::move(round));
  const std::int64_t now_ns = monotonic_ns();
  const std::int64_t age_ns = std::min({batch_age_ns_max, clock_.elapsed_ns(), clock_.left_ns() / 2});
  make_batch_due_by(batch_.size() >= batch_rounds_max ? now_ns
                                                      : now_ns + std::max(age_ns, 20 * millisecond_ns));
}

// With the mutex held.
void RunLoop::make_batch_due_by(std::int64_t due_ns) {
  batch_due_ns_ = std::min(batch_due_ns_.load(), due_ns);
}

void RunLoop::play_batch(bool due_only) {
  std::vector<PlannedRound> rounds;
  const std::unique_lock alone(server_mutex_);
  {
    const std::scoped_lock lock(mutex_);
    if (due_only && monotonic_ns() < batch_due_ns_) return;
    rounds.swap(batch_);
    batch_due_ns_ = never_ns;
  }
  std::unique_lock whole_server(whole_server_, std::defer_lock);
  for (const PlannedRound& round : rounds) {
    if (has_urgent()) {
      if (whole_server) whole_server.unlock();
      investigate();
    }
    if (should_stop()) return;
    if (!whole_server) whole_server.lock();
    judge_and_count(round.play());
  }
  if (whole_server) whole_server.unlock();
  investigate();
}

void RunLoop::play_with_others(const PlannedRound& round) {
  {
    const std::shared_lock together(server_mutex_);
    if (should_stop()) return;
    judge_and_count(round.play());
  }
  if (has_urgent()) {
    const std::unique_lock alone(server_mutex_);
    investigate();
  } else if (has_pending()) {
    const std::scoped_lock lock(mutex_);
    make_batch_due_by(monotonic_ns() + failure_age_ns_max);
  }
}

void RunLoop::judge_and_count(RoundResult result) {
  const RunStatistics statistics = RunStatistics::of(result.recording);
  RoundVerdict verdict = judge(result, options_.check, options_.allow);
  played_any_ = true;
  if (verdict.failure || !verdict.undecided_because.empty()) target_.require_no_eviction();
  if (verdict.failure) {
    if (const auto& program = verdict.failure->history().program; program && source_.met_anomaly)
      source_.met_anomaly(*program, verdict.failure->commands);
    triage_.add(std::move(*verdict.failure));
  } else if (interrupted()) {
    return;
  } else if (!verdict.undecided_because.empty()) {
    return triage_.add_undecided(result.recording.history, verdict.undecided_because, verdict.stuck);
  } else if (std::optional<Program>& program = result.recording.history.program) {
    const std::uint64_t seed = result.recording.history.header.seed.value_or(0);
    if (baseline_ && seed % rounds_per_baseline_round == 0) baseline_->play(*program, seed);
    triage_.add_passed(*std::move(program));
  }
  const std::scoped_lock lock(mutex_);
  statistics_ += statistics;
}

// With server_mutex_ held exclusively.
void RunLoop::investigate() {
  investigating_ = true;
  // The baseline first, as comparisons need it to be up.
  if (baseline_) baseline_->triage.investigate();
  triage_.investigate();
  investigating_ = false;
}

void RunLoop::finish_investigations() {
  investigate();
  triage_.finish();
  if (baseline_) baseline_->triage.finish();
}

}  // namespace

Report run_rounds(Target& target, const RoundSource& source, const RunOptions& options, Target* baseline) {
  return RunLoop(target, source, options, baseline).run();
}

}  // namespace redlin
