#include "checker/explain/explain.h"

#include <filesystem>
#include <map>

#include <gmock/gmock.h>

#include "tests/checker/explain/cases.h"

namespace redlin::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> bad_histories(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& entry :
       std::filesystem::directory_iterator(REDLIN_SOURCE_DIR "/tests/model/histories/" + folder)) {
    if (const std::string name = entry.path().stem(); name.ends_with(".bad")) names.push_back(name);
  }
  return names;
}

TEST(Explain, NamesEachAnomalyAfterItsFault) {
  // A hidden reconnect leaves no trace in a history.
  const std::map<std::string, std::string> exceptions{
      {"watch-dropped-early-reconnect.bad", "watch-misses-write"}};
  const std::vector<std::string> names = bad_histories("anomalies");
  ASSERT_GT(names.size(), 50U);
  for (const std::string& name : names) {
    const Explanation explanation = explanation_of(recorded("anomalies/" + name));
    EXPECT_THAT(exceptions.contains(name) ? exceptions.at(name) : name,
                testing::StartsWith(explanation.kind));
    EXPECT_NE(find_kind(explanation.kind), nullptr) << name;
    EXPECT_THAT(explanation.operations, testing::Contains(explanation.culprit)) << name;
    EXPECT_LE(explanation.operations.size(), 9U) << name;
  }
}

TEST(Explain, GivesRecordedRacesOneIdentityAndAFewOperations) {
  for (const auto& [name, identity] : {std::pair("mset-vs-eval_ro.depth3", "torn-script EVAL, MSET"),
                                       {"mset-vs-eval_ro.depth20", "torn-script EVAL, MSET"},
                                       {"smove-vs-sunion.depth3", "torn-command SMOVE, SUNION"},
                                       {"smove-vs-sunion.depth20", "torn-command SMOVE, SUNION"},
                                       {"rename-vs-exists.depth20", "torn-command EXISTS, RENAME"},
                                       {"push-pop-vs-lindex.depth20", "torn-command LINDEX, LPOP"}}) {
    const Explanation explanation = explanation_of(recorded(fmt::format("kvrocks/{}.bad", name)));
    EXPECT_EQ(identity_of(explanation), identity);
    EXPECT_LE(explanation.operations.size(), 5U) << name;
  }
}

TEST(Explain, SaysWhoDidWhat) {
  for (const auto& [name, sentence] :
       {std::pair("watch-misses-write-emptied",
                  "Client 1's EXEC (line 7) committed, but client 2's LPOP item (line 4) removed the watched "
                  "key item"),
        {"watch-aborts-on-noop-setnx", "client 2's SETNX item 5 (line 4) left it as it was"},
        {"torn-exec-two-reads", "between SET left new (line 3) and SET right new (line 4)"},
        {"torn-command-mset", R"(left = "new" and right = "old")"},
        {"expired-key-served", "had run out at least 1.3 s before it was sent"}}) {
    EXPECT_THAT(explanation_of(recorded(fmt::format("anomalies/{}.bad", name))).sentence,
                HasSubstr(sentence));
  }
}

struct Exchange {
  std::uint32_t client = 0;
  Command command;
  Reply reply;
};

History one_after_another(const std::vector<Exchange>& exchanges) {
  History history;
  history.header.server = "redis 7.0.15";
  for (const auto& [client, command, reply] : exchanges) append(history, client, command, reply);
  return history;
}

TEST(Explain, NamesFaultsThatNeedNoRace) {
  const Reply ok = Status{"OK"};
  const Reply queued = Status{"QUEUED"};
  const std::vector<std::pair<std::string, std::vector<Exchange>>> cases{
      {"wrong-type-accepted SETNX",
       {{0, {"RPUSH", "k", "a"}, Integer{1}}, {0, {"SETNX", "k", "b"}, Integer{1}}}},
      {"failed-write-applied MSETNX",
       {{0, {"SET", "b", "1"}, ok},
        {0, {"MSETNX", "a", "2", "b", "2"}, Integer{0}},
        {1, {"GET", "a"}, Bulk{"2"}}}},
      {"failed-write-applied DISCARD",
       {{0, {"MULTI"}, ok}, {0, {"INCR", "a"}, queued}, {0, {"DISCARD"}, ok}, {1, {"GET", "a"}, Bulk{"1"}}}},
      {"own-writes-unseen GET",
       {{0, {"MULTI"}, ok},
        {0, {"SET", "a", "1"}, queued},
        {0, {"GET", "a"}, queued},
        {0, {"EXEC"}, Array{ok, null_string}}}},
      {"watch-dropped-early DISCARD",
       {{0, {"WATCH", "a"}, ok},
        {0, {"DISCARD"}, Error{"ERR"}},
        {1, {"SET", "a", "1"}, ok},
        {0, {"MULTI"}, ok},
        {0, {"EXEC"}, Array{}}}},
      {"expired-key-served EXPIRE",
       {{0, {"SET", "a", "1"}, ok}, {0, {"EXPIRE", "a", "-1"}, Integer{1}}, {1, {"GET", "a"}, Bulk{"1"}}}},
      {"failed-write-applied HINCRBY",
       {{0, {"HINCRBY", "h", "f", "x"}, Error{"ERR"}}, {0, {"EXISTS", "h"}, Integer{1}}}},
      {"runtime-error-mishandled INCRBY", {{0, {"MULTI"}, ok}, {0, {"INCRBY", "a", "x"}, Error{"ERR"}}}},
      {"multi-state-wrong MULTI",
       {{0, {"MULTI"}, ok}, {0, {"GET"}, Error{"ERR"}}, {0, {"EVAL", "error('no')", "0"}, Error{"ERR no"}}}},
      {"wrong-reply EXEC",
       {{0, {"MULTI"}, ok}, {0, {"SET", "a", "1", "PX", "1"}, queued}, {0, {"EXEC"}, ok}}},
      {"wrong-database GET",
       {{0, {"SELECT", "1"}, ok}, {0, {"SET", "a", "1"}, ok}, {1, {"GET", "a"}, Bulk{"1"}}}},
      {"needless-abort", {{0, {"WATCH", "a"}, ok}, {0, {"MULTI"}, ok}, {0, {"EXEC"}, null_array}}},
      {"needless-abort PING",
       {{0, {"WATCH", "a"}, ok},
        {1, {"PING"}, Status{"PONG"}},
        {0, {"MULTI"}, ok},
        {0, {"EXEC"}, null_array}}},
      {"script-cache-wrong EVAL",
       {{0, {"EVAL", "return 1", "0"}, Integer{1}},
        {1, {"EVALSHA", "e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "0"}, Error{"NOSCRIPT"}}}},
      {"failed-write-applied HINCRBYFLOAT",
       {{0, {"HSET", "h", "f", "1"}, Integer{1}},
        {0, {"UNLINK", "h"}, Integer{1}},
        {0, {"HINCRBYFLOAT", "h", "f", "inf"}, Error{"ERR"}},
        {0, {"UNLINK", "h"}, Integer{1}}}},
      {"wrong-reply STRLEN", {{0, {"STRLEN", "a"}, Integer{5}}}},
      {"wrong-reply GET, SETRANGE",
       {{0, {"SETRANGE", "a", "0", "xy"}, Integer{2}}, {0, {"GET", "a"}, Bulk{"yx"}}}},
      {"wrong-error-code",
       {{0, {"RPUSH", "k", "a"}, Integer{1}}, {0, {"GET", "k"}, Error{"ERR bad: WRONGTYPE"}}}},
      {"abort-reply-shape",
       {{0, {"WATCH", "a"}, ok}, {1, {"SET", "a", "1"}, ok}, {0, {"MULTI"}, ok}, {0, {"EXEC"}, null_string}}},
      // Graver faults do not hide behind wrong forms.
      {"watch-aborts-on-noop DEL",
       {{0, {"GET", "a"}, null_array},
        {0, {"WATCH", "a"}, ok},
        {1, {"DEL", "a"}, Integer{0}},
        {0, {"MULTI"}, ok},
        {0, {"EXEC"}, null_string}}},
      {"wrong-reply SADD", {{0, {"SADD", "a", "x"}, Integer{0}}}},
      {"wrong-null-shape GET", {{0, {"GET", "a"}, null_array}}},
      {"wrong-error-code INCR", {{0, {"SET", "a", "x"}, ok}, {0, {"INCR", "a"}, Error{"WRONGTYPE"}}}},
      {"missing-error INCRBY", {{0, {"INCRBY", "a", "x"}, Integer{7}}}},
      {"unexpected-error GET", {{0, {"GET", "a"}, Error{"ERR"}}}},
  };
  for (const auto& [identity, exchanges] : cases) {
    const Explanation explanation = explanation_of(one_after_another(exchanges));
    EXPECT_EQ(identity_of(explanation), identity) << explanation.sentence;
  }
}

TEST(Explain, SaysWhatLedToTheReplyAndHowItDiffers) {
  const Reply ok = Status{"OK"};
  const Reply queued = Status{"QUEUED"};
  struct Case {
    std::string identity;
    std::string words;
    std::vector<Exchange> exchanges;
  };
  const std::vector<Case> cases{
      {"wrong-reply GET, INCRBYFLOAT",
       "after INCRBYFLOAT a 1 (line 2) and RENAME a b (line 3).",
       {{0, {"INCRBYFLOAT", "a", "1"}, Bulk{"1"}},
        {0, {"RENAME", "a", "b"}, ok},
        {0, {"GET", "b"}, Bulk{"1.0"}}}},
      {"wrong-reply GET, INCRBYFLOAT",
       "after INCRBYFLOAT a 1 (line 3) and MSETNX a 2 (line 4).",
       {{0, {"MULTI"}, ok},
        {0, {"INCRBYFLOAT", "a", "1"}, queued},
        {0, {"MSETNX", "a", "2"}, queued},
        {0, {"GET", "a"}, queued},
        {0, {"EXEC"}, Array{Bulk{"1"}, Integer{0}, Bulk{"1.0"}}}}},
      {"runtime-error-mishandled EVAL",
       "a script's error undoes no write.",
       {{0, {"SET", "a", "1"}, ok},
        {0, {"EVAL", "redis.call('DEL', ARGV[1]) error('no')", "0", "a"}, Error{"ERR no"}},
        {1, {"GET", "a"}, Bulk{"1"}}}},
      {"watch-misses-write SETRANGE",
       "The key had the same value afterwards.",
       {{0, {"SET", "a", "1"}, ok},
        {0, {"WATCH", "a"}, ok},
        {1, {"SETRANGE", "a", "0", "1"}, Integer{1}},
        {0, {"MULTI"}, ok},
        {0, {"EXEC"}, Array{}}}},
      {"expiry-inside-transaction EXEC",
       R"(GET a in client 0's EXEC (line 6) answered "1" and then (nil), as if a had expired)",
       {{0, {"MULTI"}, ok},
        {0, {"SET", "a", "1", "PX", "1"}, queued},
        {0, {"GET", "a"}, queued},
        {0, {"GET", "a"}, queued},
        {0, {"EXEC"}, Array{ok, Bulk{"1"}, null_string}}}},
      {"wrong-reply TTL",
       "after EXPIRE a 50 (line 3).",
       {{0, {"SET", "a", "1"}, ok}, {0, {"EXPIRE", "a", "50"}, Integer{1}}, {0, {"TTL", "a"}, Integer{7}}}},
      {"wrong-reply SET",
       "That is a bulk string rather than a simple string.",
       {{0, {"SET", "a", "1"}, Bulk{"OK"}}}},
      {"wrong-reply GET",
       R"(They first differ at ...b" rather than ...a")",
       {{0, {"SET", "a", std::string(99, 'a')}, ok}, {0, {"GET", "a"}, Bulk{std::string(98, 'a') + "b"}}}},
      {"key-expired-early",
       "as if the key were gone",
       {{0, {"SET", "a", "1", "PX", "500"}, ok}, {0, {"GET", "a"}, null_string}}},
      {"unexpected-error GET",
       "for this very reason",
       {{0, {"GET", "a"}, Error{"ERR " + std::string(80, '-') + " for this very reason"}}}},
      {"multi-state-wrong EXEC, LPOP",
       "the queue held LPOP a (line 3).",
       {{0, {"MULTI"}, ok}, {0, {"LPOP", "a"}, queued}, {0, {"EXEC"}, Array{}}}},
      {"unexpected-error EVAL",
       "EVAL_RO in client 0's EXEC",
       {{0, {"MULTI"}, ok}, {0, {"EVAL_RO", "return 1", "0"}, queued}, {0, {"EXEC"}, Array{Error{"ERR"}}}}},
  };
  for (const Case& each : cases) {
    History history = one_after_another(each.exchanges);
    history.header.server = "unknown 1.0";
    const Explanation explanation = explanation_of(history);
    EXPECT_EQ(identity_of(explanation), each.identity) << explanation.sentence;
    EXPECT_THAT(explanation.sentence, HasSubstr(each.words));
  }
}

// Each of these is right for an earlier state, a later one, or a second run, by coincidence.
TEST(Explain, DoesNotTakeAPlainWrongReplyForAFaultOfOrder) {
  const Reply ok = Status{"OK"};
  const Reply queued = Status{"QUEUED"};
  const Reply one = Integer{1};
  const std::vector<std::pair<std::string, std::vector<Exchange>>> cases{
      {"wrong-reply BITCOUNT", {{0, {"SET", "a", "1"}, ok}, {1, {"BITCOUNT", "a"}, Integer{0}}}},
      {"wrong-reply LRANGE",
       {{0, {"RPUSH", "l", "x"}, one},
        {0, {"RPUSH", "l", "y"}, Integer{2}},
        {1, {"LRANGE", "l", "0", "1"}, Array{Bulk{"x"}}}}},
      {"wrong-reply SMOVE",
       {{0, {"SADD", "a", "x"}, one},
        {0, {"SADD", "b", "x"}, one},
        {1, {"SMOVE", "a", "b", "x"}, Integer{0}}}},
      {"wrong-reply SMOVE",
       {{0, {"SADD", "a", "x"}, one},
        {0, {"PEXPIRE", "a", "500"}, one},
        {1, {"SMOVE", "a", "b", "x"}, Integer{0}}}},
      {"wrong-reply RENAME, SREM",
       {{0, {"SADD", "a", "x", "y"}, Integer{2}},
        {0, {"SREM", "a", "x"}, one},
        {0, {"RENAME", "a", "b"}, ok},
        {0, {"RENAME", "b", "a"}, ok},
        {0, {"SREM", "a", "x"}, one}}},
      {"wrong-reply BITFIELD, GET",
       {{0, {"BITFIELD", "a", "INCRBY", "u8", "0", "2"}, Array{Integer{2}}},
        {0, {"GET", "a"}, Bulk{"\x04"}},
        {0, {"GET", "a"}, Bulk{"\x04"}}}},
      {"missing-error DECRBY", {{0, {"SET", "a", ""}, ok}, {1, {"DECRBY", "a", "1"}, Integer{-1}}}},
      {"wrong-reply GET, SETBIT",
       {{0, {"SETBIT", "a", "2", "1"}, Integer{0}}, {1, {"GET", "a"}, null_string}}},
      {"wrong-reply TTL",
       {{0, {"SADD", "a", "x"}, one},
        {0, {"MULTI"}, ok},
        {0, {"SPOP", "a"}, queued},
        {0, {"TTL", "a"}, queued},
        {0, {"EXEC"}, Array{Bulk{"x"}, Integer{-1}}}}},
  };
  for (const auto& [identity, exchanges] : cases) {
    const Explanation explanation = explanation_of(one_after_another(exchanges));
    EXPECT_EQ(identity_of(explanation), identity) << explanation.sentence;
    EXPECT_THAT(explanation.not_ruled_out, testing::Contains("stale-read")) << identity;
    EXPECT_THAT(explanation.not_ruled_out, testing::Not(testing::Contains("pipeline-reordered"))) << identity;
  }
}

TEST(Explain, NamesTheCauseOfAWatchFaultOnlyWhereTheHistoryShowsIt) {
  const Reply ok = Status{"OK"};
  const Reply queued = Status{"QUEUED"};
  const Reply committed = Array{};
  const Exchange set{1, {"SET", "a", "1"}, ok};
  const Exchange multi{1, {"MULTI"}, ok};
  const Exchange failing{1, {"EVAL", "redis.call('SET', KEYS[1], 1) error('no')", "1", "a"}, Error{"ERR no"}};
  struct Case {
    std::string identity;
    std::string not_ruled_out;
    std::vector<Exchange> meanwhile;
    Reply outcome;
    std::vector<Exchange> afterwards;
  };
  const std::vector<Case> cases{
      {"shared-connection EXEC", "", {set, multi, {1, {"EXEC"}, committed}}, committed},
      {"watch-misses-write SET",
       "shared-connection",
       {multi, {1, set.command, queued}, {1, {"EXEC"}, Array{ok}}},
       committed},
      {"watch-misses-write SETRANGE",
       "watch-dropped-early",
       {{0, {"EXEC"}, Error{"ERR"}}, {1, {"SETRANGE", "a", "0", "x"}, Integer{1}}},
       committed},
      {"watch-misses-write EVAL", "runtime-error-mishandled", {failing}, committed},
      {"runtime-error-mishandled EVAL", "", {failing}, committed, {{1, {"GET", "a"}, null_string}}},
      {"watch-aborts-on-noop SUNIONSTORE",
       "watch-aborts-on-read",
       {{1, {"SUNIONSTORE", "a", "a"}, Integer{0}}},
       null_array},
      {"watch-aborts-on-noop DISCARD",
       "",
       {multi, {1, set.command, queued}, {1, {"DISCARD"}, ok}},
       null_array},
  };
  for (const Case& each : cases) {
    std::vector<Exchange> exchanges{{0, {"WATCH", "a"}, ok}};
    exchanges.insert(exchanges.end(), each.meanwhile.begin(), each.meanwhile.end());
    exchanges.insert(exchanges.end(), {{0, {"MULTI"}, ok}, {0, {"EXEC"}, each.outcome}});
    exchanges.insert(exchanges.end(), each.afterwards.begin(), each.afterwards.end());
    const Explanation explanation = explanation_of(one_after_another(exchanges));
    EXPECT_EQ(identity_of(explanation), each.identity) << explanation.sentence;
    EXPECT_EQ(explanation.not_ruled_out.empty() ? "" : explanation.not_ruled_out.front(), each.not_ruled_out);
  }
}

TEST(Explain, NamesFaultsOfTwoCommandsInFlight) {
  const Command push_and_count{"EVAL", "redis.call('RPUSH', KEYS[1], 'x') return redis.call('LLEN', KEYS[1])",
                               "1", "l"};
  const std::vector<std::pair<std::string, std::vector<Exchange>>> cases{
      {"blocked-client-served-early EVAL",
       {{0, {"BLPOP", "l", "1"}, Array{Bulk{"l"}, Bulk{"x"}}}, {1, push_and_count, Integer{0}}}},
      {"reply-misrouted GET",
       {{0, {"SET", "a", "1"}, Status{"OK"}}, {0, {"GET", "b"}, Bulk{"1"}}, {1, {"GET", "a"}, null_string}}},
      {"torn-command INCR", {{0, {"INCR", "a"}, Integer{1}}, {1, {"INCR", "a"}, Integer{1}}}},
      {"wrong-reply DEL", {{0, {"HSET", "h", "f", "1"}, Integer{1}}, {1, {"DEL", "h", "h"}, Integer{2}}}},
      {"wrong-reply LPOS", {{0, {"RPUSH", "l", "x"}, Integer{1}}, {1, {"LPOS", "l", "x"}, Bulk{"0"}}}},
  };
  for (const auto& [identity, exchanges] : cases) {
    History history = one_after_another(exchanges);
    history.operations.end()[-2].return_ns = history.operations.back().return_ns + 1;
    const Explanation explanation = explanation_of(history);
    EXPECT_EQ(identity_of(explanation), identity) << explanation.sentence;
  }
}

TEST(Explain, FindsTheCommandAtFaultInRoundsRecordedFromKvrocks) {
  for (const auto& [name, identity] : {std::pair("read-saw-wrong-unlink", "wrong-reply UNLINK"),
                                       {"read-saw-wrong-exec", "wrong-error-code SORT"},
                                       {"read-saw-wrong-scripts", "missing-error EVAL"},
                                       {"torn-read-blames-later-one", "torn-command LCS, MSET"},
                                       {"script-halved-by-kill", "half-applied-exec EVAL"}}) {
    const Explanation explanation = explanation_of(
        read_history(fmt::format(REDLIN_SOURCE_DIR "/tests/checker/explain/histories/{}.jsonl", name)));
    EXPECT_EQ(identity_of(explanation), identity) << explanation.sentence;
  }
}

TEST(Explain, LeavesOpenThatACommandOnNoKeyAbortedAWatcher) {
  const Reply ok = Status{"OK"};
  std::vector<Exchange> exchanges{{0, {"WATCH", "a"}, ok}, {0, {"UNWATCH"}, ok}, {1, {"SET", "a", "1"}, ok},
                                  {0, {"WATCH", "a"}, ok}, {0, {"MULTI"}, ok},   {0, {"EXEC"}, null_array}};
  EXPECT_THAT(explanation_of(one_after_another(exchanges)).not_ruled_out, ElementsAre());
  exchanges.insert(exchanges.end() - 2, {1, {"PING"}, Status{"PONG"}});
  const Explanation explanation = explanation_of(one_after_another(exchanges));
  EXPECT_EQ(explanation.kind, "watch-outlives-transaction");
  EXPECT_THAT(explanation.not_ruled_out, ElementsAre("needless-abort"));
}

TEST(Explain, NamesAWriteWhoseSecondHalfCameLate) {
  History history = one_after_another({{0, {"MSET", "a", "1", "b", "1"}, Status{"OK"}},
                                       {1, {"MSET", "a", "2", "b", "2"}, Status{"OK"}},
                                       {1, {"INCR", "a"}, Integer{3}},
                                       {1, {"GET", "b"}, Bulk{"1"}}});
  history.operations[0].return_ns = history.operations[1].return_ns;
  const Explanation explanation = explanation_of(history);
  EXPECT_EQ(identity_of(explanation), "torn-command MSET");
  EXPECT_THAT(explanation.sentence, HasSubstr("MSET a 1 b 1 (line 2) had written b after"));
  EXPECT_THAT(explanation.operations, ElementsAre(0, 1, 2, 3));
}

TEST(Explain, NamesTheWriteThatFailedToWakeAWaiter) {
  History history = one_after_another({{0, {"RPUSH", "old", "a"}, Integer{1}},
                                       {1, {"BLPOP", "new", "other", "1"}, null_array},
                                       {0, {"SET", "new", "x"}, Status{"OK"}},
                                       {0, {"SADD", "other", "x"}, Integer{1}},
                                       {0, {"RENAME", "old", "new"}, Status{"OK"}}});
  history.operations[1].return_ns += 1'000'000'000;
  const Explanation explanation = explanation_of(history);
  EXPECT_EQ(identity_of(explanation), "blocked-client-not-woken RENAME");
  EXPECT_THAT(explanation.sentence, HasSubstr("RENAME old new (line 6) had filled new while it waited"));
}

History cli_case(std::string_view name) {
  return read_history(fmt::format(REDLIN_SOURCE_DIR "/tests/harness/cli/cases/{}.jsonl", name));
}

TEST(Explain, NamesTheWaiterThatAnotherCommandOvertook) {
  History history = cli_case("newest-waiter-served-first");
  const auto expect_overtaken_by = [&](std::string_view answer) {
    const Explanation explanation = explanation_of(history);
    EXPECT_EQ(identity_of(explanation),
              answer.starts_with("BLPOP") ? "waiter-overtaken RPUSH" : "blocked-client-not-woken RPUSH");
    EXPECT_THAT(explanation.sentence, testing::StartsWith("Client 1's BLPOP q 1 (line 2) timed out"));
    EXPECT_THAT(explanation.sentence,
                HasSubstr(fmt::format("It was waiting first, yet client 2's {}", answer)));
    EXPECT_THAT(explanation.operations, ElementsAre(0, 1, 2));
  };
  expect_overtaken_by(R"(BLPOP q 1 (line 3) answered ["q", "a"])");
  Operation& second = history.operations[1];
  second = {second.client, second.line, 700'000'000, 701'000'000, {"LPOP", "q"}, Bulk{"a"}};
  expect_overtaken_by(R"(LPOP q (line 3) answered "a")");
  second.command = {"LLEN", "q"};
  second.reply = Integer{1};
  expect_overtaken_by("LLEN q (line 3) answered 1");
}

TEST(Explain, ShowsTheRefusedScriptThatWrote) {
  const Explanation explanation = explanation_of(cli_case("script-refused-after-write"));
  EXPECT_EQ(identity_of(explanation), "failed-write-applied EVAL");
  EXPECT_THAT(explanation.sentence, HasSubstr("EVAL (line 2) had written, though it answered (error) OOM"));
  EXPECT_THAT(explanation.operations, ElementsAre(0, 1));
}

TEST(Explain, NamesAScriptThatAKillCutInHalf) {
  History history = one_after_another(
      {{0,
        {"EVAL", "redis.call('SET', KEYS[1], 1) redis.call('SET', KEYS[2], 1)", "2", "a", "b"},
        null_string},
       {1, {"MGET", "a", "b"}, Array{Bulk{"1"}, null_string}}});
  history.operations[0].reply.reset();
  history.operations[0].lost = true;
  history.events.push_back(
      {Event::Kind::restart, history.operations[0].return_ns, history.operations[1].call_ns - 1});
  const Explanation explanation = explanation_of(history);
  EXPECT_EQ(identity_of(explanation), "half-applied-exec EVAL");
  EXPECT_THAT(explanation.operations, ElementsAre(0, 1));
}

TEST(Explain, BlamesAWrongWriteRatherThanTheReadThatSawIt) {
  History history = one_after_another({{0, {"APPEND", "a", "x"}, Integer{9}}, {1, {"GET", "a"}, Bulk{"x"}}});
  history.operations[0].return_ns = history.operations[1].return_ns + 1;
  EXPECT_EQ(identity_of(explanation_of(history)), "wrong-reply APPEND");
}

TEST(Explain, BlamesARacersWrongReplyBehindADeepPipelineThatNeedsIt) {
  History history{.header = {.server = "redis 7.0.15"}, .clients = {"1", "2"}};
  history.operations.push_back({0, 0, 10, 50, {"RPUSH", "l", "a"}, Integer{1}});
  for (std::int64_t length = 1; length <= 12; ++length)
    history.operations.push_back({0, 0, 10, 50, {"RPUSH", "l", "b"}, Integer{length}});
  history.operations.push_back({1, 0, 20, 60, {"LPOP", "l"}, Bulk{"a!"}});
  EXPECT_EQ(explanation_of(history).culprit, 13U);
}

TEST(Explain, ProvesAStaleReadInALongHistoryByTwoWrites) {
  constexpr int rounds = 3000;
  for (const int writes_back : {1, 2000}) {
    const Explanation explanation = explanation_of(long_history_with_stale_read(rounds, writes_back));
    EXPECT_EQ(explanation.kind, "stale-read");
    EXPECT_THAT(explanation.operations,
                ElementsAre(3 * (rounds - 1 - writes_back), 3 * (rounds - 1), 3 * rounds));
  }
}

TEST(Explain, BuildsNothingOnAnOrderThatLacksWrites) {
  const History history = one_after_another({{0, {"MSET", "a", "1", "b", "1"}, Status{"OK"}},
                                             {1, {"MGET", "a", "b"}, Array{Bulk{"1"}, Bulk{"2"}}}});
  const Explanation explanation = explain(history, {.culprit = 1, .on_one_key = true});
  EXPECT_THAT(explanation.sentence, HasSubstr("which no order of the commands on its keys explains"));
  EXPECT_THAT(explanation.operations, ElementsAre(0, 1));
}

TEST(Explain, GivesOneExplanationWhateverTimeIsLeft) {
  const std::atomic<bool> cancelled = true;
  const CheckOptions out_of_time{.search = {.time = {}, .cancel = &cancelled}};
  const auto parts_of = [](const Explanation& each) {
    return std::tuple(identity_of(each), each.sentence, each.culprit, each.operations, each.order);
  };
  for (const std::string folder : {"anomalies", "kvrocks"}) {
    for (const std::string& name : bad_histories(folder)) {
      const History history = recorded(fmt::format("{}/{}", folder, name));
      const auto failed = std::get<RedisViolation>(check_history(history));
      EXPECT_EQ(parts_of(explain(history, failed, out_of_time)), parts_of(explain(history, failed))) << name;
    }
  }
}

TEST(Explain, CountsTheInstructionsOfScriptsAsSteps) {
  const auto is_decided = [](std::string_view loops) {
    const Exchange script{
        0, {"EVAL", "for _ = 1, tonumber(ARGV[1]) do end return 1", "0", loops}, Integer{1}};
    const History history = one_after_another({script, script, script});
    return !std::holds_alternative<checker::Undecided>(check_history(history, {.search = {.steps = 100}}));
  };
  EXPECT_TRUE(is_decided("10"));
  EXPECT_FALSE(is_decided("100000"));
}

TEST(Explain, SaysThatAFileMayNotHaveStartedOnAnEmptyDatabase) {
  const auto sentence_of = [](const std::vector<Exchange>& exchanges, const Header& header = {}) {
    History history = one_after_another(exchanges);
    history.header = header;
    for (Operation& operation : history.operations) operation.line = 2;
    return explanation_of(history).sentence;
  };
  const Exchange read{1, {"GET", "a"}, Bulk{"old"}};
  const auto hint = HasSubstr("had written a, so it may not have started on an empty database.");
  EXPECT_THAT(sentence_of({{0, {"SET", "b", "1"}, Status{"OK"}}, read}), hint);
  EXPECT_THAT(sentence_of({{0, {"INCR", "a"}, Integer{8}}}), hint);
  EXPECT_THAT(sentence_of({{0, {"SET", "a", "1"}, Status{"OK"}}, read}), testing::Not(hint));
  EXPECT_THAT(sentence_of({{0, {"FLUSHALL"}, Status{"OK"}}, read}), testing::Not(hint));
  EXPECT_THAT(sentence_of({read}, {.key_prefix = "redlin:", .seed = 1}), testing::Not(hint));
}

TEST(Explain, NamesEachRegressionAsItWasRecorded) {
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(REDLIN_SOURCE_DIR "/histories/regressions")) {
    if (entry.path().extension() != ".jsonl") continue;
    const History history = read_history(entry.path());
    if (severity_rank(history.header.anomaly) <= severity_rank(kinds::protocol_error)) continue;
    // A run names this one by playing it in other orders, which one history cannot show.
    const bool needs_experiment = history.header.bug == "entry-delivered-twice";
    EXPECT_EQ(explanation_of(history).kind, needs_experiment ? "wrong-reply" : history.header.anomaly)
        << entry.path();
  }
}

TEST(Explain, FindsTheSameKindAfterALongPrelude) {
  for (const std::string& name : bad_histories("anomalies")) {
    const History alone = recorded("anomalies/" + name);
    History longer = alone;
    longer.clients.emplace_back("prelude");
    const auto client = static_cast<std::uint32_t>(alone.clients.size());
    constexpr std::int64_t count = 2100;
    for (std::int64_t step = 0; step <= count; ++step) {
      const Command command = step < count ? Command{"INCR", "prelude"} : Command{"DEL", "prelude"};
      const std::int64_t time_ns = 2 * (step - count - 1);
      longer.operations.push_back(
          {client, 0, time_ns, time_ns + 1, command, Integer{step < count ? step + 1 : 1}});
    }
    EXPECT_EQ(identity_of(explanation_of(longer)), identity_of(explanation_of(alone))) << name;
  }
}

}  // namespace
}  // namespace redlin::test
