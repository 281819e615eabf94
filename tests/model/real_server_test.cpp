// Odd commands on a real server, in both protocols: plain, in transactions and in scripts, with a watcher on
// each key. REDLIN_TEST_SERVER names another server, and REDLIN_TEST_ROUNDS asks for a longer run.
#include <chrono>
#include <cstdlib>
#include <deque>
#include <set>
#include <thread>

#include <gtest/gtest.h>

#include "tests/model/odd_commands.h"
#include "tests/model/verdicts.h"
#include "tests/support/support.h"

namespace redlin::test {
namespace {

class RoundRecorder {
 public:
  explicit RoundRecorder(int port) {
    for (int i = 0; i < 4; ++i) clients_.emplace_back(port);
  }

  void call(std::uint32_t client, const std::vector<Command>& commands) {
    const std::int64_t call_ns = now_ns();
    for (const Command& command : commands) clients_[client].send(command);
    for (const Command& command : commands) {
      Reply reply = clients_[client].receive();
      history_.operations.push_back({client, 0, call_ns, now_ns(), command, std::move(reply)});
    }
  }

  History record(std::uint32_t seed, bool on_fields) {
    for (std::uint32_t client = 0; client < clients_.size(); ++client) call(client, {{"RESET"}});
    call(0, {{"FLUSHALL"}, {"SCRIPT", "FLUSH"}});
    if (on_fields) call(0, {{"DEBUG", "SET-ACTIVE-EXPIRE", seed % 3 == 0 ? "1" : "0"}});
    history_ = {.clients = {"actor", "a", "b", "c"}};
    OddCommands odd(seed);
    for (std::uint32_t client = 0; client < clients_.size(); ++client)
      call(client, {{"HELLO", odd.one_in(2) ? "2" : "3"}});
    call(0, on_fields ? odd.setup_fields() : odd.setup());
    const auto next = [&] { return on_fields ? odd.next_on_fields() : odd.next(); };
    for (int i = 0; i < 4; ++i) {
      for (std::uint32_t key = 1; key < 4; ++key) call(key, {{"WATCH", history_.clients[key]}});
      if (on_fields && odd.one_in(3)) std::this_thread::sleep_for(std::chrono::milliseconds(6));
      const Command command = next();
      if (odd.one_in(5)) {
        call(0, {{"MULTI"}, command, next(), {"EXEC"}});
      } else {
        call(0, {odd.one_in(5) ? in_script(command, odd.one_in(2)) : command});
      }
      for (std::uint32_t key = 1; key < 4; ++key) call(key, {{"MULTI"}, {"EXEC"}});
    }
    call(0, {{"RESET"}});
    for (const char* key : {"a", "b", "c"}) {
      call(0, {{"GET", key},
               {"LRANGE", key, "0", "-1"},
               {"SMEMBERS", key},
               {"HGETALL", key},
               {"ZRANGE", key, "0", "-1", "WITHSCORES"},
               {"TTL", key}});
      if (on_fields) call(0, {{"HLEN", key}, {"HPTTL", key, "FIELDS", "3", "x", "a", "z"}});
    }
    return history_;
  }

 private:
  static std::int64_t now_ns() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

  static Command in_script(const Command& command, bool in_resp3) {
    std::vector<std::string_view> args{
        "EVAL",
        in_resp3 ? "redis.setresp(3) return redis.pcall(unpack(ARGV))" : "return redis.pcall(unpack(ARGV))",
        "0"};
    args.insert(args.end(), command.args().begin(), command.args().end());
    return Command(args);
  }

  std::deque<Client> clients_;
  History history_;
};

// Such as "redis 7.0.15".
std::string server_name(RedisServer& server) {
  const std::string info = std::get<Bulk>(server.call({"INFO", "server"})).bytes;
  const std::string product = info.find("valkey_version:") != std::string::npos ? "valkey" : "redis";
  const auto start = info.find(':', info.find(product + "_version:")) + 1;
  return product + " " + info.substr(start, info.find('\r', start) - start);
}

std::string transcript_of(const History& history) {
  std::string text;
  for (const Operation& operation : history.operations) {
    const Reply& reply = operation.reply.value();
    const bool is_routine = operation.client != 0 ? !reply.is<Null>() : is_word(operation.command[0], "DEL");
    if (!is_routine) text += "\n  " + show_command(operation.command.args()) + " -> " + show_reply(reply, 60);
  }
  return text;
}

void expect_rounds_to_pass(RedisServer& server, bool on_fields) {
  const Dialect& dialect = dialect_of(server_name(server));
  RoundRecorder recorder(server.port());
  const char* asked = std::getenv("REDLIN_TEST_ROUNDS");  // NOLINT(concurrency-mt-unsafe)
  const auto rounds = static_cast<std::uint32_t>(asked != nullptr ? parse_integer(asked).value() : 800);
  std::uint32_t passed = 0;
  for (std::uint32_t seed = 0; seed < rounds; ++seed) {
    const History history = recorder.record(seed, on_fields);
    const std::string verdict = verdict_of(history, seed % 4 == 0 ? find_dialect("any") : &dialect);
    EXPECT_FALSE(verdict.starts_with("fail")) << "seed " << seed << ": " << verdict << transcript_of(history);
    passed += verdict == "pass" ? 1 : 0;
  }
  EXPECT_GE(passed, rounds * 0.99);  // A few leave the outcome to the server, such as a scan in a script.
}

TEST(RealServer, AnswersOddCommandsAsItsDialectSays) {
  RedisServer server({"--hz", "500"});  // So that blocking pops time out promptly.
  expect_rounds_to_pass(server, false);
}

TEST(RealServer, ExpiresFieldsAsItsDialectSays) {
  if (RedisServer plain; dialect_of(server_name(plain)).holds_on(release::since_7_4) != Tristate::yes)
    GTEST_SKIP() << "the server has no field expiry";
  RedisServer server({"--hz", "500", "--enable-debug-command", "local"});
  expect_rounds_to_pass(server, true);
}

}  // namespace
}  // namespace redlin::test
