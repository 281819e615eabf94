// KEYS, SCAN, DBSIZE and RANDOMKEY: what they may answer, and that they do not depend on every key.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fmt/core.h>

#include "checker/explain/explain.h"
#include "checker/redis/history_check.h"

namespace redlin {
namespace {

using FaultKind = SurveyFault::Kind;
using testing::HasSubstr;

struct Exchange {
  Command command;
  Reply reply;
  std::uint32_t client = 0;
};
using Exchanges = std::vector<Exchange>;

const Reply done = Status{"OK"};
const Reply queued = Status{"QUEUED"};

Reply names(std::initializer_list<std::string> keys) {
  Array rows;
  for (const auto& key : keys) rows.emplace_back(Bulk{key});
  return rows;
}
Reply page(const std::string& cursor, std::initializer_list<std::string> keys) {
  return Array{Bulk{cursor}, names(keys)};
}

// One exchange in each 10 ms, none overlapping another.
History one_after_another(const Exchanges& exchanges) {
  History history{.header = {.server = "redis 7.0.15"}, .clients = {"0", "1"}};
  std::int64_t now_ns = 0;
  for (const auto& [command, reply, client] : exchanges) {
    now_ns += 10'000'000;
    history.operations.push_back({client, 0, now_ns, now_ns + 1000, command, reply});
  }
  return history;
}

bool is_valid(const History& history, const CheckOptions& options = {}) {
  return std::holds_alternative<checker::Linearizable>(check_history(history, options));
}

struct SurveyCase {
  std::string name;
  Exchanges before;
  Command survey;
  Reply accepted;
  Reply rejected;
  FaultKind fault;
};

std::vector<SurveyCase> survey_cases() {
  const Exchange set_a{{"SET", "a", "1"}, done};
  const Exchange set_b{{"SET", "b", "1"}, done};
  const Exchange brief_b{{"SET", "b", "1", "PX", "3"}, done};
  const Exchange add_two{{"SADD", "b", "x", "y"}, Integer{2}};
  const Exchange remove_x{{"SREM", "b", "x"}, Integer{1}};
  const Exchange unlock{{"EVAL", "return redis.call('DEL', KEYS[1])", "1", "b"}, Integer{1}};
  const Exchange first_page{{"SCAN", "0"}, page("5", {"a"})};
  const Command keys{"KEYS", "*"};
  const Command dbsize{"DBSIZE"};
  return {
      {"one too few", {set_a, set_b}, dbsize, Integer{2}, Integer{1}, FaultKind::too_few},
      {"one too many", {set_a, set_b}, dbsize, Integer{2}, Integer{3}, FaultKind::too_many},
      {"an expired key may count", {set_a, brief_b}, dbsize, Integer{2}, Integer{3}, FaultKind::too_many},
      {"or may not", {set_a, brief_b}, dbsize, Integer{1}, Integer{0}, FaultKind::too_few},
      {"a flush takes expired keys",
       {brief_b, {{"FLUSHDB"}, done}, set_a},
       dbsize,
       Integer{1},
       Integer{2},
       FaultKind::too_many},
      {"a flush keeps to its database",
       {set_a, {{"SELECT", "1"}, done, 1}, {{"FLUSHDB"}, done, 1}},
       dbsize,
       Integer{1},
       Integer{0},
       FaultKind::too_few},
      {"each database has its count",
       {set_a, {{"SELECT", "1"}, done}},
       dbsize,
       Integer{0},
       Integer{1},
       FaultKind::too_many},
      {"DEL leaves an expired key",
       {set_a, brief_b, {{"DEL", "a", "b"}, Integer{1}}},
       dbsize,
       Integer{1},
       Integer{2},
       FaultKind::too_many},
      {"a stalled EXPIRE removes its key",
       {set_b,
        {{"MULTI"}, done},
        {{"PEXPIRE", "b", "2"}, queued},
        {{"EXISTS", "b"}, queued},
        {{"EXEC"}, Array{Integer{1}, Integer{0}}}},
       dbsize,
       Integer{0},
       Integer{1},
       FaultKind::too_many},
      {"a set with a member left", {add_two, remove_x}, dbsize, Integer{1}, Integer{0}, FaultKind::too_few},
      {"an emptied set",
       {add_two, remove_x, {{"SREM", "b", "y"}, Integer{1}}},
       dbsize,
       Integer{0},
       Integer{1},
       FaultKind::too_many},
      {"a script's delete", {set_b, unlock}, keys, names({}), names({"b"}), FaultKind::shows_absent},
      {"a missing key", {set_a, set_b}, keys, names({"b", "a"}), names({"a"}), FaultKind::misses_key},
      {"only matches are due",
       {set_a, set_b},
       {"KEYS", "b*"},
       names({"b"}),
       names({}),
       FaultKind::misses_key},
      {"a key never written", {set_a}, keys, names({"a"}), names({"a", "z"}), FaultKind::shows_absent},
      {"a deleted key",
       {set_a, {{"DEL", "a", "z"}, Integer{1}}},
       keys,
       names({}),
       names({"a"}),
       FaultKind::shows_absent},
      {"an expired key", {set_a, brief_b}, keys, names({"a"}), names({"a", "b"}), FaultKind::shows_expired},
      {"a counter outlives its old deadline",
       {brief_b, {{"INCR", "b"}, Integer{1}}},
       keys,
       names({"b"}),
       names({}),
       FaultKind::misses_key},
      {"a random key exists",
       {set_a, brief_b},
       {"RANDOMKEY"},
       Bulk{"a"},
       Bulk{"b"},
       FaultKind::shows_expired},
      {"and is found", {set_a}, {"RANDOMKEY"}, Bulk{"a"}, null_string, FaultKind::misses_key},
      {"a page shows live keys",
       {set_a, brief_b},
       {"SCAN", "0"},
       page("5", {}),
       page("5", {"b"}),
       FaultKind::shows_expired},
      {"a scan in one call",
       {set_a, set_b},
       {"SCAN", "0"},
       page("0", {"a", "b"}),
       page("0", {"a"}),
       FaultKind::misses_key},
      {"a scan in pages",
       {set_a, set_b, first_page},
       {"SCAN", "5"},
       page("0", {"b"}),
       page("0", {"a"}),
       FaultKind::misses_key},
      {"a key rewritten during a scan",
       {set_a, set_b, first_page, set_b},
       {"SCAN", "5"},
       page("0", {"b"}),
       page("0", {}),
       FaultKind::misses_key},
  };
}

TEST(Survey, IsRefutedByTheTimesOfTheWrites) {
  for (auto [name, exchanges, survey, accepted, rejected, fault] : survey_cases()) {
    SCOPED_TRACE(name);
    exchanges.push_back({survey, accepted});
    EXPECT_TRUE(is_valid(one_after_another(exchanges)));
    exchanges.back().reply = rejected;
    const auto verdict = check_history(one_after_another(exchanges));
    const auto* failed = std::get_if<RedisViolation>(&verdict);
    ASSERT_TRUE(failed != nullptr && failed->survey_fault);
    EXPECT_EQ(failed->culprit, exchanges.size() - 1);
    EXPECT_EQ(failed->survey_fault->kind, fault);
    EXPECT_FALSE(
        is_valid(one_after_another(exchanges), {.search = {.algorithm = checker::Algorithm::plain}}));
  }
}

TEST(Survey, AScanOwesOnlyTheKeysThatOutlastIt) {
  const Exchange set_b{{"SET", "b", "1"}, done};
  const Exchange first{{"SCAN", "0"}, page("5", {})};
  const Exchange last{{"SCAN", "5"}, page("0", {})};
  for (const Exchanges& exchanges : std::vector<Exchanges>{
           {first, set_b, last},
           {set_b, first, {{"DEL", "b"}, Integer{1}}, set_b, last},
           {{{"SET", "b", "1", "PX", "15"}, done}, first, last},
           {set_b, first, {{"SCAN", "6"}, page("0", {})}},
           {set_b, first, {last.command, last.reply, 1}},
           {set_b, {{"SCAN", "0", "MATCH", "a"}, page("5", {})}, last},
           {set_b,
            {{"SCAN", "0", "TYPE", "set"}, page("5", {})},
            {{"SCAN", "5", "TYPE", "set"}, page("0", {})}},
       }) {
    EXPECT_TRUE(is_valid(one_after_another(exchanges)));
  }
  History history = one_after_another({set_b, first, last});
  EXPECT_FALSE(is_valid(history));
  history.header.durability = Durability::acknowledged;
  history.events.push_back({Event::Kind::restart, 24'000'000, 25'000'000});
  EXPECT_TRUE(is_valid(history));
}

TEST(Survey, AllowsWhatTheModelAllowsOfAKeyInDoubt) {
  const auto expect = [](bool valid, const History& history) {
    EXPECT_EQ(is_valid(history), valid);
    EXPECT_EQ(is_valid(history, {.search = {.algorithm = checker::Algorithm::plain}}), valid);
  };
  const Exchange set_a{{"SET", "a", "1"}, done};
  const Exchange no_keys{{"KEYS", "*"}, names({})};
  expect(true, one_after_another({{{"SET", "a", "1", "PX", "12"}, done}, no_keys}));
  expect(false, one_after_another({{{"SET", "a", "1", "PX", "13"}, done}, no_keys}));

  const Exchange copy{
      {"EVAL", "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('SET', KEYS[2], 1) end", "2", "a", "b"},
      null_string};
  for (const std::int64_t count : {1, 2})
    expect(count == 2, one_after_another({set_a, copy, {{"DBSIZE"}, Integer{count}}}));

  for (const std::int64_t count : {0, 1}) {
    expect(count == 0, one_after_another({{{"SET", "a", "1", "PX", "3"}, done},
                                          {{"FLUSHDB"}, done},
                                          {{"MULTI"}, done},
                                          {{"DBSIZE"}, queued},
                                          {set_a.command, queued},
                                          {{"EXEC"}, Array{Integer{count}, done}}}));
  }

  // KEYS stays open past the deadline, and may find the key expired before the commands that follow it.
  for (const Exchange& write : {Exchange{{"INCR", "a"}, Integer{1}},
                                Exchange{{"EVAL", "redis.call('INCR', KEYS[1])", "1", "a"}, null_string}}) {
    History history = one_after_another({{{"SET", "a", "5", "PX", "35"}, done},
                                         {no_keys.command, no_keys.reply, 1},
                                         write,
                                         {{"GET", "b"}, null_string},
                                         {{"GET", "b"}, null_string},
                                         {{"GET", "b"}, null_string},
                                         {{"KEYS", "*"}, names({"a"})}});
    history.operations[1].return_ns = 50'000'000;
    expect(true, history);
  }
}

TEST(Survey, AFlushSettlesWhatALostOneLeftInDoubt) {
  History history = one_after_another(
      {{{"SET", "a", "1"}, done}, {{"FLUSHDB"}, done, 1}, {{"FLUSHDB"}, done}, {{"DBSIZE"}, Integer{1}}});
  history.operations[1].reply.reset();
  history.operations[1].lost = true;
  EXPECT_TRUE(std::get<RedisViolation>(check_history(history)).survey_fault);
}

TEST(Survey, AScriptSeesTheKeysThatAreLeftOutOfItsFootprint) {
  const Exchanges before{
      {{"SET", "a", "1"}, done}, {{"SADD", "ab", "x"}, Integer{1}}, {{"SET", "b", "7"}, done}};
  for (const auto& [source, right] : std::vector<std::pair<std::string, std::int64_t>>{
           {"return redis.call('DBSIZE')", 3},
           {"return #redis.call('KEYS', 'a*')", 2},
           {"redis.call('DEL', 'a') return redis.call('DBSIZE')", 2},
           {"return #redis.call('KEYS', '*') + redis.call('GET', 'b')", 10},
           {"return 0 + redis.call('GET', redis.call('KEYS', 'b*')[1])", 7},
       }) {
    for (const std::int64_t reply : {right, right + 1}) {
      Exchanges exchanges = before;
      exchanges.push_back({{"EVAL", source, "0"}, Integer{reply}});
      EXPECT_EQ(is_valid(one_after_another(exchanges)), reply == right) << source;
    }
  }
}

TEST(Survey, AScriptThatOnlyCountsKeysNeedsNoOrderOfThem) {
  Exchanges exchanges;
  for (int count = 0; count < 30; ++count) exchanges.push_back({{"SET", std::to_string(count), "1"}, done});
  exchanges.push_back({{"EVAL", "return #redis.call('KEYS', '*')", "0"}, Integer{29}});
  EXPECT_TRUE(std::holds_alternative<RedisViolation>(check_history(one_after_another(exchanges))));
  for (const std::int64_t length : {1, 2}) {
    exchanges.back() = {{"EVAL", "return #redis.call('KEYS', '9*')[1] * #redis.call('KEYS', '*9')[1]", "0"},
                        Integer{length}};
    EXPECT_TRUE(is_valid(one_after_another(exchanges)));
  }
}

TEST(Survey, SeesKeysThatNoStepNames) {
  const Exchange hidden_write{{"EVAL", "return redis.call(ARGV[1], 'a', '1')", "0", "SET"}, done};
  EXPECT_TRUE(is_valid(one_after_another({hidden_write, {{"DBSIZE"}, Integer{1}}})));
  EXPECT_FALSE(is_valid(one_after_another({hidden_write, {{"DBSIZE"}, Integer{0}}})));
  const auto verdict =
      check_history(one_after_another({{{"PFADD", "a", "x"}, Integer{1}, 1}, {{"DBSIZE"}, Integer{1}}}));
  EXPECT_TRUE(std::holds_alternative<checker::Undecided>(verdict));
}

// Writes 3,000 keys, with a survey after every tenth.
template <class AddSurvey>
Exchanges many_keys(AddSurvey add_survey) {
  Exchanges exchanges;
  for (std::int64_t count = 1; count <= 3000; ++count) {
    exchanges.push_back({{"SET", fmt::format("key:{}", count), "1", "EX", "3600"}, done});
    if (count % 10 == 0) add_survey(exchanges, count);
  }
  return exchanges;
}

// Expired keys leave DBSIZE room for any of the SETs, so only KEYS shows that the DEL came last.
TEST(Survey, OneKeyIsBlamedWhenATransactionOfSurveysDoesNotFit) {
  constexpr std::uint32_t writer_count = 30;
  Exchanges before{{{"SET", "lock", "1"}, done}};
  for (std::uint32_t key = 0; key < writer_count; ++key)
    before.push_back({{"SET", fmt::format("brief:{}", key), "1", "PX", "1"}, done});
  before.push_back({{"MULTI"}, done});
  for (const Command& command : {Command{"INCR", "n"}, Command{"DBSIZE"}, Command{"KEYS", "lock"}})
    before.push_back({command, queued});
  History history = one_after_another(before);
  const auto add = [&](std::uint32_t client, std::int64_t turn, const Command& command, const Reply& reply) {
    history.operations.push_back({client, 0, 1'000'000'000 + turn, 1'000'001'000 + turn, command, reply});
  };
  add(1, 0, {"DEL", "lock"}, Integer{1});
  for (std::uint32_t client = 2; client < 2 + writer_count; ++client) {
    history.clients.push_back(std::to_string(client));
    add(client, client, {"SET", fmt::format("new:{}", client), "1"}, done);
  }
  add(0, 100, {"EXEC"}, Array{Integer{1}, Integer{writer_count + 2}, names({"lock"})});
  EXPECT_TRUE(is_valid(history, {.search = {.steps = 20'000}}));
}

TEST(Survey, AWrongOneInALongHistoryIsExplained) {
  const Exchanges exchanges = many_keys([](Exchanges& so_far, std::int64_t count) {
    so_far.push_back({{"MULTI"}, done});
    so_far.push_back({{"DBSIZE"}, queued});
    so_far.push_back({{"KEYS", "key:7"}, queued});
    so_far.push_back({{"EXEC"}, Array{Integer{count}, names({"key:7"})}});
  });
  EXPECT_TRUE(is_valid(one_after_another(exchanges)));
  for (const auto& [reply, sentence] : std::vector<std::pair<Reply, std::string>>{
           {Array{Integer{2999}, names({"key:7"})}, "counted too few keys: database 0 held at least 3000"},
           {Array{Integer{3000}, names({})},
            "left out key:7, which existed throughout. The last write to it was client 0's SET key:7"},
       }) {
    History history = one_after_another(exchanges);
    history.operations.back().reply = reply;
    const Explanation explanation = explain(history, std::get<RedisViolation>(check_history(history)));
    EXPECT_EQ(explanation.culprit, exchanges.size() - 1);
    EXPECT_THAT(explanation.sentence, HasSubstr(sentence));
  }
}

}  // namespace
}  // namespace redlin
