// Which rounds of a search may be in play together.
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "harness/runner/run_loop.h"
#include "tests/support/support.h"

namespace redlin::test {
namespace {

TEST(Search, PlaysOtherRoundsWhileSomeWaitButNoneBesideOneThatMustBeAlone) {
  constexpr std::uint64_t waiting_rounds = 20;  // More than there are workers.
  constexpr std::uint64_t shared_rounds = 2 * waiting_rounds;
  std::atomic<std::uint64_t> started = 0;
  std::atomic<std::uint64_t> waits_overlapped = 0;
  std::atomic<int> in_play = 0;
  std::atomic<int> played_alone = 0;
  const auto give_up_at = std::chrono::steady_clock::now() + std::chrono::seconds(60);

  const auto play = [&](bool waits, bool alone) {
    const bool others_before = in_play++ > 0;
    ++started;
    // A wait ends only once every round that may share the server has started.
    while (waits && started < shared_rounds && std::chrono::steady_clock::now() < give_up_at) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (waits && started >= shared_rounds) ++waits_overlapped;
    if (alone) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (--in_play == 0 && !others_before && alone) ++played_alone;
    return RoundResult{};
  };
  const auto plan = [&](std::uint64_t number, std::uint64_t /*seed*/) {
    const bool alone = number >= shared_rounds;
    // Those that must be alone would hold up any round that had not started yet.
    while (alone && started < shared_rounds && std::chrono::steady_clock::now() < give_up_at)
      std::this_thread::yield();
    const bool waits = alone || number < waiting_rounds;
    return PlannedRound{.alone = alone, .waits = waits, .play = [=] { return play(waits, alone); }};
  };

  const RedisServer redis;
  const TempDir out;
  const auto target = open_target({.targets = {redis.url()}});
  run_rounds(*target, {.plan = plan},
             {.time = std::chrono::seconds(100), .rounds = shared_rounds + 5, .out_folder = out.path()});
  EXPECT_EQ(waits_overlapped, waiting_rounds + 5);
  EXPECT_EQ(played_alone, 5);
}

}  // namespace
}  // namespace redlin::test
