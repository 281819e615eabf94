// The operations that are open at one moment, as that moment moves forward through the history.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/search/pending.h"
#include "checker/search/schedule.h"

namespace redlin::checker {

class Window {
 public:
  Window(const Problem& problem, const Schedule& schedule)
      : problem_(problem), schedule_(schedule), clients_(schedule.client_count()), ended_(schedule.size()) {
    for (std::uint32_t client = 0; client < clients_.size(); ++client) {
      clients_[client].first_uncalled = schedule.first(client);
    }
  }

  // Opens every operation that was called by this time.
  void advance_to(std::int64_t time) {
    const auto calls = schedule_.by_call();
    for (; called_ < calls.size() && schedule_.span(calls[called_]).call <= time; ++called_) {
      const auto operation = calls[called_];
      const auto& span = schedule_.span(operation);
      auto& client = clients_[span.client];
      const auto position = client.first_uncalled++;
      if (ended_[operation]) continue;
      // Lost operations may end in any order, so none can stand for another.
      const bool folded = client.open >= listed_depth_max && !span.lost;
      pending_.add(problem_.footprint(operation), {{}, span.client, operation, position}, folded);
      if (client.open++ == 0) {
        client.busy_index = static_cast<std::uint32_t>(busy_.size());
        busy_.push_back(span.client);
      }
    }
  }

  void end(OperationId operation) {
    ended_[operation] = true;
    if (!was_called(operation)) return;
    pending_.remove(problem_.footprint(operation), operation);
    auto& client = clients_[schedule_.span(operation).client];
    if (--client.open > 0) return;
    clients_[busy_.back()].busy_index = client.busy_index;
    busy_[client.busy_index] = busy_.back();
    busy_.pop_back();
  }

  [[nodiscard]] const Pending& pending() const { return pending_; }
  [[nodiscard]] std::span<const std::uint32_t> busy_clients() const { return busy_; }
  [[nodiscard]] Position first_uncalled(std::uint32_t client) const {
    return clients_[client].first_uncalled;
  }
  [[nodiscard]] bool was_called(OperationId operation) const {
    return schedule_.position(operation) < first_uncalled(schedule_.span(operation).client);
  }
  [[nodiscard]] bool has_ended(OperationId operation) const { return ended_[operation]; }

 private:
  static constexpr std::uint32_t listed_depth_max = 24;
  struct Client {
    Position first_uncalled = 0;
    std::uint32_t open = 0;
    std::uint32_t busy_index = 0;
  };

  const Problem& problem_;
  const Schedule& schedule_;
  Pending pending_;
  std::size_t called_ = 0;
  std::vector<Client> clients_;
  std::vector<std::uint32_t> busy_;
  std::vector<bool> ended_;
};

}  // namespace redlin::checker
