#include <algorithm>
#include <unordered_set>

#include "checker/redis/fold.h"
#include "model/connection.h"
#include "model/memory_store.h"
#include "model/step.h"
#include "tests/checker/core/oracle/oracle.h"
#include "tests/checker/core/oracle/wires.h"

namespace redlin::oracle {
namespace {

struct World {
  struct Client {
    model::Connection connection;
    std::size_t done = 0;
    std::optional<model::Action> waiting;
    bool operator==(const Client&) const = default;
  };
  model::MemoryStore store;
  std::vector<Client> clients;
  std::vector<Wire> wires;             // Of each client.
  std::vector<std::uint32_t> waiting;  // The blocked clients, oldest first.
  std::int64_t now_ns = 0;
  bool operator==(const World&) const = default;
};

struct WorldHash {
  std::size_t operator()(const World& world) const {
    auto sum = hash(world.store);
    for (const auto& client : world.clients) sum = model::mix(sum, client.done);
    return sum;
  }
};

class BruteForce {
 public:
  BruteForce(const History& history, Waiters waiters)
      : history_(history),
        waiters_(waiters),
        dialect_(dialect_of(history.header.server)),
        sent_(history.clients.size()),
        arrivals_(arrivals_of(history)) {
    for (const auto& operation : history.operations) {
      if (!operation.is_push) sent_[operation.client].push_back(&operation);
      end_ns_ = std::max(end_ns_, operation.lost ? operation.call_ns : operation.return_ns);
    }
    // The model lets each step pick its own instant, so an idle WATCH with a long interval could find a key
    // dead sooner than it can be. Folding drops such a WATCH, and is the more exact for it.
    const auto sets_deadline = [](const Operation& operation) {
      return operation.command[0].find("EXPIRE") != std::string_view::npos ||
             operation.command[0].ends_with("ETEX") ||
             (operation.command[0] == "EVAL" &&
              operation.command[1].find("EXPIRE") != std::string_view::npos) ||
             (operation.command[0] == "EVAL" && operation.command[1].find("PX") != std::string_view::npos) ||
             (operation.command[0] == "SET" && operation.command.size() > 3);
    };
    if (std::ranges::none_of(history.operations, sets_deadline)) return;
    for (const auto& operation : history.operations) idle_.insert(&operation);
    for (const auto& step : fold(history, dialect_, default_settings()).steps)
      idle_.erase(&history.operations[step.operation]);
  }

  std::optional<bool> run() {
    World world{.wires = std::vector<Wire>(sent_.size())};
    for (std::uint32_t client = 0; client < sent_.size(); ++client)
      world.clients.push_back({model::Connection(client)});
    if (can_finish(world)) return true;
    return uncertain_ ? std::nullopt : std::optional(false);
  }

 private:
  bool can_finish(const World& world) {
    if (!seen_.insert(world).second) return false;
    bool finished = true;
    for (std::uint32_t client = 0; client < sent_.size(); ++client) {
      if (is_written_whole(world, client)) continue;
      if (arrivals_[client][world.wires[client].written]->return_ns < world.now_ns) return false;
      finished = false;
    }
    for (std::uint32_t client = 0; client < sent_.size() && !finished; ++client) {
      if (can_finish_after_step(world, client) || can_finish_after_closing(world, client)) return true;
    }
    return finished;
  }

  [[nodiscard]] bool is_written_whole(const World& world, std::uint32_t client) const {
    return world.wires[client].written == arrivals_[client].size();
  }

  bool can_finish_after_step(const World& world, std::uint32_t client) {
    if (world.clients[client].done == sent_[client].size() || world.wires[client].is_closed) return false;
    if (waiters_ == Waiters::in_turn && overtakes_waiter(world, client)) return false;
    if (auto after = world; try_step([&] { return refuse_unseen(after, client); }) && can_finish(after))
      return true;
    model::Choices choices;
    for (bool more = true; more; more = choices.next()) {
      auto after = world;
      if (try_step([&] { return step(after, client, choices); }) && can_finish(after)) return true;
    }
    uncertain_ |= !choices.sampled().empty();
    return false;
  }

  bool can_finish_after_closing(const World& world, std::uint32_t client) {
    if (world.wires[client].subscriptions.empty() || !is_written_whole(world, client)) return false;
    auto after = world;
    after.wires[client] = {.written = arrivals_[client].size(), .is_closed = true};
    return can_finish(after);
  }

  [[nodiscard]] bool overtakes_waiter(const World& world, std::uint32_t client) const {
    for (const std::uint32_t waiter : world.waiting) {
      if (waiter == client) return false;
      const Operation& pop = *sent_[waiter][world.clients[waiter].done];
      if (!pop.reply || !pop.reply->is<Null>()) continue;
      auto store = world.store;
      model::Choices choices;
      const model::StepEnvironment now{
          .dialect = &dialect_, .call_ns = pop.call_ns, .return_ns = pop.call_ns};
      if (model::resume(*world.clients[waiter].waiting, store, choices, now)) return true;
    }
    return false;
  }

  // The client's next command got no reply, and the server, loading its data or busy, refused it.
  bool refuse_unseen(World& world, std::uint32_t number) const {
    auto& client = world.clients[number];
    const auto& operation = *sent_[number][client.done];
    if (!operation.lost || client.waiting) return false;
    const CommandSpec* spec = find_command(operation.command.args());
    const Reply refusal = Error{spec != nullptr && spec->family == Family::pubsub ? "BUSY" : "LOADING"};
    const auto dispatch = client.connection.receive(operation.command, dialect_, &refusal);
    model::Choices choices;
    // The connection leaves a script's refusal to its step.
    const bool is_script = !dispatch.reply && operation.command[0].starts_with("EVAL");
    if (dispatch.reply != refusal && !is_script) return false;
    if (dispatch.action && !is_script)
      model::apply(*dispatch.action, world.store, choices, {.dialect = &dialect_});
    ++client.done;
    return true;
  }

  template <class Step>
  bool try_step(Step take_step) {
    try {
      return take_step();
    } catch (const model::Unjudgeable&) {
      uncertain_ = true;
      return false;
    }
  }

  bool step(World& world, std::uint32_t number, model::Choices& choices) const {
    auto& client = world.clients[number];
    const auto& operation = *sent_[number][client.done];
    world.now_ns = std::max(world.now_ns, operation.call_ns);
    if (operation.return_ns < world.now_ns) return false;
    const Reply* observed = operation.reply ? &*operation.reply : nullptr;
    model::StepEnvironment environment{.dialect = &dialect_,
                                       .call_ns = operation.call_ns,
                                       .return_ns = std::min(operation.return_ns, end_ns_),
                                       .epoch_ns = history_.header.epoch_ns};
    environment.observed = observed;
    WireBroker broker(history_.header, arrivals_, world.wires, number, world.now_ns);
    environment.broker = &broker;

    std::optional<Reply> reply;
    if (client.waiting) {
      if (observed != nullptr && observed->is<Null>()) {
        const auto due_ns = operation.call_ns + model::least_wait_ns(operation.command.args());
        world.now_ns = std::max(world.now_ns, std::min(due_ns, operation.return_ns));
      }
      reply = model::resume(*client.waiting, world.store, choices, environment);
      if (!reply) return false;
      client.waiting.reset();
      std::erase(world.waiting, number);
    } else {
      auto dispatch = client.connection.receive(operation.command, dialect_, observed);
      if (idle_.contains(&operation) && !dispatch.reply) dispatch = {Status{"OK"}};
      if (dispatch.action && !idle_.contains(&operation)) {
        reply = model::apply(*dispatch.action, world.store, choices, environment);
        client.connection.on_exec_reply(*dispatch.action, observed);
      }
      if (dispatch.reply) reply = dispatch.reply;
      if (reply == Reply(Status{"RESET"})) broker.set_subscriptions({});
      if (!reply) {
        // A pop that timed out has waited from here to its reply.
        const auto arrived_by_ns = operation.return_ns - model::least_wait_ns(operation.command.args());
        const bool timed_out = observed != nullptr && observed->is<Null>();
        if (waiters_ == Waiters::in_turn && timed_out && world.now_ns > arrived_by_ns) return false;
        client.waiting = dispatch.action;
        world.waiting.push_back(number);
        return true;
      }
    }
    ++client.done;
    return broker.write_reply() && (observed == nullptr || equivalent(*reply, *observed));
  }

  const History& history_;
  Waiters waiters_;
  const Dialect& dialect_;
  std::vector<std::vector<const Operation*>> sent_;
  Arrivals arrivals_;
  std::unordered_set<World, WorldHash> seen_;
  std::unordered_set<const Operation*> idle_;
  std::int64_t end_ns_ = 0;  // Nothing that is seen can have happened later.
  bool uncertain_ = false;
};

}  // namespace

std::optional<bool> is_linearizable(const History& history, Waiters waiters) {
  return BruteForce(history, waiters).run();
}

}  // namespace redlin::oracle
