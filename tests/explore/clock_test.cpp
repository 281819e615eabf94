// Scenarios that read the date.
#include "explore/stall_lengths.h"
#include "tests/explore/scenarios.h"

namespace redlin::test {
namespace {

// The client reads the clock twice, and `elapsed` is the difference.
std::string timing(std::string_view assertion) {
  return with_clients(
      fmt::format("local began = redlin.now() redis.call('INCR', 'k') "
                  "local elapsed = redlin.now() - began assert({}, 'late')",
                  assertion));
}

// Two requests go through a limiter's script. If both pass, they must lie this far apart.
std::string limiter(std::string_view script, int distance_ms) {
  return fmt::format(R"(
    local script = [[local t = redis.call('TIME') local now = t[1] * 1000 + math.floor(t[2] / 1000) {} return now]]
    local function request() return redis.call('EVAL', script, 1, 'k') end
    return {{ clients = {{ request, request }},
      check = function(r) assert(not (r[1] and r[2]) or math.abs(r[1] - r[2]) >= {}, 'too close') end }})",
                     script, distance_ms);
}

TEST_F(Scenarios, FindTheStallThatBreaksATimestamp) {
  expect_verdicts({
      {timing("elapsed < 250"), 1, "250 ms passed"},
      {timing("elapsed < 17 * 60 * 1000 + 3"), 1, "1020003 ms passed"},
      {timing("elapsed ~= 777"), 1, "777 ms passed"},
      {timing("elapsed < 700 or elapsed > 705"), 1, "700 ms passed"},
      {timing("elapsed >= 0"), 0, "The clock was read"},
      {timing("elapsed < 250"), 0, "at most 249 ms", "--stall 249ms"},
      {with_clients(
           "redis.call('SET', 'k', 1, 'PXAT', redlin.now() + 50) assert(redis.call('GET', 'k'), 'gone')"),
       1, "gone"},
      {with_clients("redis.call('SET', 'at', redlin.now()) redis.call('DEL', 'at')", "",
                    "invariant = function() local at = redis.call('GET', 'at') assert(not at or redlin.now() "
                    "- at < 90, 'old') end"),
       1, "old"},
      // It takes two stalls, and neither is enough alone.
      {with_clients(
           "local a = redlin.now() redis.call('INCR', 'k') local b = redlin.now() local c = redlin.now() "
           "assert(b - a >= 100 or c - b >= 100 or c - a < 150, 'sum')"),
       1, "sum"},
      {with_clients(
           "redis.call('INCR', 'k') local a = redis.call('TIME') redis.call('MULTI') redis.call('TIME') "
           "assert(redis.call('EXEC')[1][1] - a[1] < 5, 'queued')"),
       1, "queued"},
  });
}

TEST_F(Scenarios, ProveALimiterOnlyIfItHoldsAtEveryTime) {
  const std::string_view by_last =
      "if now - (redis.call('GET', KEYS[1]) or 0) < 5000 then return false end redis.call('SET', KEYS[1], "
      "now)";
  const std::string_view by_seconds =
      "if t[1] - (redis.call('GET', KEYS[1]) or 0) < 5 then return false end redis.call('SET', KEYS[1], "
      "t[1])";
  const std::string_view by_window =
      "if redis.call('HINCRBY', KEYS[1], math.floor(now / 60000), 1) > 1 then return false end";
  const std::string_view by_rate =
      "local tokens = (now - (redis.call('GET', KEYS[1]) or 0)) * 0.0002 if tokens < 1 then return false end "
      "redis.call('SET', KEYS[1], now) redis.call('SET', 'spare', math.min(tokens, 9000))";
  expect_verdicts({
      {limiter(by_last, 5000), 0, "holds"},
      {limiter(by_last, 5001), 1, "too close"},
      {limiter(by_seconds, 5000), 1, "too close"},
      {limiter(by_seconds, 4001), 0, "holds"},
      {limiter(by_window, 2), 1, "too close"},
      {limiter(by_window, 2), 0, "holds", "--stall 10s"},
      {limiter(by_rate, 5001), 1, "too close"},
      {limiter(by_rate, 5000), 3, "changes with the time"},
  });
}

TEST_F(Scenarios, ARunFollowsAStallInRealTime) {
  EXPECT_ENDED(run(timing("elapsed < 250"), "engine"), 1, "late");
  EXPECT_ENDED(run(timing("elapsed >= 0"), "engine"), 0, "pass");
}

TEST(StallLengths, AreTheEndsOfEachRangeThatIsAlike) {
  constexpr std::int64_t date_ms = 1'700'000'000'000;
  for (const std::int64_t change : {1, 2, 13, 14, 999, 1000, 86'400'000}) {
    // A date and a time left move with the clock. The flag does not, although it grows by 1 in 1 ms.
    const auto trace = [&](std::int64_t stall) {
      return fmt::format("at {} left {} flag {}", date_ms + stall, 900'000'000 - stall,
                         stall >= change ? 1 : 0);
    };
    const auto found = scenario::find_stall_lengths({trace, date_ms, 100'000'000, {999, 1000}});
    std::set<std::int64_t> ends{change - 1, change};
    ends.erase(0);
    EXPECT_EQ(found.lengths_ms, ends);
    EXPECT_TRUE(found.is_complete);
  }
}

}  // namespace
}  // namespace redlin::test
