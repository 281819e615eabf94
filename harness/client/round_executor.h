// Runs the clients of one round, keeps their phases in step, and gathers their operations into a history.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/client/round_and_recording.h"
#include "harness/client/transport.h"

namespace redlin {

class RecordingClient;

// The Recording for a transport that failed. `circumstance` starts its sentence, as in "Between two rounds".
Recording recording_of_failure(const TransportFailure& failure, std::string_view circumstance);

// Add the clients, run the schedulers, then call finish(). The schedulers may be on different threads, and
// must share one clock. A participant is whoever takes part in the phases: each client, by its number, and
// then the nemesis if the round has faults.
class RoundExecutor {
 public:
  RoundExecutor(const Round& round, TransportFactory& transports, std::int64_t patience_ns);
  ~RoundExecutor();

  // Makes a task of every `stride`th client.
  void add_clients(Scheduler& scheduler, std::size_t first = 0, std::size_t stride = 1);
  // Rethrows what a client threw.
  Recording finish();

  [[nodiscard]] const Round& round() const { return round_; }
  [[nodiscard]] TransportFactory& transports() const { return transports_; }
  [[nodiscard]] std::int64_t patience_ns() const { return patience_ns_; }

  // The participant will do nothing more before `phase`. A phase is open once every participant has said so.
  void advance(std::size_t participant, std::uint64_t phase);
  void leave(std::size_t participant) { advance(participant, UINT64_MAX); }
  [[nodiscard]] bool is_open(std::uint32_t phase) const { return open_phase_ >= phase; }
  [[nodiscard]] std::uint64_t open_phase() const { return open_phase_; }

  // Names a client's second or later connection in the history.
  std::uint32_t name_connection(std::string name);
  void note(Event event);
  // Throws TargetError once the round has recorded more than it may hold in memory.
  void count_answers(std::span<const Answer> answers);

  // Each of these ends the round early. Only the first failure and the first exception are kept.
  void fail(const TransportFailure& failure, std::string_view circumstance);
  void abort(std::exception_ptr error);
  [[nodiscard]] bool over() const;

  // Set when the server is killed or may be failing over, and read by the clients on the same thread.
  struct Outage {
    bool down = false;
    std::uint32_t kills = 0;
    std::int64_t killed_ns = 0;
  } outage;
  // Whether any of the first `clients` is connecting, or waiting for a reply.
  [[nodiscard]] bool in_flight(std::size_t clients = SIZE_MAX) const;

  // Ends the round as fail() does, unless the failure may be a failover. An outage then begins.
  void fail_or_suspend(const TransportFailure& failure, std::string circumstance);
  // Waits until no outage is under way. A failover's ends once the new primary is found, or else ends the
  // round.
  void await_server(Scheduler& scheduler);

 private:
  const Round& round_;
  TransportFactory& transports_;
  std::int64_t patience_ns_;
  std::vector<std::unique_ptr<RecordingClient>> recorders_;
  std::vector<std::atomic<std::uint64_t>> phases_;
  std::atomic<std::uint64_t> open_phase_{0};
  std::atomic<bool> over_{false};
  std::atomic<std::size_t> reply_bytes_{0};

  std::optional<std::pair<TransportFailure, std::string>> suspension_;  // With its circumstance.

  std::mutex mutex_;
  Recording recording_;
  std::exception_ptr error_;
};

}  // namespace redlin
