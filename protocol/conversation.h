// Tells which of the values that a server sends on one connection answers which command.
//
// Mostly that is one value for each command. But messages come unasked, SUBSCRIBE and its kin are confirmed
// once for each channel, and CLIENT REPLY silences commands. Like TransactionParser, it goes by what the
// server says, and leaves it to the model to judge that.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "protocol/command.h"
#include "protocol/reply.h"
#include "protocol/transaction_parser.h"

namespace redlin {

// A push, or else the outcome of the oldest command that had none yet.
struct Answer {
  // Absent for a command that CLIENT REPLY silenced. A later reply has shown that it ran.
  std::optional<Reply> reply;
  bool is_push = false;
};

class Conversation {
 public:
  void sent(const Command& command) { unanswered_.push_back(command); }

  // Appends the answers that this value completes, which may be none. Several confirmations of one command
  // become one reply of ReplyType::several, also inside EXEC's array, which then has one item for each queued
  // command. A push that comes in the middle of a reply is given after it.
  // Throws ProtocolError if the value cannot be matched to a command. The object is then of no further use.
  void received(Reply value, std::vector<Answer>& answers);

  [[nodiscard]] std::size_t unanswered() const { return unanswered_.size(); }
  // These two are about the state after the latest answer.
  [[nodiscard]] Protocol protocol() const { return protocol_; }
  [[nodiscard]] bool is_subscribed() const;

 private:
  using Subscriptions =
      std::array<std::unordered_set<std::string>, 3>;  // Channels, patterns, shard channels.

  [[nodiscard]] const Command& awaited() const;
  [[nodiscard]] bool is_push(const Reply& value) const;
  [[nodiscard]] bool confirms_awaited(const Reply& value) const;
  [[nodiscard]] bool is_silenced(const Command& command, const Reply& next_value) const;
  bool begin_exec(Reply& value, std::vector<Answer>& answers);
  void take_confirmation(Reply value, std::vector<Answer>& answers);
  void end_confirmations(std::vector<Answer>& answers);
  void answer(std::optional<Reply> reply, std::vector<Answer>& answers);
  void follow_subscription(const Reply& value);
  void follow_command(const Command& command, const Reply* reply);

  std::deque<Command> unanswered_;
  Protocol protocol_ = Protocol::resp2;
  Subscriptions subscriptions_;
  // What a transaction publishes to its own client may come after its reply, although it has unsubscribed.
  Subscriptions left_in_exec_;
  bool is_monitor_ = false;
  bool replies_off_ = false;
  bool skips_reply_ = false;

  TransactionParser transaction_;
  std::vector<Command> queued_;

  // The reply that is being put together.
  Array confirmations_;
  std::optional<Array> exec_replies_;
  Array held_pushes_;
};

}  // namespace redlin
