// The operations that are open at one moment, as that moment moves through the history.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/core/frontier_search/open_by_cell.h"
#include "checker/core/schedule.h"

namespace redlin::checker {

class OpenOperations {
 public:
  OpenOperations(const Problem& problem, const Schedule& schedule);

  // Opens every operation that was called by this time.
  void advance_to(std::int64_t time);
  // For each operation in turn, by end.
  void end(OperationId operation);

  [[nodiscard]] std::size_t ended_count() const { return ended_count_; }
  [[nodiscard]] const OpenByCell& by_cell() const { return by_cell_; }
  [[nodiscard]] std::span<const std::uint32_t> busy_clients() const { return busy_; }
  [[nodiscard]] Position first_uncalled(std::uint32_t client) const {
    return clients_[client].first_uncalled;
  }
  [[nodiscard]] bool was_called(OperationId operation) const {
    return schedule_.position(operation) < first_uncalled(schedule_.span(operation).client);
  }
  [[nodiscard]] bool has_ended(OperationId operation) const { return ended_[operation]; }

 private:
  struct Client {
    Position first_uncalled = 0;
    std::uint32_t open = 0;
    std::uint32_t busy_index = 0;
  };

  const Problem& problem_;
  const Schedule& schedule_;
  std::size_t called_count_ = 0;
  std::size_t ended_count_ = 0;
  OpenByCell by_cell_;
  std::vector<Client> clients_;
  std::vector<std::uint32_t> busy_;
  std::vector<bool> ended_;
};

}  // namespace redlin::checker
