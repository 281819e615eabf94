// The state machine of one client: its database, protocol, name and subscriptions, its watch and its MULTI
// queue. It never sees the keyspace: it answers a command by itself, or turns it into one atomic Action. A
// regular value.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/action.h"
#include "model/introduction.h"
#include "model/refusal.h"
#include "model/step.h"
#include "protocol/dialect.h"
#include "protocol/reply.h"

namespace redlin::model {

// At least one is present. With both, the action is an unwatch, and `reply` is the answer.
struct Dispatch {
  std::optional<Reply> reply;  // To be equivalent() to the observed one.
  std::optional<Action> action;
};

class Connection {
 public:
  Connection() = default;
  // Connections with different numbers never use the same WatchId.
  explicit Connection(std::uint32_t number) : watch_(WatchId{number} << 32U) {}

  // `observed`, the recorded reply if there is one, settles refusals and the points that the dialect leaves
  // open. Throws Unjudgeable.
  Dispatch receive(const Command& command, const Dialect& dialect, const Reply* observed = nullptr,
                   const Settings& settings = unconfigured_server);

  // Must follow each transaction action before the next command, since a SELECT or a HELLO in the queue
  // counts only if it ran. `reply` is null when it is not known. Does nothing for other actions.
  void on_exec_reply(const Action& action, const Reply* reply);

  // The client is gone. Gives the action that ends its watch, if it has one.
  std::optional<Action> close();

  // These throw Unjudgeable if it is not known.
  [[nodiscard]] Protocol protocol() const;
  [[nodiscard]] const Subscriptions& subscriptions() const;

  bool operator==(const Connection&) const = default;
  friend std::uint64_t hash(const Connection& connection);

 private:
  Dispatch reject(const Command& command, Reply error);
  Dispatch misplaced(const Dialect& dialect, Reply error);
  Dispatch watch(const Command& command);
  Dispatch exec(const Reply* observed);
  Dispatch end_transaction(Reply reply);
  Dispatch run_now(const Command& command, const Settings& settings, const Reply* observed);
  [[nodiscard]] bool was_refused(const CommandSpec* spec, Args args, const Dialect& dialect,
                                 const Reply& observed) const;
  void follow_introduction(Args args, const Reply* reply, bool surely_ran);
  void follow_subscription(Args args, bool surely_ran);
  [[nodiscard]] bool in_subscribed_mode() const;
  Action take_watch(Action::Kind kind);
  [[nodiscard]] int database() const;

  std::optional<int> database_ = 0;  // Unknown after a transaction that may or may not have run a SELECT.
  std::optional<Protocol> protocol_ = Protocol::resp2;            // The same for a HELLO.
  std::optional<Subscriptions> subscriptions_ = Subscriptions();  // And for a SUBSCRIBE.
  // Unknown at first, as a history may leave out how its clients connected.
  std::optional<std::string> name_;
  WatchId watch_ = 0;
  std::vector<WatchedKey> watched_;
  bool in_multi_ = false;
  Tristate doomed_ = Tristate::no;  // EXEC will answer EXECABORT.
  std::vector<Command> queue_;
};

std::uint64_t hash(const Connection& connection);

}  // namespace redlin::model
