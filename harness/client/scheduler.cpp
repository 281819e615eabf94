#include "harness/client/scheduler.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "harness/client/interrupt.h"

namespace redlin {
namespace {

// The longest single sleep. Waking this often notices Ctrl-C, and tells a stall of this process from a silent
// server.
constexpr std::int64_t slice_ns = 100 * millisecond_ns;
constexpr std::uint32_t spins_before_nap = 2000;

thread_local std::vector<std::unique_ptr<Fiber>> spare_fibers;

}  // namespace

std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::int64_t unix_ns_at(std::int64_t instant_ns) {
  while (true) {
    const std::int64_t before_ns = monotonic_ns();
    const auto wall = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch());
    // The two readings must belong together, so one with a preemption in between is no use.
    if (monotonic_ns() - before_ns < 50 * microsecond_ns) return wall.count() - (before_ns - instant_ns);
  }
}

void Scheduler::add(std::function<void()> code) {
  if (spare_fibers.empty()) spare_fibers.push_back(std::make_unique<Fiber>());
  tasks_.push_back({std::move(spare_fibers.back()), {}});
  spare_fibers.pop_back();
  tasks_.back().fiber->assign(std::move(code));
}

void Scheduler::run() {
  while (!tasks_.empty()) {
    const std::int64_t next_deadline_ns = find_ready_tasks();
    if (ready_.empty()) {
      idle(next_deadline_ns);
      continue;
    }
    idle_turns_ = 0;
    const std::size_t first = random_.below(ready_.size());
    const std::size_t count = mode_ == SchedulerMode::simulated ? 1 : ready_.size();
    for (std::size_t i = 0; i < count; ++i) resume(*ready_[(first + i) % ready_.size()]);
    std::erase_if(tasks_, [](const Task& task) { return task.fiber == nullptr; });
  }
}

// Fills `ready_`, and returns the earliest deadline of the tasks that still wait.
std::int64_t Scheduler::find_ready_tasks() {
  const std::int64_t time_ns = now_ns();
  std::int64_t next_deadline_ns = never_ns;
  ready_.clear();
  for (Task& task : tasks_) {
    const Wait& wait = task.wait;
    if (wait.deadline_ns <= time_ns || (wait.socket != nullptr && wait.socket->revents != 0) ||
        (wait.holds != nullptr && wait.holds(wait.condition))) {
      ready_.push_back(&task);
    } else {
      next_deadline_ns = std::min(next_deadline_ns, wait.deadline_ns);
    }
  }
  return next_deadline_ns;
}

void Scheduler::resume(Task& task) {
  running_ = &task;
  task.fiber->resume();
  running_ = nullptr;
  if (!task.fiber->busy()) spare_fibers.push_back(std::move(task.fiber));
}

void Scheduler::park(const Wait& wait) {
  if (running_ == nullptr) return idle(wait.deadline_ns, wait.socket);
  running_->wait = wait;
  running_->fiber->suspend();
}

// `lone_socket` is what a caller outside any task waits for.
void Scheduler::idle(std::int64_t until_ns, pollfd* lone_socket) {
  const std::int64_t left_ns = std::max<std::int64_t>(until_ns - now_ns(), 0);
  const timespec timeout{0, std::min(left_ns, slice_ns)};
  if (mode_ == SchedulerMode::simulated) {
    virtual_ns_ += until_ns == never_ns ? slice_ns : left_ns;
  } else if (mode_ == SchedulerMode::threads) {
    if (++idle_turns_ > spins_before_nap) std::this_thread::sleep_for(std::chrono::microseconds(50));
  } else if (lone_socket != nullptr) {
    ppoll(lone_socket, 1, &timeout, nullptr);
  } else {
    poll_sockets(timeout);
  }
}

void Scheduler::poll_sockets(const timespec& timeout) {
  polled_.clear();
  for (const Task& task : tasks_) {
    if (task.wait.socket != nullptr) polled_.push_back(*task.wait.socket);
  }
  if (ppoll(polled_.data(), polled_.size(), &timeout, nullptr) <= 0) return;
  for (auto result = polled_.begin(); const Task& task : tasks_) {
    if (task.wait.socket != nullptr) *task.wait.socket = *result++;
  }
}

bool Scheduler::wait_for_socket(int socket, short events, std::int64_t patience_ns) {
  pollfd watched{socket, events, 0};
  std::int64_t last_ns = now_ns();
  for (std::int64_t waited_ns = 0;
       waited_ns < (interrupted() ? std::min(patience_ns, second_ns) : patience_ns);) {
    park({.deadline_ns = last_ns + std::min(slice_ns, patience_ns - waited_ns), .socket = &watched});
    if (watched.revents != 0) return true;
    const std::int64_t time_ns = now_ns();
    waited_ns += std::min(time_ns - last_ns, slice_ns);
    last_ns = time_ns;
  }
  return false;
}

}  // namespace redlin
