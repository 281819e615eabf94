// The model's values, its footprints and its server.
#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "checker/redis/footprint.h"
#include "model/server.h"
#include "protocol/text.h"
#include "tests/model/odd_commands.h"

namespace redlin::model {
namespace {

TEST(Sequence, ActsAsAVectorAndIgnoresItsShape) {
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  List list;
  std::vector<std::string> plain;
  for (int round = 0; round < 1500; ++round) {
    const List before = list;
    const auto plain_before = plain;
    const std::string item = std::to_string(random() % 3);
    const std::size_t index = random() % (plain.size() + 1);
    const auto place = plain.begin() + static_cast<std::ptrdiff_t>(index);
    if (index == plain.size() || random() % 2 == 0) {
      list.insert(index, item);
      plain.insert(place, item);
    } else if (random() % 4 == 0) {
      list.replace(index, item);
      *place = item;
    } else {
      list.erase(index);
      plain.erase(place);
    }
    ASSERT_EQ(list.items(), plain);
    ASSERT_EQ(before.items(), plain_before);
    ASSERT_EQ(list == before, plain == plain_before);
    ASSERT_EQ(list.hash() == before.hash(), plain == plain_before);
    if (round % 20 != 0) continue;
    List rebuilt;
    for (const std::string& element : plain) rebuilt.push_back(element);
    ASSERT_TRUE(rebuilt == list && rebuilt.hash() == list.hash());
  }
}

TEST(Sequence, TalliesLongItemsOnceHoweverManyCopiesShareThem) {
  const std::size_t before = LongItemTally::total_bytes();
  {
    List list;
    list.push_back(std::string(1000, 'x'));
    list.push_back("short");
    const std::vector<List> copies(3, list);
    EXPECT_EQ(LongItemTally::total_bytes(), before + 1000);
  }
  EXPECT_EQ(LongItemTally::total_bytes(), before);
}

TEST(Sequence, ComparesItemsWhenHashesCollide) {
  const auto constant = [](int /*item*/) { return std::uint64_t{1}; };
  Sequence<int, decltype(constant)> first;
  for (int i = 0; i < 50; ++i) first.push_back(i);
  for (std::size_t i = 0; i < first.size(); ++i) {
    auto second = first;
    second.replace(i, -1);
    EXPECT_FALSE(first == second);
    second.erase(i);
    second.insert(i, first[i]);
    EXPECT_TRUE(first == second);
  }
}

// Holds a step to its footprint.
class FootprintGuard final : public Store {
 public:
  FootprintGuard(MemoryStore& store, const KeyFootprint& footprint)
      : store_(&store), footprint_(&footprint) {}

  const KeyState& read(Key key) override {
    const KeyAccess listed = find(key);
    EXPECT_TRUE(listed.watched || listed.access != KeyAccessKind::none) << "reads " << key.name;
    return store_->read(key);
  }
  void write(Key key, KeyState key_state) override {
    const KeyState& old = store_->read(key);
    const KeyAccess listed = find(key);
    const bool only_watchers =
        listed.watched && key_state.value == old.value && key_state.deadline == old.deadline;
    const bool expiry =
        (old.deadline && key_state.lingers) || (old.expiring_fields() != nullptr && !key_state.value);
    EXPECT_TRUE(listed.access >= KeyAccessKind::write || only_watchers || expiry) << "writes " << key.name;
    EXPECT_TRUE(!key_state.deadline || old.deadline || footprint_->may_set_deadline ||
                footprint_->may_move_deadline);
    store_->write(key, std::move(key_state));
  }
  std::vector<Key> keys() override {
    EXPECT_NE(footprint_->every_key, KeyAccessKind::none);
    return store_->keys();
  }
  std::optional<std::string_view> script_source(std::string_view sha1) override {
    return store_->script_source(sha1);
  }
  void remember_script(std::string_view sha1, std::string_view source) override {
    store_->remember_script(sha1, source);
  }

 private:
  [[nodiscard]] KeyAccess find(Key key) const {
    KeyAccess found{key, footprint_->every_key};
    for (const KeyAccess& listed : footprint_->keys) {
      if (listed.key == key) found = {key, std::max(listed.access, found.access), listed.watched};
    }
    for (const CodeAccess& code : footprint_->code) {
      if (code.key == key)
        found.access = code.kind == CodeAccess::Kind::look_up ? KeyAccessKind::read : KeyAccessKind::write;
    }
    return found;
  }

  MemoryStore* store_;
  const KeyFootprint* footprint_;
};

// Runs the action on `store` within the footprint for its reply, and again with its overwritten keys missing.
void check_footprint(const Action& action, MemoryStore& store, const Reply& reply, bool reply_is_known) {
  ScriptIndex scripts;
  const KeyFootprint expected = key_footprint(action, reply_is_known ? &reply : nullptr, scripts);
  MemoryStore blanked = store;
  for (const KeyAccess& key : expected.keys) {
    if (key.access == KeyAccessKind::overwrite) blanked.write(key.key, {});
  }
  for (MemoryStore* start : {&store, &blanked}) {
    FootprintGuard guard(*start, expected);
    Choices choices;
    const auto again =
        apply(action, guard, choices,
              {.dialect = find_dialect("redis-8"), .observed = reply_is_known ? &reply : nullptr});
    EXPECT_TRUE(again && equivalent(*again, reply));
  }
  EXPECT_TRUE(store == blanked);
}

TEST(Step, GivesUpWhenItsCallerSaysSo) {
  const Action transaction{.kind = Action::Kind::transaction, .queue = std::vector(20, Command{"PING"})};
  const Action script{.command = {"EVAL", "for i = 1, 100000 do end", "0"}};
  for (const Action& action : {transaction, script}) {
    MemoryStore store;
    Choices choices;
    StepEnvironment environment{.dialect = find_dialect("redis-7.4"), .keep_going = [] { return true; }};
    EXPECT_FALSE(apply(action, store, choices, environment)->is<Error>());
    environment.keep_going = [] { return false; };
    EXPECT_THROW(apply(action, store, choices, environment), Unjudgeable);
  }
}

TEST(KeyFootprint, CoversAllThatAStepReadsAndWrites) {
  const Dialect& dialect = *find_dialect("redis-8");
  for (std::uint32_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    test::OddCommands odd(seed);
    std::vector<Command> commands = odd.setup();
    commands.insert(commands.end(), {odd.next(),
                                     odd.next(),
                                     {"WATCH", "a"},
                                     odd.next(),
                                     {"MULTI"},
                                     odd.next(),
                                     odd.next(),
                                     odd.next(),
                                     {"EXEC"}});
    MemoryStore store;
    Connection connection(1);
    for (const Command& command : commands) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ": " + show_command(command.args()));
      const auto action = connection.receive(command, dialect).action;
      if (!action) continue;
      MemoryStore scratch = store;
      Choices choices;
      const auto reply = apply(*action, scratch, choices, {.dialect = &dialect});
      if (!reply) continue;
      check_footprint(*action, store, *reply, !odd.one_in(4));
      connection.on_exec_reply(*action, &*reply);
    }
  }
}

TEST(KeyFootprint, IsNarrowedByTheReply) {
  const std::vector<std::tuple<Command, Reply, KeyAccessKind>> cases{
      {{"LPOP", "k"}, null_string, KeyAccessKind::read},
      {{"LPOP", "k"}, Bulk{"a"}, KeyAccessKind::write},
      {{"SETNX", "k", "v"}, Integer{0}, KeyAccessKind::read},
      {{"SET", "k", "v"}, Status{"OK"}, KeyAccessKind::overwrite},
      {{"SET", "k", "v", "GET"}, null_string, KeyAccessKind::write},
      {{"INCR", "k"}, Error{"ERR"}, KeyAccessKind::read},
      {{"ZADD", "k", "1", "m"}, Integer{0}, KeyAccessKind::write},
      {{"EVAL", "return redis.call('GET', KEYS[1])", "1", "k"}, null_string, KeyAccessKind::read},
      {{"EVAL", "return redis.call('INCR', KEYS[1])", "1", "k"}, Error{"ERR"}, KeyAccessKind::write},
  };
  ScriptIndex scripts;
  for (const auto& [command, reply, access] : cases) {
    const Action action{.command = command};
    const KeyFootprint found = key_footprint(action, &reply, scripts);
    EXPECT_EQ(found.keys.at(0).access, access) << show_command(command.args());
    EXPECT_FALSE(found.may_set_deadline || found.unproven_script) << show_command(command.args());
  }
}

TEST(KeyFootprint, CountsOnlyADeadlineThatCanFallInTheHistory) {
  const StepEnvironment ten_seconds{.return_ns = 10'000'000'000, .epoch_ns = 1'700'000'000'000'000'000};
  const std::vector<std::pair<Command, bool>> cases{
      {{"SET", "k", "v", "NX", "PX", "10000"}, true},
      {{"SET", "k", "v", "EX", "11"}, false},
      {{"GETEX", "k", "EXAT", "1700000005"}, true},
      {{"PEXPIREAT", "k", "1"}, false},
      {{"PSETEX", "k", "11", "v"}, true},
      {{"EXPIREAT", "k", "4102444800"}, false},
      {{"EXPIRE", "k", "9"}, true},
      {{"EXPIRE", "k", "-1"}, false},
  };
  ScriptIndex scripts;
  for (const auto& [command, counts] : cases) {
    EXPECT_EQ(key_footprint(Action{.command = command}, nullptr, scripts, &ten_seconds).may_set_deadline,
              counts)
        << show_command(command.args());
  }
}

std::string shown(const std::optional<Reply>& reply) { return reply ? show_reply(*reply) : "waits"; }

TEST(Server, ServesWaitersInTurnAfterTheWholeTransaction) {
  Server server(*find_dialect("redis-7.0"));
  EXPECT_EQ(shown(server.execute(1, {"BLPOP", "l", "0"})), "waits");
  EXPECT_EQ(shown(server.execute(2, {"BLPOP", "l", "1"})), "waits");
  for (const Command& command : {Command{"MULTI"}, {"RPUSH", "l", "a"}, {"LLEN", "l"}})
    server.execute(3, command);
  EXPECT_EQ(shown(server.execute(3, {"EXEC"})), "[1, 1]");
  EXPECT_TRUE(server.take_deliveries() == std::vector<Server::Delivery>({{1, Array{Bulk{"l"}, Bulk{"a"}}}}));
  server.advance_to(server.next_timeout_ns().value());
  EXPECT_TRUE(server.take_deliveries() == std::vector<Server::Delivery>({{2, null_array}}));
}

TEST(Server, ExpiresKeysByItsOwnClock) {
  Server server(*find_dialect("redis-7.0"));
  server.execute(1, {"SET", "k", "v", "PX", "10"});
  const std::int64_t dead_at_ns = server.now_ns() + 11'000'000;
  server.advance_to(dead_at_ns - 1);
  EXPECT_EQ(shown(server.execute(1, {"PTTL", "k"})), "(integer) 0");
  server.advance_to(dead_at_ns);
  EXPECT_EQ(shown(server.execute(1, {"GET", "k"})), "(nil)");
}

TEST(Server, ForgetsAClientThatDisconnects) {
  Server server(*find_dialect("redis-7.0"));
  const Server fresh = server;
  for (const Command& command : {Command{"WATCH", "k"}, {"MULTI"}, {"SET", "k", "v"}})
    server.execute(1, command);
  EXPECT_FALSE(server == fresh);
  server.disconnect(1);
  EXPECT_TRUE(server == fresh && hash(server) == hash(fresh));
}

TEST(Server, OffersEveryPickOrFollowsAnExpectedOne) {
  Server server(*find_dialect("redis-7.0"));
  server.execute(1, {"SADD", "s", "a", "b", "c"});
  std::set<std::string> picks;
  Choices choices;
  for (bool more = true; more; more = choices.next())
    picks.insert(shown(Server(server).execute(1, {"SPOP", "s"}, choices)));
  EXPECT_EQ(picks.size(), 3U);
  const Reply expected = Bulk{"b"};
  EXPECT_EQ(shown(server.execute(1, {"EVAL", "return redis.call('SPOP', 's')", "0"}, &expected)), "\"b\"");
  EXPECT_EQ(describe(server.store().at({0, "s"})), R"(set {"a", "c"})");
}

}  // namespace
}  // namespace redlin::model
