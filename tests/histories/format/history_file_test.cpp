#include "histories/format/history_file.h"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "histories/workload/workload.h"
#include "tests/support/properties.h"
#include "tests/support/support.h"

namespace redlin {

// How rapidcheck prints a failing case.
static void showValue(const History& history, std::ostream& out) { out << format_history(history); }

namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr std::string_view clean_line =
    R"({"client":1,"call":100,"return":200,"command":["INCRBY","k","-5"],"reply":7})";

std::string error_from(std::string_view text) {
  try {
    parse_history(text, "h.jsonl");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string with_reply(std::string_view reply) {
  return fmt::format(R"({{"client":1,"call":1,"return":2,"command":["PING"],"reply":{}}})", reply);
}

// The first part of the history that changes when it is written and read again. Empty if none does.
std::string lost_in_a_file(const History& history) {
  const auto read = parse_history(format_history(history));
  const auto fields = [](const Header& h) {
    return std::tie(h.title, h.server, h.key_prefix, h.seed, h.epoch_ns, h.script_cache_unknown, h.durability,
                    h.anomaly, h.bug);
  };
  if (fields(read.header) != fields(history.header)) return "the header";
  if (read.clients != history.clients) return "the clients";
  if (read.program != history.program) return "the program";
  const auto parts = [](const Operation& o) {
    return std::tie(o.client, o.call_ns, o.return_ns, o.command, o.reply, o.lost);
  };
  if (!std::ranges::equal(read.operations, history.operations, {}, parts, parts)) return "the operations";
  for (std::size_t i = 0; i < read.operations.size(); ++i) {
    if (read.operations[i].line != i + 2) return "the line numbers";
  }
  const auto event = [](const Event& e) { return std::tie(e.kind, e.time_ns, e.end_ns, e.client, e.text); };
  return std::ranges::equal(read.events, history.events, {}, event, event) ? "" : "the events";
}

// Makes a valid history of operations whose call_ns is the time since the last call, and whose return_ns is a
// duration.
History history_of(Header header, std::vector<Operation> operations, Program program) {
  History history{.header = std::move(header), .program = std::move(program)};
  std::vector<bool> has_lost;  // By client.
  std::int64_t now_ns = 0;
  for (Operation& operation : operations) {
    if (operation.client >= has_lost.size()) {
      operation.client = has_lost.size();
      history.clients.push_back(fmt::format("{}{}", operation.client % 2 == 0 ? "" : "c", operation.client));
      has_lost.push_back(false);
    }
    operation.call_ns = now_ns += operation.call_ns;
    operation.return_ns += now_ns;
    operation.lost = has_lost[operation.client] = operation.lost || has_lost[operation.client];
    if (operation.lost) operation.reply.reset();
  }
  history.operations = std::move(operations);
  return history;
}

rc::Gen<History> any_history() {
  using namespace rc::gen;
  static const Workload workload({.capabilities = {.exclusive = true}});
  const auto time_ns = inRange<std::int64_t>(0, 1LL << 56U);
  const auto reply = cast<std::optional<Reply>>(test::any_reply());
  const auto operation = build<Operation>(
      set(&Operation::client, inRange(0U, 4U)), set(&Operation::call_ns, time_ns),
      set(&Operation::return_ns, time_ns), set(&Operation::command, test::any_command()),
      set(&Operation::reply,
          weightedOneOf<std::optional<Reply>>({{1, just(std::optional<Reply>())}, {9, reply}})),
      set(&Operation::lost, weightedElement<bool>({{9, false}, {1, true}})));
  const auto header =
      build<Header>(set(&Header::title, test::any_bytes()), set(&Header::key_prefix, test::any_bytes()),
                    set(&Header::seed, cast<std::optional<std::uint64_t>>(arbitrary<std::uint64_t>())),
                    set(&Header::script_cache_unknown));
  return apply(history_of, header, test::a_few(operation), workload.rounds("p:"));
}

RC_GTEST_PROP(HistoryFile, KeepsAnyHistory, ()) { RC_ASSERT(lost_in_a_file(*any_history()) == ""); }

TEST(HistoryFile, KeepsEverythingThatIsWritten) {
  const auto awkward = "a\0\"\\\n\x1b\xff"s;
  const History history{
      .header = {.title = "caf\xc3\xa9 \"x\"",
                 .server = "redis 7.0.15",
                 .key_prefix = "p:",
                 .seed = ~0ULL,
                 .epoch_ns = 17,
                 .script_cache_unknown = true,
                 .durability = Durability::snapshot,
                 .anomaly = "torn-exec",
                 .bug = "b"},
      .clients = {"7", "worker a"},
      .operations = {{.client = 0,
                      .call_ns = 1,
                      .return_ns = 2,
                      .command = {"SET", awkward, "a\t:["},
                      .reply = Array{null_array, Bulk{awkward}, Array{null_string, Integer{-3}}, Status{"OK"},
                                     Error{awkward}}},
                     {.client = 1, .call_ns = 3, .return_ns = 4, .command = {"GET", ""}},
                     {.client = 1, .call_ns = 5, .return_ns = 9, .command = {"EXEC"}, .lost = true},
                     {.client = 0, .call_ns = 6, .command = {"EXEC"}, .lost = true}},
      .events = {{.kind = Event::Kind::restart, .time_ns = 9, .end_ns = 12, .client = 1, .text = "kill -9"}},
      .program = Program{
          .clients = {{{.phase = 1, .pause_ms = 2, .commands = {{"GET", awkward}}, .cut = Cut::mid_command}},
                      {{.commands = {{"BLPOP", "p:l", "1"}, {"PING"}}, .detached = true}}},
          .key_prefix = "q:",
          .faults = {{ServerFault::Kind::pause, 1, 20, 30}}}};
  EXPECT_EQ(lost_in_a_file(history), "");
}

TEST(HistoryFile, KeepsNoPassword) {
  History history;
  for (const Command& command :
       {Command{"auth", "user", "s3cret"}, Command{"HELLO", "2", "AUTH", "user", "s3cret"},
        Command{"CONFIG", "SET", "requirepass", "s3cret"}}) {
    history.operations.push_back({.return_ns = 1, .command = command, .reply = Status{"OK"}});
  }
  const auto text = format_history(history);
  EXPECT_EQ(text.find("s3cret"), std::string::npos);
  EXPECT_EQ(parse_history(text).operations.size(), 3);
}

TEST(HistoryFile, ReadsWhatEditorsAndToolsMakeOfALine) {
  const auto clean = format_history(parse_history(clean_line));
  for (
      const std::string& text : std::vector<std::string>{
          fmt::format("{}\r\n", clean_line),
          fmt::format("\xEF\xBB\xBF{}", clean_line),
          fmt::format("\n \t\r\n  {}  \n\n", clean_line),
          fmt::format("{{\"format\":\"redlin-history\",\"version\":1,\"later\":[]}}\n{}", clean_line),
          fmt::format("{}\n{{\"event\":\"eclipse\"}}\n{{\"remark\":1}}", clean_line),
          R"({"reply":7, "command":["INCRBY", "k", "-5"], "return":200, "call":100, "client":1})",
          R"({"Client":"1","CALL":"100","Return":2e2,"Command":["INCRBY","k",-5],"Reply":7.0})",
          R"({"id":{"a":[1]},"client":1,"call":100,"return":200,"until":null,"command":["INCRBY",{"base64":"aw"},"-5"],"reply":7})",
      }) {
    EXPECT_EQ(format_history(parse_history(text)), clean) << text;
  }
}

TEST(HistoryFile, KeepsTheSpellingOfANumberGivenAsAnArgument) {
  const auto history = parse_history(
      R"({"client":1,"call":1,"return":null,"command":["X", 1.50 ,"a",1e3,18446744073709551615,2.0]})");
  EXPECT_TRUE(history.operations[0].command ==
              Command({"X", "1.50", "a", "1e3", "18446744073709551615", "2.0"}));
}

TEST(HistoryFile, NamesTheLineAndTheCauseOfBadInput) {
  const auto second = [](std::string_view line) { return fmt::format("{}\n{}\n", clean_line, line); };
  const std::string header = R"({"format":"redlin-history","version":1,"end_marker":true})"
                             "\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", ":1: the history is empty"},
      {R"({"format":"redlin-history"})"
       "\n\n",
       ":2: the history is empty"},
      {R"({"format":"redlin-history","version":3})", ":1: the file is of format version 3"},
      {R"({"format":"other"})", ":1: the format is \"other\""},
      {header + header, ":2: a second header"},
      {header + std::string(clean_line), ":2: the file is cut short"},
      {fmt::format("{}\n{}", clean_line, clean_line.substr(0, 40)), ":2: the file is cut short"},
      {second(R"({"event":"end"})") + std::string(clean_line), ":3: the file goes on after its end marker"},
      {second(R"({"client":2,"call":9,"return":8,"command":["PING"],"reply":1})"),
       R"(:2: "return" (8) is before "call" (9))"},
      {second(R"({"client":1,"call":8,"return":9,"command":["PING"],"reply":1})"),
       ":2: client 1 finished this command before"},
      {R"({"client":1,"call":1,"return":null,"command":["PING"]})"
       "\n" +
           std::string(clean_line),
       ":2: client 1 is answered after"},
      {second(R"({"client":2,"call":8,"return":9,"command":["PING"]})"),
       R"(:2: the operation has no "reply")"},
      {second(R"({"client":2,"call":8,"return":9,"cmd":["PING"],"reply":1})"),
       R"(:2: the operation has no "command")"},
      {second(R"({"client":2,"call":8,"return":null,"command":["PING"],"reply":1})"),
       R"(:2: the operation has a "reply")"},
      {second(R"({"client":2,"call":8.5,"return":9,"command":["PING"],"reply":1})"),
       R"(:2: "call" must be a whole number)"},
      {second(R"({"client":2,"call":8,"return":9,"command":[],"reply":1})"), R"(:2: "command" is empty)"},
      {second(R"({"client":2,"call":8,"return":9,"command":"GET k","reply":1})"),
       R"(:2: "command" must be an array)"},
      {with_reply(R"(1,"reply":2)"), R"(:1: "reply" is given twice)"},
      {with_reply("true"), R"(:1: "reply" must be as RESP2 has it)"},
      {with_reply(R"({"base64":"a*b="})"), R"(:1: "base64" must be standard base64)"},
      {with_reply(R"(null,"nulls":[])"), R"(:1: "nulls" lists 0 shapes)"},
      {with_reply("\"\xff\""), ":1: the line is not UTF-8"},
      {with_reply(std::string(100'000, '[') + std::string(100'000, ']')),
       ":1: a value is nested more than 256 deep"},
      {"\xFF\xFE{\0}\0"s, ":1: the file is UTF-16"},
      {fmt::format("{0}\r{0}\r", clean_line), ":1: lines end in CR alone"},
      {"[\n" + std::string(clean_line) + "\n]", ":1: expected one JSON object on each line"},
      {std::string(history_line_bytes_max + 1, 'x'), ":1: the line is longer than 64 MiB"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_from(text), HasSubstr("h.jsonl" + message));
}

TEST(HistoryFile, TakesAReplyAsDeepAsTheLimit) {
  const auto depth = history_reply_depth_max;
  EXPECT_EQ(error_from(with_reply(std::string(depth, '[') + R"({"status":"OK"})" + std::string(depth, ']'))),
            "accepted");
}

TEST(HistoryFile, IsRefusedWhereverItsWriterWasKilled) {
  const auto text = format_history(parse_history(fmt::format("{}\n{}", with_reply("[1]"), clean_line)));
  for (std::size_t size = 0; size + 1 < text.size(); ++size)
    EXPECT_NE(error_from(text.substr(0, size)), "accepted") << size;
}

TEST(HistoryFile, KeepsOrderAndLineNumbersAcrossBlocks) {
  constexpr std::uint32_t count = 20'000;
  const std::string large(600'000, 'v');
  std::string text;
  for (std::uint32_t i = 0; i < count; ++i) {
    text += fmt::format(R"({{"client":"c{}","call":{},"return":{},"command":["ECHO","{}"],"reply":"{}"}})"
                        "\n\n",
                        i % 7 + i / 1000, i, i, i % 9000, i == 5000 ? large : "v");
  }
  const test::TempDir folder;
  const auto history = read_history(folder.write("long.jsonl", text));
  ASSERT_EQ(history.operations.size(), count);
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto& operation = history.operations[i];
    ASSERT_EQ(operation.line, 2 * i + 1);
    ASSERT_EQ(history.clients[operation.client], fmt::format("c{}", i % 7 + i / 1000));
    ASSERT_EQ(operation.command[1], std::to_string(i % 9000));
  }
  EXPECT_TRUE(history.operations[5000].reply == Reply(Bulk{large}));
  EXPECT_THAT(error_from(text + "oops\n" + text + "again\n"), HasSubstr(fmt::format(":{}: ", 2 * count + 1)));
}

TEST(Files, NeverOverwriteAnEarlierOne) {
  const test::TempDir folder;
  const auto path = folder.path("new/a.jsonl");
  EXPECT_EQ(write_new_file(path, "first"), path);
  EXPECT_EQ(write_new_file(path, "second"), folder.path("new/a-2.jsonl"));
  EXPECT_EQ(test::read_file(path), "first");
  replace_file(path, "third");
  EXPECT_EQ(test::read_file(path), "third");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("new")), {}), 2);
}

TEST(Files, StayAsTheyWereWhenThereIsNoRoom) {
  const test::TempDir folder;
  const auto path = folder.write("a.json", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit cramped{.rlim_cur = 10, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &cramped);
  EXPECT_THROW(replace_file(path, std::string(100, 'x')), OutputError);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::ignore = std::signal(SIGXFSZ, handler);
  EXPECT_EQ(test::read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace redlin
