#include "tests/checker/core/oracle/wires.h"

#include <algorithm>

namespace redlin::oracle {

Arrivals arrivals_of(const History& history) {
  Arrivals arrivals(history.clients.size());
  for (const Operation& operation : history.operations) {
    if (!operation.lost) arrivals[operation.client].push_back(&operation);
  }
  return arrivals;
}

const Operation* WireBroker::next_arrival(std::uint32_t client) const {
  const auto& arrivals = (*arrivals_)[client];
  return wires_[client].written < arrivals.size() ? arrivals[wires_[client].written] : nullptr;
}

// Where a count is only a lower bound, it is that of the connections which are surely still open.
bool WireBroker::must_be_counted(std::uint32_t client) const {
  return header_->no_other_subscribers || client == client_ || next_arrival(client) != nullptr;
}

// The reply may stand anywhere among the messages that its command sends to its own client.
void WireBroker::write_reply_if_next() {
  const Operation* next = next_arrival(client_);
  if (has_replied_ || (next != nullptr && next->is_push)) return;
  has_replied_ = true;
  if (next != nullptr) ++wires_[client_].written;
}

bool WireBroker::write_reply() {
  write_reply_if_next();
  return fits_ && has_replied_;
}

void WireBroker::write_messages(std::uint32_t client, std::vector<model::ChannelMessage> messages) {
  while (fits_ && !messages.empty()) {
    if (client == client_) write_reply_if_next();
    const Operation* next = next_arrival(client);
    if (next == nullptr) return;
    const auto sent = std::ranges::find_if(messages, [&](const model::ChannelMessage& message) {
      return next->is_push && model::message_in(next->reply.value()) == message &&
             message.kind == messages.front().kind;
    });
    fits_ = sent != messages.end() && now_ns_ <= next->return_ns;
    if (fits_) messages.erase(sent);
    ++wires_[client].written;
  }
}

void WireBroker::set_subscriptions(const model::Subscriptions& subscriptions) {
  wires_[client_].subscriptions = subscriptions;
}

std::int64_t WireBroker::publish(const model::ChannelMessage& published) {
  std::int64_t count = 0;
  for (std::uint32_t client = 0; client < wires_.size(); ++client) {
    std::vector<model::ChannelMessage> messages = wires_[client].subscriptions.messages_for(published);
    if (must_be_counted(client)) count += std::ssize(messages);
    write_messages(client, std::move(messages));
  }
  return count;
}

std::vector<model::Subscriptions> WireBroker::subscribers() {
  std::vector<model::Subscriptions> all;
  for (std::uint32_t client = 0; client < wires_.size(); ++client) {
    if (must_be_counted(client)) all.push_back(wires_[client].subscriptions);
  }
  return all;
}

bool WireBroker::knows_all_subscribers(std::string_view /*name*/) const {
  return header_->no_other_subscribers;
}

}  // namespace redlin::oracle
