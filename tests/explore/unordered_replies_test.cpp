// An unordered reply costs nothing until some code reads its order, and then every order counts.
#include "tests/explore/scenarios.h"

namespace redlin::test {
namespace {

constexpr std::string_view wide_hash = "for i = 1, 9 do redis.call('HSET', 'h', 'f' .. i, i) end ";

std::string after_script(std::string_view script, std::string_view then = "") {
  return with_clients(
      fmt::format("{}local r = redis.call('EVAL', [[{} ]], 1, 'h') {}", wide_hash, script, then));
}

TEST_F(Scenarios, PassOnAnUnorderedReplyForFree) {
  expect_verdicts({
      {after_script("return { redis.call('HGETALL', KEYS[1]), 7 }",
                    "assert(r[2] == 7 and #r[1] == 18 and type(r[1]) == 'table')"),
       0, "holds"},
      {after_script("local call = redis.call local function job() return { call('HGETALL', KEYS[1]) } end "
                    "local found = job() if found then return found end",
                    "assert(redlin.fields(r[1]).f3 == '3')"),
       0, "holds"},
      {after_script("return redis.call('HKEYS', KEYS[1])", "assert(redlin.sorted(r)[1] == 'f1')"), 0,
       "holds"},
      {with_clients(wide_hash, "",
                    "check = function() assert(redlin.fields(redis.call('HGETALL', 'h')).f9 == '9') end"),
       0, "holds"},
      {after_script("return redis.call('HGETALL', KEYS[1])", "local first = r[1]"), 3, "HGETALL at s.lua:2"},
      {after_script("local all = redis.call('HGETALL', KEYS[1]) return all[1]"), 3, "too many orders"},
      {after_script("local all = { redis.call('HKEYS', KEYS[1]) } redis.call('SET', 'k', all[1][1])"), 3,
       "too many orders"},
      {after_script("local name = 'HKEYS' redis.call('HKEYS', KEYS[1]) return redis.call(name, KEYS[1])[1]"),
       3, "too many orders"},
      {after_script("local name = 'DEL' redis.call(name, 'k') return redis.call('HKEYS', KEYS[1])"), 0,
       "holds"},
      {after_script("local t = {} t.all = redis.call('HKEYS', KEYS[1]) return t.all[1]"), 3,
       "too many orders"},
      {after_script(
           "local function f() return 1, redis.call('HKEYS', KEYS[1]) end local _, all = f() return all[1]"),
       3, "too many orders"},
  });
}

TEST_F(Scenarios, NoticeEveryWayToReadAnOrder) {
  const std::string members =
      "redis.call('SADD', 's', 'a', 'b') local r = redis.call('SMEMBERS', 's') redis.call('PING') ";
  for (const std::string_view is_reversed :
       {"r[1] == 'b'", "unpack(r) == 'b'", "table.concat(r) == 'ba'", "select(2, next(r)) == 'b'",
        "rawget(r, 1) == 'b'", "cjson.encode(r):find('b.*a')", "cmsgpack.pack({ r }):find('b.*a')",
        "select(2, pcall(table.concat, r)) == 'ba'", "select(2, pcall(function() return r[1] end)) == 'b'",
        "select(2, xpcall(function() return unpack(r) end, function() end)) == 'b'"}) {
    EXPECT_ENDED(explore(with_clients(fmt::format("{}assert(not ({}), 'reversed')", members, is_reversed))),
                 1, "reversed");
  }
  EXPECT_ENDED(explore(with_clients(members + "return { r }", "",
                                    "check = function(r) assert(r[1][1][1] == 'a', 'reversed') end")),
               1, "reversed");
}

TEST_F(Scenarios, TakeScriptsFromANamedFolderAndBlameTheirLines) {
  const TempDir package;
  package.write("part.lua", "-- A helper.\nlocal function count() return redis.call('PFCOUNT', 'k') end\n");
  package.write("pick.lua", "redis.call('INCR', 'k')\n\nreturn math.random(9)\n");
  const std::string option = "--scripts " + package.path();
  const std::string pick = with_clients("redis.call('EVAL', redlin.script('pick.lua'), 0)");
  EXPECT_ENDED(explore(pick), 2, "there is no file pick.lua");
  EXPECT_ENDED(explore(pick, option), 3, "math.random, at pick.lua:3");
  EXPECT_ENDED(
      explore(with_clients("redis.call('EVAL', '\\n\\n' .. redlin.script('part.lua') .. 'count()', 0)"),
              option),
      3, "at part.lua:2");
  EXPECT_ENDED(explore(with_clients("redlin.script('../elsewhere.lua')"), option), 2, "outside");
  EXPECT_ENDED(explore(pick, "--scripts nowhere"), 2, "there is no folder nowhere");
}

}  // namespace
}  // namespace redlin::test
