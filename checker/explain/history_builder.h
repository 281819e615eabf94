// Turns a list of requests back into a history of single commands, so that the checker can judge it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "checker/explain/parsed_history.h"

namespace redlin::explaining {

// Some of a history's requests. One client's stand in the order in which they take effect.
using Subhistory = std::vector<AtomicRequest>;

class HistoryBuilder {
 public:
  // The operations of `setup` come first, and build the initial state.
  HistoryBuilder(const ParsedHistory& parsed, History setup, const Subhistory& subhistory);

  [[nodiscard]] const History& history() const { return history_; }
  // The position in the subhistory of an operation's request. Nothing for the setup and for a WATCH.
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
