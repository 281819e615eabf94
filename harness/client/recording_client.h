// One client of a round in progress, and the record of all that it sent and was told.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "harness/client/round_executor.h"

namespace redlin {

class RecordingClient final : public ClientSession {
 public:
  RecordingClient(RoundExecutor& executor, std::size_t participant, Scheduler& scheduler);

  // Runs the client's code, as a task of the scheduler.
  void run() noexcept;

  std::span<const Operation> send(const Pipeline& pipeline) override;
  void await_phase(std::uint32_t phase) override;
  void sleep_ms(std::uint32_t duration_ms) override;
  std::int64_t unix_ms() override { return scheduler_.unix_ns() / millisecond_ns; }

  [[nodiscard]] std::span<Operation> operations() { return operations_; }
  [[nodiscard]] bool in_flight() const { return connecting_ || answered_ < operations_.size(); }

 private:
  // How long to wait for the next reply, and whether to report a hang after that or just to reconnect.
  struct ReplyTimeout {
    std::int64_t duration_ns = 0;
    bool is_hang = true;
  };

  template <class Step>
  bool attempt(const Step& step);
  void connect();
  void transmit(std::span<const Command> commands, Cut cut_at, bool detached);
  void transmit_following_redirections(std::span<const Command> commands);
  void transmit_until_taken(std::span<const Command> request, int hops);
  void collect();
  void record_answers();
  void stay_subscribed();
  [[nodiscard]] ReplyTimeout patience() const;
  void cut(std::string_view why);
  void hang_up(std::int64_t until_ns);
  [[nodiscard]] bool server_was_killed() const { return executor_.outage.kills != kills_seen_; }
  [[nodiscard]] std::string circumstance() const;

  RoundExecutor& executor_;
  std::size_t participant_;
  Scheduler& scheduler_;

  std::unique_ptr<Transport> transport_;
  bool connecting_ = false;
  std::uint32_t kills_seen_ = 0;  // When the transport was opened.
  std::uint32_t client_;          // Its index in History::clients. Each reconnection gets a new one.
  std::uint32_t reconnections_ = 0;

  std::vector<Operation> operations_;
  std::size_t first_on_transport_ = 0;
  std::size_t answered_ = 0;  // Those before this one are answered or lost.
  std::vector<Answer> arrived_;
};

}  // namespace redlin
