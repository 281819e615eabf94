// A history as steps that one thread can take: write to a connection, read from one, close one.
//
// Whoever takes the steps in order gives each command the same neighbours in time as the history did,
// whatever the server's speed. So what the checker proves of the schedule holds for every run of it.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/redis/history_check.h"

namespace redlin::exporting {

inline constexpr std::int64_t millisecond_ns = 1'000'000;

struct ReproducerStep {
  enum class Kind : std::uint8_t { send, read, close };
  Kind kind = Kind::send;
  std::uint32_t client = 0;
  // Those that it sends, or whose replies it reads. A close that has any waits for the server to close its
  // end too, after which they cannot take effect.
  std::vector<OperationIndex> operations;
  std::int64_t recorded_ns = 0;
  std::int64_t pause_ns = 0;  // Before a send: for how long nothing had happened.
  // Set by set_times(). A send comes no sooner than this, and a read ends no later.
  std::int64_t time_ns = 0;
};
using StepSequence = std::vector<ReproducerStep>;

// Without `with_pauses`, time plays no part and every pause is left out.
StepSequence schedule_of(const History& history, bool with_pauses);

// Has each close wait for the server, where the history knows when its lost operations were over. False if
// there is no such close.
bool wait_at_closes(StepSequence& schedule, const History& history);

// How much longer than in the recording a run may take.
struct Leeway {
  std::int64_t read_ns = 0;       // For each read.
  std::int64_t slow_read_ns = 0;  // For the last read, and for one that took long, as a timeout does.
  bool before_pauses = false;     // A pause starts when the leeway before it has run out.
};

// Gives each step its time, and each operation of the history the widest interval that those allow.
void set_times(StepSequence& schedule, History& history, const Leeway& leeway);

// Whether the outcome depends on more than the order of the steps: two clients have commands in flight that
// do not wait, or a reply is never read.
bool has_race(const StepSequence& schedule, const History& history);

// Which operations are blocking commands outside a transaction.
std::vector<bool> waiting_operations(const History& history);

// A run of the program, without replies. An operation is lost if a correct server need never answer it.
History planned_run(const Program& program);

}  // namespace redlin::exporting
