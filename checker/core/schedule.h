// The operations of a problem in the orders that the searches need: by client, by call and by end.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker {

// An index into the operations laid out client after client, each client's in its own order.
using Position = std::uint32_t;

class Schedule {
 public:
  explicit Schedule(std::span<const Span> spans);

  [[nodiscard]] std::uint32_t client_count() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  [[nodiscard]] std::size_t size() const { return spans_.size(); }

  // Narrowed by the client's order: it starts no earlier than its predecessor, and ends no later than its
  // successor's reply. An operation is not lost if a later one of its client was answered.
  [[nodiscard]] const Span& span(OperationId operation) const { return spans_[operation]; }

  [[nodiscard]] Position position(OperationId operation) const { return positions_[operation]; }
  [[nodiscard]] OperationId at(Position position) const { return by_position_[position]; }
  [[nodiscard]] Position first(std::uint32_t client) const { return starts_[client]; }
  [[nodiscard]] Position past_last(std::uint32_t client) const { return starts_[client + 1]; }

  [[nodiscard]] std::span<const OperationId> by_call() const { return by_call_; }
  // Without the lost operations that may take effect at any later time.
  [[nodiscard]] std::span<const OperationId> by_end() const { return by_end_; }
  [[nodiscard]] bool ends_before(OperationId left, OperationId right) const {
    return std::pair(span(left).end, left) < std::pair(span(right).end, right);
  }

  // A stricter schedule, in which each lost operation must take effect, if at all, before `count` later
  // operations have ended.
  [[nodiscard]] Schedule with_lost_ending_after(std::size_t count) const;

 private:
  void tighten(std::uint32_t client);

  std::vector<Span> spans_;
  std::vector<Position> starts_;
  std::vector<Position> positions_;
  std::vector<OperationId> by_position_;
  std::vector<OperationId> by_call_;
  std::vector<OperationId> by_end_;
};

}  // namespace redlin::checker
