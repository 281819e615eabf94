// Writes requests down as a history, so that the checker can judge them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

// One client's requests stand in the order in which they take effect.
using Subhistory = std::vector<AtomicRequest>;

class HistoryBuilder {
 public:
  // The cast follows the operations of `setup`.
  HistoryBuilder(const ParsedHistory& parsed, History setup, const Subhistory& subhistory);

  [[nodiscard]] const History& history() const { return history_; }
  // Where in the cast an operation's request stands. Nothing for the setup and for a WATCH.
  [[nodiscard]] std::optional<std::size_t> position(OperationIndex index) const { return positions_[index]; }

 private:
  void add_request(const AtomicRequest& request, std::optional<std::size_t> position);
  std::uint32_t number_of(std::uint32_t client);

  History history_;
  std::vector<std::optional<std::size_t>> positions_;
  std::map<std::uint32_t, std::uint32_t> numbers_;  // Clients are numbered afresh, as they may be many.
  std::map<std::uint32_t, int> databases_;          // By new number.
};

}  // namespace redlin::explaining
