#include "harness/triage/earlier_rounds.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "harness/client/scheduler.h"
#include "harness/triage/serialize.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/program_edits.h"

namespace redlin {
namespace {

constexpr std::size_t rounds_kept = 1024;
// Rounds that sleep are played again only from among the latest so many.
constexpr std::size_t timed_rounds_kept = 64;
// About how many rounds may have been in flight beside a case.
constexpr std::size_t neighbours_max = 64;
// The most clients that a round has, unless --clients asks for more.
constexpr std::size_t connections_covered = 9;

class RoundFinder {
 public:
  RoundFinder(Trials& trials, const FailedRound& failure, std::chrono::nanoseconds budget)
      : trials_(trials), failure_(failure), until_ns_(monotonic_ns() + budget.count()) {}

  [[nodiscard]] bool has_time() const { return monotonic_ns() < until_ns_ && !trials_.is_over(); }

  // Plays the rounds one after another, as the run did, and then the case.
  bool fails_after(std::span<const Program> rounds) {
    const bool restarts = std::exchange(trials_.restarts_each_time, false);
    if (!restarts || !trials_.restart()) trials_.server().target.drop_connections();
    const bool failed =
        std::ranges::any_of(rounds,
                            [&](const Program& round) {
                              const auto broken =
                                  has_time() ? trials_.play_unjudged(round, failure_.kind) : std::nullopt;
                              return broken && broken->kind == failure_.kind;
                            }) ||
        fails(on_every_connection());
    trials_.restarts_each_time = restarts;
    return failed;
  }

  // Which connection a client gets is chance, so each way of pairing the clients is tried.
  std::optional<FailedRound> fails_joined_after(const Program& round) {
    const Program& own = *failure_.history().program;
    const std::size_t connections = std::max(round.clients.size(), own.clients.size());
    for (std::size_t shift = 0; shift < connections && has_time(); ++shift) {
      if (auto found = fails(shrinking::after(on_other_keys(round), own, shift))) return found;
    }
    return std::nullopt;
  }

  // Puts the round just before the wrong reply, on connections of its own.
  std::optional<FailedRound> fails_around(const Program& round) {
    const History& history = failure_.history();
    if (!failure_.explanation || !can_serialize(history)) return std::nullopt;
    const Program own = serial_program(
        history, leading_up_to(history, failure_.explanation->order, failure_.explanation->culprit),
        Pipelining::none);
    return fails(shrinking::before_last_phase(on_other_keys(round), own));
  }

 private:
  [[nodiscard]] Program on_other_keys(const Program& round, std::string_view part = "earlier") const {
    return with_key_prefix(round, fmt::format("{}{}:", failure_.history().program->key_prefix, part));
  }

  // Copies of the case, so that one of them gets each connection that the rounds before have used.
  [[nodiscard]] Program on_every_connection() const {
    const Program& own = *failure_.history().program;
    Program copies = own;
    while (copies.clients.size() + own.clients.size() <= connections_covered && own.faults.empty())
      copies =
          shrinking::before_last_phase(on_other_keys(own, std::to_string(copies.clients.size())), copies);
    return copies;
  }

  std::optional<FailedRound> fails(const Program& program) {
    return trials_.first_failure(program, failure_, 1, [&](const FailedRound& found) {
      return is_alike(symptom_of(found), symptom_of(failure_));
    });
  }

  Trials& trials_;
  const FailedRound& failure_;
  std::int64_t until_ns_;
};

}  // namespace

void EarlierRounds::add(Program program) {
  if (!program.faults.empty()) return;
  const std::scoped_lock lock(mutex_);
  programs_.push_back(std::move(program));
  if (programs_.size() > rounds_kept) programs_.pop_front();
}

std::vector<Program> EarlierRounds::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Program> programs;
  for (std::size_t index = 0; index < programs_.size(); ++index) {
    if (index + timed_rounds_kept >= programs_.size() || requirements_of(programs_[index]).wait_ms == 0)
      programs.push_back(programs_[index]);
  }
  return programs;
}

EarlierRoundSearch find_earlier_round(Trials& trials, const FailedRound& failure,
                                      const std::vector<Program>& earlier, std::chrono::nanoseconds budget) {
  RoundFinder finder(trials, failure, budget);
  EarlierRoundSearch search;
  std::span<const Program> needed;
  while (!search.came_back && needed.size() < earlier.size() && finder.has_time()) {
    needed = std::span(earlier).last(std::min(earlier.size(), std::max<std::size_t>(4 * needed.size(), 4)));
    search.came_back = finder.fails_after(needed);
    search.rounds_tried = needed.size();
  }
  while (search.came_back && needed.size() > 1 && finder.has_time()) {
    const std::size_t half = needed.size() / 2;
    needed = finder.fails_after(needed.last(half)) ? needed.last(half) : needed.first(needed.size() - half);
  }
  if (search.came_back) search.joined = finder.fails_joined_after(needed.front());
  for (std::size_t back = 1;
       !search.joined && back <= std::min(neighbours_max, earlier.size()) && finder.has_time(); ++back)
    search.joined = finder.fails_around(earlier[earlier.size() - back]);
  return search;
}

bool fails_after_same_rounds(Trials& other, const FailedRound& failure, const std::vector<Program>& earlier,
                             std::chrono::nanoseconds budget) {
  constexpr std::size_t rounds_per_try = 8;
  RoundFinder finder(other, failure, budget);
  // The latest first, as the time may not last.
  for (std::span rest = earlier; !rest.empty() && finder.has_time();) {
    const std::size_t count = std::min(rounds_per_try, rest.size());
    if (finder.fails_after(rest.last(count))) return true;
    rest = rest.first(rest.size() - count);
  }
  return false;
}

}  // namespace redlin
