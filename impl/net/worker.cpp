#include "impl/net/worker.h"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <exception>
#include <iostream>

namespace redlin::impl {
namespace {

constexpr std::size_t read_bytes_max = std::size_t{64} << 10U;

thread_local const Worker* running_worker = nullptr;

void ask_for_events(const Descriptor& epoll, int operation, int descriptor, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  checked(epoll_ctl(epoll.get(), operation, descriptor, &event), "epoll_ctl");
}

void report_dropped_client(const std::exception& error) {
  std::cerr << std::string("redlin: closed a connection: ") + error.what() + "\n";
}

}  // namespace

Worker::Worker(Shared& shared)
    : shared_(shared),
      epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      scratch_(read_bytes_max) {
  ask_for_events(epoll_, EPOLL_CTL_ADD, wake_event_.get(), EPOLLIN);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Worker::adopt(Descriptor socket) {
  const std::scoped_lock lock(inbox_mutex_);
  new_sockets_.push_back(std::move(socket));
  wake_event_.notify();
}

void Worker::run(const std::stop_token& stop) {
  running_worker = this;
  const std::stop_callback on_stop(stop, [this] { wake_event_.notify(); });
  std::array<epoll_event, 256> events{};
  while (!stop.stop_requested()) {
    const int timeout_ms = end_overdue_waits();
    const int count =
        epoll_wait(epoll_.get(), events.data(), events.size(), woken_here_.empty() ? timeout_ms : 0);
    const auto ready = std::span(events).first(std::max(count, 0));
    bool has_mail = false;
    for (const epoll_event& event : ready) {
      event.data.fd == wake_event_.get() ? void(has_mail = true) : serve(event.data.fd, event.events);
    }
    // Waking a client costs more than most commands. Replies that leave together often wake it only once.
    for (const epoll_event& event : ready) answer(event.data.fd);
    serve_woken(std::exchange(woken_here_, {}));
    // After the events, so that none can reach a new connection that has taken an old one's number.
    if (has_mail) read_inbox();
  }
  connections_.clear();
}

void Worker::read_inbox() {
  wake_event_.clear();
  std::unique_lock lock(inbox_mutex_);
  std::vector<Descriptor> sockets = std::exchange(new_sockets_, {});
  const std::vector<int> woken = std::exchange(woken_sockets_, {});
  lock.unlock();
  serve_woken(woken);
  for (Descriptor& socket : sockets) open(std::move(socket));
}

void Worker::wake(int socket) {
  if (running_worker == this) return woken_here_.push_back(socket);
  const std::scoped_lock lock(inbox_mutex_);
  if (woken_sockets_.empty()) wake_event_.notify();
  woken_sockets_.push_back(socket);
}

void Worker::serve_woken(const std::vector<int>& sockets) {
  for (const int socket : sockets) {
    serve(socket, 0);
    answer(socket);
  }
}

void Worker::open(Descriptor socket) {
  const int number = socket.get();
  const auto on_woken = [this, number] { wake(number); };
  try {
    ask_for_events(epoll_, EPOLL_CTL_ADD, number, EPOLLIN);
    connections_[number] = {std::make_unique<SocketConnection>(std::move(socket), shared_, on_woken),
                            EPOLLIN};
  } catch (const std::exception& error) {
    report_dropped_client(error);
  }
}

// Closes the connection unless `step` succeeds.
template <class Step>
void Worker::attempt(int socket, const Step& step) {
  const auto found = connections_.find(socket);
  if (found == connections_.end()) return;
  Served& served = found->second;
  try {
    if (step(served)) return;
  } catch (const std::exception& error) {
    // Such as running out of memory, which should cost one client its connection and not stop the others.
    report_dropped_client(error);
  }
  track(socket, served, std::nullopt);
  connections_.erase(found);
}

void Worker::serve(int socket, std::uint32_t events) {
  attempt(socket, [&](Served& served) { return served.connection->serve(events, scratch_); });
}

void Worker::answer(int socket) {
  attempt(socket, [&](Served& served) {
    if (!served.connection->answer()) return false;
    const std::uint32_t wanted = served.connection->wanted_events();
    if (wanted != std::exchange(served.events, wanted)) ask_for_events(epoll_, EPOLL_CTL_MOD, socket, wanted);
    track(socket, served, served.connection->client().deadline_ms());
    return true;
  });
}

void Worker::track(int socket, Served& served, std::optional<std::int64_t> deadline_ms) {
  if (served.deadline_ms == deadline_ms) return;
  if (served.deadline_ms) deadlines_.erase({*served.deadline_ms, socket});
  if (deadline_ms) deadlines_.emplace(*deadline_ms, socket);
  served.deadline_ms = deadline_ms;
}

// Gives the milliseconds until the next one, as epoll_wait takes them.
int Worker::end_overdue_waits() {
  constexpr std::int64_t sleep_ms_max = 1000;
  while (!deadlines_.empty()) {
    const auto [deadline_ms, socket] = *deadlines_.begin();
    const std::int64_t left_ms = deadline_ms - shared_.store.clock_ms();
    if (left_ms >= 0) return static_cast<int>(std::min(left_ms + 1, sleep_ms_max));
    serve(socket, 0);
    answer(socket);
  }
  return -1;
}

}  // namespace redlin::impl
