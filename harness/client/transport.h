// A client's connection to a target, whether that is a socket or a call into this process. Its calls block
// only the calling task.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/client/scheduler.h"
#include "protocol/command.h"
#include "protocol/conversation.h"

namespace redlin {

// The transport is of no further use. The message completes "the server ...".
class TransportFailure : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    closed,   // Or never opened.
    silent,   // It did not read, answer or finish a handshake in time.
    garbage,  // It broke the protocol.
    moved,    // No anomaly, but the round is void, as when its keys have moved to another node.
    deposed,  // The same, unless the round can go on with the new primary.
  };
  TransportFailure(Cause cause, const std::string& message) : runtime_error(message), cause(cause) {}
  Cause cause;
};

// Passes a value from the server to the conversation. Throws TransportFailure if it fits no command.
void take_value(Conversation& conversation, Reply value, std::vector<Answer>& answers);

// Call close_now() or release() at the end, unless it has failed.
class Transport {
 public:
  virtual ~Transport() = default;

  // Sends in one write. If `torn`, only the first half of the last command goes. Throws TransportFailure.
  virtual void send(std::span<const Command> commands, bool torn) = 0;

  // Appends the replies and pushes that have come, at least one. False if none came in time. Throws
  // TransportFailure.
  virtual bool receive(std::vector<Answer>& answers, std::int64_t patience_ns) = 0;

  // Closes it, whatever is in flight. True if nothing that was sent can take effect from now on.
  virtual bool close_now() = 0;

  // The client is done, and the connection may be reused. `operations` are all that it sent, each answered.
  virtual void release(std::span<const Operation> /*operations*/) {}
};

class TransportFactory {
 public:
  // Throws TransportFailure or TargetError.
  virtual std::unique_ptr<Transport> connect(std::size_t client, Scheduler& scheduler) = 0;

  // For a client that follows_redirections: its next connection goes where this MOVED or ASK says. Throws
  // TransportFailure.
  virtual void redirect(std::size_t /*client*/, const Error& /*redirection*/) {}
  // For a target that follows_failovers, after a connection has broken: waits for a new primary, to which
  // later connections then go. False if none took over.
  virtual bool follow_failover() { return false; }

  bool follows_redirections = false;
  bool follows_failovers = false;
  // A longer pipeline is sent in pieces, each answered before the next. In process, where a round trip is
  // free, this gives narrower intervals, which allow fewer orders and are quicker to check.
  std::size_t depth_max = SIZE_MAX;
  // For a target that speaks only RESP3. Each connection then starts with HELLO 3, in the history too.
  bool needs_hello = false;

 protected:
  ~TransportFactory() = default;
};

}  // namespace redlin
