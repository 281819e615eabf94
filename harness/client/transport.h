// What a target gives the clients of a round: links to itself. Calls on a link block the calling task.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/client/scheduler.h"
#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

// The link is of no further use. The message completes "the server ...".
class LinkFailure : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    closed,   // Or never opened.
    silent,   // It took no bytes, or did not finish a handshake.
    garbage,  // It broke the protocol.
    moved,    // No fault of the server's: the round's keys live on another node now, say.
  };
  LinkFailure(Cause cause, const std::string& message) : runtime_error(message), cause(cause) {}
  Cause cause;
};

// One connection. It ends with sever() or release() unless it has failed, in which case it is only destroyed.
class Link {
 public:
  virtual ~Link() = default;

  // In one write. If `torn`, only the first half of the last command goes. Throws LinkFailure.
  virtual void send(std::span<const Command> commands, bool torn) = 0;

  // Appends the replies that have come, at least one. False if none came in time. Throws LinkFailure.
  virtual bool receive(std::vector<Reply>& replies, std::int64_t patience_ns) = 0;

  // Closes it, whatever is in flight. True if nothing that was sent can take effect from now on.
  virtual bool sever() = 0;

  // The client is done, and these were its operations here, all answered.
  virtual void release(std::span<const Operation> /*operations*/) {}
};

class Venue {
 public:
  // Throws LinkFailure or TargetError.
  virtual std::unique_ptr<Link> connect(std::size_t client, Scheduler& scheduler) = 0;

  // A longer burst goes in pieces, each answered before the next. Where a round trip is free, this gives
  // narrower intervals, which excuse less and are quicker to check.
  std::size_t depth_max = SIZE_MAX;

 protected:
  ~Venue() = default;
};

}  // namespace redlin
