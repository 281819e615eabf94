// What version 2 of the format adds, and that none of it changes a version 1 file.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "histories/format/history_file.h"
#include "protocol/resp.h"

namespace redlin {
namespace {

const std::string version_2 = R"({"format":"redlin-history","version":2})"
                              "\n";
const std::string ping_line =
    R"({"client":1,"call":10,"return":20,"command":["PING"],"reply":{"status":"PONG"}})"
    "\n";

std::string line_answered(const std::string& reply) {
  return R"({"client":1,"call":10,"return":20,"command":["X"],"reply":)" + reply + "}\n";
}

History saved_and_read(const std::string& text) { return parse_history(format_history(parse_history(text))); }

TEST(FormatVersion2, KeepsEveryTypeOfReply) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"true", "#t\r\n"},
      {R"({"double":"1.5"})", ",1.5\r\n"},
      {R"({"double":1.5})", ",1.5\r\n"},
      {R"({"big_number":"123456789012345678901"})", "(123456789012345678901\r\n"},
      {R"({"verbatim":{"base64":"dHh0Ov8="}})", "=5\r\ntxt:\xff\r\n"},
      {R"({"map":["a",{"set":[null]}]},"nulls":["resp3"])", "%1\r\n$1\r\na\r\n~1\r\n_\r\n"},
      {R"({"several":[{"push":[1]},{"push":[2]}]})", ">1\r\n:1\r\n>1\r\n:2\r\n"},
  };
  for (const auto& [json, wire] : cases) {
    std::string written;
    append_reply(written, saved_and_read(version_2 + line_answered(json)).operations.at(0).reply.value());
    EXPECT_EQ(written, wire) << json;
    EXPECT_THROW(parse_history(line_answered(json)), InputError) << json;
  }
}

TEST(FormatVersion2, KeepsPushesTheStartScriptsAndNodes) {
  const History history = saved_and_read(
      R"({"format":"redlin-history","version":2,"no_other_subscribers":true,"known_keys":["a*"]}
{"start":["SET","a","1"]}
{"start":["PEXPIRE","a","5"],"call":3,"return":4}
{"start":["SET","ab","1"]}
)" + ping_line +
      R"({"client":1,"return":30,"pushed":["message","c","x"]}
{"script":"return 1"}
{"node":"n","clients":[1]}
{"node":"n","clients":["start"]}
{"event":"gap","time":40,"text":"why"})");
  using testing::ElementsAre;
  std::vector<std::tuple<std::int64_t, bool, bool>> found;
  for (const Operation& each : history.operations)
    found.emplace_back(each.call_ns, each.is_start, each.is_push);
  EXPECT_THAT(found,
              ElementsAre(std::tuple(2, true, false), std::tuple(3, true, false), std::tuple(4, true, false),
                          std::tuple(10, false, false), std::tuple(10, false, true)));
  EXPECT_EQ(history.operations.back().reply, Reply(Array{Bulk{"message"}, Bulk{"c"}, Bulk{"x"}}));
  EXPECT_TRUE(history.header.no_other_subscribers);
  EXPECT_THAT(history.header.known_keys, ElementsAre("a*"));
  EXPECT_THAT(history.header.scripts, ElementsAre("return 1"));
  EXPECT_THAT(history.header.nodes.at(0).clients, ElementsAre("1", "start"));
  EXPECT_EQ(history.events.at(0).kind, Event::Kind::gap);
}

TEST(FormatVersion2, LeavesVersion1AsItWas) {
  const std::string ignored = R"({"start":["SET","a","1"]}
{"script":"return 1"}
{"node":"n"}
{"event":"gap","time":1}
)";
  for (const std::string header : {"", R"({"format":"redlin-history","no_other_subscribers":true})",
                                   R"({"format":"redlin-history","version":1,"known_keys":["a"]})"}) {
    const std::string saved =
        format_history(parse_history(fmt::format("{}\n{}{}", header, ignored, ping_line)));
    EXPECT_EQ(saved, format_history(parse_history(ping_line)));
    EXPECT_EQ(parse_history(saved).header.version, 1);
  }
}

TEST(FormatVersion2, RefusesWhatContradictsItself) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {line_answered(R"({"map":[1]})"), "each key and then its value"},
      {line_answered(R"({"verbatim":"x"})"), "starts with its format"},
      {R"({"client":1,"pushed":[]})", "the push has no"},
      {R"({"start":["PING"],"call":1})", "has no times, or else"},
      {ping_line + R"({"start":["PING"],"call":1,"return":10})", "must be complete before the first call"},
      {ping_line + R"({"start":["PING"],"client":1})", "both builds the starting state and sends"},
      {ping_line + R"({"node":"a","clients":[2]})", "no node lists client 1"},
      {ping_line + R"({"node":"a","clients":[1,1]})", "already has a node"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { parse_history(version_2 + each.first); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace redlin
