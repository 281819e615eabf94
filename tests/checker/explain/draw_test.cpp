#include "checker/explain/draw.h"

#include <array>
#include <filesystem>
#include <random>
#include <regex>

#include <gmock/gmock.h>

#include "tests/checker/explain/cases.h"

namespace redlin::test {
namespace {

using checker::Timeline;
using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

Timeline::Operation culprit_in(const Timeline& timeline) {
  const auto found =
      std::ranges::find(timeline.operations, Timeline::Role::culprit, &Timeline::Operation::role);
  return timeline.operations.at(static_cast<std::size_t>(found - timeline.operations.begin()));
}

// Each string that the sentence gives as a key's value must be in that key's table. Returns their number.
int expect_values_as_in_tables(const Anomaly& anomaly) {
  static const std::regex claim(R"re((\w+) (?:holds|=|from) ("[^"]*")(?! by that point))re");
  int claims = 0;
  // A state in the middle of a transaction or a script is in no table.
  if (anomaly.sentence.find("only in the middle") != std::string::npos) return claims;
  for (auto match = std::sregex_iterator(anomaly.sentence.begin(), anomaly.sentence.end(), claim);
       match != std::sregex_iterator(); ++match) {
    const std::string key = (*match)[1];
    const std::string value = (*match)[2];
    const bool of_culprit = match->str().find(" holds ") != std::string::npos;
    std::vector<std::string> shown;
    for (const Timeline::Operation& operation : anomaly.timeline.operations) {
      if (of_culprit && operation.role != Timeline::Role::culprit) continue;
      // A racer that is not in the order has no table, but its command or its reply gives the value.
      if (!of_culprit) shown.insert(shown.end(), {operation.label + ' ', ' ' + operation.reply + ' '});
      for (const Timeline::Change& change : operation.changes) {
        if (change.key == key) shown.push_back(of_culprit ? change.before : change.before + change.after);
      }
    }
    EXPECT_THAT(shown, Contains(testing::AnyOf(HasSubstr(value),
                                               HasSubstr(' ' + value.substr(1, value.size() - 2) + ' '))))
        << anomaly.sentence;
    ++claims;
  }
  return claims;
}

// Clients race on two counters, and the last reply is off.
History racing_counters(std::uint32_t seed, int count) {
  std::mt19937 random(seed);
  History history;
  std::array<std::int64_t, 2> values{1, 1};
  const std::array<std::string, 2> names{"a", "b"};
  append(history, 0, {"MSET", "a", "1", "b", "1"}, Status{"OK"});
  for (int step = 1; step <= count; ++step) {
    const auto client = static_cast<std::uint32_t>(step % 4);
    const std::size_t key = random() % 2;
    if (step == count) values.at(key) -= 1 + static_cast<std::int64_t>(random() % 4);
    if (random() % 3 > 0) {
      append(history, client, {"INCRBY", names.at(key), "2"}, Integer{values.at(key) += 2});
    } else {
      append(history, client, {"MGET", "a", "b"},
             Array{Bulk{std::to_string(values[0])}, Bulk{std::to_string(values[1])}});
    }
  }
  for (Operation& operation : std::span(history.operations).subspan(1))
    operation.return_ns += seed % 2 == 0 ? 0 : static_cast<std::int64_t>(random() % 600);
  return history;
}

TEST(Draw, ShowsEveryValueThatASentenceStates) {
  int claims = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(REDLIN_SOURCE_DIR "/tests/model/histories")) {
    if (entry.path().string().ends_with(".bad.jsonl"))
      claims += expect_values_as_in_tables(anomaly_of(read_history(entry.path().string())));
  }
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    const History history = racing_counters(seed, seed < 8 ? 2500 : 12);
    if (std::holds_alternative<RedisViolation>(check_history(history)))
      claims += expect_values_as_in_tables(anomaly_of(history));
  }
  EXPECT_GT(claims, 50);
}

TEST(Draw, AgreesWithTheSentenceOnAValueThatLongAgoBegan) {
  History history = long_history_with_stale_read(2000, 0);
  append(history, 3, {"STRLEN", "hits"}, Integer{9});
  const Anomaly anomaly = anomaly_of(history);
  EXPECT_THAT(anomaly.sentence, HasSubstr(R"(answers 4 when hits holds "2000")"));
  EXPECT_EQ(culprit_in(anomaly.timeline).changes.at(0).before, R"("2000")");
}

TEST(Draw, TellsAValueInsideATransactionFromTheOneBeforeIt) {
  History history;
  append(history, 0, {"SET", "a", "5"}, Status{"OK"});
  append(history, 0, {"MULTI"}, Status{"OK"});
  append(history, 0, {"SET", "a", "1"}, Status{"QUEUED"});
  append(history, 0, {"STRLEN", "a"}, Status{"QUEUED"});
  append(history, 0, {"EXEC"}, Array{Status{"OK"}, Integer{7}});
  EXPECT_THAT(anomaly_of(history).sentence, HasSubstr(R"(a holds "1" by that point of the transaction)"));
}

TEST(Draw, NamesTheWriteBehindALegalReplyAndSaysWhenOthersMayBeLegal) {
  History history;
  append(history, 0, {"SET", "a", "1"}, Status{"OK"});
  append(history, 1, {"SET", "a", "22"}, Status{"OK"});
  append(history, 2, {"STRLEN", "a"}, Integer{7});
  EXPECT_EQ(culprit_in(anomaly_of(history).timeline).note, "after SET a 22 (line 3)");
  history.operations[2].call_ns = history.operations[1].call_ns;
  const Anomaly racing = anomaly_of(history);
  EXPECT_EQ(culprit_in(racing.timeline).note,
            "after SET a 22 (line 3)\nother orders may allow other replies");
  EXPECT_THAT(racing.sentence,
              HasSubstr("answers 2 in one possible order, after client 1's SET a 22 (line 3)"));
}

TEST(Draw, KeepsTheWrongCommandAndKeyOfALongTransaction) {
  const Timeline::Operation exec = culprit_in(anomaly_of(long_exec_with_wrong_reply()).timeline);
  EXPECT_THAT(exec.details,
              Contains(AllOf(Field(&checker::Detail::name, "wrong"),
                             Field(&checker::Detail::text, AllOf(HasSubstr("GET z"), HasSubstr("xxBxx"))))));
  EXPECT_THAT(exec.details, Contains(Field(&checker::Detail::text, "... 29 more")));
  EXPECT_EQ(exec.changes.at(0).key, "z");
  EXPECT_THAT(exec.reply, HasSubstr("xxBxx"));
  EXPECT_THAT(exec.allowed.at(0), HasSubstr("xxAxx"));
}

TEST(Draw, KeepsTheOneOfManyWatchedKeysThatWasWritten) {
  History history;
  for (int key = 10; key < 40; ++key) append(history, 0, {"WATCH", fmt::format("k{}", key)}, Status{"OK"});
  append(history, 1, {"SET", "k37", "1"}, Status{"OK"});
  append(history, 0, {"MULTI"}, Status{"OK"});
  append(history, 0, {"EXEC"}, Array{});
  const Timeline timeline = anomaly_of(history).timeline;
  EXPECT_EQ(culprit_in(timeline).changes.at(0).key, "k37");
  EXPECT_THAT(timeline.annotations.at(0).text, AllOf(HasSubstr("watching k37, "), HasSubstr("and 18 more")));
}

TEST(Draw, ShowsWhereALongValueChanged) {
  History history;
  append(history, 0, {"SET", "a", std::string(500, 'x')}, Status{"OK"});
  append(history, 0, {"SETRANGE", "a", "400", "B"}, Integer{500});
  EXPECT_THAT(draw_scenario(history, 1).operations[1].changes.at(0).after, HasSubstr("xxBxx"));
}

TEST(Draw, MarksOnlyTheExpiriesThatCame) {
  History history;
  append(history, 0, {"SET", "a", "1", "PX", "50"}, Status{"OK"});
  append(history, 0, {"SET", "b", "1", "PX", "50"}, Status{"OK"});
  append(history, 0, {"PERSIST", "b"}, Integer{1});
  history.operations.push_back({0, 0, 60'000'000, 60'000'100, {"GET", "a"}, null_string});
  const Timeline timeline = draw_scenario(history, 3);
  ASSERT_EQ(timeline.annotations.size(), 1U);
  EXPECT_EQ(timeline.annotations[0].text, "a expires");
  EXPECT_NEAR(static_cast<double>(timeline.annotations[0].from), 50e6, 2e6);
  EXPECT_EQ(culprit_in(timeline).label, "GET a");
}

}  // namespace
}  // namespace redlin::test
