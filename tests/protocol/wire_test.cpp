// The codec, the command table and the text helpers. Facts about Redis are asked of a real one.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include <boost/algorithm/string/split.hpp>

#include "protocol/command_arguments.h"
#include "protocol/resp.h"
#include "protocol/text.h"
#include "tests/support/properties.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

// Feeds the parser `step` bytes at a time, from a buffer that moves each time.
std::vector<Words> parse_requests(std::string_view wire, std::size_t step) {
  RequestParser parser;
  std::vector<Words> requests;
  std::string buffer;
  for (std::size_t at = 0; at < wire.size(); at += step) {
    buffer = std::string(buffer).append(wire.substr(at, step));
    while (const auto length = parser.parse(buffer)) {
      requests.emplace_back(parser.args().begin(), parser.args().end());
      buffer.erase(0, length);
    }
  }
  return requests;
}

Array parse_replies(std::string_view wire, std::size_t step) {
  ReplyParser parser;
  Array replies;
  std::string buffer;
  for (std::size_t at = 0; at < wire.size(); at += step) {
    std::string_view rest = buffer.append(wire.substr(at, step));
    while (auto reply = parser.parse(rest)) replies.push_back(std::move(*reply));
    buffer = std::string(rest);
  }
  return replies;
}

TEST(Resp, RequestsParseHoweverTheyAreSplit) {
  std::string wire;
  append_request(wire, Command{"SET", "", "a\r\n\0b"s}.args());
  wire += "*0\r\n*-1\r\n\r\nPING\n  set  \"a b\\x41\\n\" 'c\\'d\\n' e\"f\"\r\n*1\r\n$4\r\nQUIT\r\n";
  const std::vector<Words> expected{{"SET", "", "a\r\n\0b"s},          {},      {}, {}, {"PING"},
                                    {"set", "a bA\n", "c'd\\n", "ef"}, {"QUIT"}};
  for (std::size_t step = 1; step <= wire.size(); ++step)
    EXPECT_EQ(parse_requests(wire, step), expected) << step;
}

TEST(Resp, RepliesSurviveTheWireHoweverTheyAreSplit) {
  const Array replies{Status{"OK"},
                      Error{"ERR no"},
                      Integer{INT64_MIN},
                      Integer{0},
                      Bulk{"\r\n\0"s},
                      Bulk{""},
                      null_string,
                      null_array,
                      Array{},
                      Array{Reply(Array{Integer{1}, Array{null_array, Status{""}}}), Bulk{"x"}}};
  std::string wire;
  for (const auto& reply : replies) append_reply(wire, reply);
  for (std::size_t step = 1; step <= wire.size(); ++step)
    EXPECT_TRUE(parse_replies(wire, step) == replies) << step;
}

RC_GTEST_PROP(Resp, AnyRequestsSurviveTheWire, ()) {
  std::string wire;
  std::vector<Words> sent;
  for (const Command& command : *test::a_few(test::any_command())) {
    append_request(wire, command.args());
    sent.emplace_back(command.args().begin(), command.args().end());
  }
  RC_ASSERT(parse_requests(wire, *rc::gen::inRange<std::size_t>(1, 100)) == sent);
}

RC_GTEST_PROP(Resp, AnyRepliesSurviveTheWire, ()) {
  const Array replies = *test::a_few(test::any_reply());
  std::string wire;
  for (const Reply& reply : replies) append_reply(wire, reply);
  RC_ASSERT(parse_replies(wire, *rc::gen::inRange<std::size_t>(1, 100)) == replies);
}

TEST(Resp, AStatusCannotCarryASecondReply) {
  std::string wire;
  append_reply(wire, Status{"a\r\n:1"});
  EXPECT_EQ(wire, "+a  :1\r\n");
}

TEST(Resp, BadRequestsAreRefused) {
  for (const auto& wire :
       {"*x\r\n"s, "*1\r\n:1\r\n"s, "*1\r\n$-1\r\n"s, "*1\r\n$1\r\nabc"s, "*1\r\n$01\r\na\r\n"s, "*1\n"s,
        "*99999999999\r\n"s, "*1\r\n$536870913\r\n"s, "*" + std::string(40, '1'), "get \"a\n"s, "get 'a'b\n"s,
        std::string(resp_line_bytes_max + 1, 'a')}) {
    EXPECT_THROW(parse_requests(wire, wire.size()), ProtocolError) << show_bytes(wire);
    EXPECT_THROW(parse_requests(wire, 1 + (wire.size() / 64)), ProtocolError) << show_bytes(wire);
  }
}

TEST(Resp, BadRepliesAreRefused) {
  std::string nested;
  for (std::size_t i = 0; i <= resp_depth_max; ++i) nested += "*1\r\n";
  for (const auto& wire :
       {"HTTP/1.1 400 Bad Request\r\n"s, "@1\r\n"s, "+OK\n"s, ":1.5\r\n"s, ":\r\n"s, "$-2\r\n"s,
        ":9223372036854775808\r\n"s, "*-2\r\n"s, "$1\r\nabc"s, "$536870913\r\n"s, "*16777217\r\n"s, nested,
        '+' + std::string(resp_line_bytes_max, 'a')}) {
    EXPECT_THROW(parse_replies(wire, wire.size()), ProtocolError) << show_bytes(wire);
    EXPECT_THROW(parse_replies(wire, 1 + (wire.size() / 64)), ProtocolError) << show_bytes(wire);
  }
}

TEST(Text, NothingUnsafeReachesTheTerminal) {
  const std::map<std::string, std::string> cases{
      {"plain \"é\" 日本", "plain \"é\" 日本"},
      {"\x1b[2J\r\n\0\x7f"s, R"(\x1b[2J\r\n\x00\x7f)"},
      {"\xc2\x9b", R"(\xc2\x9b)"},          // A control character of two bytes.
      {"\xe2\x81\xa0", R"(\xe2\x81\xa0)"},  // An invisible one.
      {"\xc0\xaf\xed\xa0\x80\xe6\x97", R"(\xc0\xaf\xed\xa0\x80\xe6\x97)"},  // Overlong, surrogate, cut short.
  };
  for (const auto& [text, shown] : cases) EXPECT_EQ(printable(text), shown);
}

TEST(Text, CommandsAndRepliesLookAsInRedisCli) {
  EXPECT_EQ(show_command(Command{"SET", "k", "two \"words\"", ""}.args()), R"(SET k "two \"words\"" "")");
  EXPECT_EQ(show_reply(Integer{3}), "(integer) 3");
  EXPECT_EQ(show_reply(Array{Status{"OK"}, Integer{3}, Bulk{"a"}, null_string, null_array, Error{"ERR x"}}),
            R"([OK, 3, "a", (nil), (nil array), (error) ERR x])");
}

TEST(Text, PasswordsAreHidden) {
  for (const auto& command :
       {Command{"auth", "secret"}, Command{"AUTH", "me", "secret"},
        Command{"HELLO", "3", "AUTH", "me", "secret"}, Command{"CONFIG", "SET", "requirepass", "secret"},
        Command{"CONFIG", "SET", "primaryauth", "secret"},
        Command{"CONFIG", "SET", "tls-key-file-pass", "secret"},
        Command{"ACL", "SETUSER", "me", "on", ">secret"},
        Command{"MIGRATE", "h", "1", "k", "0", "9", "AUTH", "secret"},
        Command{"MIGRATE", "h", "1", "k", "0", "9", "AUTH2", "me", "secret"}}) {
    EXPECT_EQ(show_command(command.args()).find("secret"), std::string::npos) << command[0];
  }
}

TEST(Text, LongValuesAreElided) {
  const std::string huge(100'000, 'x');
  EXPECT_EQ(show_bytes(huge, 4), "\"xxxx...\"");
  EXPECT_LT(show_reply(Array(100, Bulk{huge})).size(), 2 * show_width);
  EXPECT_LT(show_command(Command(Words(100, huge)).args()).size(), 2 * show_width);
  EXPECT_TRUE(show_command(Command{"EVAL", huge, "1", "stock"}.args()).ends_with("... 1 stock"));
}

class RealRedis : public testing::Test {
 protected:
  test::RedisServer redis;
};

TEST_F(RealRedis, AcceptsTheSameNumbers) {
  for (const auto& text : Words{"0",
                                "-0",
                                "1",
                                "-1",
                                "+1",
                                "01",
                                "-01",
                                "",
                                "-",
                                " 1",
                                "1 ",
                                "1\0"s,
                                "1.0",
                                "1e3",
                                ".5",
                                "9223372036854775807",
                                "9223372036854775808",
                                "-9223372036854775808",
                                "0x10",
                                "inf",
                                "-Infinity",
                                "nan",
                                "1e400",
                                "1e-400",
                                "1e-310",
                                "1e",
                                "pear"}) {
    redis.call({"SET", "n", text});
    EXPECT_EQ(parse_integer(text).has_value(), redis.call({"INCRBY", "n", "0"}).is<Integer>()) << text;
    EXPECT_EQ(parse_double(text).has_value(), redis.call({"ZADD", "z", text, "m"}).is<Integer>()) << text;
    const auto wide = parse_long_double(text);
    const auto sum = redis.call({"INCRBYFLOAT", "n", "0"});
    ASSERT_EQ(wide && std::isfinite(*wide), sum.is<Bulk>()) << text;
    if (wide && sum.is<Bulk>()) {
      EXPECT_EQ(format_long_double(*wide), sum.as<Bulk>()->bytes);
    }
  }
}

TEST_F(RealRedis, PrintsTheSameScores) {
  redis.call({"ZADD", "z", "0.1", "m"});
  const bool shortest = redis.call({"ZSCORE", "z", "m"}) == Reply(Bulk{"0.1"});
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): the same cases each time.
  for (int batch = 0; batch < 200; ++batch) {
    Words add{"ZADD", "z"};
    Words read{"ZMSCORE", "z"};
    Array expected;
    for (int i = 0; i < 500; ++i) {
      const auto decimal = static_cast<double>(1 + (random() % 100'000)) * std::pow(10.0, (i % 50) - 25);
      const auto score = batch % 2 == 0 ? decimal : std::bit_cast<double>(random());
      if (std::isnan(score)) continue;
      read.push_back(std::to_string(i));
      add.insert(add.end(), {format_double(score, false), read.back()});
      expected.emplace_back(Bulk{format_double(score, shortest)});
    }
    redis.call(Command(add));
    const auto scores = std::get<Array>(redis.call(Command(read)));
    for (std::size_t i = 0; i < expected.size(); ++i)
      ASSERT_EQ(show_reply(scores.at(i)), show_reply(expected[i]));
  }
}

// As Redis 7.2 printed them. Debian's prints all 17 digits.
TEST(Text, ShortScoresFollowGrisu) {
  const std::map<double, std::string> cases{{0.1, "0.1"},
                                            {1e-5, "0.00001"},
                                            {1.5e-7, "1.5e-7"},
                                            {1234567.1234567, "1.2345671234567e+6"},
                                            {1e20, "1e+20"},
                                            {1e23, "99999999999999990000000"},
                                            {-HUGE_VAL, "-inf"},
                                            {0x1p62, "4611686018427387904"},
                                            {0x1p63, "9223372036854776000"}};
  for (const auto& [score, text] : cases) EXPECT_EQ(format_double(score, true), text);
}

TEST_F(RealRedis, MatchesTheSameGlobs) {
  std::mt19937 random(1);  // NOLINT(cert-msc*): the same cases each time.
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 6, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  for (int i = 0; i < 100; ++i) redis.call({"SET", word("aabbc]-\\^"), ""});
  const auto keys = std::get<Array>(redis.call({"KEYS", "*"}));
  for (int i = 0; i < 3000; ++i) {
    const auto pattern = word("abc**?[[]]^-\\");
    Array matching = keys;
    std::erase_if(matching, [&](const Reply& key) { return !glob_matches(pattern, key.as<Bulk>()->bytes); });
    ASSERT_EQ(matching.size(), std::get<Array>(redis.call({"KEYS", pattern})).size()) << pattern;
  }
}

TEST_F(RealRedis, HasTheSameSha1) {
  EXPECT_TRUE(redis.call({"SCRIPT", "LOAD", "return 1"}) == Reply(Bulk{sha1_hex("return 1")}));
}

// `entry` is one command or subcommand of COMMAND's reply.
void expect_known_command(const Array& entry) {
  const auto& name = entry.at(0).as<Bulk>()->bytes;
  const auto bar = name.find('|');
  const auto command =
      bar == std::string::npos ? Command{name} : Command{name.substr(0, bar), name.substr(bar + 1)};
  const auto* spec = find_command(command.args());
  const bool in_table = spec != nullptr && spec->name.size() == name.size();
  EXPECT_NE(in_table, is_unmodelled(command.args())) << name;
  if (!in_table) return;
  const auto has_flag = [&](const char* flag) {
    return std::ranges::count(*entry.at(2).as<Array>(), Reply(Status{flag})) > 0;
  };
  const auto arity = entry.at(1).as<Integer>()->value;
  const bool takes_more_now = (name.ends_with("rank") && arity == 3) || name.starts_with("command|getkeys");
  EXPECT_EQ(spec->arity, takes_more_now ? -3 : arity) << name;
  EXPECT_EQ(spec->has(CommandSpec::no_script), has_flag("noscript")) << name;
  EXPECT_TRUE(spec->has(CommandSpec::runs_script) || spec->has(CommandSpec::writes) == has_flag("write"))
      << name;
}

TEST_F(RealRedis, HasTheCommandsOfTheTable) {
  const auto commands = std::get<Array>(redis.call({"COMMAND"}));
  ASSERT_GT(commands.size(), 200U);
  for (const auto& command : commands) {
    expect_known_command(*command.as<Array>());
    for (const auto& part : *command.as<Array>()->at(9).as<Array>()) expect_known_command(*part.as<Array>());
  }
}

TEST_F(RealRedis, FindsTheSameKeys) {
  for (const auto& spec : command_table()) {
    if ((spec.keys.first == 0 && spec.keys.count_at == 0) || (spec.releases & release::redis_7_0) == 0)
      continue;
    Words words;
    boost::split(words, spec.name, [](char letter) { return letter == ' '; });
    const bool takes_more_keys = spec.arity < 0 && (spec.keys.last < 0 || spec.keys.count_at != 0);
    const auto size = static_cast<std::size_t>(std::abs(spec.arity)) + (takes_more_keys ? 2 : 0);
    while (words.size() < size)
      words.push_back(words.size() == spec.keys.count_at ? "2" : "k" + std::to_string(words.size()));
    if (spec.name == "SORT") words.insert(words.end(), {"GET", "STORE", "STORE", "k"});
    const Command command(words);
    Array keys;
    for (const auto use : key_uses(spec, command.args())) keys.emplace_back(Bulk{words[use.position]});
    words.insert(words.begin(), {"COMMAND", "GETKEYS"});
    EXPECT_EQ(show_reply(keys), show_reply(redis.call(Command(words)))) << spec.name;
  }
}

TEST(CommandTable, FindsTheArgumentsThatAreNotKeys) {
  const std::vector<std::pair<Command, std::string>> cases{
      {{"SETEX", "k", "5", "v"}, "5*1000 "},
      {{"PEXPIREAT", "k", "5", "NX"}, "5*1@ "},
      {{"SET", "k", "EX", "px", "5"}, "5*1 "},
      {{"GETEX", "k", "EXAT", "5", "EXAT", "6"}, "5*1000@ 6*1000@ "},
      {{"GETEX", "k", "EX"}, ""},
      {{"TTL", "k"}, ""},
      {{"BLPOP", "a", "b", "2"}, "wait:2 "},
      {{"BZMPOP", "2", "1", "a", "MIN"}, "wait:2 "},
      {{"SWAPDB", "1", "2"}, "db:1 db:2 "},
      {{"MOVE", "k", "3"}, "db:3 "},
      {{"COPY", "a", "DB", "REPLACE", "db", "3"}, "db:3 "},
      {{"SORT", "k", "BY", "nosort", "GET", "w*"}, "pattern:w* "}};
  for (const auto& [command, expected] : cases) {
    const Args args = command.args();
    const CommandSpec& spec = *find_command(args);
    std::string found;
    for (const auto& [amount, unit] : expiry_arguments(spec, args))
      found += std::string(amount) + "*" + std::to_string(unit.ms) + (unit.is_date ? "@ " : " ");
    if (spec.has(CommandSpec::blocking)) found += "wait:" + std::string(timeout_argument(spec, args)) + " ";
    for (const auto index : database_arguments(spec, args)) found += "db:" + std::string(index) + " ";
    for (const auto pattern : key_patterns(spec, args)) found += "pattern:" + std::string(pattern) + " ";
    EXPECT_EQ(found, expected) << show_command(args);
  }
}

TEST(CommandTable, TellsSourcesFromDestinations) {
  const std::vector<std::pair<Command, std::string>> cases{
      {{"get", "a"}, "r"},
      {{"MSET", "a", "1", "b", "2"}, "ww"},
      {{"COPY", "a", "b"}, "rw"},
      {{"BITOP", "OR", "a", "b", "c"}, "wrr"},
      {{"ZUNIONSTORE", "a", "2", "b", "c"}, "wrr"},
      {{"ZUNIONSTORE", "a", "9223372036854775807", "b"}, "w"},
      {{"SORT", "a", "STORE", "b"}, "rw"},
      {{"EVAL_RO", "", "1", "a", "b"}, "r"},
      {{"EVAL", "", "-1", "a"}, ""}};
  for (const auto& [command, expected] : cases) {
    std::string uses;
    for (const auto use : key_uses(*find_command(command.args()), command.args()))
      uses += use.may_write ? 'w' : 'r';
    EXPECT_EQ(uses, expected) << show_command(command.args());
  }
}

TEST(CommandTable, ANameThatNoServerHasIsNeitherKnownNorUnmodelled) {
  for (const auto& command :
       {Command{"NOSUCH"}, Command{""}, Command{"SCRIPT LOAD"}, Command{"GET\0"s}, Command{}}) {
    EXPECT_EQ(find_command(command.args()), nullptr);
    EXPECT_FALSE(is_unmodelled(command.args()));
  }
  EXPECT_EQ(find_command(Command{"script", "nosuch"}.args())->name, "SCRIPT");
}

}  // namespace
}  // namespace redlin
