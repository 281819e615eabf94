#include "harness/triage/triage.h"

#include <algorithm>
#include <bit>
#include <filesystem>

#include <fmt/format.h>

#include "harness/client/interrupt.h"
#include "harness/triage/saving.h"
#include "histories/format/history_file.h"

namespace redlin {
namespace {

constexpr unsigned undecided_saved_max = 3;
constexpr std::size_t reasons_listed_max = 20;

// The order in which to investigate: the worst kind first, then the shortest history. A crash or a hang shows
// in every round in flight. Of those, one that sent nothing cannot be the cause, and a race is the likeliest.
bool is_better_case(const FailedRound& left, const FailedRound& right) {
  const auto rank = [](const FailedRound& failure) {
    const std::size_t size = failure.history().operations.size();
    return std::tuple(!failure.broke_server(), size == 0, severity_rank(failure.kind),
                      failure.broke_server() && !failure.races(), size);
  };
  return rank(left) < rank(right);
}

}  // namespace

Triage::Triage(Target& target, TriageOptions options)
    : options_(std::move(options)),
      owns_server_(target.info().has_process),
      reproducer_(target, options_.check, options_.allow,
                  [this](const FailedRound& failure) { return report_.find(failure.identity()) != nullptr; }),
      race_budget_left_(options_.shrink_budget / 2) {}

void Triage::add(FailedRound failure) {
  const std::scoped_lock lock(mutex_);
  FailureBucket& bucket = bucket_of(failure);
  // One bucket may hold several faults, so its 1st, 2nd, 4th, 8th... failures are all investigated. A broken
  // server must be restarted each time.
  const bool is_due = std::has_single_bit(++bucket.failures) && !bucket.is_final;
  if (!is_due && !failure.broke_server()) {
    ++bucket.uncounted;
    return add_occurrences(bucket);
  }
  if (!failure.allowed)
    try_to_write(report_, options_.out_folder, [&] { save(failure, options_.out_folder); });
  if (failure.broke_server() || !(options_.keep_going || failure.allowed)) has_urgent_ = true;
  pending_.push_back(std::move(failure));
  has_pending_ = true;
}

void Triage::add_occurrences(FailureBucket& bucket) {
  if (Anomaly* anomaly = report_.find(bucket.listed_as))
    anomaly->occurrences += std::exchange(bucket.uncounted, 0);
}

void Triage::add_undecided(const History& history, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  report_.count_undecided(report_.undecided.size() < reasons_listed_max ? reason : "other reasons");
  if (undecided_saved_++ >= undecided_saved_max) return;
  try_to_write(report_, options_.out_folder, [&] {
    const std::string path =
        write_new_file(options_.out_folder + "/undecided.jsonl", format_history(history));
    report_.inputs.push_back({path, Outcome::undecided, reason, history.operations.size()});
  });
}

bool Triage::investigate() {
  const std::scoped_lock lock(mutex_);
  std::vector<FailedRound> cases = std::exchange(pending_, {});
  has_pending_ = false;
  has_urgent_ = false;
  if (cases.empty()) return !ended_;
  std::stable_sort(cases.begin(), cases.end(), is_better_case);
  reproducer_.recover();
  if (cases.front().broke_server()) keep_one_server_failure(cases);
  for (FailedRound& failure : cases) {
    if (ended_) {
      remove_files(failure.path, failure.log_path);
    } else {
      shrink_and_list(failure);
      ended_ = !failure.allowed && !options_.keep_going;
    }
  }
  if (!ended_ && reproducer_.target_gone() && !interrupted())
    report_.count_undecided("the server was gone before the end of the run");
  ended_ = ended_ || reproducer_.target_gone();
  return !ended_;
}

// Every round in flight sees a crash or a hang, and only the one that caused it is listed. If that one is not
// found, the files of all of them stay.
void Triage::keep_one_server_failure(std::vector<FailedRound>& cases) {
  const auto others =
      std::partition_point(cases.begin(), cases.end(), std::mem_fn(&FailedRound::broke_server));
  std::optional<FailedRound> cause;
  if ((owns_server_ || cases.front().kind == kinds::connection_closed) && options_.shrink_budget.count() > 0)
    cause = reproducer_.cause_of_server_failure({cases.begin(), others});
  std::vector<std::string> suspects;
  for (const FailedRound& other : std::span(cases.begin() + 1, others)) {
    const bool cleared = cause || other.history().operations.empty();
    remove_files(cleared ? other.path : "", other.log_path);
    if (!cleared && !other.path.empty()) suspects.push_back(std::filesystem::path(other.path).filename());
  }
  if (!suspects.empty()) {
    cases.front().result.recording.server_failure->sentence += fmt::format(
        " The cause may also be another round that was in flight: {}.", fmt::join(suspects, ", "));
  }
  cases.erase(cases.begin() + 1, others);
  if (!cause) return;
  if (options_.broke_server) options_.broke_server(cause->commands);
  // Only now are its commands known, which an entry may name.
  cause->allowed = options_.allow.allows(cause->kind, cause->commands);
  replace(cases.front(), std::move(cause));
}

// A server may show one fault through a hundred commands, so each further anomaly of a kind gets less time.
// Shrinking a race uses all the time that it is given, so all races share one budget.
std::chrono::nanoseconds Triage::shrink_budget_for(const FailedRound& failure) {
  if (!options_.keep_going) return options_.shrink_budget;
  if (!failure.races()) {
    const auto of_its_kind = std::ranges::count(report_.anomalies, failure.kind, &Anomaly::kind);
    return options_.shrink_budget / std::min<std::int64_t>(10 * (1 + of_its_kind), 200);
  }
  const auto share = race_budget_left_ / 16;
  race_budget_left_ -= share;
  return share;
}

// The old file goes only when the new one is on disk, or is not wanted.
void Triage::replace(FailedRound& failure, std::optional<FailedRound> better) {
  if (!better) return;
  better->result.recording.history.header.title = better->identity();
  const bool reuses_file = better->kind == failure.kind && failure.log_path.empty();
  const auto write = [&] {
    if (reuses_file) return replace_file(better->path = failure.path, format_history(better->history()));
    save(*better, options_.out_folder);
  };
  if (!better->allowed && !failure.path.empty() && !try_to_write(report_, options_.out_folder, write)) return;
  if (better->path != failure.path) remove_files(failure.path, failure.log_path);
  failure = std::move(*better);
}

void Triage::shrink_and_list(FailedRound& failure) {
  FailureBucket& original = bucket_of(failure);
  // An allowed failure has no file.
  const auto is_worth_shrinking = [&] {
    return !failure.path.empty() && !bucket_of(failure).is_final && options_.shrink_budget.count() > 0;
  };
  if (is_worth_shrinking()) replace(failure, reproducer_.serialized(failure));
  if (is_worth_shrinking()) replace(failure, reproducer_.shrunk(failure, shrink_budget_for(failure)));

  FailureBucket& shrunk = bucket_of(failure);
  original.listed_as = shrunk.listed_as = failure.identity();
  if (std::exchange(shrunk.is_final, true)) {
    remove_files(failure.path, failure.log_path);
    ++original.uncounted;
  } else {
    list(failure);
  }
  add_occurrences(original);
  add_occurrences(shrunk);
}

// The report keeps the better of two examples with one identity, and the other's files go.
void Triage::list(const FailedRound& failure) {
  Anomaly anomaly = describe(failure, options_.check, options_.replay_command);
  anomaly.commands = failure.commands;
  anomaly.seed = options_.seed;
  const Anomaly* earlier = report_.find(failure.identity());
  const auto [earlier_path, earlier_log] =
      earlier != nullptr ? std::pair(earlier->history, earlier->log) : std::pair<std::string, std::string>();
  if (report_.add(std::move(anomaly))) {
    remove_files(earlier_path, earlier_log);
  } else {
    remove_files(failure.path, failure.log_path);
  }
  anomaly_count_ = report_.anomalies.size();
}

}  // namespace redlin
