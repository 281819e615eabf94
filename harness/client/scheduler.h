// A cooperative scheduler: it runs tasks as fibers on the calling thread, and owns the clock that they see.
//
// A task waits on a condition, which the scheduler polls between tasks, so there is no notifying. Code
// outside any task may wait too, which blocks the thread.
#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "harness/client/fiber.h"
#include "histories/format/history.h"
#include "histories/workload/random_source.h"

namespace redlin {

inline constexpr std::int64_t microsecond_ns = 1'000;
inline constexpr std::int64_t millisecond_ns = 1'000'000;
inline constexpr std::int64_t second_ns = 1'000'000'000;

// The Unix time at which the virtual clock of the engine and the model starts.
inline constexpr std::int64_t virtual_epoch_ns = 1'800'000'000'000'000'000;

std::int64_t monotonic_ns();

// The Unix time of an instant of the monotonic clock.
std::int64_t unix_ns_at(std::int64_t instant_ns);

enum class SchedulerMode : std::uint8_t {
  sockets,    // The real clock. With nothing to do, it sleeps until a socket is ready.
  threads,    // The real clock. With nothing to do, it spins, as another thread may change a condition.
  simulated,  // A virtual clock, which skips idle time. The seed decides every switch.
};

class Scheduler {
 public:
  // For the real clock, `origin_ns` is the monotonic time at which it reads zero. For the virtual clock, it
  // is how far each reading moves it.
  explicit Scheduler(SchedulerMode mode = SchedulerMode::sockets, std::uint64_t seed = 0,
                     std::int64_t origin_ns = 0)
      : mode_(mode), random_(seed), origin_ns_(origin_ns) {}

  // Tasks are added before run(), and must not throw.
  void add(std::function<void()> code);
  // Returns when every task has.
  void run();

  std::int64_t now_ns() {
    return mode_ == SchedulerMode::simulated ? virtual_ns_ += origin_ns_ : monotonic_ns() - origin_ns_;
  }

  std::int64_t unix_ns() {
    return mode_ == SchedulerMode::simulated ? virtual_epoch_ns + now_ns() : unix_ns_at(monotonic_ns());
  }

  // Lets any task run next, this one included.
  void yield() { park({}); }

  // Yields only in a simulation, where nothing else would interleave the tasks.
  void offer_switch() {
    if (mode_ == SchedulerMode::simulated) yield();
  }

  // False if the deadline came first.
  template <class Condition>
  bool wait(const Condition& condition, std::int64_t deadline_ns = never_ns) {
    while (!condition()) {
      if (deadline_ns != never_ns && now_ns() >= deadline_ns) return false;
      park({[](const void* erased) -> bool { return (*static_cast<const Condition*>(erased))(); }, &condition,
            deadline_ns});
    }
    return true;
  }

  void sleep(std::int64_t duration_ns) {
    wait([] { return false; }, now_ns() + duration_ns);
  }

  // Waits for poll() events. False after `patience_ns`, or after a second once Ctrl-C was pressed. Time in
  // which this process did not run hardly counts.
  bool wait_for_socket(int socket, short events, std::int64_t patience_ns);

 private:
  struct Wait {
    bool (*holds)(const void*) = nullptr;
    const void* condition = nullptr;
    std::int64_t deadline_ns = 0;
    pollfd* socket = nullptr;
  };
  struct Task {
    std::unique_ptr<Fiber> fiber;
    Wait wait;
  };

  void park(const Wait& wait);
  std::int64_t find_ready_tasks();
  void resume(Task& task);
  void idle(std::int64_t until_ns, pollfd* lone_socket = nullptr);
  void poll_sockets(const timespec& timeout);

  SchedulerMode mode_;
  RandomSource random_;
  std::int64_t origin_ns_;
  std::int64_t virtual_ns_ = 0;
  std::vector<Task> tasks_;
  std::vector<Task*> ready_;
  std::vector<pollfd> polled_;
  Task* running_ = nullptr;
  std::uint32_t idle_turns_ = 0;
};

}  // namespace redlin
