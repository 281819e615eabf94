// Deep pipelines of writes whose replies do not show their order, which a server ran one pipeline at a time.
#include <algorithm>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "checker/redis/history_check.h"
#include "model/server.h"

namespace redlin {
namespace {

// All are sent before any returns, and they run in a random order. Only the last read shows it.
History racing_pipelines(std::uint32_t clients, std::uint32_t seed) {
  constexpr std::size_t depth = 24;
  std::mt19937 random(seed);
  model::Server server(*find_dialect("redis-7.0"));
  History history{.header = {.server = "redis 7.0.15"}, .clients = std::vector<std::string>(clients, "c")};
  const auto run = [&](std::uint32_t client, std::int64_t call_ns, std::int64_t return_ns, Command command) {
    auto reply = server.execute(client, command);
    history.operations.push_back({client, 0, call_ns, return_ns, std::move(command), std::move(reply)});
  };
  run(0, 0, 1, {"RPUSH", "l", "a", "b", "c", "d", "e", "f", "g", "h"});
  std::vector<std::uint32_t> turns(clients);
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::shuffle(turns, random);
  for (const std::uint32_t client : turns) {
    for (std::size_t i = 0; i < depth; ++i) {
      const std::string fresh = std::to_string(history.operations.size());
      const Command sets{"LSET", "l", std::to_string(random() % 8), fresh};
      run(client, 10 + client, 100 + client,
          i % 3 == 0 ? Command{"EVAL", "redis.call('LPUSH', KEYS[1], ARGV[1])", "1", "l", fresh} : sets);
    }
  }
  run(0, 200, 201, {"LRANGE", "l", "0", "-1"});
  return history;
}

TEST(WholePipelines, AreOrderedInFewSteps) {
  for (std::uint32_t seed = 1; seed <= 10; ++seed) {
    const RedisVerdict verdict = check_history(racing_pipelines(4, seed), {{.steps = 20'000}});
    EXPECT_TRUE(std::holds_alternative<checker::Linearizable>(verdict)) << "seed " << seed;
  }
}

TEST(WholePipelines, DoNotHideAWrongReply) {
  History history = racing_pipelines(2, 1);
  std::get<Array>(history.operations.back().reply.value()).pop_back();
  EXPECT_FALSE(std::holds_alternative<checker::Linearizable>(check_history(history, {{.steps = 20'000}})));
}

}  // namespace
}  // namespace redlin
