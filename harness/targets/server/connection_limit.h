// Finds how many connections a server can spare, and shares them among the rounds that run at once.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "harness/targets/server/deployment.h"

namespace redlin {

struct ConnectionLimit {
  std::uint32_t count = UINT32_MAX;  // The most that redlin opens at once.
  bool is_servers = false;           // Otherwise it is only how many were tried, and more may work.
};

// `is_direct` is as in ProbeResult. `clients` is how many one round should be able to have. On a server that
// we did not start, about half of the free connections are left to others. Throws TransportFailure, and
// TargetError if there are too few for any race.
ConnectionLimit find_connection_limit(Deployment& deployment, bool is_direct, std::uint32_t clients);

// Safe to use from several threads at once. A round takes all of its connections in one step, and rounds are
// served in the order in which they ask, so none can deadlock or starve.
class ConnectionBudget {
 public:
  // Waits until so many are free, or all of them, and holds them while it lives.
  class Reservation {
   public:
    Reservation(ConnectionBudget& budget, std::size_t count);
    ~Reservation();
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

   private:
    ConnectionBudget& budget_;
    std::size_t count_;
  };

  // Before threads share it.
  void set_total(std::size_t total) { total_ = total; }

 private:
  std::size_t total_ = SIZE_MAX;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::size_t reserved_ = 0;
  std::uint64_t tickets_issued_ = 0;
  std::uint64_t tickets_served_ = 0;
};

}  // namespace redlin
