// The rules that a sequential recording cannot show: time, free choices, waiting, refusals and lost replies.
#include <algorithm>

#include <fmt/format.h>

#include <gmock/gmock.h>

#include "histories/format/history_file.h"
#include "tests/model/odd_commands.h"
#include "tests/model/rules.h"
#include "tests/model/verdicts.h"

namespace redlin::test {
namespace {

TEST(Rules, ADeadlineIsAWindow) {
  const std::string set = "1@0-50 SET k v PX 100 > +OK;";
  const std::string exec = "MULTI > +OK;GET k > +QUEUED;";
  check_rules({
      {"alive before the window", set + "1@90-95 GET k > $", {R"("v")"}, {"null"}},
      {"either inside it", set + "1@120-121 GET k > $", {R"("v")", "null"}, {}},
      {"dead after it", set + "1@156-157 GET k > $", {"null"}, {R"("v")"}},
      {"a stalled read spans it", set + "1@60-900 GET k > $", {R"("v")", "null"}, {}},
      {"the dead stay dead", set + "1@110-111 GET k > null;GET k > $", {"null"}, {R"("v")"}},
      {"PTTL lies in it", set + "1@60-61 PTTL k > $", {"40", "90"}, {"30", "100", "-1", "-2"}},
      {"PTTL narrows it", set + "1@60-61 PTTL k > 45;1@120-121 GET k > $", {"null"}, {R"("v")"}},
      {"a lost read cannot hasten it", set + "2@51-999999 GET k > ?;1@60-61 GET k > $", {R"("v")"}, {"null"}},
      {"RENAME keeps it", set + "RENAME k j > +OK;1@160-161 EXISTS j > $", {"0"}, {"1"}},
      {"expiry trips WATCH", set + "WATCH k > +OK;1@160-161 MULTI > +OK;EXEC > $", {"null"}, {"[]"}},
      {"unless it came first", set + "1@160-161 WATCH k > +OK;MULTI > +OK;EXEC > $", {"[]"}, {"null"}},
      {"DBSIZE may count the dead", set + "1@160-161 KEYS * > [];DBSIZE > $", {"0", "1"}, {"2"}},
      {"nothing dies inside EXEC",
       set + exec + "GET k > +QUEUED;1@90-200 EXEC > $",
       {R"(["v","v"])", "[null,null]"},
       {R"(["v",null])", R"([null,"v"])"}},
      {"one instant decides all keys",
       "1@0-1 SET a 1 PX 100 > +OK;SET b 1 PX 200 > +OK;1@50-300 MGET a b > $",
       {R"([null,"1"])", "[null,null]"},
       {R"(["1",null])"}},
      {"a script in EXEC reads a fresh clock on 7.0",
       set + exec + "EVAL return~redis.call('GET','k') 0 > +QUEUED;1@90-200 EXEC > $",
       {R"(["v",null])"},
       {R"([null,"v"])"}},
      {"but not on 7.4",
       set + exec + "EVAL return~redis.call('GET','k') 0 > +QUEUED;1@90-200 EXEC > $",
       {R"(["v","v"])"},
       {R"(["v",null])"},
       "redis-7.4"},
      {"a Unix deadline is exact",
       "SET k v PXAT 4102444800123 > +OK;PEXPIRETIME k > $",
       {"4102444800123"},
       {"4102444800124"}},
  });
}

TEST(Rules, EveryFreeChoiceIsAllowedAndNoOther) {
  const std::string set = "SADD s a b c > 3;";
  check_rules({
      {"any order", set + "SMEMBERS s > $", {R"(["c","a","b"])"}, {R"(["a","b"])", R"(["a","a","b"])"}},
      {"SPOP", set + "SPOP s 2 > $", {R"(["c","a"])"}, {R"(["a","a"])", R"(["a"])", R"(["a","x"])"}},
      {"what was popped is gone", set + R"(SPOP s > "b";SISMEMBER s b > $)", {"0"}, {"1"}},
      {"repeats", set + "SRANDMEMBER s -2 > $", {R"(["b","b"])"}, {R"(["b"])", R"(["b","x"])"}},
      {"pairs stay together",
       "HSET h a 1 b 2 > 2;HGETALL h > $",
       {R"(["b","2","a","1"])"},
       {R"(["b","1","a","2"])"}},
      {"RANDOMKEY", set + "SET t 1 > +OK;RANDOMKEY > $", {R"("s")", R"("t")"}, {"null", R"("u")"}},
      {"a lost SPOP",
       set + "2@1-2 SPOP s 2 > ?;1@3-4 SMEMBERS s > $",
       {R"(["b"])", R"(["a","b","c"])"},
       {R"(["a","b"])"}},
      {"a pick inside a script",
       set + "EVAL return~redis.call('SET','t',redis.call('SPOP','s')) 0 > +OK;GET t > $",
       {R"("a")", R"("c")"},
       {R"("x")"}},
      {"an order inside a script",
       set + "EVAL return~redis.call('SMEMBERS','s')[1] 0 > $",
       {R"("b")"},
       {"null"}},
      {"a whole scan is exact", set + "SSCAN s 0 > $", {R"(["0",["b","c","a"]])"}, {R"(["0",["a"]])"}},
      {"a page holds only members",
       set + "SSCAN s 0 > $",
       {R"(["7",["b"]])", R"(["7",[]])"},
       {R"(["7",["x"]])"}},
      {"ALPHA on plain words", set + "SORT s ALPHA > $", {R"(["a","b","c"])"}, {R"(["b","a","c"])"}},
      {"ALPHA by the locale",
       "SADD s a B > 2;SORT s ALPHA > $",
       {R"(["a","B"])", R"(["B","a"])"},
       {R"(["a","a"])"}},
      {"ALPHA keeps each pair that locales agree on",
       "SADD s _x u:1 u:2 u:3 > 4;SORT s ALPHA > $",
       {R"(["_x","u:1","u:2","u:3"])", R"(["u:1","u:2","u:3","_x"])"},
       {R"(["_x","u:2","u:1","u:3"])", R"(["u:3","_x","u:1","u:2"])"}},
      {"ALPHA keeps such pairs across LIMIT",
       "SADD s _x u:1 u:2 u:3 > 4;SORT s ALPHA DESC LIMIT 1 2 > $",
       {R"(["u:2","u:1"])", R"(["u:3","u:2"])", R"(["u:2","_x"])", R"(["_x","u:2"])"},
       {R"(["u:3","u:1"])", R"(["u:1","_x"])", R"(["_x","u:3"])", R"(["u:3","_x"])"}},
      {"the width of a long double",
       "INCRBYFLOAT k 1000.1 > $",
       {R"("1000.1")", R"("1000.09999999999999998")"},
       {R"("1000.10000000000010000")", R"("1000.2")"}},
      {"SORT's ties", set + "SORT s BY w* ALPHA LIMIT 0 2 > $", {R"(["c","a"])"}, {R"(["c","c"])"}},
  });
}

TEST(Rules, ABlockingPopWaits) {
  const std::string waiter = "2@0-100 BLPOP a b 0.05 > $;";
  const std::string pushes = "1@10-11 MULTI > +OK;RPUSH b y > +QUEUED;RPUSH a x > +QUEUED;EXEC > [1,1]";
  check_rules({
      {"until its timeout", "1@0-100 BLPOP a 0.05 > $", {"null"}, {"[]"}},
      {"and no less", "1@0-10 BLPOP a 0.05 > $;1@11-12 PING > +PONG", {"-LOADING wait"}, {"null"}},
      {"or for ever", "1@0-9000 BLPOP a 0 > $", {"?"}, {"null"}},
      {"but not inside EXEC", "MULTI > +OK;BLPOP a 0 > +QUEUED;EXEC > $", {"[null]"}, {"null"}},
      {"for any of its keys on 7.0", waiter + pushes, {R"(["b","y"])", R"(["a","x"])"}, {R"(["a","y"])"}},
      {"for the first on 7.4", waiter + pushes, {R"(["a","x"])"}, {R"(["b","y"])"}, "redis-7.4"},
  });
}

TEST(Rules, ABlockingPopTimesOutOnlyOnKeysThatHoldNothingForIt) {
  const std::string waiter = "2@0-100 BLPOP a 0.05 > $;";
  const std::string source = "1@2-3 RPUSH l 1 > 1;";
  const std::string served = R"(["a","1"])";
  check_rules({
      {"a push wakes it", waiter + "1@10-11 RPUSH a 1 > 1", {served}, {"null"}},
      {"and a rename", waiter + source + "RENAME l a > +OK", {served}, {"null"}},
      {"and a store", waiter + source + "SORT l STORE a > 1", {served}, {"null"}},
      {"and a script",
       waiter + "1@10-11 EVAL return~redis.call(unpack(ARGV)) 0 RPUSH a 1 > 1",
       {served},
       {"null"}},
      {"in its last moments too", waiter + "1@43-44 RPUSH a 1 > 1", {served}, {"null"}},
      {"but not after them", waiter + "1@48-49 RPUSH a 1 > 1", {served, "null"}, {"[]"}},
      {"or if it may be late", waiter + "1@10-60 RPUSH a 1 > 1", {served, "null"}, {"[]"}},
      {"or is taken back",
       waiter + "1@10-11 MULTI > +OK;RPUSH a 1 > +QUEUED;DEL a > +QUEUED;EXEC > [1,1]",
       {"null"},
       {served}},
      {"nor does another type", waiter + "1@10-11 ZADD a 1 m > 1", {"null"}, {served}},
      {"nor, on any release, a store over another type",
       waiter + source +
           "MULTI > +OK;SET a x > +QUEUED;SORT l STORE a > +QUEUED;EXEC > [{\"status\":\"OK\"},1]",
       {served, "null"},
       {"[]"}},
      {"whichever form it is",
       "2@0-100 BZPOPMIN a 0.05 > $;1@2-3 ZADD z 1 m > 1;SET a x > +OK;ZUNIONSTORE a 1 z > 1",
       {R"(["a","m","1"])", "null"},
       {"[]"}},
      {"but a second waiter is no other type",
       waiter + "3@0-100 BLPOP a 0.05 > null;" + source + "SORT l STORE a > 1",
       {served},
       {"null"}},
      {"and a key's name is no command",
       waiter + "1@10-11 EVAL return~redis.call('RPUSH',KEYS[1],1) 2 a store > 1",
       {served},
       {"null"}},
      {"nor is a script that could store",
       waiter + source + "EVAL return~redis.call(unpack(ARGV)) 0 SORT l STORE b > 1;RPUSH a 1 > 1",
       {served},
       {"null"}},
      {"nor a store onto nothing",
       waiter + source + "SET a x > +OK;DEL a > 1;SORT l STORE a > 1",
       {served},
       {"null"}},
      {"a script may hide its store",
       waiter + source + "SET a x > +OK;EVAL return~redis.call('SO'..'RT','l','ST'..'ORE','a') 0 > 1",
       {served, "null"},
       {"[]"}},
      {"or spell it out",
       "2@0-100 BZPOPMIN a 0.05 > $;1@2-3 ZADD z 1 m > 1;SET a x > +OK;"
       "EVAL return~redis.call('zunionstore',KEYS[1],1,KEYS[2]) 2 a z > 1",
       {R"(["a","m","1"])", "null"},
       {"[]"}},
      {"from a script either",
       waiter + source + "EVAL redis.call('set','a',1)~return~redis.call('sort','l','store','a') 0 > 1",
       {served, "null"},
       {"[]"}},
  });
}

TEST(Rules, ARefusalChangesNothing) {
  const std::string script = "EVAL redis.call('SET','a',1)~redis.call('SET','b',1) 0 > ";
  check_rules({
      {"alone", "SET k 1 > -OOM full;EXISTS k > $", {"0"}, {"1"}},
      {"in the queue", "MULTI > +OK;SET k 1 > -READONLY replica;EXEC > $", {"-EXECABORT errors"}, {"[]"}},
      {"of EXEC",
       "MULTI > +OK;INCR k > +QUEUED;EXEC > -EXECABORT because of: OOM full;INCR k > $",
       {"1"},
       {"2", "+QUEUED"}},
      {"EXECABORT needs a cause",
       "MULTI > +OK;GET a > +QUEUED;GET b > +QUEUED;EXEC > $",
       {"-CROSSSLOT keys"},
       {"-EXECABORT errors"}},
      {"of MULTI", "MULTI > -NOPERM no;INCR k > $", {"1"}, {"+QUEUED"}},
      {"inside EXEC",
       R"(MULTI > +OK;INCR k > +QUEUED;EXEC > [{"error":"NOPERM no"}];EXISTS k > $)",
       {"0"},
       {"1"}},
      {"of a script", script + "-OOM full;MGET a b > $", {"[null,null]"}, {R"(["1","1"])"}},
      {"of a script's call",
       script + "-ERR ACL failure in script;MGET a b > $",
       {R"(["1",null])"},
       {R"(["1","1"])"}},
      {"but a script may fake one",
       "EVAL redis.call('SET','a',1)~return~{err='BUSY~x'} 0 > -BUSY x;GET a > $",
       {R"("1")"},
       {R"("2")"}},
  });
}

TEST(Rules, ARefusalComesOnlyWhereRedisGivesIt) {
  const std::string transfer = "MULTI > +OK;DECR a > +QUEUED;INCR b > +QUEUED;EXEC > $";
  const auto half = [](const std::string& error) { return R"([-1,{"error":")" + error + R"("}])"; };
  const std::string because = "-EXECABORT Transaction discarded because of: ";
  check_rules({
      {"a read",
       "GET k > $",
       {"-LOADING x", "-BUSY x", "-MOVED 1 a:1", "-NOPERM x", "-NOAUTH x", "-MASTERDOWN x"},
       {"-OOM x", "-READONLY x", "-MISCONF x", "-NOREPLICAS x", "-CROSSSLOT x", "-UNBLOCKED x",
        because + "BUSY x"}},
      {"a write that frees memory", "DEL k > $", {"-READONLY x", "-MISCONF x"}, {"-OOM x"}},
      {"a read in the queue", "MULTI > +OK;GET k > $", {"-OOM x"}, {"-READONLY x"}},
      {"no key", "PING > $", {"-MISCONF x", "-LOADING x"}, {"-MOVED 1 a:1", "-CLUSTERDOWN x", "-OOM x"}},
      {"two slots", "MGET {a}1 {b}1 > $", {"-CROSSSLOT x"}, {}},
      {"one slot", "MGET {a}1 {a}2 > $", {"-TRYAGAIN x"}, {"-CROSSSLOT x"}},
      {"MULTI", "MULTI > $", {"-NOPERM x"}, {"-BUSY x", "-LOADING x", "-OOM x"}},
      {"MULTI on an older server", "MULTI > $", {"-BUSY x", "-LOADING x"}, {"-OOM x"}, "any"},
      {"a waiting pop", "BLPOP k 0 > $", {"-UNBLOCKED x", "-MOVED 1 a:1"}, {"-OOM x"}},
      {"all of EXEC or none",
       transfer,
       {because + "OOM x", "-MOVED 1 a:1", half("NOPERM the rules changed")},
       {half("OOM x"), half("MOVED 1 a:1"), half("READONLY x"), half("BUSY x"),
        half("ERR max number of clients")}},
      {"an EXEC of reads",
       "MULTI > +OK;GET k > +QUEUED;EXEC > $",
       {because + "BUSY x"},
       {because + "OOM x", because + "READONLY x", "-CROSSSLOT x"}},
      {"a database in a cluster", "SELECT 1 > $", {"-ERR SELECT is not allowed in cluster mode"}, {}},
      {"but no other command", "GET k > $", {}, {"-ERR GET is not allowed in cluster mode"}},
  });
}

TEST(Rules, AScriptIsRefusedOnlyBeforeItsFirstWrite) {
  const std::string read = ";MGET a b > $";
  const std::string set_b = "redis.call('SET','b',1) 0 > ";
  const auto flagged = [](const std::string& flags) {
    return "EVAL #!lua~flags=" + flags + "\nreturn~1 0 > $";
  };
  const auto after = [](const std::string& first) {
    return "MULTI > +OK;" + first + " > +QUEUED;EVAL return~redis.call('INCR','b') 0 > +QUEUED;EXEC > $";
  };
  check_rules({
      {"not after it",
       "EVAL redis.call('SET','a',1)~" + set_b + "-OOM x" + read,
       {"[null,null]"},
       {R"(["1",null])"}},
      {"even one that frees memory",
       "EVAL redis.call('DEL','a')~" + set_b + "$",
       {"-READONLY x"},
       {"-OOM x"}},
      {"never if it only reads",
       "EVAL return~redis.call('GET','a') 0 > $",
       {"-BUSY x"},
       {"-OOM x", "-READONLY x"}},
      {"at each write that it catches",
       "EVAL local~r=redis.pcall('SET','a',1)~redis.pcall('SET','b',1)~return~r 0 > -OOM x;EXISTS a b > $",
       {"0"},
       {}},
      {"by its flags",
       flagged(""),
       {"-OOM x", "-READONLY x"},
       {"-ERR Can not run script on cluster, 'no-cluster' flag is set."}},
      {"allow-oom", flagged("allow-oom"), {"-READONLY x"}, {"-OOM x"}},
      {"no-writes", flagged("no-writes"), {"-MASTERDOWN x"}, {"-OOM x", "-READONLY x"}},
      {"no-cluster",
       flagged("no-cluster"),
       {"-ERR Can not run script on cluster, 'no-cluster' flag is set."},
       {}},
      {"in EXEC after a removal",
       after("DEL a"),
       {R"([0,{"error":"OOM x"}])"},
       {R"([0,{"error":"READONLY x"}])"}},
      {"not after a write that EXEC let through", after("INCR a"), {}, {R"([1,{"error":"OOM x"}])"}},
      {"an ACL comes first",
       after("EVAL return~redis.call('DEL','a') 0"),
       {R"([{"error":"ERR ACL failure in script"},{"error":"READONLY x"}])"},
       {}},
      {"nor after another script's",
       after("EVAL return~redis.call('INCR','a') 0"),
       {R"([{"error":"OOM x"},{"error":"OOM x"}])"},
       {R"([1,{"error":"OOM x"}])"}},
  });
}

TEST(Rules, ACommandWithNoReplyMayHaveBeenRefused) {
  const std::string read = ";1@9-9 MGET a b > $";
  check_rules({
      {"before one that ran",
       "2@1-2 SET a 1 > ?;2@1-2 SET b 1 > ?" + read,
       {R"([null,"1"])", R"(["1",null])"},
       {R"(["2",null])"}},
      {"but a transaction only whole",
       "2@1-2 MULTI > ?;2@1-2 SET a 1 > ?;2@1-2 SET b 1 > ?;2@1-2 EXEC > ?;2@1-2 APPEND b 2 > ?" + read,
       {R"([null,"2"])", R"(["1","12"])"},
       {R"([null,"12"])", R"(["1",null])"}},
  });
}

TEST(Rules, WaitersAreServedInTurnWhereTheTimesProveIt) {
  const std::string timed_out = "1@0-1002 BLPOP q 1 > null;";
  const std::string push = ";3@600-601 RPUSH q a > 1";
  const std::string served = R"(["q","a"])";
  check_rules({
      {"a later waiter", timed_out + "2@300-601 BLPOP q 1 > $" + push, {}, {served}},
      {"whose reply was slow", timed_out + "2@300-2000 BLPOP q 5 > $" + push, {}, {served}},
      {"or lost", timed_out + "2@300-2000 BLPOP q 5 > $" + push, {}, {"?"}},
      {"or a push whose reply was",
       timed_out + "2@300-601 BLPOP q 1 > $;3@600-2000 RPUSH q a > 1",
       {},
       {served}},
      {"an earlier one", timed_out + "2@0-601 BLPOP q 1 > $" + push, {served}, {}},
      {"one that may have overtaken it",
       "1@0-1400 BLPOP q 1 > null;2@300-601 BLPOP q 1 > $" + push,
       {served},
       {}},
      {"a pop that does not wait", timed_out + "2@602-603 LPOP q > $" + push, {}, {R"("a")"}},
      {"but in the same transaction",
       timed_out + "2@600-601 MULTI > +OK;2@601-602 RPUSH q a > +QUEUED;2@602-603 LPOP q > +QUEUED;2@603-604 "
                   "EXEC > $",
       {R"([1,"a"])"},
       {}},
      {"at the instant when it may have ended",
       "1@0-13 BLPOP q 0.008 > null;3@3-4 RPUSH q a > 1;2@18-18 LLEN q > $",
       {"1"},
       {}},
      {"on another key", timed_out + "3@600-601 RPUSH r a > 1;2@602-603 LPOP r > $", {R"("a")"}, {}},
      {"for another type", timed_out + "3@600-601 ZADD q 1 a > 1;2@602-603 ZCARD q > $", {"1"}, {}},
      {"BLMOVE's destination",
       "1@0-1002 BLMOVE r q LEFT LEFT 1 > null;2@602-603 LPOP q > $" + push,
       {R"("a")"},
       {}},
  });
}

TEST(Rules, ACommandOnNoKeyHasAShape) {
  check_rules({
      {"TIME",
       "TIME > $",
       {R"(["1700000000","5"])"},
       {"+QUEUED", R"(["1"])", R"(["1","1000000"])", "[1,2]", "-ERR no"}},
      {"a name", "CLIENT SETNAME x > $", {"+OK"}, {"[1,2]", "-ERR no"}},
      {"a bad name", "CLIENT SETNAME x~y > $", {"-ERR no"}, {"+OK"}},
      {"GETNAME", "CLIENT GETNAME > $", {"null", R"("x")"}, {"+OK"}},
      {"ID", "CLIENT ID > $", {"7"}, {"0", R"("7")"}},
      {"INFO", "INFO > $", {R"("# Server")"}, {"null", "1"}},
      {"AUTH", "AUTH x > $", {"+OK", "-WRONGPASS no", "-ERR no"}, {"1", "+PONG"}},
      {"HELLO", "HELLO 2 > $", {R"(["proto",2])", "-NOPROTO no"}, {"+OK", R"(["proto"])"}},
      {"CONFIG GET", "CONFIG GET x > $", {"[]", R"(["x","1"])"}, {R"(["x"])", "+OK"}},
      {"on a server that lacks it", "TIME > $", {"-ERR not supported"}, {"+OK"}, "any"},
  });
}

TEST(Rules, SettingsComeFromTheHeaderOrFromTheReplies) {
  const std::string unknown = "-ERR unknown command 'x'";
  const std::string range = "-ERR DB index is out of range";
  const std::string too_long = "-ERR string exceeds maximum allowed size (proto-max-bulk-len)";
  const std::string in_script = "EVAL return~redis.call('GET','k') 0 > $";
  const std::string missed = "-ERR Unknown Redis command called from script";
  const auto with = [](Rule rule, const Settings& settings) {
    rule.settings = settings;
    return rule;
  };
  check_rules({
      {"a renamed command", "GET k > $", {unknown}, {}},
      {"is missing for all", "GET k > null;GET k > $", {}, {unknown}},
      {"and in scripts", in_script, {missed}, {}},
      {"unless it ran", "GET k > null;" + in_script, {}, {missed}},
      with({"or is known to exist", "GET k > $", {}, {unknown}}, default_settings()),
      with({"the header names it", "SCRIPT LOAD x > $", {unknown}, {}}, {.missing_commands = {{"SCRIPT"}}}),
      {"few databases", "SELECT 1 > +OK;SELECT 2 > $", {range}, {}},
      {"but one at least", "SELECT 0 > $", {}, {range}},
      {"and no gap", "SELECT 3 > +OK;SELECT 2 > $", {}, {range}},
      with({"a known count", "SELECT 2 > $", {range}, {"+OK"}}, {.databases = 2}),
      {"a small limit on strings", "SETRANGE k 2000000 x > $", {too_long, "2000001"}, {}},
      {"has a floor", "SETRANGE k 1000 x > $", {}, {too_long}},
      {"and holds for bits",
       "SETBIT k 16000000 1 > $",
       {"-ERR bit offset is not an integer or out of range", "0"},
       {}},
      with({"a known limit", "SETRANGE k 2000000 x > $", {"-ERR long"}, {"2000001"}},
           {.proto_max_bulk_len = 1 << 20}),
  });
}

TEST(Rules, AStateOfTheServerThatTheModelLacksIsUndecided) {
  const std::string wrong = "1@900-901 SET z 1 > +OK;GET z > $";
  const auto verdict = [&](const std::string& start, const Settings& settings = {}) {
    return verdict_of(history_of({.history = start + ";" + wrong, .settings = settings}, "null"),
                      find_dialect("redis-7.0"))
        .substr(0, 4);
  };
  const std::string watch_in_script = "2@0-50 EVAL return~1 0 > 1;3@10-11 WATCH k > +OK";
  EXPECT_EQ(verdict(watch_in_script), "fail");
  EXPECT_EQ(verdict(watch_in_script, {.lua_time_limit_ms = 5}), "unde");
  EXPECT_EQ(verdict(watch_in_script + ";3@12-13 GET k > -BUSY x"), "unde");
  EXPECT_EQ(verdict("2@0-50 EVAL return~1 0 > 1", {.lua_time_limit_ms = 5}), "fail");
  EXPECT_EQ(verdict("SET k 1 PX 9 > +OK;2@1-50 EVAL return~1 0 > 1", {.lua_time_limit_ms = 5}), "unde");
  EXPECT_EQ(verdict("SET k 1 > +OK", {.writable_replica = true}), "fail");
  EXPECT_EQ(verdict("SET k 1 PX 9 > +OK", {.writable_replica = true}), "unde");
  EXPECT_EQ(verdict("SET k 1 PX 9 > +OK", {.import_mode = true}), "unde");
  EXPECT_EQ(verdict("CONFIG SET maxmemory-policy allkeys-lru > +OK"), "unde");
  EXPECT_EQ(verdict("CONFIG SET maxmemory-policy noeviction > +OK"), "fail");
}

TEST(Rules, AHello3ThatFailsLeavesResp2) {
  const std::string history = R"(HELLO 3 > -NOPROTO no;HSET h f v > 1;HRANDFIELD h 1 WITHVALUES > $)";
  check_rules({{"pairs stay flat", history, {R"(["f","v"])"}, {R"([["f","v"]])"}}});
}

TEST(Rules, AScriptMayActOnTheSignOfAZeroScore) {
  const std::string length = " m > 1;EVAL return~#redis.call('ZSCORE','z','m') 0 > $";
  check_rules({{"negative", "ZADD z -0" + length, {"1", "2"}, {"3"}},
               {"positive", "ZADD z 0" + length, {"1"}, {"2"}}});
}

TEST(Rules, TheScriptCacheIsState) {
  const std::string again = "EVALSHA " + sha1_hex("return 1") + " 0 > $";
  const std::string eval = "EVAL return~1 0 > 1;";
  check_rules({
      {"empty at first", again + ";" + eval, {"-NOSCRIPT no"}, {"1"}},
      {"unknown on a shared server", again + ";" + eval, {"-NOSCRIPT no", "1"}, {"2"}, "redis-7.0", true},
      {"kept", eval + again, {"1"}, {"-NOSCRIPT no"}, "redis-7.0", true},
      {"kept while it is small", eval + again, {"1"}, {"-NOSCRIPT no"}, "redis-7.4"},
      {"open to eviction by others", eval + again, {"1", "-NOSCRIPT no"}, {}, "redis-7.4", true},
      {"but not within a transaction",
       "MULTI > +OK;EVAL return~1 0 > +QUEUED;EVALSHA " + sha1_hex("return 1") + " 0 > +QUEUED;EXEC > $",
       {"[1,1]"},
       {R"([1,{"error":"NOSCRIPT no"}])"},
       "redis-7.4",
       true},
      {"where it is also no less known",
       fmt::format("MULTI > +OK;SCRIPT EXISTS {0} > +QUEUED;SCRIPT EXISTS {0} > +QUEUED;EXEC > $",
                   sha1_hex("x")),
       {"[[0],[0]]", "[[1],[1]]"},
       {"[[0],[1]]", "[[1],[0]]"},
       "redis-7.4",
       true},
      {"flushed", eval + "SCRIPT FLUSH > +OK;" + again, {"-NOSCRIPT no"}, {"1"}, "redis-7.0", true},
  });
}

TEST(Rules, AnUnknownServerMayGoEitherWayOnlyWhereReleasesDiffer) {
  const std::string nested = "MULTI > +OK;MULTI > -ERR nested;EXEC > $";
  const std::string trim = "RPUSH l a > 1;WATCH l > +OK;LTRIM l 0 -1 > +OK;MULTI > +OK;EXEC > $";
  check_rules({
      {"a nested MULTI", nested, {"[]", "-EXECABORT errors"}, {"null"}, "any"},
      {"a nested MULTI on Redis", nested, {"[]"}, {"-EXECABORT errors"}},
      {"a nested MULTI on Valkey", nested, {"-EXECABORT errors"}, {"[]"}, "valkey"},
      {"an idle trim", trim, {"[]", "null"}, {}, "any"},
      {"an idle removal", "WATCH s > +OK;SREM s a > 0;MULTI > +OK;EXEC > $", {"[]"}, {"null"}, "any"},
      {"digits",
       "ZADD z 0.1 a > 1;ZSCORE z a > $",
       {R"("0.1")", R"("0.10000000000000001")"},
       {R"("0.10")"},
       "any"},
      {"a newer command", "LMPOP 1 l LEFT > $", {"null", "-ERR unknown command"}, {"[]"}, "any"},
  });
}

TEST(Rules, BitcountChecksItsUnitWhenItsDialectDoes) {
  const std::string count = "SET k 22 > +OK;BITCOUNT k -2 -100 BOGUS > $";
  check_rules({
      {"after a backward range", count, {"0"}, {"-ERR syntax"}, "redis-7.0"},
      {"first", count, {"-ERR syntax"}, {"0"}, "redis-7.4"},
  });
}

TEST(Rules, BitfieldMaySaturateTheWrongWayOnlyWhereRedisOverflows) {
  const auto set = [](const std::string& value) {
    return "BITFIELD k OVERFLOW SAT SET i8 0 " + value + " GET i8 0 > $";
  };
  check_rules({
      {"at the edge", set("-9223372036854775681"), {"[0,127]", "[0,-128]"}, {"[0,0]"}},
      {"short of it", set("-9223372036854775680"), {"[0,-128]"}, {"[0,127]"}},
  });
}

TEST(Rules, AMemberNamedMinusZeroLeavesManyZeroScoresDecided) {
  std::string add = "ZADD z 0 -0";
  std::string all = R"(["-0","0")";
  for (char name = 'a'; name < 'p'; ++name) {
    add += fmt::format(" 0 {}", name);
    all += fmt::format(R"(,"{}","0")", name);
  }
  check_rules({{"sixteen zeros", add + " > 16;ZRANGE z 0 -1 WITHSCORES > $", {all + "]"}, {}}});
}

TEST(Rules, SortReadsAnEmptyElementAsItsDialectDoes) {
  const std::string sort = R"(RPUSH l "" > 1;SORT l > $)";
  check_rules({
      {"as 0", sort, {R"([""])"}, {"-ERR no number"}, "redis-7.4"},
      {"as no number", sort, {"-ERR no number"}, {R"([""])"}, "redis-8"},
  });
}

TEST(Rules, TheFaultsOfRedis62StayAnomalies) {
  const std::string watch = "SET k a > +OK;WATCH k > +OK;";
  const std::string exec = "MULTI > +OK;EXEC > $";
  check_rules({
      {"an idle SETBIT", watch + "SETBIT k 1 1 > 1;" + exec, {"[]"}, {"null"}, "redis-6.2"},
      {"an idle BITFIELD", watch + "BITFIELD k INCRBY u8 0 0 > [97];" + exec, {"[]"}, {"null"}, "redis-6.2"},
      {"an empty hash",
       "HINCRBYFLOAT h f inf > -ERR infinite;GET h > $",
       {"null"},
       {"-WRONGTYPE hash"},
       "redis-6.2"},
  });
}

TEST(Rules, WhatTheModelCannotKnowIsUndecided) {
  for (const std::string history : {
           "PFADD h x > $",
           "JSON.GET k > $",
           "DEBUG SLEEP 0 > $",
           "EVAL return~redis.call('TIME')[2]..'y' 0 > $",
           "EVAL return~redis.call('PFCOUNT','h') 0 > $",
           "SETRANGE k 400000000 x > $",
       }) {
    EXPECT_EQ(verdict_of(history_of({.history = history}, R"("1x")")).substr(0, 9), "undecided") << history;
  }
}

TEST(Rules, AStepThatWouldBuildTooMuchIsUndecided) {
  const auto times = [](int count, const std::string& words) {
    std::string repeated;
    for (int i = 0; i < count; ++i) repeated += words;
    return repeated;
  };
  const std::string megabytes =
      "EVAL local~x=('x'):rep(2^20)~redis.call('SET','k',x)~redis.call('SADD','s',x)~"
      "redis.call('HSET','h','f',x)~redis.call('ZADD','z',1,x)~redis.call('RPUSH','l','k') 0 > null;";
  // Copies of a set count in full but share their memory, so they use up the allowance at little cost.
  const std::string nearly_all = "MULTI > +OK;" + times(124, "COPY s c REPLACE > +QUEUED;");
  const auto verdict = [&](const std::string& command) {
    const std::string rest = " > +QUEUED;SET done 1 > +QUEUED;EXEC > ?;2@9-9 GET done > $";
    return verdict_of(history_of({.history = megabytes + nearly_all + command + rest}, R"("1")"));
  };
  EXPECT_EQ(verdict("EVAL for~i=1,8~do~redis.call('MGET','k','k')~end 0"), "pass");
  for (const std::string call :
       {"'SRANDMEMBER','s',-8", "'HRANDFIELD','h',-8,'WITHVALUES'", "'ZRANDMEMBER','z',-8",
        "'MGET','k','k','k','k'", "'HMGET','h','f','f','f','f'", "'BITOP','OR','d','k','k','k'",
        "'SORT','l','BY','nosort','GET','*','GET','*','STORE','d'", "'ZUNION',4,'s','s','s','s'",
        "'SETRANGE','d',2^22,'x'", "'SETBIT','d',2^25,1"}) {
    EXPECT_THAT(verdict("EVAL redis.call(" + call + ") 0"), testing::ContainsRegex("^undecided.* 128 MB"))
        << call;
  }
  EXPECT_THAT(verdict(times(4, "GET k > +QUEUED;") + "PING"), testing::ContainsRegex("^undecided.* 128 MB"));
}

TEST(Rules, AScriptOnAnUnknownServerMayFindOneNewerCommandAndMissAnother) {
  const std::string script =
      "EVAL return~{type(redis.pcall('LMPOP',1,'l','LEFT')),type(redis.pcall('ZMPOP',1,'z','MIN'))} 0 > $";
  check_rules({{"unknown", script, {R"(["boolean","table"])"}, {R"(["string","table"])"}, "any"},
               {"known", script, {R"(["boolean","boolean"])"}, {R"(["boolean","table"])"}}});
}

TEST(Dialects, AreChosenByProductAndVersion) {
  for (const auto& [server, name] :
       std::vector<std::pair<std::string, std::string>>{{"redis 6.2.5", "redis-6.2"},
                                                        {"redis 7.0.15", "redis-7.0"},
                                                        {"Redis 7.2", "redis-7.2"},
                                                        {"redis 7.4.7", "redis-7.4"},
                                                        {"redis 8.2.1", "redis-8.0"},
                                                        {"redis 8.8.0", "redis-8"},
                                                        {"valkey 8.1.0", "valkey-8"},
                                                        {"valkey 9.1.0", "valkey"},
                                                        {"redis 5.0.7", "any"},
                                                        {"kvrocks 7.0.0", "any"},
                                                        {"redis", "any"},
                                                        {"", "any"}}) {
    EXPECT_EQ(dialect_of(server).name, name) << server;
  }
}

}  // namespace
}  // namespace redlin::test
