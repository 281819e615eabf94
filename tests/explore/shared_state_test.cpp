// State that a scenario's functions share, and points that they must reach.
#include "tests/explore/scenarios.h"

namespace redlin::test {
namespace {

std::string with_lock(std::string_view take, std::string_view fields = "") {
  const std::string client = fmt::format(
      "if {} then assert(redlin.add('holders', 1) == 1, 'two holders') redlin.add('holders', -1) "
      "redis.call('DEL', 'lock') else redlin.reach('refused') end",
      take);
  return with_clients(client, client, fmt::format("reachable = {{ 'refused' }}, {}", fields));
}

constexpr std::string_view racy = "not redis.call('GET', 'lock') and redis.call('SET', 'lock', 1)";
constexpr std::string_view atomic = "redis.call('SET', 'lock', 1, 'NX')";

TEST_F(Scenarios, ShareStateOnPurpose) {
  const std::string write = "redis.call('INCR', 'k') ";
  expect_verdicts({
      {with_lock(racy), 1, "two holders"},
      {with_lock(atomic, "check = function() assert(redlin.get('holders') == 0) end"), 0, "holds"},
      {with_lock(atomic, "invariant = function() assert(redlin.get('holders') ~= 1, 'seen') end"), 1, "seen"},
      {with_clients(write + "assert(redlin.get('job').tries == 0.5)", "",
                    "setup = function() redlin.set('job', { tries = 0.5 }) end"),
       0, "holds"},
      {with_clients(write + "redis.call('FLUSHALL') redlin.add('n', 1)",
                    "redlin.add('n', 2) assert(#redis.call('KEYS', 'n') == 0)",
                    "check = function() assert(redlin.get('n') == 3) end"),
       0, "holds"},
      {with_clients("redlin.set('n', 'word') redlin.add('n', 1)"), 2,
       "s.lua:2: redlin.add needs a whole number"},
      {with_clients(write, "", "invariant = function() redlin.add('n', 1) end"), 2, "may only read"},
  });
  EXPECT_ENDED(run(with_lock(racy), "engine"), 1, "two holders");
}

TEST_F(Scenarios, FailIfNoInterleavingReachesAPoint) {
  const auto reaching = [](std::string_view condition) {
    const std::string client =
        fmt::format("if redis.call('INCR', 'k') {} then redlin.reach('there') end", condition);
    return with_clients(client, client, "reachable = { 'there' }");
  };
  expect_verdicts({
      {reaching("== 2"), 0, "holds"},
      {reaching("== 3"), 1, "No interleaving reaches there, which s.lua:4"},
      {reaching("== math.random(3, 4)"), 3, "math.random"},
      {with_clients("redlin.reach('three')", "", "reachable = { 'there' }"), 2, "s.lua:2: three is not in"},
      {with_clients("", "", "reachable = 'there'"), 2, "s.lua:4: `reachable` must be a list"},
  });
  EXPECT_ENDED(run(reaching("== 2"), "engine"), 0, "pass");
  EXPECT_ENDED(run(reaching("== 3"), "engine"), 3, "no round reached there");
}

}  // namespace
}  // namespace redlin::test
