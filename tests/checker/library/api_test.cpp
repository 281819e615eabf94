#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <stdexcept>
#include <unordered_set>
#include <vector>

#include "redlin/checker.h"
#include "redlin/gtest.h"
#include "redlin/models/kv.h"
#include "redlin/models/register.h"

namespace redlin::checker {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using IntRegister = models::Register<int>;

struct Counter {
  using State = int;
  using Input = int;
  using Output = int;
  static State initial() { return 0; }
  static Output step(State& count, Input amount) { return count += amount; }
};

TEST(Api, AModelNeedsOnlyAnInitialStateAndAStep) {
  const History<Counter> overlapping = {{1, 1, 0, 3, 10}, {2, 2, 5, 2, 15}};
  EXPECT_THAT(std::get<Linearizable>(check(Counter{}, overlapping).verdict).witness, ElementsAre(1, 0));
  const History<Counter> in_turn = {{1, 1, 0, 3, 4}, {2, 2, 5, 2, 15}};
  EXPECT_THAT(in_turn, HasViolation(Counter{}));
}

TEST(Api, OrdersOperationsByTimeAndByClient) {
  constexpr auto none = std::nullopt;
  const struct {
    const char* name;
    bool linearizable;
    History<Counter> history;
  } cases[] = {
      {"no operations", true, {}},
      {"equal times overlap", true, {{1, 1, 0, 3, 5}, {2, 2, 5, 2, 9}}},
      {"one client's pipeline keeps its order", false, {{1, 1, 0, 3, 9}, {1, 2, 1, 2, 9}}},
      {"the calls give that order, not the list", true, {{1, 2, 1, 3, 9}, {1, 1, 0, 1, 9}}},
      {"without clients only time counts", true, {{none, 1, 0, 3, 9}, {none, 2, 1, 2, 9}}},
      {"a lost operation may happen late", true, {{1, 1, 0}, {2, 2, 5, 2, 6}, {2, 0, 7, 3, 8}}},
      {"or never", true, {{1, 1, 0}, {2, 2, 5, 2, 6}}},
      {"but not twice", false, {{1, 1, 0}, {2, 0, 5, 2, 6}}},
      {"nor before its call", false, {{1, 1, 7}, {2, 0, 5, 1, 6}}},
      {"nor after its end", false, {{1, 1, 0, none, 4, true}, {2, 0, 5, 0, 6}, {2, 0, 7, 1, 8}}},
      {"its client does not wait for it", true, {{1, 1, 0}, {1, 2, 1}, {1, 0, 5, 2, 6}}},
      {"identical lost ones each count", true, {{1, 1, 0}, {2, 1, 1}, {3, 1, 9}, {4, 0, 5, 2, 6}}},
      {"a forgotten reply still happened", false, {{1, 1, 0, none, 4}, {2, 0, 5, 0, 6}}},
  };
  for (const auto& [name, linearizable, history] : cases) {
    for (const auto algorithm : {Algorithm::fast, Algorithm::plain}) {
      const auto result = check(Counter{}, history, {.algorithm = algorithm});
      EXPECT_EQ(result.linearizable(), linearizable) << name;
      EXPECT_EQ(result.violated(), !linearizable) << name;
    }
  }
}

TEST(Api, RefusesImpossibleTimes) {
  EXPECT_THROW(check(Counter{}, {{1, 1, 5, 1, 4}}), std::invalid_argument);
  EXPECT_THROW(check(Counter{}, {{1, 1, 5, 1, never}}), std::invalid_argument);
}

// Taking removes any one member.
struct Bag {
  using State = std::unordered_set<int>;
  using Input = int;  // What to put, or 0 to take.
  using Output = int;
  static State initial() { return {}; }
  static std::vector<State> step(State bag, Input put, const std::optional<Output>& taken) {
    if (put != 0) return bag.insert(put), std::vector{bag};
    std::vector<State> next;
    for (const int member : bag) {
      if (taken.value_or(member) == member) next.emplace_back(bag).erase(member);
    }
    return next;
  }
};

TEST(Api, FollowsEveryStateOfANondeterministicStep) {
  for (const int kept : {1, 2}) {
    History<Bag> history = {{1, 1, 0, 0, 1}, {1, 2, 2, 0, 3}, {1, 0, 4, std::nullopt, 5}, {1, 0, 6, kept, 7}};
    EXPECT_THAT(history, IsLinearizable(Bag{}));
    history.push_back({1, 0, 8, 3 - kept, 9});
    EXPECT_THAT(explain(Bag{}, history, check(Bag{}, history)), HasSubstr("the state is []."));
  }
}

struct Bank {
  using State = int;
  struct Input {
    char from;
    char to;
    int amount;
  };
  using Output = int;  // What the two accounts hold together.
  static State initial() { return 10; }
  static std::vector<char> keys(const Input& input) { return {input.to, input.from}; }
  static Output step(std::map<char, State>& accounts, const Input& input) {
    if (input.amount < 0) accounts['?'] = 0;
    return (accounts[input.from] -= input.amount) + (accounts[input.to] += input.amount);
  }
};

TEST(Api, SplitsAHistoryByTheKeysThatOperationsShare) {
  History<Bank> history = {
      {1, {'a', 'b', 3}, 0, 20, 5}, {2, {'b', 'c', 1}, 6, 23, 9}, {3, {'x', 'y', 1}, 0, 20, 9}};
  const auto result = check(Bank{}, history);
  EXPECT_TRUE(result.linearizable());
  ASSERT_EQ(result.parts.size(), 2);
  EXPECT_THAT(result.parts[0].operations, ElementsAre(0, 1));
  history[1].output = 20;
  EXPECT_THAT(explain(Bank{}, history, check(Bank{}, history)), HasSubstr("the reply would be 23"));
  EXPECT_THROW(check(Bank{}, {{1, {'a', 'b', -1}, 0, 20, 5}}), std::logic_error);
}

TEST(Api, PipelinesTieKeysTogether) {
  using Keyed = models::PerKey<char, IntRegister>;
  // Each key alone is linearizable, but one client's read must follow the other's write.
  const History<Keyed> history = {{1, {'x', IntRegister::write(1)}, 0, IntRegister::stored(), 9},
                                  {1, {'y', IntRegister::read()}, 0, IntRegister::saw({}), 9},
                                  {2, {'y', IntRegister::write(1)}, 0, IntRegister::stored(), 9},
                                  {2, {'x', IntRegister::read()}, 0, IntRegister::saw({}), 9}};
  EXPECT_THAT(history, HasViolation(Keyed{}));
}

TEST(Api, GivesEachPartItsPartialLinearization) {
  using models::Text;
  const History<models::Kv> history = {
      {1, {"a", Text::put("1")}, 0, "", 1}, {1, {"b", Text::append("2")}, 2, "", 3},
      {1, {"b", Text::get()}, 4, "3", 5},   {1, {"a", Text::append("4")}, 6, "", 7},
      {1, {"a", Text::get()}, 8, "4", 9},   {1, {"c", Text::get()}, 10, "", 11}};
  const auto result = check(models::Kv{}, history);
  EXPECT_EQ(std::get<Violation>(result.verdict).culprit, 2);
  EXPECT_THAT(std::get<Violation>(result.verdict).prefix, ElementsAre(0, 1));
  ASSERT_EQ(result.parts.size(), 3);
  EXPECT_THAT(std::get<Violation>(result.parts[0].verdict).prefix, ElementsAre(0, 3));
  EXPECT_THAT(std::get<Linearizable>(result.parts[2].verdict).witness, ElementsAre(5));
}

struct MislabelledCounter : Counter {
  static Effect effect(Input /*amount*/, const std::optional<Output>& /*count*/) { return Effect::reads; }
};
struct CommutingCounter : Counter {
  static Effect effect(Input amount, const std::optional<Output>& count) {
    return amount == 0 ? Effect::reads : count ? Effect::writes : Effect::commutes;
  }
};
struct WishfulCounter : Counter {
  static Verdict shortcut(std::span<const Call<int, int>> /*calls*/, std::span<const Span> /*spans*/,
                          const Options& /*options*/) {
    return Linearizable{{1, 0}};
  }
};

TEST(Api, DoesNotBelieveAModelsFalseClaims) {
  EXPECT_THROW(check(MislabelledCounter{}, {{1, 1, 0, 1, 1}}), std::logic_error);
  EXPECT_TRUE(check(WishfulCounter{}, {{1, 1, 0, 3, 4}, {2, 2, 5, 2, 15}}).violated()) << "against the times";
  EXPECT_TRUE(check(WishfulCounter{}, {{1, 1, 0, 3, 9}, {1, 2, 5, 2, 15}}).violated())
      << "against a pipeline";
  EXPECT_TRUE(check(WishfulCounter{}, {{1, 1, 0, 4, 9}, {2, 2, 5, 2, 15}}).violated()) << "against the model";
  EXPECT_TRUE(check(WishfulCounter{}, {{1, 1, 0, 3, 9}, {2, 2, 5, 2, 9}, {3, 1, 10, 9, 11}}).violated())
      << "incomplete";
}

TEST(Api, AReadSeesAnySubsetOfCommutingWrites) {
  History<CommutingCounter> history;
  for (const int amount : {1, 2, 4, 8}) history.push_back({amount, amount, 0, std::nullopt, 20});
  history.push_back({0, 0, 1, 5, 2});
  history.push_back({0, 0, 3, 13, 4});
  EXPECT_THAT(history, IsLinearizable(CommutingCounter{}));
  history.back().output = 11;
  EXPECT_THAT(history, HasViolation(CommutingCounter{}));
}

// Every order leaves another state, and none explains the last reply.
struct Shuffle {
  using State = std::vector<int>;
  using Input = std::pair<char, int>;
  using Output = int;
  static State initial() { return {}; }
  static char partition(const Input& input) { return input.first; }
  static Output step(State& order, const Input& input) { return order.push_back(input.second), 0; }
};

History<Shuffle> too_many_orders() {
  History<Shuffle> history;
  for (int i = 0; i < 40; ++i) history.push_back({i, {'a', i}, 0, 0, 1});
  history.push_back({0, {'a', 0}, 2, 1, 3});
  return history;
}

TEST(Api, EndsUndecidedWhenABudgetRunsOut) {
  const std::atomic<bool> cancelled = true;
  for (const auto algorithm : {Algorithm::fast, Algorithm::plain}) {
    for (const auto& options : {Options{.algorithm = algorithm, .time = std::chrono::milliseconds(10)},
                                Options{.algorithm = algorithm, .memory_bytes = 100'000},
                                Options{.algorithm = algorithm, .steps = 1000},
                                Options{.algorithm = algorithm, .cancel = &cancelled}}) {
      EXPECT_THAT(too_many_orders(),
                  AllOf(Not(IsLinearizable(Shuffle{}, options)), Not(HasViolation(Shuffle{}, options))));
    }
  }
}

// Blames the last operation, with no order of those that returned before it.
struct AccusingShuffle : Shuffle {
  static Verdict shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> /*spans*/,
                          const Options& /*options*/) {
    return Violation{static_cast<OperationId>(calls.size() - 1)};
  }
};

TEST(Api, AShortcutsViolationThatDoesNotReplayDecidesNothing) {
  History<AccusingShuffle> valid;
  for (int i = 0; i < 200; ++i) valid.push_back({0, {'a', i}, 2 * i, 0, 2 * i + 1});
  EXPECT_TRUE(check(AccusingShuffle{}, valid).linearizable());
  const std::atomic<bool> cancelled = true;
  const Result result = check(AccusingShuffle{}, valid, {.cancel = &cancelled});
  EXPECT_TRUE(std::holds_alternative<Undecided>(result.verdict));
}

TEST(Api, AHardPartDoesNotHideAViolationInAnother) {
  auto history = too_many_orders();
  history.push_back({50, {'b', 0}, 4, 1, 5});
  EXPECT_THAT(history, HasViolation(Shuffle{}, {.memory_bytes = 1'000'000}));
}

// The appends are too hard to order, so the violation is shown on a stretch cut from the middle of one key.
TEST(Api, ExplainsAViolationThatFollowsAStretchTooHardToOrder) {
  using models::Text;
  History<models::Kv> history = {{0, {"a", Text::put("-")}, 0, "", 1}, {0, {"b", Text::get()}, 0, "", 1}};
  const auto add = [&](int client, Text::Input input, const char* output, std::int64_t time) {
    history.push_back({client, {"a", std::move(input)}, time, output, time});
  };
  for (int time = 2; time < 100; ++time) add(0, Text::get(), "-", time);
  for (int client = 1; client <= 8; ++client) add(client, Text::append(std::to_string(client)), "", 100);
  add(0, Text::get(), "-58273614", 101);
  add(0, Text::put("x"), "", 102);
  add(0, Text::get(), "y", 103);
  const auto result = check(models::Kv{}, history);
  EXPECT_EQ(std::get<Violation>(result.verdict).culprit, history.size() - 1);
  EXPECT_THAT(explain(models::Kv{}, history, result),
              AllOf(HasSubstr("too hard"), HasSubstr("get -> \"y\"")));
  const auto page = draw(models::Kv{}, history, result);
  EXPECT_THAT(page.sections.at(0).timeline.operations.back().allowed, ElementsAre());
}

TEST(Api, RecordsEventsAsOperations) {
  Recorder<Counter> recorder;
  const auto slow = recorder.call(1, 1);
  recorder.record(2, 2, [] { return 2; });
  recorder.reply(slow, 3);
  EXPECT_THROW(recorder.reply(slow, 3), std::invalid_argument);
  EXPECT_THROW(recorder.record(2, 4, []() -> int { throw std::runtime_error("timed out"); }),
               std::runtime_error);
  recorder.record(2, 0, [] { return 7; });
  EXPECT_THAT(recorder.history(), IsLinearizable(Counter{}));
  recorder.record(2, 0, [] { return 3; });
  EXPECT_THAT(recorder.history(), HasViolation(Counter{}));
}

TEST(Api, ExplainsAViolationInText) {
  const History<IntRegister> history = {{1, IntRegister::write(1), 0, IntRegister::stored(), 1},
                                        {2, IntRegister::cas(1, 2), 2},
                                        {3, IntRegister::read(), 3, IntRegister::saw(3), 4}};
  const auto result = check(IntRegister{}, history);
  EXPECT_THAT(explain(IntRegister{}, history, result),
              AllOf(HasSubstr("No order explains this reply:\n  client 3: read -> 3\n"),
                    HasSubstr("client 1: write 1 -> ok\n"), HasSubstr("client 2: cas 1 2 (no reply)\n")));
}

TEST(Api, KeepsAUsersTextAsText) {
  const History<models::Kv> history = {{1, {"</script><b>", models::Text::get()}, 0, "\x1b[31m", 1}};
  const auto result = check(models::Kv{}, history);
  EXPECT_THAT(explain(models::Kv{}, history, result), AllOf(HasSubstr("\\x1b[31m"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(to_html(draw(models::Kv{}, history, result)), Not(HasSubstr("</script><b>")));
}

TEST(Api, DrawsAWindowAroundTheViolation) {
  History<Counter> history;
  for (int i = 0; i < 5000; ++i) history.push_back({std::nullopt, 1, 2 * i, i + 1, 2 * i + 1});
  history[4000].output = 0;
  auto page = draw(Counter{}, history, check(Counter{}, history));
  auto& timeline = page.sections.at(0).timeline;
  EXPECT_EQ(timeline.operations.size() + timeline.omitted, 5000);
  EXPECT_EQ(timeline.lanes.size(), 1);
  const auto& last = timeline.operations.at(timeline.order.back());
  EXPECT_EQ(last.changes.at(0).after, "4000");
  const auto& culprit = timeline.operations.at(timeline.order.back() + 1);
  EXPECT_EQ(culprit.role, Timeline::Role::culprit);
  EXPECT_THAT(culprit.allowed, ElementsAre("4001"));
  timeline.annotations.push_back({.from = 7990, .to = 8000, .text = "leader elected"});
  EXPECT_THAT(to_html(page), HasSubstr("leader elected"));
}

}  // namespace
}  // namespace redlin::checker
