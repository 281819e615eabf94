#include "lua/script_keys.h"

#include <gtest/gtest.h>

#include <set>

#include <fmt/format.h>

namespace redlin {
namespace {

// The undeclared keys of a run with KEYS = {k} and ARGV = {p:, x}. A prefix ends in "*", and "?" is for a
// script whose keys are not known.
std::string undeclared(std::string_view source, const Reply* reply) {
  const Command keys{"k"};
  const Command arguments{"p:", "x"};
  const ProvenReach reach = reach_of(source);
  if (!reach.keys) return "?";
  std::set<std::string> names;
  for (const KeyTemplate& key : *reach.keys) {
    if (key.is_declared()) continue;
    for (const KeyBound& bound : fill_in(key.name, keys.args(), arguments.args(), reply))
      names.insert(bound.name + (bound.is_prefix ? "*" : ""));
  }
  return fmt::format("{}", fmt::join(names, " "));
}

TEST(ScriptKeys, FollowNamesThroughVariablesAndFunctions) {
  for (const auto& [source, expected] : std::vector<std::pair<std::string_view, std::string_view>>{
           {"redis.call('GET', KEYS[1])", ""},
           {"redis.call('GET', 'v:' .. ARGV[2])", "v:x"},
           {"redis.call('GET', KEYS[1] .. ':' .. 7)", "k:7"},
           {"redis.call('GET', ARGV[3] or 'd')", "d"},
           {"redis.call('GET', tostring(ARGV[3]))", "*"},
           {"redis.call('DEL', unpack(ARGV))", "p: x"},
           {"for _, a in ipairs(ARGV) do redis.call('GET', 'v' .. a) end", "vp: vx"},
           {"for i in ipairs(ARGV) do redis.call('GET', 'v' .. i) end", "v*"},
           {"local a = 'a' if ARGV[1] then a = 'b' end redis.call('GET', a)", "a b"},
           {"local a = 'a' do local a = 'b' end redis.call('GET', a)", "a"},
           {"local a = 'a' a = a .. 'b' redis.call('GET', a)", "* a"},
           {"local call = redis.call local function f(a) call('GET', a) end f('a') f(ARGV[2])", "a x"},
           {"local function f(a) redis.call('GET', a) end f('a') pcall(f, 'b')", "*"},
           {"local function f(a) return ARGV[1] .. a end redis.call('DEL', f('a'))", "p:a"},
           {"local function f(a) return a, 'b' end redis.call('DEL', f('a'))", "* a"},
           {"ARGV[2] = 'y' redis.call('GET', 'v' .. ARGV[2])", "v*"},
           {"table.remove(ARGV, 1) redis.call('GET', ARGV[1])", "*"},
           {"redis.call('GET', 'a\\98')", "*"},
           {"setmetatable({}, {}) redis.call('GET', 'v' .. ARGV[2])", "*"},
           {"redis.call(ARGV[1], 'a')", "?"},
           {"pcall(redis.call, 'GET', 'a')", "?"},
           {"redis.call('SORT', 'a', 'BY', 'w*')", "?"},
       }) {
    EXPECT_EQ(undeclared(source, nullptr), expected) << source;
  }
}

TEST(ScriptKeys, TakeANameFromTheReplyOnlyIfItIsAlwaysReturned) {
  struct Case {
    std::string ending;
    Reply reply;
    std::string expected;
  };
  const std::string start = "local id = redis.call('LPOP', KEYS[1]) if not id then return 0 end ";
  const std::string use = "redis.call('DEL', ARGV[1] .. id) ";
  for (const auto& [ending, reply, expected] : std::vector<Case>{
           {use + "return id", Bulk{"7"}, "p:7"},
           {use + "return id", Integer{7}, "p:7"},
           {use + "return id .. ''", Bulk{"7"}, "p:7"},
           {use + "return id .. ''", Bulk{"1e+15"}, "p:*"},
           {use + "return {1, id}", Array{Integer{1}, Bulk{"7"}}, "p:7"},
           {use + "return {1, id}", Integer{0}, ""},
           {use + "return id", Error{"ERR halfway"}, "p:*"},
           {use + "return 1", Integer{1}, "p:*"},
           {use + "if ARGV[2] then return id end", Bulk{"7"}, "p:*"},
           {use + "if ARGV[2] then return 'other' end return id", Bulk{"other"}, "p:*"},
           {use + "id = 'other' return id", Bulk{"other"}, "p:* p:other"},
           {"for i = 1, 2 do if i == 2 then return 5 end " + use + "end return id", Integer{5}, "p:*"},
       }) {
    EXPECT_EQ(undeclared(start + ending, &reply), expected) << ending;
  }
}

TEST(ScriptClock, IsAStampOnlyIfItAffectsNothingButStoredValues) {
  const std::string start = "local t = redis.call('TIME') local now = t[1] * 1e3 + math.floor(t[2] / 1000) ";
  for (const auto& [rest, expected] : std::vector<std::pair<std::string, ClockUse>>{
           {"redis.call('SET', KEYS[1], now, 'PX', ARGV[1])", ClockUse::stamps},
           {"redis.call('HSET', KEYS[1], 'f', ARGV[1] .. ':' .. now)", ClockUse::stamps},
           {"local function at() return now + 5 end redis.call('ZADD', KEYS[1], at(), 'm')",
            ClockUse::stamps},
           {"return now", ClockUse::decides},
           {"return {t}", ClockUse::decides},
           {"if now > 5 then return 1 end", ClockUse::decides},
           {"for i = 1, now % 2 do redis.call('INCR', KEYS[1]) end", ClockUse::decides},
           {"local function f(a) return a end return f(now)", ClockUse::decides},
           {"local function f() return 1, now end local a, b = f() return b", ClockUse::decides},
           {"redis.call('SET', KEYS[1], 'v', 'PXAT', now)", ClockUse::decides},
           {"redis.call('SET', KEYS[1], now, ARGV[1])", ClockUse::decides},
           {"redis.call('SET', 'k' .. now, 'v')", ClockUse::decides},
           {"redis.call('HSET', KEYS[1], now, 'v')", ClockUse::decides},
           {"redis.call('ZADD', KEYS[1], 'GT', now, 'm')", ClockUse::decides},
           {"redis.call('ZADD', KEYS[1], t[2] / t[2], 'm')", ClockUse::decides},
           {"redis.call('ZADD', KEYS[1], '1e' .. t[2], 'm')", ClockUse::decides},
       }) {
    EXPECT_EQ(reach_of(start + rest).clock, expected) << rest;
  }
  EXPECT_EQ(reach_of("redis.call('HSET', KEYS[1], 'time', 1)").clock, ClockUse::none);
}

}  // namespace
}  // namespace redlin
