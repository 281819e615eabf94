#include "checker/search/window.h"

namespace redlin::checker {

Window::Window(const Problem& problem, const Schedule& schedule)
    : problem_(problem), schedule_(schedule), ended_(schedule.size()) {
  for (std::uint32_t client = 0; client < schedule.client_count(); ++client)
    at_.clients.push_back({schedule.first(client)});
}

void Window::advance_to(std::int64_t time) {
  constexpr std::uint32_t listed_depth_max = 40;
  at_.now = time;
  const auto calls = schedule_.by_call();
  for (; at_.called_count < calls.size() && schedule_.span(calls[at_.called_count]).call <= time;
       ++at_.called_count) {
    const auto operation = calls[at_.called_count];
    const auto& span = schedule_.span(operation);
    auto& client = at_.clients[span.client];
    const auto position = client.first_uncalled++;
    if (ended_[operation]) continue;
    // Lost operations may end in any order, so none can stand for another.
    const bool folded = client.open >= listed_depth_max && !span.lost;
    at_.pending.add(problem_.footprint(operation), {{}, span.client, operation, position}, folded);
    if (client.open++ == 0) {
      client.busy_index = static_cast<std::uint32_t>(at_.busy.size());
      at_.busy.push_back(span.client);
    }
  }
}

void Window::end(OperationId operation) {
  ++at_.ended_count;
  ended_[operation] = true;
  if (!was_called(operation)) return;
  at_.pending.remove(problem_.footprint(operation), operation);
  auto& client = at_.clients[schedule_.span(operation).client];
  if (--client.open > 0) return;
  at_.clients[at_.busy.back()].busy_index = client.busy_index;
  at_.busy[client.busy_index] = at_.busy.back();
  at_.busy.pop_back();
}

void Window::go_back_to(const Moment& moment) {
  for (auto index = moment.ended_count; index < at_.ended_count; ++index)
    ended_[schedule_.by_end()[index]] = false;
  at_ = moment;
}

}  // namespace redlin::checker
