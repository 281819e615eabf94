// What is still judged beside commands that the model lacks, and beside keys that a snapshot left out.
#include <gmock/gmock.h>

#include "histories/format/history_file.h"
#include "tests/model/rules.h"
#include "tests/model/verdicts.h"

namespace redlin::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// In the notation of a Rule. The server gives `right`, and `wrong` is an anomaly unless it is empty.
struct UnknownKeysCase {
  std::string name;
  std::string history;
  std::string right;
  std::string wrong;
  std::string verdict = "undecided";  // With the right reply.
};

void check_cases(const std::vector<std::string>& known_keys, const std::vector<UnknownKeysCase>& cases) {
  for (const UnknownKeysCase& each : cases) {
    const auto verdict = [&](const std::string& reply) {
      History history = history_of({.history = each.history}, reply);
      history.header.known_keys = known_keys;
      return verdict_of(history, find_dialect("redis-7.0"));
    };
    EXPECT_THAT(verdict(each.right), StartsWith(each.verdict)) << each.name;
    if (each.wrong.empty()) continue;
    EXPECT_THAT(verdict(each.wrong), StartsWith("fail")) << each.name;
  }
}

TEST(UnknownKeys, AnUnmodelledCommandHidesOnlyWhatItMayWrite) {
  const std::string set = "SET k 1 > +OK;";
  const std::string add = set + "PFADD h x > 1;";
  const std::string one = R"("1")";
  const std::string two = R"("2")";
  check_cases(
      {},
      {
          {"its own key", add + "EXISTS h > $", "1", ""},
          {"another key, on the same connection", add + "GET k > $", one, two},
          {"the same name in another database", add + "SELECT 1 > +OK;EXISTS h > $", "0", "1"},
          {"its key before it", "EXISTS h > $;PFADD h x > 1", "0", "1"},
          {"its key earlier in a pipeline", "1@1-9 EXISTS h > $;1@1-9 PFADD h x > 1", "0", "1"},
          {"its key meanwhile", "2@1-9 EXISTS h > $;1@2-3 PFADD h x > 1", "1", ""},
          {"a key that it only reads", set + R"(DUMP k > "x";GET k > $)", one, two},
          {"the source of a STORE", "ZADD z 1 m > 1;GEORADIUS z 0 0 1 m STORE d > 0;ZCARD z > $", "1", "2"},
          {"its destination", "GEORADIUS z 0 0 1 m STORE d > 1;ZCARD d > $", "1", ""},
          {"a known module", set + "JSON.SET j . 1 > +OK;EXISTS j > 1;GET k > $", one, two},
          {"an unknown module", set + "MOD.DO j > +OK;GET k > $", two, ""},
          {"the rest of its transaction", "MULTI > +OK;PFADD h x > +QUEUED;INCR n > +QUEUED;EXEC > [1,$]",
           "1", "2"},
          {"a transaction that did not run", "MULTI > +OK;PFADD h x > +QUEUED;DISCARD > +OK;EXISTS h > $",
           "0", "1"},
          {"one that it dooms", "MULTI > +OK;PFADD > -ERR count;EXEC > $", "-EXECABORT no", "[]"},
          {"one that it has refused", "MULTI > +OK;PFADD h x > +QUEUED;EXEC > $", "-OOM command not allowed",
           ""},
          {"a script that calls it",
           set + "EVAL return~redis.call('PFADD',KEYS[1],1) 1 h > 1;EXISTS h > 1;GET k > $", one, two},
          {"a script that might have", "EVAL return~ARGV[1]~and~redis.call('PFADD','h',1)~or~$ 0 > 1", "1",
           "2", "pass"},
      });
}

TEST(UnknownKeys, SpreadToWhatDependsOnThem) {
  const std::string add = "SET k 1 > +OK;PFADD h x > 1;";
  const std::string watch = "WATCH h > +OK;2@1-2 PFADD h x > 1;MULTI > +OK;INCR n > +QUEUED;";
  const std::string script = "return~redis.call('INCR',KEYS[1])";
  check_cases(
      {}, {
              {"RENAME", add + "RENAME h k > +OK;STRLEN k > $", "21", ""},
              {"COPY", add + "COPY h c DB 1 > 1;SELECT 1 > +OK;EXISTS c > $", "1", ""},
              {"SWAPDB", add + "SWAPDB 0 1 > +OK;SELECT 1 > +OK;EXISTS h > $", "1", ""},
              {"not a key that is read beside it", add + "EXISTS h k > 2;STRLEN k > $", "1", "2"},
              {"DBSIZE", add + "DBSIZE > $", "2", ""},
              {"KEYS", add + "KEYS * > $", R"(["h","k"])", ""},
              {"not KEYS of other names", add + "KEYS k* > $", R"(["k"])", "[]"},
              {"SCAN", add + "SCAN 0 > $", R"(["0",["h","k"]])", ""},
              {"SORT's pattern", add + "RPUSH l h > 1;SORT l BY nosort GET * > $", R"(["HYLL"])", ""},
              {"a waiting pop", "2@1-9 BZPOPMIN g 0 > $;1@2-3 GEOADD g 0 0 m > 1", R"(["g","m","1"])", ""},
              {"an aborted EXEC", watch + "EXEC > null;EXISTS n > $", "0", "1"},
              {"a committed one", watch + "EXEC > [1];EXISTS n > $", "1", "0"},
              {"its other watches", "PFADD h x > 1;WATCH h k > +OK;SET k 1 > +OK;MULTI > +OK;EXEC > $",
               "null", "[]"},
              {"a script's writes",
               add + "EVAL redis.call('SET','k',redis.call('STRLEN','h')) 0 > null;GET k > $", R"("21")", ""},
              {"not its place in the cache",
               "JSON.SET h . 1 > 1;EVAL " + script + " 1 h > 5;EVALSHA " +
                   sha1_hex("return redis.call('INCR',KEYS[1])") + " 1 n > $",
               "1", "2"},
          });
}

TEST(UnknownKeys, AreKnownAgainOnceOverwritten) {
  const std::string add = "1@1-2 PFADD h x > 1;";
  check_cases({},
              {
                  {"SET", add + "SET h ab > +OK;STRLEN h > $", "2", "21"},
                  {"DEL", add + "DEL h > 1;EXISTS h > $", "0", "1"},
                  {"FLUSHDB", add + "FLUSHDB > +OK;DBSIZE > $", "0", "1"},
                  {"FLUSHALL, after any module", "MOD.DO > 1;FLUSHALL > +OK;EXISTS h > $", "0", "1"},
                  {"not SET NX", add + "SET h ab NX > null;STRLEN h > $", "21", ""},
                  {"not a SET that may have come first", "2@0-3 SET h ab > +OK;" + add + "1@5-6 STRLEN h > $",
                   "21", ""},
                  {"nor one that may come later", add + "2@3-9 SET h ab > +OK;1@5-6 STRLEN h > $", "21", ""},
                  {"nor a lost one", add + "2@3-4 SET h ab > ?;1@5-6 STRLEN h > $", "21", ""},
              });
}

TEST(UnknownKeys, AreThoseThatTheSnapshotLeftOut) {
  const std::string hidden = "EVAL return~redis.call(ARGV[1],ARGV[2]) 0 INCR ";
  check_cases({"job:*"}, {
                             {"they cost nothing unless they are read", "INCR job:1 > $", "1", "2", "pass"},
                             {"a read", "GET old > $", R"("v")", ""},
                             {"a key beside them", "INCR old > 8;INCR job:1 > $", "1", "2"},
                             {"one that is set first", "SET old 1 > +OK;INCR old > $", "2", "3", "pass"},
                             {"DBSIZE", "DBSIZE > $", "9", ""},
                             {"KEYS within the snapshot", "KEYS job:1* > $", "[]", R"(["job:1"])", "pass"},
                             {"a script that keeps to the snapshot", hidden + "job:1 > $", "1", "2", "pass"},
                             {"one that does not", hidden + "old > $", "8", ""},
                             {"a key that is set after it",
                              hidden + "old > 8;SET job:1 1 > +OK;INCR job:1 > $", "2", "3"},
                         });
}

std::string verdict_after_start(const std::string& start, const std::string& command,
                                const std::string& reply) {
  return verdict_of(
      parse_history("{\"format\":\"redlin-history\",\"version\":2}\n{\"start\":[\"SET\",\"k\",\"v\"]}\n"
                    "{\"start\":[" +
                    start + "]}\n{\"client\":1,\"call\":1,\"return\":2,\"command\":[" + command +
                    "],\"reply\":" + reply + "}\n"));
}

TEST(UnknownKeys, MayBeInTheStartingState) {
  for (const std::string start : {R"("RESTORE","m","0","")", R"("JSON.SET","m",".","1")"}) {
    EXPECT_EQ(verdict_after_start(start, R"("EXISTS","k")", "1"), "pass");
    EXPECT_THAT(verdict_after_start(start, R"("EXISTS","k")", "0"), StartsWith("fail"));
    EXPECT_THAT(verdict_after_start(start, R"("EXISTS","m")", "1"), HasSubstr("depends on an unknown key"));
  }
  EXPECT_THAT(verdict_after_start(R"("LPUSH","k","x")", R"("LLEN","k")", "1"),
              HasSubstr("it fails in the starting state"));
}

}  // namespace
}  // namespace redlin::test
