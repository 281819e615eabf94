#include "harness/targets/server/server_transport.h"

#include <algorithm>

#include "harness/targets/server/introspection.h"
#include "protocol/command_table.h"
#include "protocol/text.h"
#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

// What a client may have changed about its connection. When in doubt it assumes a change, as the server may
// be faulty.
struct ConnectionChanges {
  TransactionParser parser;
  bool may_be_in_multi = false;
  bool watched = false;
  bool selected = false;
  bool chose_protocol = false;
  bool subscribed = false;
  bool other = false;  // Such as a name or a login.

  void add(const Operation& operation) {
    if (operation.is_push || !operation.reply) {
      other = true;
      return;
    }
    const Command& command = operation.command;
    const CommandSpec* spec = find_command(command.args());
    const TransactionRole role = parser.next(command, &*operation.reply);
    if (spec == nullptr) {
      other |= !operation.reply->is<Error>();
    } else if (spec->name == "MULTI") {
      may_be_in_multi = true;
    } else if (role == TransactionRole::ending || spec->name == "RESET") {
      // A faulty server may answer as if the transaction had ended, and go on queueing for the next round.
      const bool surely_ended = command.size() == 1 && spec->name != "RESET" &&
                                !operation.reply->is<Error>() && *operation.reply != Reply(Status{"QUEUED"});
      may_be_in_multi &= !surely_ended;
    } else if (spec->has(CommandSpec::runs_script)) {
      // Kvrocks lets a script's MULTI or WATCH take hold of its caller's connection.
      watched = true;
      const auto has_multi = [](std::string_view word) {
        return word.find("MULTI") != std::string_view::npos;
      };
      other |= spec->name.starts_with("EVALSHA") || std::ranges::any_of(command.args(), has_multi);
    } else if (spec->name == "WATCH") {
      watched = true;
    } else if (spec->name == "SELECT") {
      selected = true;
    } else if (spec->has(CommandSpec::changes_subscriptions)) {
      subscribed = true;
    } else if (spec->name == "HELLO" && command.size() <= 2) {
      chose_protocol = true;
    } else if (spec->family == Family::connection) {
      other |= spec->name != "PING" && spec->name != "ECHO";
    }
  }
};

bool shows_demotion(const Reply& reply) {
  const std::string_view code = error_code_of(reply);
  return code == "READONLY" || code == "MASTERDOWN" || code == "LOADING" || code == "UNBLOCKED";
}

class ServerTransport final : public Transport {
 public:
  ServerTransport(ServerTransportFactory& transports, Route route, Scheduler& scheduler)
      : transports_(transports), route_(route), connection_(route.node->take(scheduler)) {}

  void send(std::span<const Command> commands, bool torn) override {
    if (transports_.is_deposed())
      throw TransportFailure(TransportFailure::Cause::deposed, "was replaced as primary");
    for (const Command& command : commands) {
      if (route_.asking) ask_before(command);
      if (torn && &command == &commands.back()) {
        connection_->queue_first_half(command);
      } else {
        connection_->queue(command);
      }
    }
    connection_->flush();
  }

  bool receive(std::vector<Answer>& answers, std::int64_t patience_ns) override {
    const std::size_t before = answers.size();
    if (!connection_->receive(answers, patience_ns)) return false;
    for (const Answer& answer : std::span(answers).subspan(before)) {
      if (!answer.reply) continue;
      const Reply& reply = *answer.reply;
      if (transports_.follows_failovers && shows_demotion(reply)) {
        const std::string message = "answered " + printable(error_code_of(reply));
        // What follows may be a replica's data.
        answers.resize(&answer - answers.data());
        throw TransportFailure(TransportFailure::Cause::deposed, message);
      }
      if (transports_.follows_redirections) continue;
      if (const Array* parts = reply.as<Array>())
        transports_.saw_partial_redirection |= std::ranges::any_of(*parts, is_redirection);
      if (is_redirection(reply) && !transports_.saw_partial_redirection)
        throw TransportFailure(TransportFailure::Cause::moved,
                               "answered " + printable(reply.as<Error>()->code()));
    }
    return true;
  }

  bool close_now() override { return connection_->close_gracefully(transports_.close_ends_commands); }

  void release(std::span<const Operation> operations) override {
    ConnectionChanges changes;
    for (const Operation& operation : operations) changes.add(operation);
    if (changes.subscribed) {
      // Once the server has closed its end too, no later round can count this subscriber.
      close_now();
      return;
    }
    if (changes.may_be_in_multi || changes.other || route_.asking || transports_.is_deposed() ||
        (!operations.empty() && !connection_->settled()))
      return;
    if (changes.watched && !transports_.has_unwatch) return;
    // These go out with the next borrower's first pipeline, so they cost no round trip.
    if (changes.watched) connection_->queue({"UNWATCH"}, true);
    if (changes.chose_protocol && !transports_.needs_hello) connection_->queue({"HELLO", "2"}, true);
    if (changes.selected)
      connection_->queue({"SELECT", std::to_string(route_.node->endpoint().database)}, true);
    route_.node->give_back(std::move(connection_));
  }

 private:
  // An ASKING before MULTI lasts to the end of the transaction, and one inside would be queued.
  void ask_before(const Command& command) {
    if (!asked_.in_multi()) connection_->queue({"ASKING"}, true);
    asked_.next(command);
  }

  ServerTransportFactory& transports_;
  Route route_;
  std::unique_ptr<ClientConnection> connection_;
  TransactionParser asked_;  // Follows the commands that are sent while the route needs ASKING.
};

}  // namespace

ServerTransportFactory::ServerTransportFactory(Deployment& deployment, FailoverFollower* failover,
                                               std::string key_prefix, bool is_cluster)
    : deployment_(deployment), failover_(failover), key_prefix_(std::move(key_prefix)) {
  follows_failovers = failover != nullptr;
  if (follows_failovers) {
    primary_ = failover->primary_for(key_prefix_);
    routes = {primary_.route};
  } else if (is_cluster) {
    routes = {deployment.locate(key_prefix_)};
  } else {
    for (ConnectionPool* entry : deployment.entries()) routes.push_back({entry});
  }
}

std::unique_ptr<Transport> ServerTransportFactory::connect(std::size_t client, Scheduler& scheduler) {
  Route route = client >= first_on_replica ? Route{deployment_.replicas()[client - first_on_replica]}
                                           : routes[client % routes.size()];
  if (const auto asked = asked_routes_.extract(client)) route = asked.mapped();
  return std::make_unique<ServerTransport>(*this, route, scheduler);
}

void ServerTransportFactory::redirect(std::size_t client, const Error& redirection) {
  const Route route = deployment_.redirected(*routes.front().node, redirection);
  (route.asking ? asked_routes_[client] : routes.front()) = route;
}

bool ServerTransportFactory::follow_failover() {
  const std::optional<Primary> next = failover_->successor_of(primary_, key_prefix_);
  if (!next) return false;
  primary_ = *next;
  routes = {primary_.route};
  return true;
}

}  // namespace redlin
