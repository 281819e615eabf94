#include "harness/client/scheduler.h"

#include <gtest/gtest.h>

#include <set>
#include <string>

namespace redlin {
namespace {

std::string interleaving_of(std::uint64_t seed) {
  Scheduler scheduler(SchedulerMode::simulated, seed, 1);
  std::string order;
  for (const char name : {'a', 'b'}) {
    scheduler.add([&, name] {
      for (int turn = 0; turn < 2; ++turn) {
        order += name;
        scheduler.yield();
      }
    });
  }
  scheduler.run();
  return order;
}

TEST(SimulatedScheduler, ReachesEveryInterleavingAndRepeatsEachFromItsSeed) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    EXPECT_EQ(interleaving_of(seed), interleaving_of(seed));
    seen.insert(interleaving_of(seed));
  }
  EXPECT_EQ(seen, (std::set<std::string>{"aabb", "abab", "abba", "baab", "baba", "bbaa"}));
}

TEST(SimulatedScheduler, WakesSleepersInTheOrderOfTheirDeadlines) {
  Scheduler scheduler(SchedulerMode::simulated, 1, 1);
  std::string order;
  for (const int hours : {3, 1, 2}) {
    scheduler.add([&, hours] {
      scheduler.sleep(hours * 3600 * second_ns);
      order += std::to_string(hours);
    });
  }
  scheduler.run();
  EXPECT_EQ(order, "123");
}

}  // namespace
}  // namespace redlin
