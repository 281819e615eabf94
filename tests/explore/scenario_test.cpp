// `redlin explore` and `redlin run --scenario`, as a user meets them.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "protocol/text.h"
#include "tests/explore/scenarios.h"
#include "tests/support/shell.h"

namespace redlin {
namespace {

struct Example {
  std::string broken;
  std::vector<std::string> fixes;
  std::string complaint;
  std::string options;
};

const std::vector<Example>& examples() {
  static const std::vector<Example> table{
      {"stock", {"stock_watch", "stock_script"}, "sold the last item twice"},
      {"transfer", {"transfer"}, "money was made or lost"},
      {"exec_error", {"exec_error"}, "half a transfer"},
      {"script_error", {"script_error"}, "half a transfer"},
      {"script_watch", {"script_watch"}, "a seat is gone"},
      {"shared_connection", {"shared_connection"}, "sold the last item twice"},
      {"lock", {"lock"}, "another client released my lock"},
      {"lease", {"lease"}, "a payment was lost"},
      {"reclaim", {"reclaim"}, "the job was done twice"},
      {"rate_limiter", {"rate_limiter"}, "the counter never expires", "--crashes 1"},
      {"retry", {"retry"}, "counted twice", "--crashes 1"}};
  return table;
}

std::string example_file(const std::string& name, std::string_view ending) {
  return fmt::format("'" REDLIN_SOURCE_DIR "/examples/scenarios/{}_{}.lua'", name, ending);
}

using test::Scenarios;
using test::with_clients;

TEST_F(Scenarios, EachBrokenExampleFailsAndEachFixIsProved) {
  for (const auto& [broken, fixes, complaint, options] : examples()) {
    EXPECT_ENDED(shell(fmt::format("redlin explore {} --json {}", example_file(broken, "broken"), options)),
                 1, complaint);
    for (const auto& fix : fixes) {
      EXPECT_ENDED(shell(fmt::format("redlin explore {} {}", example_file(fix, "fixed"), options)), 0,
                   "holds for all interleavings");
    }
  }
  // Redis did nothing wrong in any of them.
  EXPECT_ENDED(shell("redlin check redlin-out/*.jsonl"), 0, "11 pass");
}

TEST_F(Scenarios, EachExampleDoesTheSameOnRealRedisAndLeavesTheOwnersKeysAlone) {
  test::RedisServer redis;
  redis.call({"MSET", "stock", "mine", "lock", "mine"});
  for (const auto& [broken, fixes, complaint, options] : examples()) {
    const auto words = fmt::format("redlin run --json --seed 1 --target {} {}", redis.url(), options);
    EXPECT_ENDED(shell(fmt::format("{} --rounds 1 --scenario {}", words, example_file(broken, "broken"))), 1,
                 complaint);
    for (const auto& fix : fixes) {
      EXPECT_ENDED(shell(fmt::format("{} --rounds 20 --scenario {}", words, example_file(fix, "fixed"))), 0,
                   "pass");
    }
  }
  EXPECT_EQ(show_reply(redis.call({"MGET", "stock", "lock"})), R"(["mine", "mine"])");
  EXPECT_EQ(show_reply(redis.call({"DBSIZE"})), "(integer) 2");
}

TEST_F(Scenarios, ARunAlsoJudgesTheServer) {
  const auto words =
      "redlin run --json --seed 1 --schedule seeded --scenario " + example_file("stock_watch", "fixed");
  EXPECT_ENDED(shell(words + " --rounds 50"), 0, "pass");
  EXPECT_ENDED(shell(words + " --rounds 5000 --bug watch-check-races-exec"), 1, "\"kind\":\"watch-");
}

TEST_F(Scenarios, ACommandThatCouldReachTheOwnersDataIsNeverSent) {
  test::RedisServer redis;
  redis.call({"SET", "mine", "1"});
  const auto owners_script =
      std::get<Bulk>(redis.call({"SCRIPT", "LOAD", "return redis.call('DEL', 'mine')"})).bytes;
  for (const auto& command : std::vector<std::string>{
           "'FLUSHALL'", "'KEYS', '*'", "'SELECT', 1", "'EVAL', [[redis.call('publish', 'news', 1)]], 0",
           "'SORT', 'a', 'GET', '*'", "'PFADD', 'mine', 1", "'EVAL', [[redis.call('DEL', 'mine')]], 0",
           "'EVALSHA', '" + owners_script + "', 0",
           "'EVALSHA', redis.sha1hex([[return redis.call('DEL', 'mine')]]), 0"}) {
    EXPECT_ENDED(run(with_clients("redis.pcall(" + command + ")"), redis.url()), 2, "s.lua:2: not safe");
  }
  EXPECT_EQ(show_reply(redis.call({"KEYS", "*"})), R"(["mine"])");
  EXPECT_ENDED(run(with_clients("redis.call('INCR', 'k') redis.call('FLUSHALL')"), "engine"), 0, "pass");
}

TEST_F(Scenarios, NeverLeaveTheUrlsDatabase) {
  test::RedisServer redis;
  for (const std::string command :
       {"'SELECT', 0", "'RESET'", "'MOVE', 'k', 0", "'COPY', 'k', 'l', 'DB', 0"}) {
    const auto text =
        with_clients("redis.call('SET', 'k', 1) redis.pcall(" + command + ") redis.call('INCR', 'k')");
    EXPECT_ENDED(run(text, redis.url() + "/5"), 2, "s.lua:2: this command cannot be sent");
  }
  EXPECT_EQ(test::info_of(redis, "keyspace").find("keys="), std::string::npos);
}

TEST_F(Scenarios, TheKeyPrefixIsInvisible) {
  test::RedisServer redis;
  const auto text = with_clients(
      "assert(redis.call('BLPOP', 'jobs', 0)[1] == 'jobs')",
      "local sha1 = redis.call('SCRIPT', 'LOAD', [[redis.call('RPUSH', KEYS[1], 1) return KEYS[1] ]])"
      "assert(redis.call('EVALSHA', sha1, 1, 'jobs') == 'jobs')");
  EXPECT_ENDED(explore(text), 0, "holds");
  EXPECT_ENDED(run(text, redis.url()), 0, "pass");
}

TEST_F(Scenarios, VerdictsFollowTheRules) {
  const std::string two_timers = with_clients(
      "redis.call('SET', 'long', 1, 'PX', 900) redis.call('SET', 'short', 1, 'PX', 100)"
      "local left = redis.call('MGET', 'long', 'short') assert(left[1] or not left[2], 'outlived')");
  const std::string three_members = "redis.call('SADD', 's', 'a', 'b', 'c')";
  const std::string slow_reader =
      with_clients("redis.call('SET', 'k', 1, 'EX', 3600) assert(redis.call('GET', 'k'))");
  expect_verdicts(
      {{with_clients("redis.call('SET', 'k', 'a')", "redis.call('INCR', 'k')"), 1, "uncaught-error"},
       {with_clients("redis.call('SET', 'k', 'a')", "redis.pcall('INCR', 'k')"), 0, "holds"},
       {with_clients("error('my words')"), 1, "Client 1 failed at s.lua:2: my words"},
       {with_clients("", "", "check = function() return false end"), 1, "returned false"},
       {with_clients("redis.call('INCR', 'k') redis.call('DECR', 'k')", "",
                     "invariant = function() assert(redis.call('GET', 'k') ~= '1') end"),
        1, "The invariant failed"},
       {with_clients("redis.call('INCR', 'k') return {a = {1, false}}", "",
                     "check = function(r) assert(r[1].a[2] == false and r[2] == nil) end"),
        0, "holds"},
       {with_clients(three_members + " assert(redis.call('SPOP', 's') ~= 'c')"), 1, "assertion-failed"},
       {with_clients(three_members, "", "check = function() assert(redis.call('SPOP', 's') ~= 'c') end"), 1,
        "The check failed"},
       {with_clients(three_members, "",
                     "invariant = function() assert(redis.call('SRANDMEMBER', 's') ~= 'c') end"),
        1, "The invariant failed"},
       {with_clients(three_members, "", "check = function() assert(redis.call('SPOP', 's') ~= 'd') end"), 0,
        "holds"},
       {with_clients(three_members, "",
                     "check = function() for i = 1, 7 do redis.call('SRANDMEMBER', 's') end end"),
        3, "too many ways"},
       {with_clients("", "", "setup = function() " + three_members + " redis.call('SPOP', 's') end"), 3,
        "several ways"},
       {with_clients("assert(redis.call('BLPOP', 'l', 1))", "redis.call('RPUSH', 'l', 1)"), 1,
        "1000 ms passed"},
       {with_clients(
            "redis.call('SET', 'k', 1, 'PX', 50) redlin.sleep(51) assert(not redis.call('GET', 'k'))"),
        0, "holds"},
       {with_clients("redis.call('SET', 'k', 1, 'PX', 50) local left = redis.call('PTTL', 'k') "
                     "assert(left < 0 or left > 9)"),
        1, "ms passed"},
       {two_timers, 1, "outlived"},
       {slow_reader, 1, "--stall 3600001ms"},
       {slow_reader, 0, "at most 60000 ms", "--stall 1m"},
       {with_clients("redis.call('INCR', 'k')", "",
                     "check = function(_, died) assert(not (died[1] and died[2])) end"),
        0, "up to 1 crash", "--crashes 1"},
       {with_clients("redis.call('PING')", "redis.call('PING')",
                     "check = function(_, died) assert(not (died[1] and died[2])) end"),
        1, "no reply", "--crashes 2"},
       {with_clients("while true do redis.call('GET', 'k') end"), 3, "still going after 200 commands"},
       {with_clients("while true do redis.call('GET', 'k') end", "redis.call('PING') assert(false)"), 1,
        "Client 2 failed"},
       {with_clients("while true do pcall(function() while true do end end) end"), 3,
        "client 1 may never end"},
       {with_clients("redis.call('BLPOP', 'l', 0)"), 3, "wait for ever"},
       {with_clients("redis.call('PFADD', 's', 1)"), 3, "PFADD, at s.lua:2"},
       {with_clients("assert(math.random(1e9) ~= 7)"), 3, "math.random"},
       {"\xEF\xBB\xBF#!/usr/bin/env lua\r\nfunction global() redis.call('INCR', 'k') end\r\nreturn { "
        "clients = { global } }\r\n",
        0, "holds"}});
}

TEST_F(Scenarios, AreProvedOnlyIfEveryReplyWasTried) {
  const std::string members = "redis.call('SADD', 's', 'a', 'b', 'c') ";
  const std::string lease = "redis.call('SET', 'k', 1, 'EX', 30) ";
  const std::string not_in_band = "local t = redis.call('TTL', 'k') assert(t < 10 or t > 12, 'band') ";
  const std::string ttl_script = "[[return redis.call('ttl', KEYS[1])]]";
  const std::string hour = "redis.call('SET', 'k', 1, 'EX', 3600) redis.call('TTL', 'k')";
  expect_verdicts(
      {{with_clients(members + "assert(redis.call('SMEMBERS', 's')[1] ~= 'c', 'first')"), 1, "first"},
       {with_clients(members, "", "check = function() assert(redis.call('SUNION', 's')[2] ~= 'a') end"), 1,
        "The check failed"},
       {with_clients(members + "assert(#redis.call('SMEMBERS', 's') == 3)"), 0, "holds"},
       {with_clients(members + "assert(redis.call('SORT', 's', 'BY', 'nosort')[1] == 'a', 'first')"), 1,
        "first"},
       {with_clients("redis.call('SADD', 's', 'a', 'B') assert(redis.call('SORT', 's', 'ALPHA')[1] == "
                     "'B', 'first')"),
        1, "first"},
       {with_clients("redis.call('SADD', 's', 1, 2, 3, 4, 5, 6, 7) unpack(redis.call('SMEMBERS', 's'))"), 3,
        "SMEMBERS at s.lua:2"},
       {with_clients(members + "assert(#redis.call('SSCAN', 's', 0)[2] == 3)"), 3, "SSCAN at s.lua:2"},
       {with_clients(members + "assert(redis.call('CLIENT', 'ID') == 1)"), 3, "CLIENT ID at s.lua:2"},
       {with_clients(lease + not_in_band), 1, "band"},
       {with_clients(lease, "redis.call('PING')", "invariant = function() " + not_in_band + "end"), 1,
        "band"},
       {with_clients(lease, "redis.call('PING')", "check = function() " + not_in_band + "end"), 1, "band"},
       {with_clients(fmt::format(
            "{}assert(redis.call('EVALSHA', redis.call('SCRIPT', 'LOAD', {}), 1, 'k') ~= 11, 'band')", lease,
            ttl_script)),
        1, "band"},
       {with_clients(lease + "assert(redis.call('TTL', 'k') ~= -1)"), 0, "holds"},
       {with_clients(hour), 3, "set --stall"},
       {with_clients(hour), 0, "holds", "--stall 10s"}});
}

TEST_F(Scenarios, ProveNothingIfNoClientChangesAKey) {
  const std::string setup = "setup = function() redis.call('SET', 'k', 1) end";
  const std::string stuck = with_clients("redis.call('SET', 'k', 2, 'NX')",
                                         "redis.call('WATCH', 'k') redis.call('EVAL', 'return 1', 0)", setup);
  EXPECT_ENDED(explore(stuck), 3, "no client ever changes a key");
  EXPECT_ENDED(run(stuck, "engine"), 3, "no client ever changes a key");
  EXPECT_ENDED(explore(with_clients("redis.call('DEL', 'k')", "", setup)), 0, "holds");
  EXPECT_ENDED(explore("return { clients = { function() redis.call('GET', 'k') end }, " + setup + " }"), 0,
               "holds");
}

TEST_F(Scenarios, RefuseAVariableThatFunctionsSeemToShare) {
  const std::string write = " redis.call('INCR', 'k') ";
  const auto both = [&](const std::string& body) { return with_clients(body + write, body + write); };
  for (const auto& [scenario, text] : std::vector<std::pair<std::string, std::string_view>>{
           {"local n = 0 " + both("n = n + 1" + write + "n = n - 1"), "client 1 changes `n`"},
           {"n = 0 " + both("n = n + 1"), "client 1 changes `n`"},
           {"local log = {inner = {}} " + both("table.insert(log.inner, 1)"), "client 1 changes `log`"},
           {"local held local function take() held = true end " + both("take()"), "client 1 changes `held`"},
           {"local ids = coroutine.wrap(function() coroutine.yield(1) end) " + both("ids()"),
            "client 1 changes `ids`"},
           {both("rawset(_G, 'n', (rawget(_G, 'n') or 0) + 1)"), "client 1 changes `n`"},
           {"local n " + with_clients(write, "n = 1", "check = function() assert(not n) end"),
            "client 2 changes `n`"},
           {"local n " + with_clients(write, "assert(not n)", "setup = function() n = 1 end"),
            "the setup changes `n`"},
           {"local last " +
                with_clients(write, "", "invariant = function() last = redis.call('GET', 'k') end"),
            "the invariant changes `last`"}}) {
    SCOPED_TRACE(scenario);
    EXPECT_ENDED(explore(scenario), 2, text);
  }
  EXPECT_ENDED(run("local n = 0 " + both("n = n + 1"), "engine"), 2, "changes `n`");
  for (const std::string& scenario :
       {"local limits = {0/0, 2} " + both("assert(limits[2] == 2)"),
        "local mine = 0 " + with_clients("mine = mine + 1", write), both("forgot_local = 1")}) {
    EXPECT_ENDED(explore(scenario), 0, "holds");
  }
}

TEST_F(Scenarios, AMistakeNamesItsFileAndLine) {
  for (const auto& [scenario, text] : std::vector<std::pair<std::string, std::string_view>>{
           {"", "s.lua:1: a scenario ends with"},
           {"\nlocal x = = 1", "s.lua:2: unexpected symbol"},
           {"\x1bLua", "s.lua:1: a script cannot load bytecode"},
           {"\nreturn {}", "s.lua:2: the scenario has no `clients`"},
           {"return {\nclients = { 5 } }", "s.lua:2: client 1 is neither"},
           {"redis.call('PING')", "s.lua:1: only setup, clients"},
           {with_clients("", "", "invarient = function() end"), "s.lua:4: unknown field invarient"},
           {with_clients("", "return tonumber(redis.call('GET', 'k')) + 1"),
            "s.lua:3: attempt to perform arithmetic"},
           {with_clients("pcall(assert, false) return nosuch"),
            "s.lua:2: Script attempted to access nonexistent global"},
           {with_clients("redis.call('SET', 'k', nil)"), "s.lua:2: argument 3 of the command is nil"},
           {with_clients("io.open('s.lua')"), "s.lua:2: "},
           {with_clients("redlin.script('missing.lua')"), "s.lua:2: there is no file missing.lua"},
           {with_clients("", "", "setup = function() redis.call('NOSUCH') end"), "s.lua:4: ERR"},
           {with_clients("", "", "invariant = function() redis.call('DEL', 'k') end"),
            "s.lua:4: the invariant may only read"}}) {
    EXPECT_ENDED(explore(scenario), 2, text);
  }
  EXPECT_ENDED(shell("redlin explore missing.lua"), 2, "missing.lua");
}

TEST_F(Scenarios, ScriptFilesComeOnlyFromTheScenariosFolder) {
  const auto outside = shell.folder().write("outside.lua", "return 1");
  shell.folder().write("app/lua/inside.lua", "return 1");
  ASSERT_EQ(symlink(outside.c_str(), shell.folder().path("app/link.lua").c_str()), 0);
  const auto load = [&](const std::string& name) {
    shell.folder().write("app/s.lua",
                         with_clients("assert(redis.call('EVAL', redlin.script('" + name + "'), 0) == 1)",
                                      "redis.call('INCR', 'k')"));
    return shell("redlin explore app/s.lua");
  };
  EXPECT_ENDED(load("lua/inside.lua"), 0, "holds");
  for (const auto& name : std::vector<std::string>{"../outside.lua", outside, "link.lua"}) {
    EXPECT_ENDED(load(name), 2, "outside the scenario's folder");
  }
}

}  // namespace
}  // namespace redlin
