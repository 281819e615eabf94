// The operations that are open at one moment, as that moment moves through the history.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/search/pending.h"
#include "checker/search/schedule.h"

namespace redlin::checker {

class Window {
 public:
  struct Client {
    Position first_uncalled = 0;
    std::uint32_t open = 0;
    std::uint32_t busy_index = 0;
  };
  struct Moment {
    std::int64_t now = 0;
    std::size_t called_count = 0;
    std::size_t ended_count = 0;
    Pending pending;
    std::vector<Client> clients;
    std::vector<std::uint32_t> busy;
  };

  Window(const Problem& problem, const Schedule& schedule);

  // Opens every operation that was called by this time.
  void advance_to(std::int64_t time);
  // For each operation in turn, by end.
  void end(OperationId operation);

  [[nodiscard]] const Moment& moment() const { return at_; }
  void go_back_to(const Moment& moment);

  [[nodiscard]] std::int64_t now() const { return at_.now; }
  [[nodiscard]] std::size_t ended_count() const { return at_.ended_count; }
  [[nodiscard]] const Pending& pending() const { return at_.pending; }
  [[nodiscard]] std::span<const std::uint32_t> busy_clients() const { return at_.busy; }
  [[nodiscard]] Position first_uncalled(std::uint32_t client) const {
    return at_.clients[client].first_uncalled;
  }
  [[nodiscard]] bool was_called(OperationId operation) const {
    return schedule_.position(operation) < first_uncalled(schedule_.span(operation).client);
  }
  [[nodiscard]] bool has_ended(OperationId operation) const { return ended_[operation]; }

 private:
  const Problem& problem_;
  const Schedule& schedule_;
  Moment at_;
  std::vector<bool> ended_;
};

}  // namespace redlin::checker
