#include "harness/client/transport.h"

#include <fmt/core.h>

#include "protocol/resp.h"

namespace redlin {

void take_value(Conversation& conversation, Reply value, std::vector<Answer>& answers) {
  try {
    conversation.received(std::move(value), answers);
  } catch (const ProtocolError& error) {
    throw TransportFailure(TransportFailure::Cause::garbage, fmt::format("sent {}", error.what()));
  }
}

}  // namespace redlin
