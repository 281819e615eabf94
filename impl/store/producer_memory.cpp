#include "impl/store/producer_memory.h"

#include <iterator>
#include <utility>

namespace redlin::impl {

void ProducerMemory::ProducedMessages::forget_oldest() {
  ids.erase(oldest_first.front());
  oldest_first.pop_front();
}

void ProducerMemory::retain(const Retention& retention) {
  if (std::exchange(retention_, retention) != retention) producers_.clear();
}

void ProducerMemory::forget_old(std::int64_t now_ms) {
  const std::int64_t second = now_ms / 1000;
  if (std::exchange(swept_second_, second) == second) return;
  const std::int64_t kept_from_ms = (second - retention_.seconds) * 1000;
  for (auto at = producers_.begin(); at != producers_.end();) {
    ProducedMessages& messages = at->second;
    while (!messages.ids.empty() &&
           std::cmp_less(messages.ids.at(messages.oldest_first.front()).ms, kept_from_ms))
      messages.forget_oldest();
    at = messages.ids.empty() ? producers_.erase(at) : std::next(at);
  }
}

std::optional<EntryId> ProducerMemory::recall(std::string_view producer, std::string_view message) const {
  const auto messages = producers_.find(producer);
  if (messages == producers_.end()) return std::nullopt;
  const auto found = messages->second.ids.find(message);
  return found == messages->second.ids.end() ? std::nullopt : std::optional(found->second);
}

void ProducerMemory::remember(std::string_view producer, std::string_view message, EntryId id) {
  ProducedMessages& messages = producers_[std::string(producer)];
  messages.ids.emplace(messages.oldest_first.emplace_back(message), id);
  if (std::cmp_greater(messages.ids.size(), retention_.messages)) messages.forget_oldest();
  ++added;
}

std::size_t ProducerMemory::message_count() const {
  std::size_t count = 0;
  for (const auto& [name, messages] : producers_) count += messages.ids.size();
  return count;
}

}  // namespace redlin::impl
