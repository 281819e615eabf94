// Every kind of file that the program reads: as people save it, broken, and past its limits.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <boost/algorithm/string/replace.hpp>

#include <vector>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

constexpr std::string_view marked_header = R"({"format":"redlin-history","version":1,"end_marker":true})";
constexpr std::string_view write_line =
    R"({"client":1,"call":1,"return":2,"command":["SET","k","1"],"reply":{"status":"OK"}})";

std::string read_line(std::string_view reply) {
  return fmt::format(R"({{"client":2,"call":3,"return":4,"command":["GET","k"],"reply":{}}})", reply);
}

struct FileKind {
  std::string command;  // The file's name follows it.
  std::string clean;
  // With the other letter case, field order, numbers and extra fields that the kind allows.
  std::string loose;
  int code = 0;
  std::string verdict;
};

class InputFiles : public testing::Test {
 protected:
  void SetUp() override {
    shell.folder().write("stale.jsonl", stale);
    ASSERT_EQ(shell("redlin check stale.jsonl --out shard").code, 1);
    const std::string summary = read_file(shell.folder().path("shard/summary.json"));
    const std::string jepsen = "redlin check --model register";
    kinds = {
        {"redlin check", stale,
         R"({"Reply":{"Status":"OK"},"Command":["set","k",1],"host":"a","Return":2.0,"Call":"1","Client":1})"
         "\n" +
             read_line("null"),
         1, "at line"},
        {"redlin replay", stale, boost::replace_all_copy(stale, R"("SET","k","1")", R"("set","k",1)"), 0,
         R"("failures":0)"},
        {jepsen,
         "{:process 0, :type :invoke, :f :write, :value 1}\n{:process 0, :type :ok, :f :write, :value 1}\n"
         "{:process 1, :type :invoke, :f :read, :value nil}\n{:process 1, :type :ok, :f :read, :value 2}\n",
         "[{:value 1.0 :F :WRITE :type :invoke :process 0 :time 7} {:process 0 :type :OK :f :write :value "
         "1N}\n"
         "; a comment\n{:process 1 :type :invoke :f :read} {:process 1 :type :ok :f :read :value 2}]",
         1, "not-linearizable"},
        {jepsen,
         R"({"process":1,"type":"invoke","f":"read","value":null})"
         "\n"
         R"({"process":1,"type":"ok","f":"read","value":2})"
         "\n",
         R"([{"F": "Read", "Type": "INVOKE", "Process": "1"}, {"value": 2.0, "f": "read", "type": "ok", "process": 1, "x": {}}])",
         1, "not-linearizable"},
        {jepsen, "INFO  jepsen.util - 1\t:invoke\t:read\tnil\nINFO  jepsen.util - 1\t:ok\t:read\t2\n",
         "Starting the test\n1 :INVOKE :READ NIL\n1   :Ok   :Read   2.0\n", 1, "not-linearizable"},
        {"redlin check stale.jsonl --allow", "# Known.\nstale-read *: a replica\n", "\tSTALE-READ:a replica",
         0, "a replica"},
        {"redlin explore",
         "-- Two writers.\nlocal function add() return redis.call('INCRBY', 'k', '2') end\n"
         "return { clients = { add, add },\n check = function(r) assert(r[1] == 2, 'second') end }\n",
         "#!/usr/bin/lua\nfunction add() return redis.call('incrBy', 'k', 2) end\n"
         "return { check = function(r) assert(r[1] == 2, 'second') end; clients = { add, add, }, }",
         1, "second"},
        {"redlin run --rounds 4 --scenario",
         "return { clients = { function()\n redis.call('INCR', 'k') end } }\n",
         "return {clients = {function() redis.call('incr', 'k') end}}", 0, R"("verdict":"pass")"},
        {"redlin merge", summary,
         "{\"added by\": \"a pipeline\",\n  " + boost::replace_all_copy(summary.substr(1), ",\"", ",\n  \""),
         1, "stale-read"}};
  }

  const std::string stale = fmt::format("{}\n{}\n", write_line, read_line("null"));
  Shell shell;
  std::vector<FileKind> kinds;
};

TEST_F(InputFiles, GiveOneVerdictHoweverTheyAreSaved) {
  for (const auto& [command, clean, loose, code, verdict] : kinds) {
    const std::string from_windows = "\xEF\xBB\xBF" + boost::replace_all_copy(clean, "\n", "\r\n");
    const std::string spaced = "\n \n" + boost::replace_all_copy(clean, "\n", " \t\n\n");
    for (const std::string& text : {clean, from_windows, spaced, loose}) {
      SCOPED_TRACE(command);
      SCOPED_TRACE(text);
      shell.folder().write("my file", text);
      EXPECT_ENDED(shell(command + " 'my file' --json"), code, verdict);
    }
    EXPECT_ENDED(shell("cat 'my file' | " + command + " - --json"), code, verdict);
  }
}

TEST_F(InputFiles, WhoseLinesEndInCrAloneAreNeverMisread) {
  for (const FileKind& kind : kinds) {
    shell.folder().write("mac", boost::replace_all_copy(kind.clean, "\n", "\r"));
    const bool refused = kind.clean == stale;
    EXPECT_ENDED(shell(kind.command + " mac --json"), refused ? 2 : kind.code,
                 refused ? "CR alone" : kind.verdict);
  }
}

TEST_F(InputFiles, ThatCannotBeReadAreNamedWithTheCause) {
  using namespace std::string_literals;
  shell.folder().write("wide", "\xFF\xFE{\0}\0\n\0"s);
  shell.folder().write("binary",
                       "\x7f"
                       "ELF\x02\x01\x1b[2J\0\0"s);
  for (const FileKind& kind : kinds) {
    SCOPED_TRACE(kind.command);
    EXPECT_ENDED(shell(kind.command + " missing"), 2, "redlin: missing: No such file");
    EXPECT_ENDED(shell(kind.command + " wide"), 2, "redlin: wide:1: the file is UTF-16");
    const Ended binary = shell(kind.command + " binary");
    EXPECT_ENDED(binary, 2, "redlin: binary:1: ");
    EXPECT_EQ(binary.output.find('\x1b'), std::string::npos);
  }
}

TEST(BrokenHistory, GetsExitCode2AndItsFileAndLineOnStandardError) {
  const std::pair<std::string, const char*> cases[] = {
      {"", ":1: the history is empty"},
      {fmt::format("{}\n{}", write_line, write_line.substr(0, 30)), ":2: the file is cut short"},
      {fmt::format("{}\n{}\n", marked_header, write_line), ":2: the file is cut short"},
      {R"({"format":"redlin-history","version":3})", ":1: the file is of format version 3"},
      {fmt::format("{}\n\n{}\n", write_line,
                   R"({"client":2,"call":9,"return":8,"command":["PING"],"reply":1})"),
       R"(:3: "return" (8) is before "call" (9))"}};
  const Shell shell;
  for (const auto& [text, message] : cases) {
    shell.folder().write("h.jsonl", text);
    for (const std::string command : {"check", "replay", "check --json"})
      EXPECT_ENDED(shell("redlin " + command + " h.jsonl >/dev/null"), 2, std::string("h.jsonl") + message);
    EXPECT_ENDED(shell("redlin check - <h.jsonl"), 2, std::string("standard input") + message);
  }
}

// The read is written first, so each part of the file that holds it alone would show an anomaly.
TEST(KilledRecorder, LeavesNothingThatIsReportedAsAnAnomaly) {
  const std::string whole =
      fmt::format("{}\n{}\n{}\n{{\"event\":\"end\"}}", marked_header, read_line("\"1\""), write_line);
  const Shell shell;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    shell.folder().write(fmt::format("cut/{}.jsonl", size), whole.substr(0, size));
    // A machine that loses power may leave zeros in place of the last block.
    shell.folder().write(fmt::format("cut/{}-zeros.jsonl", size),
                         whole.substr(0, size) + std::string(9, '\0'));
  }
  EXPECT_ENDED(
      shell(R"(redlin check cut --json 2>/dev/null | grep -o '"verdict":"[a-z]*"' | sort | uniq -c)"), 0,
      fmt::format(" {} \"verdict\":\"error\"\n", (2 * whole.size()) + 1));
  EXPECT_ENDED(shell("redlin check " + shell.folder().write("whole.jsonl", whole)), 0, "Pass");
}

TEST(FolderOfHistories, IsReadWithoutWhatToolsLeaveInIt) {
  const Shell shell;
  shell.folder().write("in/deep/A.JSONL", write_line);
  for (const char* name : {"in/._A.jsonl", "in/.git/x.jsonl", "in/notes.txt", "in/a.jsonl~"})
    shell.folder().write(name, "no history");
  EXPECT_ENDED(shell("redlin check in/"), 0, "1 operation");
  // The second check finds the first one's reports in the folder.
  shell.folder().write("store/history.txt", "1 :invoke :read nil\n1 :ok :read 2\n");
  shell.folder().write("store/results.edn", "{:valid? false}");
  for (int time = 0; time < 2; ++time)
    EXPECT_ENDED(shell("cd store; redlin check . --model register"), 1, "not-linearizable");
}

std::string history_of_script(std::string_view source) {
  return fmt::format(R"({{"client":1,"call":1,"return":2,"command":["EVAL","{}","0"],"reply":1}})", source);
}

TEST(InputPastALimit, IsRefusedWithLittleTimeAndMemory) {
  const std::string doubling = "local s = 'x' while true do pcall(function() s = s .. s end) end";
  const std::string hidden_loop =
      "while true do pcall(coroutine.wrap(function() ('a'):rep(40):find(('a*'):rep(40) .. 'b') end)) end";
  const std::string deep = std::string(100'000, '[');
  const struct {
    std::string command;
    std::string file;
    int code;
    const char* cause;
  } cases[] = {
      {"yes | tr -d '\\n' | redlin check -", "", 2, ":1: the line is longer than 64 MiB"},
      {"redlin check file", read_line(deep + std::string(deep.size(), ']')), 2, "nested more than 256 deep"},
      {"redlin check --model kv file", "{:value " + deep, 2, "nested more than 128 deep"},
      {"redlin merge file", deep, 2, "nested"},
      {"redlin explore file", "return " + std::string(deep.size(), '{'), 2, "file:1: "},
      {"redlin explore /dev/zero", "", 2, "larger than 256 MiB"},
      {"redlin check file", history_of_script(doubling), 3, "more than 256 MB"},
      {"redlin check file",
       history_of_script("local s = ('x'):rep(1e7) while true do redis.pcall('set', 'k', s) end"), 3,
       "wrote more than 256 MB"},
      {"redlin explore file --memory 50M",
       "return { setup = function() for i = 1, 1e6 do redis.call('SETRANGE', i, 1e6, 'x') end end, clients = "
       "{ print } }",
       3, "the memory ran out"},
      {"redlin check file --time 200ms", history_of_script(hidden_loop), 3, "time"},
      {"redlin explore file", "return { clients = { function() " + doubling + " end } }", 3,
       "more than 256 MB"},
      {"redlin explore file", hidden_loop, 2, "file:1: before it returned its table, the script ran"}};
  const Shell shell;
  const std::string caps = REDLIN_TAKES_MEMORY_CAP ? "ulimit -t 20; ulimit -v 1500000; " : "";
  for (const auto& each : cases) {
    SCOPED_TRACE(each.command);
    shell.folder().write("file", each.file);
    EXPECT_ENDED(shell(caps + each.command), each.code, each.cause);
  }
}

}  // namespace
}  // namespace redlin::test
