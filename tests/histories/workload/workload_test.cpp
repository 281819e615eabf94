#include "histories/workload/workload.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "histories/format/history_file.h"
#include "histories/workload/requirements.h"
#include "model/server.h"
#include "protocol/command_table.h"
#include "protocol/text.h"
#include "tests/support/properties.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

using testing::AllOf;
using testing::Gt;
using testing::IsEmpty;
using testing::Lt;
using Names = std::set<std::string_view>;

struct Sent {
  std::uint32_t client;
  Command command;
};

// One of the orders that a program allows.
std::vector<Sent> in_order(const Program& program) {
  std::multimap<std::uint32_t, Sent> by_phase;
  for (std::uint32_t client = 0; client < program.clients.size(); ++client) {
    for (const auto& pipeline : program.clients[client]) {
      for (const auto& command : pipeline.commands) by_phase.emplace(pipeline.phase, Sent{client, command});
    }
  }
  std::vector<Sent> order;
  for (const auto& entry : by_phase) order.push_back(entry.second);
  return order;
}

std::vector<Command> commands_in(const Program& program) {
  std::vector<Command> commands;
  for (const auto& sent : in_order(program)) commands.push_back(sent.command);
  return commands;
}

std::vector<Command> commands_of(const Workload& workload, std::uint64_t rounds) {
  std::vector<Command> commands;
  for (std::uint64_t round = 0; round < rounds; ++round)
    std::ranges::move(commands_in(workload.program(round, "p:")), std::back_inserter(commands));
  return commands;
}

std::ptrdiff_t count_named(const std::vector<Command>& commands, std::string_view name) {
  return std::ranges::count_if(commands, [&](const Command& command) { return is_word(command[0], name); });
}

// Update the digest with any change to the generator. It must then be the same under every compiler.
TEST(Workload, GivesTheSameProgramsEverywhere) {
  const Workload workload({.seed = 7, .capabilities = {.exclusive = true}});
  std::string text;
  for (std::uint64_t round = 0; round < 1500; ++round)
    text += format_history({.program = workload.program(round, "p:")});
  EXPECT_EQ(sha1_hex(text), "3507ce89dcd5bc461f263a54fd906edf59ea35b7");
  EXPECT_FALSE(Workload({.seed = 8}).program(0, "p:") == workload.program(0, "p:"));
}

TEST(Workload, StaysUnderItsPrefixAndToAFewScriptsOnASharedServer) {
  std::set<std::string> sources;
  for (const auto& [name, description] : workload_names()) {
    const Workload workload({.name = std::string(name), .seed = 1});
    for (std::uint64_t round = 0; round < (name == "mixed" ? 3000 : 300); ++round) {
      const auto program = workload.program(round, "p:");
      ASSERT_EQ(requirements_of(program).exclusive_because, "") << name << " round " << round;
      ASSERT_GT(command_count(program), 0U);
      for (const auto& [client, command] : in_order(program)) {
        if (command.size() > 2 && is_word(command[0].substr(0, 4), "EVAL")) sources.emplace(command[1]);
      }
    }
  }
  EXPECT_LT(sources.size(), 150U);
}

TEST(Workload, LeavesOutWhatTheTargetLacks) {
  const Capabilities capabilities{.lacks = {"EVAL", "LMOVE", "SET NX GET", "LPOP count", "RESET"},
                                  .cluster = true};
  const auto commands = commands_of(Workload({.capabilities = capabilities, .timed = false}), 2000);
  for (const auto* name : {"EVAL", "EVAL_RO", "EVALSHA", "LMOVE", "RESET", "SELECT", "MOVE"}) {
    EXPECT_EQ(count_named(commands, name), 0) << name;
  }
  std::set<std::string> shapes;
  for (const auto& command : commands) {
    if (command[0] == "LPOP") shapes.insert("LPOP with " + std::to_string(command.size() - 1));
    if (command[0] == "SET" && command.size() > 4 && command[4] == "GET")
      shapes.insert("SET GET " + std::string(command[3]));
  }
  EXPECT_TRUE(shapes.contains("LPOP with 1") && !shapes.contains("LPOP with 2"));
  EXPECT_TRUE(shapes.contains("SET GET XX") && !shapes.contains("SET GET NX"));
  EXPECT_THROW(Workload({.name = "lua", .capabilities = capabilities}), std::invalid_argument);
  EXPECT_THROW(Workload({.name = "nosuch"}), std::invalid_argument);
}

RC_GTEST_PROP(Workload, ShrinksAnyRoundToTheOneCommandThatMatters, (std::uint64_t seed)) {
  static const Workload workload({.capabilities = {.exclusive = true}});
  const rc::Shrinkable<Program> round = workload.rounds("p:")(rc::Random(seed));
  const Command culprit = *rc::gen::elementOf(commands_in(round.value()));
  const auto fails = [&](const Program& program) {
    return std::ranges::count(commands_in(program), culprit) > 0;
  };
  const Program smallest = rc::shrinkable::findLocalMin(round, fails).first;
  RC_ASSERT(commands_in(smallest) == std::vector{culprit});
  // The pauses around a command that waits are kept.
  const CommandSpec* spec = find_command(culprit.args());
  if (spec == nullptr || spec->family != Family::stream)
    RC_ASSERT(smallest == Program({.clients = {{{.commands = {culprit}}}}, .key_prefix = "p:"}));
}

// How many of the rounds send the command, in a race or outside one.
int rounds_with(Workload& workload, std::string_view name, bool racing, bool meets_anomaly = false) {
  int rounds = 0;
  for (std::uint64_t round = 0; round < 2000; ++round) {
    const Program program = workload.program(round, "p:");
    const auto is_it = [&](const Sent& sent) { return is_word(sent.command[0], name); };
    if (has_concurrent_clients(program) != racing || std::ranges::none_of(in_order(program), is_it)) continue;
    ++rounds;
    if (meets_anomaly) workload.avoid_known_failure(program, std::vector{std::string(name)});
  }
  return rounds;
}

TEST(Workload, AvoidsWhatIsKnownButOnlyWhereItWasMetAndNotAltogether) {
  Workload workload({});
  const int in_orders = rounds_with(workload, "SMOVE", false);
  const int in_races = rounds_with(workload, "SMOVE", true);
  EXPECT_THAT(rounds_with(workload, "SMOVE", false, true), AllOf(Gt(0), Lt(in_orders * 2 / 3)));
  EXPECT_EQ(rounds_with(workload, "SMOVE", true), in_races);
}

TEST(Workload, NeverAgainSendsWhatBrokeTheServer) {
  Workload workload({});
  workload.avoid(std::vector<std::string>{"LINSERT"});
  for (const Command& command : commands_of(workload, 2000))
    ASSERT_EQ(std::ranges::count(command.args(), "LINSERT"), 0) << show_command(command.args());
}

// Each of these has torn on a real server, but the test is of the kind: a move against a read of both keys.
TEST(Workload, GivesEachMoveManyRacesWithEachReadOfBothKeys) {
  const std::vector<std::pair<std::string_view, std::string_view>> pairs = {
      {"RENAME", "EXISTS"}, {"SMOVE", "SUNION"}, {"SMOVE", "SINTER"},     {"MSET", "EVAL_RO"},
      {"MSET", "MGET"},     {"LMOVE", "LRANGE"}, {"RPOPLPUSH", "EXISTS"}, {"RENAMENX", "EXISTS"}};
  std::map<std::pair<std::string_view, std::string_view>, int> pair_races;
  const Workload workload({.seed = 3});
  for (std::uint64_t round = 0; round < 10'000; ++round) {
    const auto commands = commands_in(workload.program(round, "p:"));
    for (const auto& pair : pairs)
      pair_races[pair] +=
          count_named(commands, pair.first) >= 12 && count_named(commands, pair.second) >= 12 ? 1 : 0;
  }
  for (const auto& [pair, count] : pair_races)
    EXPECT_GE(count, 20) << pair.first << " against " << pair.second;
}

TEST(Workload, ReachesLongDuelsGrowingListsWideCollectionsAndManyClients) {
  const Workload workload({.seed = 1});
  std::map<std::string, int> rounds;
  for (std::uint64_t round = 0; round < 20'000; ++round) {
    const Program program = workload.program(round, "p:");
    std::map<std::string, std::size_t> sent;
    std::set<std::string> members;
    std::size_t deep_writers = 0;
    for (const auto& pipelines : program.clients) {
      std::size_t writes = 0;
      for (const Pipeline& pipeline : pipelines) {
        for (const Command& command : pipeline.commands) {
          ++sent[std::string(command[0])];
          const CommandSpec* spec = find_command(command.args());
          writes +=
              spec != nullptr && spec->has(CommandSpec::writes) && pipeline.commands.size() >= 16 ? 1 : 0;
          if (command[0] == "HSET" && command.size() == 4) members.emplace(command[2]);
        }
      }
      deep_writers += writes >= 8 ? 1 : 0;
    }
    for (const char* name : {"LSET", "LINSERT"})
      rounds[name] += deep_writers == 2 && sent[name] >= 24 ? 1 : 0;
    rounds["growing list"] +=
        program.clients.size() > 2 && sent["LPUSH"] + sent["RPUSH"] > 200 && sent["LPOP"] + sent["RPOP"] > 100
            ? 1
            : 0;
    rounds["wide hash"] += members.size() >= 20 ? 1 : 0;
    rounds["32 clients"] += program.clients.size() >= 32 ? 1 : 0;
  }
  for (const auto& [name, count] : rounds) EXPECT_GT(count, 0) << name;
}

TEST(Workload, MixesProtocolsAndReachesTheSizesAtWhichServersChangeTheirWays) {
  const Workload workload({.seed = 1});
  std::map<std::string, int> rounds;
  for (std::uint64_t round = 0; round < 6000; ++round) {
    const Program program = workload.program(round, "p:");
    const std::vector<Command> commands = commands_in(program);
    const auto note = [&](const char* what, const auto& holds) {
      rounds[what] += std::ranges::any_of(commands, holds) ? 1 : 0;
    };
    const auto hellos = std::ranges::count(commands, Command{"HELLO", "3"});
    rounds["both protocols"] += hellos > 0 && hellos < std::ssize(program.clients) ? 1 : 0;
    rounds["stream of three nodes"] += count_named(commands, "XADD") > 200 ? 1 : 0;
    note("many watches", [](const Command& each) { return each[0] == "WATCH" && each.size() > 128; });
    note("hundreds of members", [](const Command& each) { return each[0] == "SADD" && each.size() > 512; });
    note("long binary element", [](const Command& each) {
      return each[0] != "SET" && std::ranges::any_of(each.args(), [](std::string_view arg) {
               return arg.size() > 8192 && arg.find('\0') != arg.npos;
             });
    });
  }
  for (const auto& [name, count] : rounds) EXPECT_GT(count, 0) << name;
}

TEST(Probes, FindWhatARealServerLacksAndLeaveNothingBehind) {
  test::RedisServer server({"--rename-command", "LMPOP", ""});
  Capabilities capabilities{.exclusive = true};
  for (const auto& probe : capability_probes("p:", capabilities)) {
    std::vector<Reply> replies;
    for (const auto& command : probe.commands) replies.push_back(server.call(command));
    if (!probe.passed(replies)) capabilities.lacks.insert(probe.name);
    const auto keyspace = server.call({"INFO", "keyspace"});
    ASSERT_THAT(keyspace.as<Bulk>()->bytes, testing::Not(testing::HasSubstr("keys="))) << probe.name;
  }
  auto missing = left_out(capabilities);
  const Dialect& dialect = dialect_of(test::name_and_version(server));
  const Names newer_options = {"WITHSCORE", "IFEQ",  "IFNE",  "IFDEQ",    "IFDNE",
                               "DIFF",      "DIFF1", "ANDOR", "ONE",      "KEEPREF",
                               "DELREF",    "ACKED", "IDMP",  "IDMPAUTO", "CLAIM"};
  std::erase_if(missing, [&](const std::string& name) {
    const auto spec = std::ranges::find(command_table(), name, &CommandSpec::name);
    if (spec != command_table().end()) return dialect.holds_on(spec->releases) == Tristate::no;
    const std::string option = name.substr(name.find(' ') + 1);
    return newer_options.contains(option) || name.starts_with("CLIENT NO-TOUCH") ||
           name.starts_with("CLIENT SETINFO") || (name[0] == 'Z' && option == "COUNT") ||
           (name.starts_with("HSETEX") && option.size() == 2);
  });
  EXPECT_THAT(missing, testing::ElementsAre("LMPOP"));
}

// Plays programs on the model, and notes what each command does to a key that some client is watching.
class OutcomeCensus {
 public:
  enum Outcome : std::uint8_t { sent, write, no_op, error };

  void play(const Program& program, const Dialect& dialect) {
    model::Server server(dialect);
    std::map<std::uint32_t, std::set<std::string>> watched;
    for (const auto& [client, command] : in_order(program)) {
      if (server.is_blocked(client)) return;
      const auto* spec = find_command(command.args());
      if (spec != nullptr && spec->accepts_count(command.size())) {
        seen_.emplace(spec->name, sent);
        if (spec->family != Family::transaction) observe(server, *spec, command, watched);
      }
      server.execute(client, command);
      if (is_word(command[0], "WATCH"))
        watched[client].insert(command.args().begin() + 1, command.args().end());
      if (is_word(command[0], "EXEC") || is_word(command[0], "DISCARD") || is_word(command[0], "UNWATCH"))
        watched.erase(client);
    }
  }

  [[nodiscard]] bool saw(std::string_view name, Outcome outcome) const {
    return seen_.contains({name, outcome});
  }

 private:
  void observe(const model::Server& server, const CommandSpec& spec, const Command& command,
               const std::map<std::uint32_t, std::set<std::string>>& watched) {
    const auto uses = key_uses(spec, command.args());
    for (const auto& [client, keys] : watched) {
      for (const auto& key : keys) {
        const auto names_key = [&](KeyUse use) { return command[use.position] == key; };
        if (uses.empty() || std::ranges::any_of(uses, names_key)) note_outcomes(spec, server, command, key);
      }
    }
  }

  void note_outcomes(const CommandSpec& spec, model::Server server, const Command& command,
                     std::string_view key) {
    constexpr model::Server::ClientId spy = 100;
    constexpr model::Server::ClientId sender = 101;
    const auto value = [&] { return server.store().at({0, key}).value; };
    const auto before = value();
    server.execute(spy, {"WATCH", key});
    server.execute(sender, {"MULTI"});
    server.execute(sender, command);
    const auto result = *server.execute(sender, {"EXEC"});
    server.execute(spy, {"MULTI"});
    const bool aborts = server.execute(spy, {"EXEC"})->is<Null>();
    // A change to a stream's groups aborts no watcher.
    if (aborts || value() != before) seen_.emplace(spec.name, write);
    if (!aborts)
      seen_.emplace(spec.name, result.is<Error>() || result.as<Array>()->at(0).is<Error>() ? error : no_op);
  }

  std::set<std::pair<std::string_view, Outcome>> seen_;
};

std::vector<std::string> unreached(const OutcomeCensus& census) {
  // They concern the connection or the server's administration, and no transaction's data.
  const Names never_sent = {"QUIT", "AUTH", "SCRIPT KILL", "READONLY", "READWRITE", "ASKING", "OBJECT FREQ"};
  const Names administrative = {"CLIENT", "COMMAND", "CONFIG", "ACL",
                                "MEMORY", "SLOWLOG", "MODULE", "CLUSTER"};
  const Names always_write = {"SETEX",   "PSETEX",       "GETSET", "MSET",          "APPEND",
                              "INCR",    "DECR",         "INCRBY", "DECRBY",        "INCRBYFLOAT",
                              "LPUSH",   "RPUSH",        "LSET",   "HSET",          "HMSET",
                              "HINCRBY", "HINCRBYFLOAT", "XSETID", "XGROUP CREATE", "XGROUP SETID"};
  const Names never_fail = {
      "WATCH",   "DEL",  "UNLINK", "EXISTS",          "TOUCH",           "TYPE",
      "PERSIST", "TTL",  "PTTL",   "EXPIRETIME",      "PEXPIRETIME",     "SETNX",
      "MGET",    "MSET", "MSETNX", "OBJECT ENCODING", "OBJECT REFCOUNT", "OBJECT IDLETIME"};

  std::vector<std::string> missing;
  for (const auto& spec : command_table()) {
    const auto family_name = spec.name.substr(0, spec.name.find(' '));
    if (never_sent.contains(spec.name) || administrative.contains(family_name) || is_container(spec) ||
        spec.name.ends_with(" HELP"))
      continue;
    const auto expect = [&](OutcomeCensus::Outcome outcome, std::string_view what) {
      if (!census.saw(spec.name, outcome))
        missing.push_back(std::string(spec.name).append(": ").append(what));
    };
    expect(OutcomeCensus::sent, "sent");
    const bool names_keys = spec.keys.has_any();
    if (spec.family == Family::transaction) continue;
    if (!names_keys && !(spec.has(CommandSpec::whole_database) && spec.has(CommandSpec::writes))) continue;
    if (spec.has(CommandSpec::writes)) expect(OutcomeCensus::write, "write");
    if (!always_write.contains(spec.name)) expect(OutcomeCensus::no_op, "no-op");
    if (!never_fail.contains(spec.name)) expect(OutcomeCensus::error, "error");
  }
  return missing;
}

TEST(Workload, ReachesEveryCommandAndEachOfItsOutcomesUnderWatch) {
  OutcomeCensus census;
  const Workload workload({.seed = 1, .capabilities = {.exclusive = true}});
  for (std::uint64_t round = 1; round < 200'000; ++round) {
    const auto program = workload.program(round, "p:");
    if (!requirements_of(program).races)
      census.play(program, *find_dialect(round % 4 == 0 ? "valkey" : "redis-8"));
    if (round % 1000 == 0 && unreached(census).empty()) break;
  }
  EXPECT_THAT(unreached(census), IsEmpty()) << fmt::to_string(fmt::join(unreached(census), "\n"));
}

}  // namespace
}  // namespace redlin
