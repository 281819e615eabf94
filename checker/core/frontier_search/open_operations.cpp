#include "checker/core/frontier_search/open_operations.h"

namespace redlin::checker {

OpenOperations::OpenOperations(const Problem& problem, const Schedule& schedule)
    : problem_(problem), schedule_(schedule), ended_(schedule.size()) {
  for (std::uint32_t client = 0; client < schedule.client_count(); ++client)
    clients_.push_back({schedule.first(client)});
}

void OpenOperations::advance_to(std::int64_t time) {
  const auto calls = schedule_.by_call();
  for (; called_count_ < calls.size() && schedule_.span(calls[called_count_]).call <= time; ++called_count_) {
    const auto operation = calls[called_count_];
    const auto& span = schedule_.span(operation);
    auto& client = clients_[span.client];
    const auto position = client.first_uncalled++;
    if (ended_[operation]) continue;
    by_cell_.add(problem_.footprint(operation), {{}, span.client, operation, position});
    if (client.open++ == 0) {
      client.busy_index = static_cast<std::uint32_t>(busy_.size());
      busy_.push_back(span.client);
    }
  }
}

void OpenOperations::end(OperationId operation) {
  ++ended_count_;
  ended_[operation] = true;
  if (!was_called(operation)) return;
  by_cell_.remove(problem_.footprint(operation), operation);
  auto& client = clients_[schedule_.span(operation).client];
  if (--client.open > 0) return;
  clients_[busy_.back()].busy_index = client.busy_index;
  busy_[client.busy_index] = busy_.back();
  busy_.pop_back();
}

}  // namespace redlin::checker
