#include "harness/triage/triage.h"

#include <algorithm>
#include <bit>
#include <filesystem>

#include <fmt/format.h>

#include "harness/client/interrupt.h"
#include "harness/client/scheduler.h"
#include "harness/triage/reproducer.h"

namespace redlin {
namespace {

constexpr std::size_t workers_max = 24;
constexpr unsigned restarts_max = 3;
// A failure in the run's last moment gets a little longer: a twentieth of the run, within these bounds.
constexpr std::int64_t overtime_ns_min = second_ns / 2;
constexpr std::int64_t overtime_ns_max = second_ns;
// Where its cause decides the exit code, it gets this long.
constexpr std::int64_t gate_overtime_ns = 10 * second_ns;
constexpr std::chrono::milliseconds rare_patience{2000};

// The order in which to investigate: the worst kind first, then the shortest history. A crash or a hang shows
// in every round in flight. Of those, one that sent nothing cannot be the cause, and a race is the likeliest.
auto rank_of(const FailedRound& failure) {
  const std::size_t size = failure.history().operations.size();
  return std::tuple(!failure.stopped_server(), size == 0, severity_rank(failure.kind),
                    failure.stopped_server() && !failure.races(), size);
}

// A breakdown has no commands yet, so it goes by the last that was sent.
std::string first_name_of(const FailedRound& failure) {
  const auto& operations = failure.history().operations;
  const bool by_last = failure.broke_server() && !operations.empty();
  return fmt::format("{} {} {}", failure.identity(), failure.races(),
                     by_last ? operations.back().command[0] : "");
}

bool needs_whole_server(const FailedRound& failure) {
  const auto& program = failure.history().program;
  return failure.broke_server() || (program && requirements_of(*program).exclusive());
}

}  // namespace

Triage::Triage(TrialServer& server, TrialServer* other, TriageOptions options)
    : server_(server),
      other_(other),
      options_(std::move(options)),
      is_gate_(other != nullptr || !server.allow.empty()),
      findings_(options_.seed, server.check, server.allow,
                options_.is_baseline ? nullptr : &options_.out_folder, options_.replay_command) {}

Triage::~Triage() {
  ended_ = true;
  stop_workers();
}

Triage::FailureGroup& Triage::group_of(const FailedRound& failure) { return groups_[first_name_of(failure)]; }

void Triage::count(FailureGroup& group, const FailedRound& failure) {
  if (group.cause) findings_.count(*group.cause, std::exchange(group.uncounted, 0), failure.commands);
}

// A read that is not atomic goes wrong beside every write, and each such race is slow to investigate. So a
// race in which a listed read goes wrong is taken for another case of that. An allow file excuses it only if
// its kind says no more than that.
std::optional<Cause> Triage::torn_read_behind(const FailedRound& failure) const {
  if (!failure.explanation || failure.is_generalized || !failure.races()) return std::nullopt;
  const Symptom symptom = symptom_of(failure);
  if (family_of(failure) == AnomalyFamily::specific && !failure.kind.starts_with("torn-"))
    return std::nullopt;
  const Cause cause{symptom.what == "EVAL" ? "torn-script" : "torn-command", {symptom.what}, failure.known};
  if (!server_.allow.allows(cause.kind, cause.commands, true))
    return findings_.report().find(cause) != nullptr ? std::optional(cause) : std::nullopt;
  const bool says_no_more = failure.kind == "wrong-reply" || failure.kind == cause.kind;
  return says_no_more && !server_.allow.allows_any(cause.kind) ? std::optional(cause) : std::nullopt;
}

void Triage::add(FailedRound failure) {
  server_.note(failure);
  if (!failure.broke_server() && failure.history().program) earlier_.add(*failure.history().program);
  has_failures_ = true;
  if (failure.kind == kinds::server_hang && !options_.is_baseline && (options_.keep_going || is_gate_))
    options_.clock.note_hang(server_.patience);
  const std::scoped_lock lock(mutex_);
  if (failure.broke_server() || !(options_.keep_going || is_gate_)) has_urgent_ = true;
  FailureGroup& group = group_of(failure);
  // One group may hold several faults, so its 2nd, 4th, 8th... failures are investigated too. A comparison
  // is quick, and may find a new fault in any failure.
  const bool is_due = std::has_single_bit(++group.failures);
  const bool is_compared = other_ != nullptr && (group.is_excused || !group.cause);
  const bool is_required = group.failures == 1 || failure.stopped_server() ||
                           (is_due && (is_compared || (group.is_excused && !group.is_final)));
  const bool is_wanted =
      is_compared || failure.leaves_doubt || (is_due && (group.is_excused || !group.is_final));
  if (!is_required && (!is_wanted || group.waiting > 0)) {
    ++group.uncounted;
    return count(group, failure);
  }
  if (is_required && !failure.allowed && other_ == nullptr) findings_.save_round(failure);
  ++group.waiting;
  pending_.push_back({std::move(failure), !is_required});
  has_pending_ = true;
}

void Triage::add_undecided(const History& history, const std::string& reason,
                           const std::optional<StuckPoint>& stuck) {
  const std::scoped_lock lock(mutex_);
  findings_.add_undecided(history, reason, stuck);
}

// Searching keeps most of the time.
bool Triage::has_time_to_spare() const {
  return spent_ns_ < options_.clock.elapsed_ns() / (options_.is_baseline ? 10 : 3) &&
         options_.clock.left_ns() > 0;
}

std::int64_t Triage::time_left_ns() const {
  const bool decides = is_gate_ && !fails_run_ && !options_.is_baseline;
  const std::int64_t overtime_ns =
      std::clamp(options_.clock.time_ns() / 20, overtime_ns_min, overtime_ns_max);
  return options_.clock.left_ns() + (decides ? gate_overtime_ns : overtime_ns);
}

// Shrinking a race uses all the time that it is given, and a run that goes on has many cases to shrink.
std::chrono::nanoseconds Triage::budget_for(const FailedRound& failure, bool ends_run) const {
  const std::chrono::nanoseconds whole = options_.shrink_budget;
  std::chrono::nanoseconds share = whole;
  if (!ends_run && failure.broke_server()) {
    share /= 4;
  } else if (!ends_run) {
    share /= !failure.races() ? 2 : has_time_to_spare() ? 10 : 40;
  }
  // Generalizing needs time too.
  const std::int64_t left_ns = std::max<std::int64_t>(options_.clock.left_ns(), 0) + overtime_ns_min;
  return std::min(share, std::chrono::nanoseconds(left_ns / 2));
}

void Triage::investigate() {
  const std::int64_t before_ns = monotonic_ns();
  // A trial waits only briefly, so its hang is no proof. Any other breakdown is.
  std::vector<FailedRound> suspects = server_.take_suspects();
  const bool had_suspects = !suspects.empty();
  std::erase_if(suspects, [&](FailedRound& suspect) {
    if (suspect.kind == kinds::server_hang && !server_.is_gone()) return false;
    add(std::move(suspect));
    return true;
  });
  std::vector<Job> jobs;
  {
    const std::scoped_lock lock(mutex_);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    jobs.swap(pending_);
    has_pending_ = false;
    has_urgent_ = false;
  }
  std::ranges::stable_sort(jobs, {},
                           [](const Job& job) { return std::pair(job.is_optional, rank_of(job.round)); });
  if (had_suspects || std::ranges::any_of(jobs, &FailedRound::broke_server, &Job::round)) {
    const std::unique_lock alone(options_.whole_server);
    server_.recover();
    keep_one_server_failure(jobs, std::move(suspects));
  } else if (!jobs.empty()) {
    server_.target.drop_connections();
  }

  spent_ns_ += monotonic_ns() - before_ns;
  run_or_start(std::move(jobs));
  while (has_time_to_spare() && !has_ended()) {
    std::unique_lock lock(mutex_);
    if (unnamed_.empty()) break;
    Job job{std::move(unnamed_.extract(unnamed_.begin()).mapped())};
    ++group_of(job.round).waiting;
    lock.unlock();
    run_or_start({std::move(job)});
  }
}

void Triage::run_or_start(std::vector<Job> jobs) {
  // A case that sleeps takes seconds to shrink, in which others can be dealt with.
  const bool goes_on =
      (options_.keep_going || is_gate_) && server_.target.info().real_waits && !options_.is_baseline;
  std::vector<Job> quick_jobs;
  for (Job& job : jobs) {
    const auto& program = job.round.history().program;
    const Requirements needs = program ? requirements_of(*program) : Requirements();
    if (goes_on && needs.wait_ms > 0 && !needs.exclusive() && !job.round.broke_server() &&
        !job.was_put_back) {
      const std::scoped_lock lock(mutex_);
      start_in_background(std::move(job));
    } else {
      quick_jobs.push_back(std::move(job));
    }
  }
  std::unique_lock alone(options_.whole_server, std::defer_lock);
  const auto is_alone = [](const Job& job) { return needs_whole_server(job.round); };
  std::ranges::stable_partition(quick_jobs, is_alone);
  for (Job& job : quick_jobs) {
    const std::int64_t job_start_ns = monotonic_ns();
    if (is_alone(job) != alone.owns_lock()) is_alone(job) ? alone.lock() : alone.unlock();
    run(job, false);
    spent_ns_ += monotonic_ns() - job_start_ns;
  }
}

// Every round in flight sees a crash or a hang, and only the one that caused it is listed. If that one is not
// found, the files of all of them stay.
void Triage::keep_one_server_failure(std::vector<Job>& jobs, std::vector<FailedRound> suspects) {
  const auto others = std::ranges::partition_point(jobs, &FailedRound::stopped_server, &Job::round);
  if (others == jobs.begin()) return;
  std::ranges::transform(jobs.begin(), others, std::inserter(suspects, suspects.begin()), &Job::round);
  std::optional<FailedRound> cause;
  if (server_.target.info().has_process && options_.shrink_budget.count() > 0) {
    Trials trials(server_, [this] { return time_left_ns() <= 0; });
    cause = cause_of_server_failure(trials, suspects);
  }
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> files;
  for (const Job& other : std::span(jobs.begin() + 1, others)) {
    --group_of(other.round).waiting;
    const bool cleared = cause || other.round.history().operations.empty();
    remove_files(cleared ? other.round.path : "", other.round.log_path);
    if (!cleared && !other.round.path.empty())
      files.push_back(std::filesystem::path(other.round.path).filename());
  }
  jobs.erase(jobs.begin() + 1, others);
  FailedRound& round = jobs.front().round;
  if (cause) {
    remove_files(round.path, round.log_path);
    --group_of(round).waiting;
    round = *std::move(cause);
    ++group_of(round).waiting;
    if (other_ == nullptr && !round.allowed) findings_.save_round(round);
  } else if (!files.empty()) {
    round.result.recording.server_failure->sentence +=
        fmt::format(" The cause may also be another round that was in flight: {}.", fmt::join(files, ", "));
  }
}

void Triage::start_in_background(Job job) {
  slow_jobs_.push_back(std::move(job));
  if (++slow_jobs_open_ > workers_.size() && workers_.size() < workers_max)
    workers_.emplace_back(&Triage::work_in_background, this);
  slow_jobs_changed_.notify_all();
}

void Triage::work_in_background() {
  std::unique_lock lock(mutex_);
  while (true) {
    slow_jobs_changed_.wait(lock, [&] { return !slow_jobs_.empty() || stops_workers_; });
    if (slow_jobs_.empty()) return;
    Job job = std::move(slow_jobs_.front());
    slow_jobs_.pop_front();
    lock.unlock();
    try {
      run(job, true);
      lock.lock();
    } catch (const ServerBroke&) {
      lock.lock();
      job.was_put_back = true;
      pending_.push_back(std::move(job));
      has_pending_ = true;
    } catch (...) {
      lock.lock();
      error_ = std::current_exception();
      has_urgent_ = true;
    }
    --slow_jobs_open_;
  }
}

void Triage::stop_workers() {
  {
    const std::scoped_lock lock(mutex_);
    stops_workers_ = true;
  }
  slow_jobs_changed_.notify_all();
  for (std::thread& worker : std::exchange(workers_, {})) worker.join();
  stops_workers_ = false;
}

void Triage::run(Job& job, bool is_in_background) {
  const FailedRound& round = job.round;
  {
    const std::scoped_lock lock(mutex_);
    FailureGroup& group = group_of(round);
    const std::optional<Cause> likely =
        other_ == nullptr && !group.cause ? torn_read_behind(round) : std::nullopt;
    const bool is_listed = likely && fails_run_ && findings_.report().find(*likely) != nullptr;
    if (ended_ || ((job.is_optional || is_listed) && !has_time_to_spare())) {
      if (is_listed) group.cause = likely;
      remove_files(round.path, round.log_path);
      --group.waiting;
      ++group.uncounted;
      return count(group, round);
    }
  }
  // Once the run has its anomaly, the others that are under way need not be finished. A known one is not
  // worth any overtime.
  bool is_naming_known = false;
  const auto is_cancelled = [&] {
    return ended_ || (is_naming_known ? options_.clock.left_ns() : time_left_ns()) <= 0;
  };
  WriterPriorityMutex* background_lock = is_in_background ? &options_.whole_server : nullptr;
  Trials here(server_, is_cancelled, background_lock);
  {
    const std::scoped_lock lock(mutex_);
    here.has_whole_server =
        !is_in_background && (needs_whole_server(round) || (slow_jobs_open_ == 0 && !options_.is_baseline));
  }
  std::optional<Trials> there;
  if (other_ != nullptr)
    there.emplace(*other_, is_cancelled, background_lock).has_whole_server = here.has_whole_server;
  bool is_name_put_off = false;
  const auto wants_known_named = [&] {
    const std::scoped_lock lock(mutex_);
    if (options_.is_baseline || group_of(round).cause) return false;
    // The run must learn which commands to avoid.
    is_name_put_off = !round.broke_server() &&
                      !(is_in_background ? options_.clock.left_ns() > second_ns : has_time_to_spare());
    is_naming_known = !is_name_put_off && !round.broke_server();
    return !is_name_put_off;
  };
  const auto wants_fresh_server = [&](const FailedRound& cause) {
    const std::scoped_lock lock(mutex_);
    const bool is_new = !cause.known && findings_.report().find(cause.cause()) == nullptr &&
                        !server_.allow.allows(cause.kind, cause.commands, cause.is_generalized);
    return is_new && here.has_whole_server && !options_.is_baseline && restarts_++ < restarts_max;
  };
  // An entry with * allows the anomaly under any commands.
  const bool needs_name = !server_.allow.allows_any(round.kind);
  const Investigation investigation{
      here,
      there ? &*there : nullptr,
      earlier_,
      needs_name ? budget_for(round, !options_.keep_going && !is_gate_) : std::chrono::nanoseconds(0),
      needs_name ? budget_for(round, !options_.keep_going) : std::chrono::nanoseconds(0),
      wants_known_named,
      wants_fresh_server};
  if (round.leaves_doubt) {
    if (auto behind = failure_behind(here, round)) add(*std::move(behind));
  }
  FailedRound cause = investigation.cause_of(round);
  const std::scoped_lock lock(mutex_);
  --group_of(round).waiting;
  if (ended_) return remove_files(round.path, round.log_path);
  if (is_name_put_off) {
    group_of(round).is_excused = true;
    job.round.known = true;
    job.round.on_baseline = cause.on_baseline;
    if (!unnamed_.try_emplace(first_name_of(round), round).second) ++group_of(round).uncounted;
    return;
  }
  conclude(std::move(cause), round);
}

// With the mutex held.
void Triage::conclude(FailedRound cause, const FailedRound& round) {
  if (const std::optional<Cause> likely = torn_read_behind(cause)) {
    add_also_through(cause.also_through, likely->commands, cause.commands);
    cause.kind = likely->kind;
    cause.commands = likely->commands;
  }
  cause.allowed = server_.allow.allows(cause.kind, cause.commands, cause.is_generalized);
  if (cause.broke_server() && cause.is_generalized && options_.broke_server)
    options_.broke_server(cause.commands);
  if (cause.is_too_rare && !cause.allowed) {
    if (!options_.is_baseline) rare_.try_emplace(cause.identity(), std::move(cause));
    return;
  }
  FailureGroup& group = group_of(round);
  // The comparison alone was made, and found nothing new.
  if (cause.known && !cause.is_generalized && group.cause && group.cause->known) {
    ++group.uncounted;
    return count(group, round);
  }
  group.cause = cause.cause();
  group.is_excused = cause.is_excused();
  group.is_final = cause.is_generalized && cause.identity() == round.identity();
  if (!cause.is_excused()) {
    fails_run_ = true;
    if (!options_.keep_going) ended_ = true;
  }
  findings_.list(std::move(cause), round);
  count(group, round);
  anomaly_count_ = findings_.report().anomalies.size();
}

void Triage::settle_rare(FailedRound rare) {
  const auto is_cancelled = [this] { return time_left_ns() <= 0; };
  Trials here(server_, is_cancelled);
  Trials there(*other_, is_cancelled);
  // What the baseline has already shown spares most of the wait.
  const auto patience = other_->has_failed_like(rare) ? rare_patience / 8 : rare_patience;
  if (!fails_run_) note_comparison(compare(rare, here, there, patience), rare);
  if (rare.is_too_rare && other_->has_failed_like(rare)) {
    rare.is_too_rare = false;
    rare.known = true;
    rare.on_baseline.reset();
  }
  const std::scoped_lock lock(mutex_);
  if (!rare.is_too_rare) return conclude(rare, rare);
  findings_.add_undecided(
      rare.history(),
      fmt::format("{} did not show often enough to compare with the baseline", rare.identity()));
}

void Triage::finish() {
  do {
    investigate();
    stop_workers();
  } while (has_pending_);
  for (const auto& [name, known] : std::exchange(unnamed_, {})) conclude(known, known);
  for (auto& [name, rare] : std::exchange(rare_, {})) {
    if (!ended_) settle_rare(std::move(rare));
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

Report Triage::take_report() {
  ended_ = true;
  stop_workers();
  return findings_.take_report();
}

}  // namespace redlin
