#include "model/server.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "model/commands/commands.h"

namespace redlin::model {
namespace {

constexpr std::int64_t server_ns_per_ms = 1'000'000;

// None if it lies beyond the clock's range.
std::optional<std::int64_t> ms_after(std::int64_t start_ns, std::int64_t ms) {
  if (ms >= (std::numeric_limits<std::int64_t>::max() - start_ns) / server_ns_per_ms) return std::nullopt;
  return start_ns + (ms * server_ns_per_ms);
}

// Writes through to a store, and can take its writes back.
class UndoableStore final : public Store {
 public:
  explicit UndoableStore(MemoryStore& store) : store_(&store) {}

  const KeyState& read(Key key) override { return store_->read(key); }
  void write(Key key, KeyState key_state) override {
    before_.try_emplace({key.database, std::string(key.name)}, store_->read(key));
    store_->write(key, std::move(key_state));
  }
  std::vector<Key> keys() override { return store_->keys(); }
  std::optional<std::string_view> script_source(std::string_view sha1) override {
    return store_->script_source(sha1);
  }
  void remember_script(std::string_view sha1, std::string_view source) override {
    store_->remember_script(sha1, source);
  }

  void undo() {
    for (auto& [key, key_state] : before_) store_->write({key.first, key.second}, std::move(key_state));
    before_.clear();
  }

 private:
  MemoryStore* store_;
  std::map<std::pair<int, std::string>, KeyState> before_;
};

// Collects the messages of one client's action.
class ConnectionBroker final : public Broker {
 public:
  ConnectionBroker(const std::map<Server::ClientId, Connection>& connections, Server::ClientId client)
      : connections_(&connections), client_(client) {}

  void set_subscriptions(const Subscriptions& subscriptions) override { own_ = subscriptions; }
  std::int64_t publish(const ChannelMessage& published) override {
    const auto before = std::ssize(messages_);
    for (const auto& [client, connection] : *connections_) {
      for (const ChannelMessage& message : subscriptions_of(client, connection).messages_for(published))
        messages_.push_back({client, push_of(message), true});
    }
    return std::ssize(messages_) - before;
  }
  std::vector<Subscriptions> subscribers() override {
    std::vector<Subscriptions> all;
    for (const auto& [client, connection] : *connections_)
      all.push_back(subscriptions_of(client, connection));
    return all;
  }
  [[nodiscard]] bool knows_all_subscribers(std::string_view /*name*/) const override { return true; }

  // It can then serve another try at the action.
  std::vector<Server::Delivery> take_messages() {
    own_.reset();
    return std::exchange(messages_, {});
  }

 private:
  [[nodiscard]] const Subscriptions& subscriptions_of(Server::ClientId client,
                                                      const Connection& connection) const {
    return client == client_ && own_ ? *own_ : connection.subscriptions();
  }

  const std::map<Server::ClientId, Connection>* connections_;
  Server::ClientId client_;
  std::optional<Subscriptions> own_;  // Its connection learns of a transaction's changes only at the end.
  std::vector<Server::Delivery> messages_;
};

// Applies the action along the first path that gives `expected`. If none does, changes nothing.
std::optional<Reply> apply_as_expected(const Action& action, MemoryStore& store, ConnectionBroker& broker,
                                       Choices& choices, StepEnvironment environment, const Reply& expected) {
  environment.observed = &expected;
  UndoableStore attempt(store);
  do {
    auto reply = apply(action, attempt, choices, environment);
    if (reply && equivalent(*reply, expected)) return reply;
    attempt.undo();
    broker.take_messages();
  } while (choices.next());
  return std::nullopt;
}

}  // namespace

Server::Server(const Dialect& dialect, std::uint64_t seed, std::int64_t epoch_ns)
    : dialect_(&dialect), seeded_(seed), epoch_ns_(epoch_ns) {}

std::optional<Reply> Server::execute(ClientId client, const Command& command, const Reply* expected) {
  if (expected == nullptr) return run(client, command, seeded_, nullptr);
  Choices first_path;
  auto reply = run(client, command, first_path, expected);
  has_guessed_ |= first_path.next();
  return reply;
}

std::optional<Reply> Server::execute(ClientId client, const Command& command, Choices& choices) {
  return run(client, command, choices, nullptr);
}

StepEnvironment Server::environment() const {
  static const Settings in_any_locale = [] {
    Settings settings = default_settings();
    settings.collates_by_bytes.reset();
    return settings;
  }();
  return {.dialect = dialect_,
          .settings = &in_any_locale,
          .call_ns = now_ns_,
          .return_ns = now_ns_,
          .epoch_ns = epoch_ns_,
          .clock_is_exact = true,
          .reply_is_used = true};
}

std::optional<Reply> Server::run(ClientId client, const Command& command, Choices& choices,
                                 const Reply* expected) {
  Connection& connection = connections_.try_emplace(client, client).first->second;
  auto [reply, action] = connection.receive(command, *dialect_, expected);
  if (!action) return reply;
  store_.sweep();

  ConnectionBroker broker(connections_, client);
  StepEnvironment now = environment();
  now.broker = &broker;
  std::string wait_note;
  now.wait_note = &wait_note;
  std::optional<Reply> outcome;
  if (expected != nullptr && !reply)
    outcome = apply_as_expected(*action, store_, broker, choices, now, *expected);
  if (!outcome) outcome = apply(*action, store_, choices, now);
  if (reply) return reply;
  if (!outcome) {
    const std::int64_t timeout = timeout_ms(command.args()).value_or(0);
    waiters_.push_back({client, std::move(*action), timeout > 0 ? ms_after(now_ns_, timeout) : std::nullopt,
                        std::move(wait_note)});
    return std::nullopt;
  }
  connection.on_exec_reply(*action, &*outcome);
  for (Delivery& message : broker.take_messages()) {
    message.reply = in_protocol(std::move(message.reply), connections_.at(message.client).protocol());
    deliveries_.push_back(std::move(message));
  }
  serve_waiters(choices);
  return outcome;
}

// Serving one waiter may feed an earlier one, as BLMOVE does, so each success starts the round again.
void Server::serve_waiters(Choices& choices) {
  for (auto waiter = waiters_.begin(); waiter != waiters_.end();) {
    StepEnvironment woken = environment();
    woken.wait_note = &waiter->note;
    if (auto reply = resume(waiter->action, store_, choices, woken)) {
      deliveries_.push_back({waiter->client, std::move(*reply)});
      waiters_.erase(waiter);
      waiter = waiters_.begin();
    } else {
      ++waiter;
    }
  }
}

std::vector<Server::Delivery> Server::take_deliveries() { return std::exchange(deliveries_, {}); }

bool Server::is_blocked(ClientId client) const {
  return std::ranges::find(waiters_, client, &Waiter::client) != waiters_.end();
}

void Server::disconnect(ClientId client) {
  std::erase_if(waiters_, [&](const Waiter& waiter) { return waiter.client == client; });
  std::erase_if(deliveries_, [&](const Delivery& delivery) { return delivery.client == client; });
  auto connection = connections_.extract(client);
  if (!connection) return;
  if (const auto unwatch = connection.mapped().close()) apply(*unwatch, store_, seeded_, environment());
}

void Server::advance_to(std::int64_t now_ns) {
  now_ns_ = std::max(now_ns_, now_ns);
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    const bool due = waiter.timeout_at_ns && *waiter.timeout_at_ns <= now_ns_;
    if (due) deliveries_.push_back({waiter.client, in_protocol(null_array, waiter.action.protocol)});
    return due;
  });
  // A stream may have expired, or a pending entry may have become idle.
  serve_waiters(seeded_);
}

std::optional<std::int64_t> Server::next_timeout_ns() const {
  std::optional<std::int64_t> first;
  for (const Waiter& waiter : waiters_) {
    if (waiter.timeout_at_ns && (!first || waiter.timeout_at_ns < first)) first = waiter.timeout_at_ns;
  }
  return first;
}

bool Server::operator==(const Server& other) const {
  return now_ns_ == other.now_ns_ && store_ == other.store_ && connections_ == other.connections_ &&
         waiters_ == other.waiters_ && deliveries_ == other.deliveries_;
}

std::uint64_t hash(const Server& server) {
  std::uint64_t result = mix(hash(server.store_), static_cast<std::uint64_t>(server.now_ns_));
  for (const auto& [client, connection] : server.connections_) result = mix(result, hash(connection));
  for (const Server::Waiter& waiter : server.waiters_) result = mix(result, waiter.client);
  return mix(result, server.deliveries_.size());
}

}  // namespace redlin::model
