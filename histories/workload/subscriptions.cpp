// Patterns with subscribers. A client reads its messages only while it awaits a reply, so each subscriber
// ends with a command.
#include <string>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

constexpr std::uint32_t publisher = 1;
constexpr std::array<std::uint32_t, 2> subscribers{0, 2};

// The channels of one round, and the kinds of subscription that it uses.
class Channels {
 public:
  explicit Channels(RoundBuilder& round) : round_(round) {
    round.use_unique_values();
    round.generator().focus(bit_of(Type::string), 2);
    for (const SubscriptionKind& kind : subscription_kinds) {
      if (round.may_use(kind.subscribe) && round.random().percent(55)) kinds_.push_back(&kind);
    }
    if (kinds_.empty()) kinds_.push_back(subscription_kinds.data());
  }

  Command subscription(bool subscribes) {
    const SubscriptionKind& kind = *round_.random().pick(kinds_);
    std::vector<std::string> words{std::string(subscribes ? kind.subscribe : kind.unsubscribe)};
    for (auto count = round_.random().one_of({1U, 1U, 2U, subscribes ? 1U : 0U}); count > 0; --count)
      words.push_back(name(kind.is_pattern));
    return Command(words);
  }

  Command message() {
    auto& generator = round_.generator();
    return {round_.random().pick(kinds_)->publish, name(false),
            round_.random().percent(90) ? generator.value() : generator.member()};
  }

  Command count() {
    const auto roll = round_.random().below(20);
    if (roll == 0 && round_.settings().capabilities.exclusive) return {"PUBSUB", "NUMPAT"};
    const bool of_shards = round_.random().pick(kinds_)->publish == "SPUBLISH";
    if (roll < 7) return {"PUBSUB", of_shards ? "SHARDCHANNELS" : "CHANNELS", name(true)};
    return {"PUBSUB", of_shards ? "SHARDNUMSUB" : "NUMSUB", name(false), name(false)};
  }

  [[nodiscard]] Commands end_of_subscriptions() const {
    Commands commands;
    for (const SubscriptionKind* kind : kinds_) commands.push_back({kind->unsubscribe});
    return commands;
  }

 private:
  std::string name(bool is_pattern) {
    auto& random = round_.random();
    return round_.generator().prefixed(is_pattern ? random.one_of({"c*", "?0", "c[01]", "c0", "[C]?"})
                                                  : random.one_of({"c0", "c0", "c1"}));
  }

  RoundBuilder& round_;
  std::vector<const SubscriptionKind*> kinds_;
};

// Sends the command alone, or beside a write in a transaction or a script, which may or may not run.
Commands beside_a_write(RoundBuilder& round, const Command& command) {
  auto& random = round.random();
  auto& generator = round.generator();
  const TypedKey key = generator.some_key();
  Commands body = {generator.change(key), command};
  if (random.percent(50)) std::swap(body[0], body[1]);
  const auto roll = random.below(20);
  if (roll < 8) return {command};
  if (roll < 10 && round.may_use("EVAL")) return {pass_through(round, command)};
  if (roll < 12 && round.may_use("EVAL"))
    return {PassThroughScript{.kind = PassThroughScript::Kind::pair, .commands = body}.command()};
  Commands commands = transaction(std::move(body));
  if (roll == 12) commands.back() = control().discard;
  if (roll == 13) commands.insert(commands.end() - 1, round.malformed());
  if (roll == 14 || roll == 15)
    commands.insert(commands.begin(), {{"WATCH", generator.name(key)}, generator.change(key)});
  return commands;
}

// A subscriber that speaks RESP2 may send little but subscriptions.
void choose_protocols(RoundBuilder& round) {
  for (const std::uint32_t client : subscribers) {
    if (round.random().percent(35)) round.send(client, {control().hello_3});
  }
}

}  // namespace

void subscriber_against_publisher(RoundBuilder& round) {
  auto& random = round.random();
  Channels channels(round);
  choose_protocols(round);
  for (std::uint32_t turn = 0, turns = random.between(6, 14); turn < turns; ++turn) {
    const std::uint32_t subscriber = random.pick(subscribers);
    const auto roll = turn < 2 ? 0 : random.below(40);
    if (roll < 11) {
      Commands commands = beside_a_write(round, channels.subscription(roll < 7));
      // A subscription that is only queued must get no message yet.
      if (commands.size() > 1 && random.percent(40)) {
        round.send(subscriber, {commands.begin(), commands.end() - 1});
        round.send(publisher, {channels.message()});
        commands = {commands.back()};
      }
      round.send(subscriber, std::move(commands));
    } else if (roll < 31) {
      round.send(roll < 28 ? publisher : subscriber, beside_a_write(round, channels.message()));
    } else if (roll < 35) {
      round.send(publisher, beside_a_write(round, channels.count()));
    } else if (roll < 39) {
      round.send(subscriber,
                 {roll < 37 ? control().ping : round.generator().read(round.generator().some_key())});
    } else {
      round.send(subscriber, {control().reset});
    }
  }
  for (const std::uint32_t client : subscribers) round.send(client, channels.end_of_subscriptions());
  round.send(publisher, {channels.message()});
  for (const std::uint32_t client : subscribers) round.send(client, {control().ping});
}

// Two clients publish while two others come and go.
void publish_race(RoundBuilder& round) {
  auto& random = round.random();
  Channels channels(round);
  choose_protocols(round);
  std::vector<Commands> per_client(4);
  for (const std::uint32_t client : subscribers) {
    round.send(client, {channels.subscription(true)});
    for (auto count = random.below(8); count > 0; --count)
      per_client[client].push_back(random.percent(30) ? control().ping
                                                      : channels.subscription(random.percent(55)));
    while (per_client[client + 1].size() < 20)
      extend(per_client[client + 1], beside_a_write(round, channels.message()));
  }
  round.race(std::move(per_client), std::min(round.swarm().pipeline_depth, 4U));
  for (const std::uint32_t client : subscribers) round.send(client, channels.end_of_subscriptions());
}

}  // namespace redlin::workload
