#include <gmock/gmock.h>

#include <algorithm>
#include <iostream>
#include <string>

#include "checker/library/jepsen/check.h"
#include "checker/library/jepsen/edn.h"
#include "histories/format/files.h"
#include "tests/checker/library/public_histories.h"

namespace redlin::jepsen {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// "pass", "line N" for a violation, or the message for bad input.
std::string verdict_of(const std::string& text, const char* model = "register") {
  try {
    const auto report = check(text, "h", model);
    if (report.outcome == FileOutcome::undecided) return report.explanation;
    return report.outcome == FileOutcome::linearizable ? "pass" : "line " + std::to_string(report.line);
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

// In each, a write of 1 is followed by a read of @ that returns on line 4.
const struct {
  const char* name;
  const char* text;
} forms[] = {
    {"one map a line", R"({:process 0, :type :invoke, :f :write, :value 1}
{:process 0, :type :ok, :f :write, :value 1}
{:process 1, :type :invoke, :f :read, :value nil}
{:process 1, :type :ok, :f :read, :value @}
)"},
    {"a list with comments, tags, a nemesis and extra fields",
     R"((#jepsen.history.Op{:index 0 :value 1 :f :write :type :invoke :process 0} ; a comment ]
{:process :nemesis :type :info :f :kill :value [:cut {"n1" #{"n2"}} \] ##Inf #"a\d"]} #_{:junk 1}
{:process 0 :type :ok :f :write :value 1N :at #inst "2020" :e #object[java.Thing 0x7f3a "x"]} {:process 1 :type :invoke :f :read}
{:process 1 :type :ok :f :read :value @ :error ^:m nil}))"},
    {"shouting", R"([{:PROCESS 0 :TYPE :INVOKE :F :WRITE :VALUE 1}
{:Process 0 :Type :Ok :F :Write :Value 1}
{:process 1 :type :invoke :f :read :value NIL}
{:process 1 :type :ok :f :read :value @}])"},
    {"a JSON array", R"([{"process":0,"type":"invoke","f":"write","value":1,"note":"\u00e9\ud83d\ude00\/"},
{"process": 0, "type": "ok", "f": "write", "value": 1.0}, {"process":"nemesis","type":"info","f":"kill"},
{"process":"b","type":":invoke","f":"read","value":null,"extra":{"a":true}},
{"process":"b","type":"ok","f":"read","value":@}])"},
    {"independent tuples",
     R"({:process 0 :type :invoke :f :write :value [7 1]} {:process 2 :type :invoke :f :write :value [8 2]}
{:process 0 :type :ok :f :write :value [7 1]} {:process 2 :type :ok :f :write :value [8 2]}
{:process 1 :type :invoke :f :read :value [7 nil]}
{:process 1 :type :ok :f :read :value [7 @]})"},
    {"a register of pairs", R"({:process 0 :type :invoke :f :write :value [7 1]}
{:process 0 :type :ok :f :write :value [7 1]}
{:process 1 :type :invoke :f :read :value nil}
{:process 1 :type :ok :f :read :value (7 @)})"},
    {"an old log",
     "INFO  jepsen.util - 0\t:invoke\t:write\t1\nINFO  jepsen.util - 0   :ok :write  1\n"
     "INFO  jepsen.util - 1\t:invoke\t:read\tnil\nINFO  jepsen.util - 1\t:ok\t:read\t@\n"},
    {"a new log with other lines",
     "[main] 12:00:00,1\tINFO\t[jepsen worker 0] jepsen.util: 0\t:invoke\t:write\t1\n"
     "INFO [2020-01-01] jepsen worker 0 - jepsen.print 0\t:ok\t:write\t1\n"
     "INFO worker 1 - my.logger 1\t:invoke\t:read\tnil\nINFO jepsen.util - 1\t:ok\t:read\t@\n"
     "INFO jepsen.util - :nemesis\t:info\t:start\t\"Cut off {\nINFO jepsen.util - Relative time begins now\n"
     "INFO jepsen.core - Analysis: {:process 3, :type :ok :f :read}\n  :type :ok,\n"},
    {"history.txt", "0\t:invoke\t:write\t1\n0\t:ok\t:write\t1\n1\t:invoke\t:read\tnil\n1\t:ok\t:read\t@\n"},
};

TEST(JepsenInput, EveryFormAndEveryWayToSaveItGivesOneVerdict) {
  for (const auto& [name, form] : forms) {
    for (const auto& text : {std::string(form), replaced(form, "\n", "\r\n"), replaced(form, "\n", "\r"),
                             replaced(form, "\n", " \t\n") + "\n\n", "\xEF\xBB\xBF" + std::string(form)}) {
      EXPECT_EQ(verdict_of(replaced(text, "@", "1")), "pass") << name;
      EXPECT_EQ(verdict_of(replaced(text, "@", "2")), "line 4") << name;
    }
    EXPECT_EQ(verdict_of("\n" + replaced(form, "@", "2")), "line 5") << name;
  }
}

TEST(JepsenInput, AValidFileCutAnywhereIsNeverAViolation) {
  for (const auto& [name, form] : forms) {
    const auto text = replaced(replaced(replaced(form, "@", "1"), "\t1\n", "\t12\n"), "  1\n", " 12\n");
    ASSERT_EQ(verdict_of(text), "pass") << name;
    for (std::size_t size = 0; size < text.size(); ++size) {
      EXPECT_THAT(verdict_of(text.substr(0, size)), Not(::testing::StartsWith("line")))
          << text.substr(0, size);
    }
  }
}

TEST(JepsenInput, ALogMayHoldOtherMessagesOfManyLines) {
  const std::string log = replaced(R"(@ INFO [jepsen test runner] jepsen.core: Running test:
{:concurrency 2
 :nemesis
 #object[jepsen.util$reify__1 "0x1"]
 :faults [:fail :kill]
 :weights
 {1 :ok
  2 :info}
 :ports
 [7000
  7001
  7002]}

@ INFO [jepsen worker 0] jepsen.print: 0 :invoke :write 1
@ WARN [jepsen worker 0] jepsen.generator.interpreter: Process 0 crashed: :fail :timeout
java.net.SocketTimeoutException: Read timed out
	at jepsen.util$timeout.invoke(util.clj:3)
	... 12 common frames omitted
@ INFO [jepsen worker 0] jepsen.print: 0 :info :write 1 indeterminate: Read timed out
@ INFO [jepsen worker 1] jepsen.print: 1 :invoke :read nil
@ INFO [jepsen worker 1] jepsen.print: 1 :ok :read 1
@ INFO [jepsen test runner] jepsen.core: {:stats
 {:ok-count 1},
 :op
 {:process 1,
  :type :ok,
  :f :read},
 :anomaly-types
 [:info :fail]}
Everything looks good!
)",
                                   "@", "2026-01-01 10:00:00,001{GMT}");
  EXPECT_EQ(verdict_of(log), "pass");
  EXPECT_EQ(verdict_of(replaced(log, ":ok :read 1", ":ok :read 2")), "line 21");
  EXPECT_EQ(verdict_of(replaced(log, "print: 1 :ok :read 1", "prin 1 :ok :read 2")), "line 21");
  for (const char* damaged : {"1 :ok :read\n", "1 :okay :read 1\n", "1 ok :read 1\n", ":ok :read 1\n", "1\n"})
    EXPECT_THAT(verdict_of(replaced(log, "1 :ok :read 1\n", damaged)),
                HasSubstr("h:21: this looks like an operation"));
}

TEST(JepsenInput, BadInputNamesItsLineAndCause) {
  const std::string call = "{:process 0 :type :invoke :f :read}\n";
  const std::string logged = "INFO jepsen.util - 0 :invoke :read nil\nINFO jepsen.util - ";
  const struct {
    std::string text;
    const char* message;
  } cases[] = {
      {"", "h:1: the file holds no Jepsen operation"},
      {"; nothing\n[]", "h:1: the file holds no Jepsen operation"},
      {"some other log\n", "h:1: the file holds no Jepsen operation"},
      {"\xFF\xFE{", "h:1: the file is UTF-16"},
      {R"({"format":"redlin-history","version":1})", "a Redis history needs --model redis"},
      {call + "{:process 0 :type :ok :f", "h:2: this { is never closed"},
      {"[" + call, "h:2: the list of operations is never closed"},
      {call + "{:value \"abc}", "h:2: this string is never closed"},
      {call + "{:process 0 :type :ok :f}", "h:2: a map has a key without a value"},
      {call + "{:process 0 :type :okay :f :read}", "h:2: :type is :okay"},
      {call + "{:type :ok :f :read}", "h:2: the operation has no :process"},
      {call + "{:process 0 :type :ok :f :read :value 1 :value 2}", "h:2: the operation has :value twice"},
      {call + "{:process 0 :type :ok :f :read :value 1x}", "h:2: \"1x\" is not a number"},
      {call + "oops", "h:2: expected an operation's map"},
      {call + "}", "h:2: unexpected \"}\""},
      {call + "{:process 1 :type :ok :f :read}",
       "h:2: process 1 completes an operation that it has not invoked"},
      {call + call, "h:2: process 0 invokes again before its operation on line 1 completes"},
      {call + "{:process 0 :type :ok :f :write}", "h:2: process 0 completes :write, but invoked :read"},
      {call + "{:process 1 :type :invoke :f :incr}", "h:2: the register model has no :incr"},
      {call + "{:process 1 :type :invoke :f :cas :value 3}",
       "h:2: the value of a :cas must be [expected new]"},
      {call + "{:process 1 :type :invoke :f :read :value [1 nil]}",
       "h:1: expected a [key value] tuple, as on line 2"},
      {call + "{:process 1 :type :invoke :f :read :key 1}", "h:1: the operation has no key"},
      {"{:index 1 :process 0 :type :invoke :f :read}\n{:index 0 :process 1 :type :invoke :f :read}",
       "h:2: :index 0 follows"},
      {call + "{:value " + std::string(100'000, '['), "h:2: values are nested more than 128 deep"},
      {call + replaced(std::string(100'000, '!'), "!", "#_"), "h:2: values are nested more than 128 deep"},
      {R"({"process":0,"type":"invoke","f":"read","value":nul})", "h:1: \"nul\" is not JSON"},
      {logged + "0 :okk :read 1\n", "h:2: this looks like an operation"},
      {logged + "0 ok read 1\n", "h:2: this looks like an operation"},
      {logged + "x :ok :read 1\n", "h:2: this looks like an operation"},
      {logged + ":ok :read 1\n", "h:2: this looks like an operation"},
      {logged + "0 :ok :read\n", "h:2: this looks like an operation"},
      {logged + "0\n", "h:2: this looks like an operation"},
      {logged + "0 :ok :read [1\n", "h:2: this [ is never closed"},
      {logged + "0 :ok :read 1", "h:2: no order explains this reply, but the file may be cut short"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(verdict_of(text), HasSubstr(message));
}

TEST(JepsenModels, EachAcceptsOneHistoryAndRejectsItsNeighbour) {
  const struct {
    const char* name;
    const char* model;
    const char* lines;  // With commas for line breaks.
    const char* right;
    const char* wrong;
  } cases[] = {
      {"a failed write did not happen", "register",
       "0 :invoke :write 1,0 :fail :write 1,1 :invoke :read nil,1 :ok :read @", "nil", "1"},
      {"a crashed one may happen late", "register",
       "0 :invoke :write 1,0 :info :write :timed-out,0 :invoke :read nil,0 :ok :read nil,0 :invoke :read "
       "nil,0 :ok :read @",
       "1", "2"},
      {"cas needs its value", "register",
       "0 :invoke :write 1,0 :ok :write 1,0 :invoke :cas [@ 3],0 :ok :cas [@ 3]", "1", "2"},
      {"cas under a key", "register",
       "0 :invoke :write [5 1],0 :ok :write [5 1],0 :invoke :cas [@ [1 3]],0 :ok :cas [@ [1 3]]", "5", "6"},
      {"sets are values", "register",
       "0 :invoke :write #{1 2},0 :ok :write #{1 2},0 :invoke :read nil,0 :ok :read @", "#{2 1}", "[1 2]"},
      {"appends add up", "kv",
       R"(0 :invoke :put [k "a"],0 :ok :put [k "a"],0 :invoke :append [k 1],0 :ok :append [k 1],0 :invoke :get [k nil],0 :ok :get [k @])",
       "\"a1\"", "\"1a\""},
      {"one holder", "mutex",
       "0 :invoke :acquire nil,0 :ok :acquire nil,1 :invoke :acquire nil,1 @ :acquire nil", ":fail", ":ok"},
      {"an add stays", "set",
       "0 :invoke :add 1,0 :ok :add 1,1 :invoke :add 2,0 :invoke :read nil,0 :ok :read @", "#{2 1}", "[2]"},
      {"first in, first out", "queue",
       "0 :invoke :enqueue 1,0 :ok :enqueue 1,0 :invoke :enqueue 2,0 :ok :enqueue 2,0 :invoke :dequeue nil,0 "
       ":ok :dequeue @",
       "1", "2"},
      {"a drain leaves nothing", "queue",
       "0 :invoke :enqueue 1,0 :ok :enqueue 1,0 :invoke :enqueue 2,0 :ok :enqueue 2,0 :invoke :drain nil,0 "
       ":ok :drain @",
       "[1 2]", "[1]"},
  };
  for (const auto& [name, model, lines, right, wrong] : cases) {
    const auto text = replaced(lines, ",", "\n") + '\n';
    EXPECT_EQ(verdict_of(replaced(text, "@", right), model), "pass") << name;
    EXPECT_EQ(verdict_of(replaced(text, "@", wrong), model),
              "line " + std::to_string(std::count(text.begin(), text.end(), '\n')))
        << name;
  }
}

TEST(JepsenModels, AViolationIsDrawnWithTheFaultsAroundIt) {
  const auto report =
      check("0 :invoke :read nil\n:nemesis :info :split-brain nil\n0 :ok :read \"\x1b\"\n", "h", "register");
  EXPECT_THAT(report.html, HasSubstr("split-brain"));
  EXPECT_THAT(report.explanation, Not(HasSubstr("\x1b")));
}

TEST(PublicHistories, GetTheirExpectedVerdicts) {
  const auto histories = read_public_histories();
  if (histories.empty()) GTEST_SKIP() << no_public_histories;
  for (const auto& [file, model, outcome, text] : histories)
    EXPECT_EQ(check(text, file, model).outcome, outcome) << file;
  std::cout << histories.size() << " histories\n";
}

}  // namespace
}  // namespace redlin::jepsen
