#include <gmock/gmock.h>

#include <array>
#include <cstdlib>

#include "redlin/gtest.h"
#include "tests/checker/library/simulation.h"

namespace redlin::checker {
namespace {

using simulation::RandomSource;
using simulation::Shape;

// Tries every order, with none of the library's machinery.
template <class M>
class BruteForce {
 public:
  explicit BruteForce(const History<M>& history) : history_(history), placed_(history.size()) {}

  // Whether some order holds all that returned by `time`.
  bool explains_until(std::int64_t time) { return extend(M{}.initial(), 0, time); }

  bool accepts(const std::vector<OperationId>& order, std::int64_t time) {
    auto state = M{}.initial();
    std::int64_t now = 0;
    bool valid = true;
    for (const auto id : order) {
      valid = valid && place(id, state, now);
      placed_[id] = true;
    }
    valid = valid && complete(time);
    placed_.assign(placed_.size(), false);
    return valid;
  }

 private:
  [[nodiscard]] bool awaited(std::size_t id) const { return !placed_[id] && !history_[id].lost; }

  [[nodiscard]] bool complete(std::int64_t time) const {
    for (std::size_t id = 0; id < history_.size(); ++id) {
      if (awaited(id) && history_[id].end <= time) return false;
    }
    return true;
  }

  bool place(std::size_t id, typename M::State& state, std::int64_t& now) const {
    const auto& operation = history_[id];
    now = std::max(now, operation.call);
    if (placed_[id] || operation.end < now || !complete(operation.call - 1)) return false;
    for (auto earlier = id; earlier-- > 0;) {
      if (history_[earlier].client != operation.client) continue;
      if (history_[earlier].lost) break;
      if (awaited(earlier)) return false;
    }
    const auto output = M{}.step(state, operation.input);
    return !operation.output || *operation.output == output;
  }

  bool extend(const typename M::State& state, std::int64_t now, std::int64_t time) {
    if (complete(time)) return true;
    for (std::size_t id = 0; id < history_.size(); ++id) {
      auto next = state;
      auto then = now;
      if (placed_[id] || !place(id, next, then)) continue;
      placed_[id] = true;
      const bool found = extend(next, then, time);
      placed_[id] = false;
      if (found) return true;
    }
    return false;
  }

  const History<M>& history_;
  std::vector<bool> placed_;
};

// Gives an operation the reply of another with the same input, which is often nearly right.
template <class M>
void swap_in_a_reply(History<M>& history, RandomSource& random) {
  for (int attempt = 0; attempt < 40; ++attempt) {
    auto& victim = history[random.below(static_cast<int>(history.size()))];
    const auto& other = history[random.below(static_cast<int>(history.size()))];
    if (!victim.output || !other.output || victim.input != other.input || victim.output == other.output)
      continue;
    victim.output = other.output;
    return;
  }
}

template <class M>
std::string listing(const History<M>& history) {
  std::string text;
  for (const auto& [client, input, call, output, end, lost] : history) {
    text += '\n' + detail::describe(std::tuple(client, call, end)) + ' ' + detail::describe_input(M{}, input);
    text += lost ? " lost" : " -> " + detail::describe_output(M{}, *output);
  }
  return text;
}

// As a user would write it, so that the general search meets overwrites too.
struct RegisterWithoutShortcut : models::Register<int> {
  void shortcut() = delete;
};

// REDLIN_MODEL_ROUNDS makes the comparisons longer.
int round_count() {
  const char* setting = std::getenv("REDLIN_MODEL_ROUNDS");
  return setting != nullptr ? std::stoi(setting) : 400;
}

template <class M>
History<M> borderline_history(int seed, int operations) {
  const Shape shape{.operations = operations,
                    .clients = 2 + (seed % 3),
                    .values = seed % 7,
                    .lost_per_mille = seed % 2 * 200,
                    .pipelined_per_mille = seed % 11 < 3 ? 400 : 0};
  RandomSource random(seed, shape.values);
  auto history = simulation::simulate(M{}, shape, random);
  if (seed % 13 > 2) swap_in_a_reply<M>(history, random);
  return history;
}

template <class M>
class ShippedModel : public ::testing::Test {};
using ShippedModels = ::testing::Types<models::Register<int>, RegisterWithoutShortcut, models::Mutex,
                                       models::Text, models::Set<int>, models::Queue<int>>;
TYPED_TEST_SUITE(ShippedModel, ShippedModels, );

TYPED_TEST(ShippedModel, AgreesWithBruteForce) {
  const int rounds = round_count();
  int violations = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    const auto history = borderline_history<TypeParam>(seed, 6 + (seed % 5));
    BruteForce<TypeParam> brute(history);
    const auto result = check(TypeParam{}, history);
    SCOPED_TRACE(listing<TypeParam>(history));
    ASSERT_TRUE(result.linearizable() || result.violated()) << explain(TypeParam{}, history, result);
    if (const auto* violation = std::get_if<Violation>(&result.verdict)) {
      ++violations;
      const auto end = history[violation->culprit].end;
      ASSERT_FALSE(brute.explains_until(end));
      ASSERT_TRUE(brute.accepts(violation->prefix, end - 1));
    } else {
      ASSERT_TRUE(brute.accepts(std::get<Linearizable>(result.verdict).witness, never));
    }
  }
  EXPECT_GT(violations, rounds / 20);
  EXPECT_LT(violations, rounds * 9 / 10);
}

TYPED_TEST(ShippedModel, BlamesTheSameMomentAsThePlainSearch) {
  for (int seed = 0; seed < round_count() / 4; ++seed) {
    const auto history = borderline_history<TypeParam>(seed, 16);
    const auto explained_until = [&](Algorithm algorithm) {
      const auto result = check(TypeParam{}, history, {.algorithm = algorithm});
      return result.linearizable() ? never : history[std::get<Violation>(result.verdict).culprit].end;
    };
    ASSERT_EQ(explained_until(Algorithm::fast), explained_until(Algorithm::plain))
        << listing<TypeParam>(history);
  }
}

// A search that tried the orders hidden inside one value would run out of this memory at once.
TYPED_TEST(ShippedModel, DecidesALongBusyHistoryInLittleMemory) {
  const Shape shape{.operations = 800,
                    .clients = 8,
                    .values = std::same_as<TypeParam, RegisterWithoutShortcut> ? 5 : 0,
                    .lost_per_mille = 10};
  RandomSource random(1, shape.values);
  EXPECT_THAT(simulation::simulate(TypeParam{}, shape, random),
              IsLinearizable(TypeParam{}, {.memory_bytes = 20'000'000}));
}

using KeyedRegisters = models::PerKey<int, models::Register<int>>;

// The same registers as one object, of which the checker cannot tell that it has keys.
struct ThreeRegisters {
  using State = std::array<models::Register<int>::State, 3>;
  using Input = KeyedRegisters::Input;
  using Output = KeyedRegisters::Output;
  static State initial() { return {}; }
  static Output step(State& registers, const Input& keyed) {
    return models::Register<int>::step(registers.at(keyed.key), keyed.input);
  }
  friend Input pick(const ThreeRegisters& /*model*/, RandomSource& random) {
    return {random.below(3), simulation::pick(models::Register<int>{}, random)};
  }
};

TEST(PerKeyModel, AgreesWithBruteForceOnAllKeysAtOnce) {
  int violations = 0;
  for (int seed = 0; seed < round_count(); ++seed) {
    const auto history = borderline_history<ThreeRegisters>(seed, 10);
    BruteForce<ThreeRegisters> brute(history);
    const auto verdict = check(KeyedRegisters{}, history).verdict;
    SCOPED_TRACE(listing<KeyedRegisters>(history));
    if (const auto* violation = std::get_if<Violation>(&verdict)) {
      ++violations;
      ASSERT_FALSE(brute.explains_until(history[violation->culprit].end));
      ASSERT_TRUE(brute.accepts(violation->prefix, history[violation->culprit].end - 1));
    } else {
      ASSERT_TRUE(brute.accepts(std::get<Linearizable>(verdict).witness, never));
    }
  }
  EXPECT_GT(violations, round_count() / 20);
}

TEST(SetModel, FindsWhichOfManyLostAddsHappened) {
  using Set = models::Set<int>;
  History<Set> history;
  Set::State seen;
  for (int i = 0; i < 300; ++i) {
    history.push_back({i, Set::add(i), i});
    if (i % 3 == 0) seen.insert(i);
  }
  history.push_back({0, Set::read(), 400, seen, 401});
  seen.insert(1);
  history.push_back({0, Set::read(), 402, seen, 403});
  EXPECT_THAT(history, IsLinearizable(Set{}, {.memory_bytes = 20'000'000}));
  seen.erase(3);
  history.push_back({0, Set::read(), 404, seen, 405});
  EXPECT_THAT(history, HasViolation(Set{}, {.memory_bytes = 20'000'000}));
}

}  // namespace
}  // namespace redlin::checker
