// The names and the evidence of faults in messages, in RESP3's types and in Lua's conversions.
#include <gmock/gmock.h>

#include "tests/checker/explain/cases.h"

namespace redlin::test {
namespace {

struct Line {
  std::uint32_t client = 0;
  Command command;
  Reply reply;
};

struct NamedFault {
  std::string identity;
  std::string words;
  std::vector<Line> lines;
};

const Reply ok = Status{"OK"};
const Reply queued = Status{"QUEUED"};

Line subscribes(std::uint32_t client) {
  return {client, {"SUBSCRIBE", "c"}, Array{Bulk{"subscribe"}, Bulk{"c"}, Integer{1}}};
}
Line unsubscribes(std::uint32_t client) {
  return {client, {"UNSUBSCRIBE", "c"}, Array{Bulk{"unsubscribe"}, Bulk{"c"}, Integer{0}}};
}
Line publishes(std::string_view payload, std::int64_t count = 1) {
  return {1, {"PUBLISH", "c", payload}, Integer{count}};
}
Line gets(const std::string& payload, std::uint32_t client = 0) {
  return {client, push_command(), Array{Bulk{"message"}, Bulk{"c"}, Bulk{payload}}};
}
Line speaks_resp3() { return {0, {"HELLO", "3"}, {ReplyType::map, Array{Bulk{"proto"}, Integer{3}}}}; }

void add_lines(History& history, const std::vector<Line>& lines) {
  history.header.server = "redis 7.0.15";
  history.header.no_other_subscribers = true;
  for (const auto& [client, command, reply] : lines) {
    append(history, client, command, reply);
    history.operations.back().is_push = command == push_command();
  }
}

void expect_names(const std::vector<NamedFault>& faults, const History& prelude = {}) {
  for (const auto& [identity, words, lines] : faults) {
    History history = prelude;
    add_lines(history, lines);
    const Explanation explanation = explanation_of(history);
    EXPECT_EQ(identity_of(explanation), identity) << explanation.sentence;
    EXPECT_THAT(explanation.sentence, testing::HasSubstr(words));
    EXPECT_THAT(explanation.operations, testing::Contains(explanation.culprit)) << identity;
    EXPECT_LE(explanation.operations.size(), 8U) << identity;
  }
}

std::vector<NamedFault> faults_of_messages() {
  const Line multi{1, {"MULTI"}, ok};
  const Line queues{1, {"PUBLISH", "c", "a"}, queued};
  return {
      {"message-lost PUBLISH",
       "and had not come",
       {subscribes(0), publishes("a"), publishes("b"), gets("b")}},
      {"message-lost PUBLISH", "UNSUBSCRIBE c", {subscribes(0), publishes("a"), unsubscribes(0)}},
      {"message-duplicated PUBLISH", "once more", {subscribes(0), publishes("a"), gets("a"), gets("a")}},
      {"message-duplicated EVAL",
       "once more",
       {subscribes(0),
        {1, {"EVAL", "return redis.call('PUBLISH', 'c', ARGV[1])", "0", "a"}, Integer{1}},
        gets("a"),
        gets("a")}},
      {"message-out-of-order PUBLISH",
       "which was published first",
       {subscribes(0), publishes("a"), publishes("b"), gets("b"), gets("a")}},
      {"message-lost PUBLISH",
       "Client 3 got",
       {subscribes(0), subscribes(3), publishes("a", 2), publishes("b", 2), gets("a"), gets("b"),
        gets("b", 3)}},
      {"subscription-escapes-transaction SUBSCRIBE",
       "had changed when they were queued",
       {{0, {"MULTI"}, ok},
        {0, {"SUBSCRIBE", "c"}, queued},
        {0, {"SUBSCRIBE", "d"}, queued},
        {0,
         {"EXEC"},
         Array{Array{Bulk{"subscribe"}, Bulk{"c"}, Integer{2}},
               Array{Bulk{"subscribe"}, Bulk{"d"}, Integer{2}}}}}},
      {"message-out-of-order PUBLISH",
       "UNSUBSCRIBE c",
       {subscribes(0), publishes("a"), unsubscribes(0), gets("a")}},
      {"unexpected-message", "nobody in the history had published", {subscribes(0), gets("a")}},
      {"unexpected-message",
       "while it was subscribed",
       {subscribes(0), unsubscribes(0), publishes("a", 0), gets("a")}},
      {"message-escapes-transaction PUBLISH",
       "was discarded",
       {subscribes(0), multi, queues, {1, {"DISCARD"}, ok}, gets("a")}},
      {"message-escapes-transaction PUBLISH",
       "was still only queued",
       {subscribes(0), multi, queues, gets("a"), {1, {"EXEC"}, Array{Integer{1}}}}},
      {"subscription-escapes-transaction SUBSCRIBE",
       "answered 1 rather than 0, as if",
       {{0, {"MULTI"}, ok}, {0, {"SUBSCRIBE", "c"}, queued}, {0, {"DISCARD"}, ok}, publishes("a")}},
      {"wrong-subscriber-count PUBLISH",
       "answered 1 rather than 0",
       {subscribes(0), unsubscribes(0), publishes("a")}},
      {"wrong-subscriber-count PUBLISH",
       "answered 0 rather than 1",
       {subscribes(0), publishes("a", 0), gets("a")}},
      {"wrong-reply SUBSCRIBE",
       "rather than",
       {{0, {"SUBSCRIBE", "c"}, Array{Bulk{"subscribe"}, Bulk{"c"}, Integer{2}}}}},
  };
}

TEST(ExplainSubscriptions, NamesEachFaultOfMessages) { expect_names(faults_of_messages()); }

TEST(ExplainSubscriptions, FindsTheSameNamesInALongHistory) {
  History prelude;
  for (int count = 1; count <= 2'100; ++count) append(prelude, 2, {"INCR", "n"}, Integer{count});
  expect_names(faults_of_messages(), prelude);
}

TEST(ExplainSubscriptions, ShowsTwoSubscribersThatDisagreeOnConcurrentMessages) {
  History history;
  add_lines(history, {subscribes(0),
                      subscribes(3),
                      publishes("a", 2),
                      {2, {"PUBLISH", "c", "b"}, Integer{2}},
                      gets("a"),
                      gets("b"),
                      gets("b", 3),
                      gets("a", 3)});
  history.operations[3].call_ns = history.operations[2].call_ns;
  const Explanation explanation = explanation_of(history);
  EXPECT_EQ(identity_of(explanation), "message-out-of-order PUBLISH");
  EXPECT_THAT(explanation.sentence, testing::HasSubstr("got them in the other order"));
  EXPECT_THAT(explanation.operations, testing::ElementsAre(2, 3, 4, 5, 6, 7));
}

TEST(ExplainSubscriptions, LeavesAFaultOnKeysItsOwnName) {
  expect_names({{"stale-read GET",
                 "GET k",
                 {subscribes(0),
                  {1, {"SET", "k", "1"}, ok},
                  publishes("a"),
                  gets("a"),
                  {1, {"SET", "k", "2"}, ok},
                  {2, {"GET", "k"}, Bulk{"1"}}}}});
}

TEST(ExplainSubscriptions, NamesWrongTypesConversionsAndQueueing) {
  const Line fills{0, {"HSET", "h", "f", "v"}, Integer{1}};
  const Reply flat = Array{Bulk{"f"}, Bulk{"v"}};
  expect_names({
      {"wrong-reply-type HGETALL",
       "only their types differ",
       {speaks_resp3(), fills, {0, {"HGETALL", "h"}, flat}}},
      {"wrong-reply-type HGETALL",
       "in RESP3",
       {speaks_resp3(),
        fills,
        {0, {"MULTI"}, ok},
        {0, {"HGETALL", "h"}, queued},
        {0, {"EXEC"}, Array{flat}}}},
      {"wrong-reply HGETALL",
       "but Redis answers",
       {speaks_resp3(), fills, {0, {"HGETALL", "h"}, {ReplyType::map, Array{Bulk{"f"}, Bulk{"w"}}}}}},
      {"script-conversion-wrong EVAL",
       "4294967297 had become 1",
       {{0, {"EVAL", "return redis.call('INCRBY', KEYS[1], ARGV[1])", "1", "n", "4294967297"}, Integer{1}}}},
      {"script-conversion-wrong EVAL",
       "between Redis and Lua",
       {{0, {"EVAL", "return 'a\\0b'", "0"}, Bulk{"a"}}}},
      {"wrong-reply-type EVAL",
       "after redis.setresp(3)",
       {{0, {"EVAL", "redis.setresp(3) return type(redis.call('SMEMBERS', 's').set)", "0"}, Bulk{"nil"}}}},
      {"wrong-reply EVAL", "but Redis answers 1", {{0, {"EVAL", "return 1", "0"}, Integer{2}}}},
      {"command-not-queued MULTI, TIME",
       "Redis queues it",
       {{0, {"MULTI"}, ok}, {0, {"TIME"}, Array{Bulk{"1700000000"}, Bulk{"0"}}}, {0, {"EXEC"}, Array{}}}},
  });
}

TEST(ExplainSubscriptions, NamesAPopThatWasServedAfterItsConnectionClosed) {
  History history;
  add_lines(
      history,
      {{0, {"BLPOP", "q", "0"}, ok}, {1, {"RPUSH", "q", "a"}, Integer{1}}, {1, {"LLEN", "q"}, Integer{0}}});
  history.operations[0].reply.reset();
  history.operations[0].lost = true;
  const Explanation explanation = explanation_of(history);
  EXPECT_EQ(identity_of(explanation), "blocked-client-outlives-connection BLPOP");
  EXPECT_THAT(explanation.operations, testing::ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace redlin::test
