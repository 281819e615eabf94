#include "harness/run/casebook.h"

#include <algorithm>
#include <utility>

#include "harness/interrupt.h"
#include "harness/shrink/shrink.h"
#include "histories/history_file.h"

namespace redlin {
namespace {

constexpr unsigned undecided_saved_max = 3;
constexpr std::size_t reasons_listed_max = 20;

// The worst kind first, then the shortest history. A round that never got to send shows nothing.
bool is_better_case(const Finding& left, const Finding& right) {
  const auto rank = [](const Finding& finding) {
    const std::size_t size = finding.history().operations.size();
    return std::tuple(!finding.broke_server(), size == 0, severity_rank(finding.kind), size);
  };
  return rank(left) < rank(right);
}

}  // namespace

void Casebook::file(Finding finding) {
  const std::scoped_lock lock(mutex_);
  // A broken server needs attention each time.
  if (!finding.broke_server() && count_if_known(finding)) return;
  if (!final_identity_.contains(finding.identity())) try_to_save(finding);
  open_.push_back(std::move(finding));
  has_open_cases_ = true;
}

void Casebook::file_undecided(const History& history, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  report_.count_undecided(report_.undecided.size() < reasons_listed_max ? reason : "other reasons");
  if (undecided_saved_++ >= undecided_saved_max) return;
  const std::string path = write_new_file(options_.out_folder + "/undecided.jsonl", format_history(history));
  report_.inputs.push_back({path, Outcome::undecided, reason, history.operations.size()});
}

bool Casebook::count_if_known(const Finding& finding) {
  const auto known = final_identity_.find(finding.identity());
  if (known == final_identity_.end()) return false;
  Anomaly& anomaly = *report_.find(known->second);
  ++anomaly.occurrences;
  if (source_.met_anomaly) source_.met_anomaly(anomaly.kind, anomaly.commands);
  return true;
}

// A full disk is an error, but the anomaly is still worth showing.
void Casebook::try_to_save(Finding& finding) {
  if (options_.allow.allows(finding.kind, finding.commands)) return;
  try {
    save(finding, options_.out_folder);
  } catch (const OutputError& error) {
    const auto is_error = [](const Input& input) { return input.outcome == Outcome::error; };
    if (std::any_of(report_.inputs.begin(), report_.inputs.end(), is_error)) return;
    report_.inputs.push_back({options_.out_folder, Outcome::error, error.what()});
  }
}

bool Casebook::investigate() {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> cases = std::exchange(open_, {});
  has_open_cases_ = false;
  if (cases.empty()) return !target_gone_;
  std::stable_sort(cases.begin(), cases.end(), is_better_case);
  target_gone_ = target_gone_ || interrupted() || !target_.recover();
  if (cases.front().broke_server()) find_what_broke(cases);
  bool go_on = true;
  for (Finding& finding : cases) {
    if (!go_on || count_if_known(finding)) {
      remove_files(finding.path, finding.log_path);
    } else {
      go_on = conclude(std::move(finding)) || options_.keep_going;
    }
  }
  if (go_on && target_gone_ && !interrupted())
    report_.count_undecided("the server was gone before the end of the run");
  return go_on && !target_gone_;
}

// Every round in flight sees a crash. Leaves one of them, first: the one that does it again, if any does.
// Otherwise the others' files stay, as any of them may be the cause.
void Casebook::find_what_broke(std::vector<Finding>& cases) {
  const auto others = std::partition_point(cases.begin(), cases.end(), std::mem_fn(&Finding::broke_server));
  const auto breaks_it_again = [&](const Finding& finding) {
    const History& history = finding.history();
    if (history.operations.empty() || !history.program || target_gone_) return false;
    const std::optional<Finding> again = play_again(*history.program, history.header.seed.value_or(0));
    return again && again->broke_server();
  };
  const bool worth_trying = target_.info().has_process && others - cases.begin() > 1 &&
                            cases.front().kind != kinds::server_hang &&
                            !final_identity_.contains(cases.front().identity());
  const auto culprit = worth_trying ? std::find_if(cases.begin(), others, breaks_it_again) : others;
  if (culprit != others) std::iter_swap(cases.begin(), culprit);
  for (const Finding& bystander : std::span(cases.begin() + 1, others)) {
    remove_files(culprit != others || bystander.history().operations.empty() ? bystander.path : "",
                 bystander.log_path);
  }
  cases.erase(cases.begin() + 1, others);
}

std::optional<Finding> Casebook::play_again(const Program& program, std::uint64_t seed) {
  Program fresh = with_key_prefix(program, target_.fresh_prefix());
  Needs needs = needs_of(fresh);
  if (needs.exclusive() && !target_.info().capabilities.exclusive) return std::nullopt;
  Trial trial{play_program(target_, std::move(fresh), std::move(needs), seed)};
  std::optional<Finding> finding = judge(trial, options_.check).finding;
  if (finding) target_gone_ = !target_.recover();
  return finding;
}

// On a server with several faults, shrinking must not slide from a new one to one that is already known.
bool Casebook::shows_same(const Finding& original, const Finding& found) {
  if (!same_fault(original.kind, found.kind)) return false;
  const bool known =
      report_.find(found.identity()) != nullptr || options_.allow.allows(found.kind, found.commands);
  return !known || original.commands.empty() ||
         std::includes(original.commands.begin(), original.commands.end(), found.commands.begin(),
                       found.commands.end());
}

std::optional<Finding> Casebook::shrunk(const Finding& finding) {
  const History& history = finding.history();
  // A server that is not ours is not crashed on purpose, and each hang would take the whole budget.
  const bool repeatable =
      !finding.broke_server() || (target_.info().has_process && finding.kind != kinds::server_hang);
  if (!history.program || !repeatable || finding.path.empty() || options_.shrink_budget.count() == 0)
    return std::nullopt;
  std::optional<Finding> smallest;
  Program previous;
  std::uint64_t lucky_seed = history.header.seed.value_or(0);
  std::uint64_t attempt = 0;
  const auto reproduces = [&](const Program& candidate) {
    // Each candidate starts with the schedule that last failed.
    attempt = candidate == previous ? attempt + 1 : 0;
    if (attempt == 0) previous = candidate;
    std::optional<Finding> found = play_again(candidate, lucky_seed + attempt);
    if (!found || !shows_same(finding, *found)) return false;
    lucky_seed += attempt;
    smallest = std::move(found);
    return true;
  };
  // A server may show one fault through a hundred commands, and the search needs the time more.
  const auto of_its_kind = std::ranges::count(report_.anomalies, finding.kind, &Anomaly::kind);
  const auto budget =
      options_.shrink_budget / (options_.keep_going ? std::min<std::int64_t>(4 * (1 + of_its_kind), 40) : 1);
  shrink(*history.program, reproduces, {budget, [&] { return interrupted() || target_gone_; }});
  return smallest;
}

// Returns whether the anomaly is allowed.
bool Casebook::conclude(Finding finding) {
  const std::string first_identity = finding.identity();
  if (std::optional<Finding> smaller = shrunk(finding)) {
    // The original goes only when the other is on disk, or is of no interest.
    const bool allowed = options_.allow.allows(smaller->kind, smaller->commands);
    if (!allowed && smaller->kind == finding.kind && finding.log_path.empty()) {
      replace_file(smaller->path = finding.path, format_history(smaller->history()));
    } else {
      if (!allowed) save(*smaller, options_.out_folder);
      remove_files(finding.path, finding.log_path);
    }
    finding = std::move(*smaller);
  }
  Anomaly anomaly = describe(finding, options_.check, options_.replay_command);
  anomaly.seed = options_.seed;
  const std::string identity = identity_of(anomaly);
  const bool allowed = options_.allow.allows(anomaly.kind, anomaly.commands);
  if (source_.met_anomaly) source_.met_anomaly(anomaly.kind, anomaly.commands);
  const Anomaly* rival = report_.find(identity);
  const auto [rival_path, rival_log] =
      rival != nullptr ? std::pair(rival->history, rival->log) : std::pair<std::string, std::string>();
  if (report_.add(std::move(anomaly))) {
    remove_files(rival_path, rival_log);
  } else {
    remove_files(finding.path, finding.log_path);
  }
  final_identity_[first_identity] = identity;
  final_identity_.emplace(identity, identity);
  anomaly_count_ = report_.anomalies.size();
  return allowed;
}

}  // namespace redlin
