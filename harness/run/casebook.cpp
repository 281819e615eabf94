#include "harness/run/casebook.h"

#include <algorithm>
#include <bit>
#include <filesystem>

#include <fmt/format.h>

#include "harness/interrupt.h"
#include "harness/run/saving.h"
#include "histories/history_file.h"

namespace redlin {
namespace {

constexpr unsigned undecided_saved_max = 3;
constexpr std::size_t reasons_listed_max = 20;
// A disguise is a coincidence, so what keeps its name through more inquests than this is a fault of its own.
constexpr unsigned coincidences_max = 3;

// The worst kind first, then the shortest history. A round that never got to send shows nothing. A breakdown
// that cannot be traced to its round most likely needs a race.
bool is_better_case(const Finding& left, const Finding& right) {
  const auto rank = [](const Finding& finding) {
    const std::size_t size = finding.history().operations.size();
    return std::tuple(!finding.broke_server(), size == 0, severity_rank(finding.kind),
                      finding.broke_server() && !races(finding), size);
  };
  return rank(left) < rank(right);
}

}  // namespace

Casebook::Casebook(Target& target, const RoundSource& source, const SearchOptions& options)
    : source_(source),
      options_(options),
      owns_server_(target.info().has_process),
      inquest_(target, options.check,
               [this](const Finding& finding) {
                 return is_allowed(finding) || report_.find(finding.identity()) != nullptr;
               }),
      race_budget_left_(options.shrink_budget / 2) {}

bool Casebook::is_allowed(const Finding& finding) const {
  return options_.allow.allows(finding.kind, finding.commands);
}

void Casebook::file(Finding finding) {
  if (const auto& program = finding.history().program; program && source_.met_anomaly)
    source_.met_anomaly(*program, finding.commands);
  const Look look = look_of(finding);
  const std::scoped_lock lock(mutex_);
  Lead& lead = leads_[look];
  // One look may have several causes, so it is investigated again, though ever less often. A broken server
  // needs attention each time.
  const bool is_due = std::has_single_bit(++lead.meetings) && !lead.settled;
  if (!is_due && !finding.broke_server()) return count(lead);
  if (!is_allowed(finding))
    try_to_write(report_, options_.out_folder, [&] { save(finding, options_.out_folder); });
  if (finding.broke_server() || !(options_.keep_going || is_allowed(finding))) has_urgent_case_ = true;
  open_.push_back(std::move(finding));
  has_open_cases_ = true;
}

void Casebook::count(Lead& lead) {
  ++lead.uncounted;
  if (Anomaly* anomaly = report_.find(lead.identity))
    anomaly->occurrences += std::exchange(lead.uncounted, 0);
}

void Casebook::file_undecided(const History& history, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  report_.count_undecided(report_.undecided.size() < reasons_listed_max ? reason : "other reasons");
  if (undecided_saved_++ >= undecided_saved_max) return;
  try_to_write(report_, options_.out_folder, [&] {
    const std::string path =
        write_new_file(options_.out_folder + "/undecided.jsonl", format_history(history));
    report_.inputs.push_back({path, Outcome::undecided, reason, history.operations.size()});
  });
}

bool Casebook::investigate() {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> cases = std::exchange(open_, {});
  has_open_cases_ = false;
  has_urgent_case_ = false;
  if (cases.empty()) return !ended_;
  std::stable_sort(cases.begin(), cases.end(), is_better_case);
  inquest_.recover();
  if (cases.front().broke_server()) keep_one_breakdown(cases);
  for (Finding& finding : cases) {
    if (ended_) {
      remove_files(finding.path, finding.log_path);
    } else {
      ended_ = !conclude(std::move(finding)) && !options_.keep_going;
    }
  }
  if (!ended_ && inquest_.target_gone() && !interrupted())
    report_.count_undecided("the server was gone before the end of the run");
  ended_ = ended_ || inquest_.target_gone();
  return !ended_;
}

// If the cause is not found, the files of all the witnesses stay, as any of them may be it.
void Casebook::keep_one_breakdown(std::vector<Finding>& cases) {
  const auto others = std::partition_point(cases.begin(), cases.end(), std::mem_fn(&Finding::broke_server));
  std::optional<Finding> cause;
  if (owns_server_ && options_.shrink_budget.count() > 0)
    cause = inquest_.cause_of_breakdown({cases.begin(), others});
  std::vector<std::string> suspects;
  for (const Finding& witness : std::span(cases.begin() + 1, others)) {
    const bool cleared = cause || witness.history().operations.empty();
    remove_files(cleared ? witness.path : "", witness.log_path);
    if (!cleared && !witness.path.empty()) suspects.push_back(std::filesystem::path(witness.path).filename());
  }
  if (!suspects.empty()) {
    cases.front().trial.recording.breakdown->sentence += fmt::format(
        " The cause may also be another round that was in flight: {}.", fmt::join(suspects, ", "));
  }
  cases.erase(cases.begin() + 1, others);
  if (!cause) return;
  if (source_.broke_server) source_.broke_server(cause->commands);
  supersede(cases.front(), std::move(*cause));
}

// A server may show one fault through a hundred commands, and the search needs the time more. A race uses all
// that it is given, so races share one budget.
std::chrono::nanoseconds Casebook::shrink_budget_for(const Finding& finding) {
  if (!options_.keep_going) return options_.shrink_budget;
  if (!races(finding)) {
    const auto of_its_kind = std::ranges::count(report_.anomalies, finding.kind, &Anomaly::kind);
    return options_.shrink_budget / std::min<std::int64_t>(10 * (1 + of_its_kind), 200);
  }
  const auto share = race_budget_left_ / 16;
  race_budget_left_ -= share;
  return share;
}

// The old file goes only when the new one is on disk, or is of no interest.
void Casebook::supersede(Finding& finding, Finding better) {
  better.trial.recording.history.header.title = better.identity();
  const bool replaces_file = better.kind == finding.kind && finding.log_path.empty();
  const auto write = [&] {
    if (replaces_file) return replace_file(better.path = finding.path, format_history(better.history()));
    save(better, options_.out_folder);
  };
  if (!is_allowed(better) && !finding.path.empty() && !try_to_write(report_, options_.out_folder, write))
    return;
  if (better.path != finding.path) remove_files(finding.path, finding.log_path);
  finding = std::move(better);
}

Anomaly Casebook::anomaly_of(const Finding& finding) const {
  Anomaly anomaly = describe(finding, options_.check, options_.replay_command);
  anomaly.commands = finding.commands;
  anomaly.seed = options_.seed;
  return anomaly;
}

void Casebook::list(const Finding& finding) {
  if (!is_allowed(finding) && !disguises_met_.contains(finding.identity()))
    listed_as_.try_emplace(finding.identity(), finding);
  const Anomaly* rival = report_.find(finding.identity());
  const auto [rival_path, rival_log] =
      rival != nullptr ? std::pair(rival->history, rival->log) : std::pair<std::string, std::string>();
  if (report_.add(anomaly_of(finding))) {
    remove_files(rival_path, rival_log);
  } else {
    remove_files(finding.path, finding.log_path);
  }
  anomaly_count_ = report_.anomalies.size();
}

// Of several, the most frequent is the likeliest.
Anomaly* Casebook::anomaly_behind(const Disguise& disguise) {
  Anomaly* likeliest = nullptr;
  for (Anomaly& each : report_.anomalies) {
    if (!disguise.may_be(each.kind, each.commands)) continue;
    if (likeliest == nullptr || each.occurrences > likeliest->occurrences) likeliest = &each;
  }
  return likeliest;
}

// Files a finding under a known fault that may be all there is to it, and says whether that one is allowed.
std::optional<bool> Casebook::unmask(const Finding& finding, Lead& lead) {
  const Disguise disguise(finding);
  const auto entries = options_.allow.entries();
  const auto entry = std::ranges::find_if(entries, [&](const AllowList::Entry& each) {
    return each.commands.empty() ? disguise.may_be_any(each.kind) : disguise.may_be(each.kind, each.commands);
  });
  const Anomaly* known = anomaly_behind(disguise);
  if (known == nullptr && entry == entries.end()) return std::nullopt;
  if (!disguise.may_stem_from_other_round() && ++disguises_met_[finding.identity()] > coincidences_max)
    return std::nullopt;
  remove_files(finding.path, finding.log_path);
  const bool is_accepted = known != nullptr && options_.allow.allows(known->kind, known->commands);
  if (entry == entries.end() && !is_accepted) {
    lead.identity = identity_of(*known);
    count(lead);
    return false;
  }
  Anomaly anomaly = anomaly_of(finding);
  anomaly.history = anomaly.replay = "";
  anomaly.allowed_because =
      fmt::format("it may be {} in disguise", is_accepted ? identity_of(*known) : entry->name());
  excused_.add(std::move(anomaly));
  return true;
}

// Returns whether the anomaly is allowed.
bool Casebook::conclude(Finding finding) {
  Lead& first_lead = leads_[look_of(finding)];
  const auto is_worth_shrinking = [&] {
    return !finding.path.empty() && !leads_[look_of(finding)].settled && options_.shrink_budget.count() > 0;
  };
  if (auto better = is_worth_shrinking() ? inquest_.in_order(finding) : std::nullopt)
    supersede(finding, std::move(*better));
  if (auto better =
          is_worth_shrinking() ? inquest_.shrunk(finding, shrink_budget_for(finding)) : std::nullopt)
    supersede(finding, std::move(*better));

  // What an allow file names is listed, so that its entry is seen to match.
  const bool is_new = !is_allowed(finding) && !leads_[look_of(finding)].settled;
  if (const auto allowed = is_new ? unmask(finding, first_lead) : std::nullopt) return *allowed;
  Lead& lead = leads_[look_of(finding)];
  first_lead.identity = lead.identity = finding.identity();
  if (std::exchange(lead.settled, true)) {
    remove_files(finding.path, finding.log_path);
    count(lead);
  } else {
    list(finding);
  }
  report_.find(lead.identity)->occurrences += std::exchange(first_lead.uncounted, 0);
  return is_allowed(finding);
}

Report Casebook::close() {
  for (const auto& [identity, disguise] : listed_as_) {
    const Anomaly* rare = report_.find(identity);
    Anomaly* known = anomaly_behind(disguise);
    // What has failed the run still does.
    if (known == nullptr || options_.allow.allows(known->kind, known->commands)) continue;
    if (rare->occurrences > coincidences_max && !disguise.may_stem_from_other_round()) continue;
    known->occurrences += rare->occurrences;
    remove_files(rare->history, rare->log);
    report_.anomalies.erase(report_.anomalies.begin() + (rare - report_.anomalies.data()));
  }
  for (Anomaly& anomaly : excused_.anomalies) {
    if (report_.find(identity_of(anomaly)) == nullptr) report_.add(std::move(anomaly));
  }
  return std::move(report_);
}

}  // namespace redlin
