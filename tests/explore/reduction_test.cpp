// The explorer against the plainest search there is: every path, with nothing fused and nothing remembered.
#include <random>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "explore/explore.h"
#include "tests/support/support.h"

namespace redlin::scenario {
namespace {

// `seen` gathers each client's replies, so that two runs end alike only if the clients saw the same.
constexpr auto statements = std::to_array<std::string_view>({
    "send('INCR', 'a')",
    "send('SET', 'a', tonumber(send('GET', 'b')) or 5)",
    "send('DEL', 'a', 'b')",
    "send('WATCH', 'a')",
    "send('MULTI') send('INCR', 'a') send('EXEC')",
    "send('MULTI') send('SET', 'b', 1, 'PX', 10) send('EXEC')",
    "send('MULTI') send('NOSUCH')",
    "send('MULTI') send('INCR', 'b') redlin.sleep(5)",
    "send('EXEC')",
    "send('SET', 'a', 2, 'PX', 30)",
    "send('PTTL', 'a')",
    "send('EVAL', \"redis.call('INCR', KEYS[1]) return redis.call('DECR', KEYS[2])\", 2, 'a', 'b')",
    "send('SPOP', 'set')",
    "send('BLPOP', 'list', 0.02)",
    "send('RPUSH', 'list', 'x')",
    "redlin.sleep(15)",
});

std::string random_scenario(std::mt19937& random, bool asserts) {
  const auto task = [&](std::size_t size) {
    std::string body;
    for (; size > 0; --size) body += fmt::format("{} ", statements.at(random() % statements.size()));
    return fmt::format("function() local seen, send = recorder() {} return seen end", body);
  };
  const auto first = task(2);
  const auto second = task(1 + (random() % 2));
  const auto forbidden = asserts ? fmt::format("'{}'", 1 + (random() % 3)) : "'never'";
  return fmt::format(R"(
    local function recorder()
      local seen = {{}}
      return seen, function(...)
        local reply = redis.pcall(...)
        seen[#seen + 1] = reply
        return reply
      end
    end
    return {{
      setup = function() redis.call('SADD', 'set', 'x', 'y') end,
      clients = {{ {} }},
      {} = function() assert(redis.call('GET', 'a') ~= {}) end,
    }})",
                     fmt::format(fmt::runtime(random() % 5 == 0 ? "{{ {}, {} }}" : "{}, {}"), first, second),
                     random() % 2 == 0 ? "invariant" : "check", forbidden);
}

// The keys' values and the clients' results.
std::string describe_end(const TransitionSystem& system, const ScenarioState& state) {
  std::string text;
  const auto& server = system.servers()[state.server()];
  for (const auto key : server.store().keys()) {
    auto slot = server.store().at(key);
    const bool expired = slot.deadline && slot.deadline->window.latest_ms < server.now_ns() / ns_per_ms;
    if (slot.value && !expired)
      text += fmt::format("{}={} {};", key.name, describe(model::KeyState{slot.value}),
                          slot.deadline.has_value());
  }
  for (std::size_t task = 0; task < system.driver().tasks().size(); ++task) {
    text += '|' + system.client_states()[state.node(task)].ending.value().result;
  }
  return text;
}

struct EveryPath {
  TransitionSystem& system;
  std::optional<std::size_t> shortest_failure;
  std::set<std::string> ends;
  std::size_t steps = 0;

  void walk(const ScenarioState& state, std::size_t depth) {
    ++steps;
    if (system.judge(state)) {
      shortest_failure = std::min(depth, shortest_failure.value_or(depth));
      return;
    }
    if (system.is_final(state)) ends.insert(describe_end(system, state));
    std::vector<Edge> edges;
    system.find_edges(state, edges);
    for (const Edge& edge : edges) walk(edge.state, depth + 1);
  }
};

TEST(Exploration, ReducedAndUnreducedReachTheSameVerdictsAndFinalStates) {
  const test::TempDir folder;
  std::mt19937 random(7);  // NOLINT(cert-msc*): the same cases each time.
  int failures = 0;
  int proofs = 0;
  std::size_t steps_saved = 0;
  for (int i = 0; i < 150; ++i) {
    const auto text = random_scenario(random, i % 2 == 0);
    SCOPED_TRACE(text);
    const ScenarioFile source(folder.write("scenario.lua", text));
    const std::uint32_t crashes = i % 3 == 0 ? 1 : 0;
    TransitionSystem reduced(source, {.crashes = crashes});
    const auto exploration = explore(reduced, {});
    TransitionSystem unreduced(source, {.crashes = crashes, .fuse_queueing = false});
    EveryPath every{unreduced};
    every.walk(unreduced.start(), 0);

    ASSERT_EQ(exploration.failure ? std::optional(exploration.failure->size()) : std::nullopt,
              every.shortest_failure);
    ++(exploration.failure ? failures : proofs);
    if (exploration.failure) continue;
    ASSERT_EQ(exploration.incompleteness, exploration.untested);  // Some of these scenarios never write.
    std::set<std::string> ends;
    for (const ScenarioState& state : exploration.finals) ends.insert(describe_end(reduced, state));
    ASSERT_EQ(ends, every.ends);
    steps_saved += every.steps - exploration.progress.states;
  }
  EXPECT_GT(failures, 10);
  EXPECT_GT(proofs, 10);
  EXPECT_GT(steps_saved, 0U);
}

}  // namespace
}  // namespace redlin::scenario
