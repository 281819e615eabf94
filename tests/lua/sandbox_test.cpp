#include "lua/sandbox.h"

#include <random>
#include <set>
#include <sstream>
#include <thread>

#include <gtest/gtest.h>

#include "protocol/text.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

struct HostFailure {};

constexpr std::chrono::milliseconds short_time_limit{300};

// Passes commands to a real server if it has one. Otherwise it answers OK, throws at the key "throw", and
// sleeps through a short time limit at the key "stall".
struct TestHost final : ScriptHost {
  Reply call(const CommandSpec* /*spec*/, Args args, Protocol protocol) override {
    calls.push_back(show_command(args));
    if (server != nullptr) {
      server->call({"HELLO", protocol == Protocol::resp3 ? "3" : "2"});
      Reply reply = server->call(Command(args));
      server->call({"HELLO", "2"});
      return reply;
    }
    if (args.back() == "throw") throw HostFailure();
    if (args.back() == "stall") std::this_thread::sleep_for(short_time_limit * 11 / 10);
    return Status{"OK"};
  }
  bool choose() override {
    ++choices;
    return answer;
  }
  void undetermined(std::string_view what) override { undetermined_uses.emplace(what); }
  bool keep_going() override { return has_time; }

  test::RedisServer* server = nullptr;
  bool has_time = true;
  bool answer = true;
  int choices = 0;
  std::vector<std::string> calls;
  std::set<std::string> undetermined_uses;
};

class Scripts : public testing::Test {
 protected:
  Reply eval(std::string_view source) { return sandbox.run(sandbox.compile(source), invocation, host); }
  std::string shown(std::string_view source) { return show_reply(eval(source), show_all); }
  Reply fcall(std::string_view source, std::string_view name) {
    const auto& library = sandbox.load(source);
    return library.error ? Reply(*library.error)
                         : sandbox.run(library, *library.find(name), invocation, host);
  }

  // Time is generous, so that a loaded machine changes no result.
  Sandbox sandbox{
      {.instructions_max = 3'000'000, .time_max = std::chrono::minutes(2), .memory_bytes_max = 8U << 20U}};
  TestHost host;
  Command keys{"string", "list"};
  Command arguments{"1", "two"};
  Invocation invocation{
      .dialect = find_dialect("redis-7.0"), .keys = keys.args(), .arguments = arguments.args()};
};

class ScriptsOnRealRedis : public Scripts {
 protected:
  ScriptsOnRealRedis() {
    host.server = &redis;
    invocation.dialect = &dialect_of(test::name_and_version(redis));
    reset();
  }

  void reset() {
    redis.call({"FLUSHALL"});
    redis.call({"SET", "string", "value"});
    redis.call({"RPUSH", "list", "a", "b"});
  }

  void expect_same(const Reply& ours, std::string_view command, std::string_view target,
                   std::string_view source) {
    reset();
    const auto theirs = redis.call({command, target, "2", keys[0], keys[1], arguments[0], arguments[1]});
    EXPECT_TRUE(equivalent(in_protocol(ours, Protocol::resp2), theirs))
        << source << "\n  ours:   " << show_reply(ours, 2000) << "\n  theirs: " << show_reply(theirs, 2000);
    reset();
  }

  test::RedisServer redis;
};

TEST_F(ScriptsOnRealRedis, GiveTheSameReplies) {
  std::istringstream cases(test::read_file(REDLIN_SOURCE_DIR "/tests/lua/scripts.txt"));
  for (std::string source; std::getline(cases, source);) {
    expect_same(eval(source), "EVAL", source, source);
    EXPECT_TRUE(std::exchange(host.undetermined_uses, {}).empty()) << source;
  }
}

TEST_F(Scripts, CompileWhatSomeBuildsCompile) {
  const auto compiles_on = [&](std::string_view source, std::string_view dialect) {
    return sandbox.compile(source).portability.compiles_on(*find_dialect(dialect));
  };
  const std::string nested = "--[[ a [[ ]]\nreturn {[[\n[[=]=]], '[[ [[ ]]', [=[[[]=]}";
  EXPECT_EQ(shown(nested), R"(["[[=]=", "[[ [[ ]]", "[["])");
  EXPECT_EQ(compiles_on(nested, "redis-8"), Tristate::yes);
  EXPECT_EQ(compiles_on(nested, "redis-7.0"), Tristate::either);
  EXPECT_EQ(compiles_on("return [[a]] .. [[b]]", "redis-6.2"), Tristate::yes);
  EXPECT_EQ(compiles_on("#!Lua\nreturn 1", "valkey"), Tristate::yes);
  EXPECT_EQ(compiles_on("#!Lua\nreturn 1", "any"), Tristate::either);
  EXPECT_EQ(compiles_on("#!Lua\nreturn 1", "redis-8"), Tristate::no);
}

TEST_F(Scripts, SayWhenTheLocaleMayDecideAComparison) {
  for (const auto& [source, locale_matters] : std::vector<std::pair<std::string_view, bool>>{
           {"return 'B' < 'a'", true},
           {"return 'a_b' >= 'ab'", true},
           {"local t = {{'B'}, {'a'}} table.sort(t, function(x, y) return x[1] < y[1] end)", true},
           {"table.sort({'Bob', 'alice'})", true},
           {"return 'B' == 'a'", false},
           {"return 'user:10' < 'user:9'", false},
           {"table.sort({'job-2', 'job-1', 'Fig'})", false}}) {
    for (const bool by_bytes : {true, false}) {
      invocation.collates_by_bytes = by_bytes;
      eval(source);
      EXPECT_EQ(std::exchange(host.undetermined_uses, {}).size(), locale_matters && !by_bytes ? 1U : 0U)
          << source;
    }
  }
}

TEST_F(ScriptsOnRealRedis, ObeyTheSameFlags) {
  for (const std::string_view source :
       {"#!lua\nreturn 1", "#!lua flags=\nreturn 1", "#!lua flags=no-writes,allow-oom\r\nreturn 1", "#!lua",
        "#!js\n", "#!lua flags=no-writes,\nreturn 1", "#!lua name=a\nreturn 1",
        "#!lua flags=no-writes\nreturn redis.call('del','a')",
        "#!lua\nreturn select(2, pcall(function() error('line') end))", "return redis.call('set','a',1)",
        "return redis.call('publish','a',1)"}) {
    for (const bool read_only : {false, true}) {
      invocation.read_only = read_only;
      expect_same(eval(source), read_only ? "EVAL_RO" : "EVAL", source, source);
    }
  }
}

TEST_F(ScriptsOnRealRedis, LoadAndCallTheSameFunctions) {
  const auto library = [](std::string_view body) { return "#!lua name=lib\n" + std::string(body); };
  const auto with_body = [&](const std::string& body) {
    return library("redis.register_function('f', function(keys, args) " + body + " end)");
  };
  for (const auto& source :
       {with_body("return {keys, args, redis.call('get', keys[1]), string.len('a')}"),
        with_body("return KEYS"), with_body("return redis.call('incr', keys[2])"),
        with_body("redis.register_function('g', type)"),
        library("redis.register_function{function_name='F', callback=function() return redis.call('del', "
                "'a') end,"
                "flags={'no-writes'}, description='d'}"),
        library("local r = redis r.register_function('f', function() return r.call('ping') end)"),
        library("redis.register_function{function_name='f', callback=function() end, flags={'nosuch'}}"),
        library("local f = function() end redis.register_function('f', f) redis.register_function('f', f)"),
        library("redis.register_function('f-', function() end)"), library("redis.call('ping')"),
        library("local s = string"), library(""), library("("), std::string("#!lua\n"),
        std::string("return 1")}) {
    redis.call({"FUNCTION", "FLUSH"});
    const bool refused = redis.call({"FUNCTION", "LOAD", source}).is<Error>();
    ASSERT_EQ(sandbox.load(source).error.has_value(), refused) << source;
    for (const bool read_only : {false, true}) {
      invocation.read_only = read_only;
      if (!refused) expect_same(fcall(source, "f"), read_only ? "FCALL_RO" : "FCALL", "f", source);
    }
  }
  EXPECT_TRUE(host.undetermined_uses.empty());
}

TEST_F(ScriptsOnRealRedis, MatchTheSamePatterns) {
  const std::string source = R"(
    local text, pattern, all = ARGV[1], ARGV[2], {}
    pcall(function() for a, b in text:gmatch(pattern) do all[#all + 1] = {a, b} end end)
    return {all, {pcall(string.find, text, pattern, 2)}, {pcall(string.match, text, pattern)},
            {pcall(string.gsub, text, pattern, '<%1>')}})";
  const std::vector<std::string_view> parts{
      "a", "b", ".",    "%a",   "%D", "[ab]", "[^a]", "[0-9(]", "[%d]", "*",      "+", "-", "?",
      "(", ")", "(a*)", "(.-)", "()", "^",    "$",    "%1",     "%b()", "%f[%a]", "%", "[", "]"};
  std::mt19937 random(1);  // NOLINT(cert-msc*): the same cases each time.
  for (int i = 0; i < 5000 && !HasFailure(); ++i) {
    std::string text;
    std::string pattern;
    for (auto size = random() % 8; size > 0; --size) text += std::string_view("aab1()]^")[random() % 8];
    for (auto size = random() % 5; size > 0; --size) pattern += parts[random() % parts.size()];
    arguments = {text, pattern};
    invocation.arguments = arguments.args();
    EXPECT_EQ(shown(source), show_reply(redis.call({"EVAL", source, "0", text, pattern}), show_all))
        << text << ' ' << pattern;
  }
}

// Each stands for a statement that is put in place of the "@".
constexpr std::array catching_wrappers{
    "@",
    "while true do pcall(function() @ end) end",
    "while true do xpcall(function() @ end, function() while true do end end) end",
    "xpcall(error, function() @ end)",
    "while true do coroutine.resume(coroutine.create(function() @ end)) end",
    "pcall(coroutine.wrap(function() pcall(function() @ end) end))",
    "pcall(load, function() @ end)",
    "pcall(string.gsub, 'a', '.', function() @ end)",
    "pcall(table.sort, {1, 2}, function() @ end)"};

std::string wrapped(std::string wrapper, std::string_view statement) {
  return wrapper.replace(wrapper.find('@'), 1, statement) + " redis.call('set', 'after', 1)";
}

TEST_F(Scripts, NothingCatchesTheEndOfTheBudget) {
  for (const std::string_view wrapper : catching_wrappers) {
    for (const auto* statement : {"while true do end", "local s = 'x' while true do s = s .. s end"}) {
      EXPECT_THROW(eval(wrapped(std::string(wrapper), statement)), ScriptLimitReached)
          << wrapper << statement;
    }
  }
  EXPECT_TRUE(host.calls.empty());
  EXPECT_EQ(shown("return #('x'):rep(1e6)"), "(integer) 1000000");
}

TEST_F(Scripts, NothingCatchesTheHostsException) {
  for (const std::string_view wrapper : catching_wrappers) {
    EXPECT_THROW(eval(wrapped(std::string(wrapper), "redis.pcall('get', 'throw')")), HostFailure) << wrapper;
  }
  EXPECT_EQ(host.calls, std::vector<std::string>(catching_wrappers.size(), "get throw"));
}

TEST_F(Scripts, NoLibraryFunctionOutrunsTheBudget) {
  const std::string shared_parts = "local t = {'text'} for i = 1, 60 do t = {t, t, t, t} end ";
  for (const auto& source : std::vector<std::string>{
           "return ('a'):rep(40):find(('a*'):rep(40) .. 'b')", "return ('('):rep(1e5):find('%b()')",
           "return ('a'):rep(1e5):gsub('.-b', '')", "return ('a'):rep(1e5):gsub('a', ('b'):rep(1e5))",
           "return ('a'):rep(1e4):find(('a?'):rep(1e4))", "return ('x'):rep(2^31 - 1)",
           "table.insert({}, -2^31, 1)", "local t = {} for i = 1, 1e9 do t[i] = {} end",
           shared_parts + "return t", shared_parts + "cjson.encode(t)", shared_parts + "cmsgpack.pack(t)",
           "local t = {} t[1] = t return t", "cmsgpack.unpack(('\\145'):rep(1e5))",
           "cjson.encode_sparse_array(false, 0) cjson.encode({[1e9] = 1})",
           "cjson.decode('[' .. ('{},'):rep(3e5) .. '1]')", "for i = 1, 1e9 do KEYS[i] = cjson.new() end",
           "local function fork() coroutine.wrap(fork)() end while true do pcall(fork) end",
           "load(function() return 'a = 1 ' end)"}) {
    EXPECT_THROW(eval(source), ScriptLimitReached) << source;
  }
  EXPECT_EQ(shown("return (''):rep(2^31 - 1)"), "\"\"");
  EXPECT_TRUE(eval("return {unpack({}, 0, 2^31 - 1)}").is<Error>());
}

TEST_F(Scripts, TheCallersDeadlineStopsAScript) {
  host.has_time = false;
  EXPECT_THROW(eval("for i = 1, 1000 do end"), ScriptLimitReached);
  Sandbox hasty({.instructions_max = UINT64_MAX, .time_max = std::chrono::milliseconds(1)});
  host.has_time = true;
  EXPECT_THROW(hasty.run(hasty.compile("while true do end"), invocation, host), ScriptLimitReached);
  EXPECT_THROW(sandbox.load("#!lua name=a\nwhile true do end"), ScriptLimitReached);
}

// To a thread's clocks, sleeping is the same as being suspended. A loaded machine only lengthens the stall.
TEST_F(Scripts, AStallDoesNotUseUpTheTimeLimit) {
  Sandbox hasty({.instructions_max = UINT64_MAX, .time_max = short_time_limit});
  const std::string stalls = "for i = 1, 1000 do end redis.call('get', 'stall') for i = 1, 1000 do end ";
  EXPECT_EQ(hasty.run(hasty.compile(stalls + "return 1"), invocation, host), Reply(Integer{1}));
  EXPECT_THROW(hasty.run(hasty.compile(stalls + "while true do end"), invocation, host), ScriptLimitReached);
}

TEST_F(Scripts, NoRunChangesTheNext) {
  const std::string probe =
      "return {rawget(_G, 'x'), rawget(_G, 1), string.x, ('').x, redis.call('ping'), KEYS, ARGV, KEYS.x, "
      "false,"
      "cjson.encode(1/3), math.random(1000), pcall(function() return x end)}";
  const auto before = shown(probe);
  for (const auto* source :
       {"x = 1", "_G.x = 1", "rawset(_G, 'x', 1)", "table.insert(_G, 1)", "setmetatable(_G, nil)",
        "string.x = 1", "getmetatable('').__index.x = 1", "getmetatable('').__index = {x = 1}",
        "getmetatable(_G).__index.x = 1", "redis.call = type", "redis = {}", "select(2, pairs(string)).x = 1",
        "loadstring('x = 1')()", "KEYS = {}"}) {
    EXPECT_TRUE(eval(source).is<Error>()) << source;
    EXPECT_EQ(shown(probe), before) << source;
  }
  for (const auto* source : {"KEYS[1] = 'x' KEYS.x = 1 ARGV[3] = 1", "cjson.encode_number_precision(2)",
                             "math.randomseed(7)", "redis.setresp(3)"}) {
    EXPECT_FALSE(eval(source).is<Error>()) << source;
    EXPECT_EQ(shown(probe), before) << source;
  }
}

TEST_F(Scripts, AFunctionThatKeepsStateStartsAfreshAndIsUndetermined) {
  const std::string source =
      "#!lua name=a\nlocal state = {count = {0}}\n"
      "redis.register_function('peek', function() return state.count[1] end)\n"
      "redis.register_function('bump', function() state.count[1] = state.count[1] + 1 return state.count[1] "
      "end)";
  EXPECT_EQ(show_reply(fcall(source, "peek")), "(integer) 0");
  EXPECT_TRUE(host.undetermined_uses.empty());
  for (int i = 0; i < 2; ++i) EXPECT_EQ(show_reply(fcall(source, "bump")), "(integer) 1");
  EXPECT_EQ(host.undetermined_uses.size(), 1U);
}

TEST_F(Scripts, TheHostHearsOfWhatServersDoNotShare) {
  invocation.dialect = find_dialect("valkey");
  for (const auto* source :
       {"math.random()", "tostring({})", "return redis.REDIS_VERSION", "collectgarbage('count')",
        "os.clock()", "for _ in pairs{a = 1, b = 2} do end", "cjson.encode{a = 1, b = 2}",
        "cjson.encode_keep_buffer(false)", "setmetatable({}, {__mode = 'v'})"}) {
    eval(source);
    EXPECT_EQ(std::exchange(host.undetermined_uses, {}).size(), 1U) << source;
  }
}

TEST_F(Scripts, AnOpenDialectIsAskedOnlyWhereItMatters) {
  invocation.dialect = find_dialect("any");
  eval("redis.call('set', 'a', 1.5) redis.call('nosuch')");
  EXPECT_EQ(host.choices, 0);
  eval("redis.call('set', 'a', 0.1) redis.call('set', 'b', 0.1)");
  EXPECT_EQ(host.choices, 1);
  EXPECT_EQ(host.calls.back(), "set b 0.1");
  host.answer = false;
  eval("redis.call('set', 'a', 0.1)");
  EXPECT_EQ(host.calls.back(), "set a 0.10000000000000001");
}

TEST_F(Scripts, TheCacheSurvivesBeingFull) {
  for (int i = 0; i < 9000; ++i) ASSERT_TRUE(eval("return " + std::to_string(i)) == Reply(Integer{i}));
}

TEST(ScriptAnalysis, ProvesOnlyWhatHolds) {
  struct Case {
    std::string_view source;
    bool only_declared_keys;
    bool writes_nothing;
  };
  const std::vector<Case> cases{
      {"return 1", true, true},
      {"return redis.call('GET', KEYS[1]) -- redis.call('flushall')", true, true},
      {"local s = [=[ ]] redis.call('del', 'x') ]=] return redis.error_reply(s)", true, true},
      {"redis.call(\"set\", KEYS[1], tonumber(ARGV[1]))", true, false},
      {"local a, b = KEYS[1], KEYS[2]\nn = 1 redis.pcall('rename', a, b)", true, false},
      {"for i = 1, #KEYS do redis.call('del', KEYS[i]) end", true, false},
      {"for _, key in ipairs(KEYS) do redis.call('get', key) end", true, true},
      {"return redis.call('mget', unpack(KEYS))", true, true},
      {"redis.call('zunionstore', KEYS[1], 2, KEYS[2], KEYS[3])", true, false},
      {"redis.call('rpush', KEYS[1], unpack(ARGV))", true, false},
      {"#!lua flags=no-writes\nreturn redis.call(ARGV[1])", false, true},
      {"redis.call('get', 'other')", false, true},
      {"redis.call('get', KEYS[1] .. ':x')", false, true},
      {"redis.call('mset', KEYS[1], unpack(ARGV))", false, false},
      {"redis.call('mget', unpack(KEYS and ARGV))", false, true},
      {"redis.call('mget', KEYS[1], ...)", false, true},
      {"redis.call('zunion', #ARGV, KEYS[1], 'x')", false, true},
      {"redis.call('zunionstore', KEYS[1], '0x1', 'x')", false, false},
      {"redis.call('select', 1) redis.call('get', KEYS[1])", false, true},
      {"redis.call('keys', '*')", false, true},
      {"redis.call('sort_ro', KEYS[1], 'get', '*')", false, true},
      {"KEYS[1] = 'x' redis.call('get', KEYS[1])", false, true},
      {"local t = {} KEYS[1], t.x = 'x', 1 redis.call('get', KEYS[1])", false, true},
      {"table.insert(KEYS, 'x') redis.call('get', KEYS[1])", false, true},
      {"local _, t = ipairs(KEYS) t[1] = 'x' redis.call('get', KEYS[1])", false, true},
      {"local function unpack(t) return 'x' end redis.call('get', unpack(KEYS))", false, true},
      {"local KEYS = ARGV redis.call('get', KEYS[1])", false, true},
      {"local a = KEYS[1] a = 'x' redis.call('get', a)", false, true},
      {"local a = KEYS[1] .. 'x' redis.call('get', a)", false, true},
      {"local a = KEYS[9] or 'x' redis.call('get', a)", false, true},
      {"local a = KEYS[1] local function f(a) redis.call('get', a) end f('x')", false, true},
      {"local a = KEYS[1] for _, a in ipairs(ARGV) do redis.call('get', a) end", false, true},
      {"local call = redis.call call('del', 'x')", false, false},
      {"local r = redis r.call('del', 'x')", false, false},
      {"redis['call']('del', 'x')", false, false},
      {"_G['re' .. 'dis'].call('del', 'x')", false, false},
      {"loadstring(ARGV[1])()", false, false},
      {"server.call('del', 'x')", false, false},
      {"redis.call('\\100el', 'x')", false, false},
      {"redis.call('get' .. 'del', KEYS[1])", false, false},
      {"redis.call('xadd', KEYS[1], '*', 'a', 1)", true, false},
      {"redis.call('pfadd', KEYS[1], 'a')", false, false},
      {"redis.call('get', KEYS[1]", false, false}};
  for (const auto& [source, only_declared_keys, writes_nothing] : cases) {
    EXPECT_EQ(analyze_script(source).only_declared_keys, only_declared_keys) << source;
    EXPECT_EQ(analyze_script(source).writes_nothing, writes_nothing) << source;
  }
}

}  // namespace
}  // namespace redlin
