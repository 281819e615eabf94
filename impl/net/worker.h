// A thread that serves its share of the connections from one epoll set, and sleeps when they are idle.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "impl/net/connection.h"
#include "impl/net/descriptor.h"

namespace redlin::impl {

class Worker {
 public:
  explicit Worker(Shared& shared);

  // From any thread.
  void adopt(Descriptor socket);

 private:
  struct Served {
    std::unique_ptr<SocketConnection> connection;
    std::uint32_t events = 0;                 // What epoll has been asked for.
    std::optional<std::int64_t> deadline_ms;  // What `deadlines_` holds.
  };

  void run(const std::stop_token& stop);
  void wake(int socket);
  void read_inbox();
  void serve_woken(const std::vector<int>& sockets);
  void open(Descriptor socket);
  void serve(int socket, std::uint32_t events);
  void answer(int socket);
  template <class Step>
  void attempt(int socket, const Step& step);
  void track(int socket, Served& served, std::optional<std::int64_t> deadline_ms);
  int end_overdue_waits();

  Shared& shared_;
  Descriptor epoll_;

  WakeEvent wake_event_;
  std::mutex inbox_mutex_;
  std::vector<Descriptor> new_sockets_;
  std::vector<int> woken_sockets_;

  std::vector<int> woken_here_;  // By this thread itself, which needs no lock and no system call.
  std::unordered_map<int, Served> connections_;
  std::set<std::pair<std::int64_t, int>> deadlines_;
  std::vector<char> scratch_;
  std::jthread thread_;  // Last, so that it stops before the rest goes.
};

}  // namespace redlin::impl
