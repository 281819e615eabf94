#include "harness/triage/trials.h"

#include <algorithm>
#include <shared_mutex>
#include <utility>

#include "harness/client/interrupt.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/program_edits.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A trial waits these fractions of --patience for a reply. A hang is first found with the whole of it.
constexpr int patience_divisor = 10;
constexpr int hurried_patience_divisor = 80;
// A run that is hard to judge is worth less than the many others that would fit in its time.
constexpr std::chrono::milliseconds check_time_max{200};
constexpr std::size_t suspects_max = 32;

// Such a program fails only on a server whose script cache an earlier round has filled, so it would not
// replay.
bool names_script_without_sending_it(const Program& program) {
  std::set<std::string> named;
  std::set<std::string> sent = {std::string(workload::scripts::unknown_sha1)};
  for (const auto place : shrinking::joined(shrinking::units_of(program))) {
    const Command& command = shrinking::command_at(program, place);
    const CommandSpec* spec = find_command(command.args());
    if (spec == nullptr || spec->family != Family::script || command.size() < 3) continue;
    if (spec->name.starts_with("EVALSHA")) named.emplace(command[1]);
    if (spec->name == "EVAL" || spec->name == "EVAL_RO") sent.insert(sha1_hex(command[1]));
    if (spec->name == "SCRIPT LOAD") sent.insert(sha1_hex(command[2]));
  }
  return !std::ranges::includes(sent, named);
}

}  // namespace

void TrialServer::recover() {
  if (!gone_ && (interrupted() || !target.recover())) gone_ = true;
}

bool TrialServer::can_run(const Program& program) const {
  return std::ranges::all_of(shrinking::joined(shrinking::units_of(program)), [&](auto place) {
    return target.info().capabilities.lacked_by(shrinking::command_at(program, place)).empty();
  });
}

void TrialServer::note(const FailedRound& failure) {
  const std::scoped_lock lock(mutex_);
  failures_.emplace(failure.identity(), symptom_of(failure));
}

bool TrialServer::has_failed_like(const FailedRound& rare) const {
  const std::scoped_lock lock(mutex_);
  return failures_.contains({rare.identity(), symptom_of(rare)});
}

void TrialServer::add_suspect(FailedRound failure) {
  const std::scoped_lock lock(mutex_);
  if (suspects_.size() < suspects_max) suspects_.push_back(std::move(failure));
}

bool TrialServer::has_suspects() const {
  const std::scoped_lock lock(mutex_);
  return !suspects_.empty();
}

std::vector<FailedRound> TrialServer::take_suspects() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(suspects_, {});
}

bool Trials::is_over() const { return interrupted() || server_.is_gone() || is_cancelled_(); }

bool Trials::restart() {
  if (!has_whole_server || !server_.target.request_restart()) return false;
  server_.recover();
  return true;
}

std::optional<RoundResult> Trials::record(const Program& program, std::uint64_t seed,
                                          std::string_view expected) {
  Target& target = server_.target;
  Program fresh = with_key_prefix(program, target.fresh_prefix());
  Requirements requirements = requirements_of(fresh);
  const bool is_playable = requirements.exclusive() ? target.info().capabilities.exclusive && has_whole_server
                                                    : !names_script_without_sending_it(fresh);
  if (is_over() || fresh.clients.empty() || !is_playable) return std::nullopt;
  const bool hurries = hurries_hangs && expected == kinds::server_hang;
  requirements.patience_ms = static_cast<std::uint32_t>(std::max<std::int64_t>(
      server_.patience.count() / (hurries ? hurried_patience_divisor : patience_divisor), 1));
  runs_on_connections_ = requirements.races ? runs_on_connections_ + 1 : 0;
  return RoundResult{play_program(target, std::move(fresh), std::move(requirements), seed)};
}

void Trials::clear_up_after(const FailedRound& failure, std::string_view expected) {
  const bool is_surprise = failure.broke_server() && !is_same_breakdown(failure.kind, expected);
  if (is_surprise && background_lock_ != nullptr) {
    server_.add_suspect(failure);
    throw ServerBroke();
  }
  if (failure.broke_server()) {
    server_.recover();
  } else {
    server_.target.drop_connections();
  }
  if (is_surprise && (failure.kind != kinds::server_hang || server_.is_gone())) server_.add_suspect(failure);
  runs_on_connections_ = 0;
}

Trials::TrialResult Trials::play(const Program& program, std::uint64_t seed, std::string_view expected) {
  std::shared_lock<WriterPriorityMutex> together;
  if (background_lock_ != nullptr) together = std::shared_lock(*background_lock_);
  if (restarts_each_time && !is_over()) restart();
  std::optional<RoundResult> result = record(program, seed, expected);
  if (!result) return {};
  const bool is_void = !result->recording.void_because.empty();
  CheckOptions check = server_.check;
  check.search.time = std::min<std::chrono::nanoseconds>(check.search.time, check_time_max);
  RoundVerdict verdict = judge(*result, check, server_.allow);
  if (verdict.failure) {
    server_.note(*verdict.failure);
    clear_up_after(*verdict.failure, expected);
    return {true, std::move(verdict.failure)};
  }
  // A trial that passes may still leave its trace on a connection. A race is played too often to mind that.
  if (runs_on_connections_ == 0 || runs_on_connections_ >= runs_per_connection) {
    server_.target.drop_connections();
    runs_on_connections_ = 0;
  }
  return {!is_void && verdict.undecided_because.empty()};
}

std::optional<FailedRound> Trials::play_unjudged(const Program& program, std::string_view expected) {
  std::shared_lock<WriterPriorityMutex> together;
  if (background_lock_ != nullptr) together = std::shared_lock(*background_lock_);
  std::optional<RoundResult> result = record(program, 0, expected);
  if (!result || !result->recording.server_failure) return std::nullopt;
  std::optional<FailedRound> failure = judge(*result, server_.check, server_.allow).failure;
  if (failure) clear_up_after(*failure, expected);
  return failure;
}

std::optional<FailedRound> Trials::first_failure(const Program& program, const FailedRound& like,
                                                 std::uint32_t runs, const Accepts& accepts,
                                                 std::uint32_t first_run) {
  for (std::uint32_t run = first_run; run < first_run + runs && !is_over(); ++run) {
    std::optional<FailedRound> found = play(program, like.seed() + run, like.kind).failure;
    if (found && accepts(*found)) return !guard || guard(program) ? std::move(found) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace redlin
