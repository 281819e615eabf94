// Each limit of docs/engine.md that takes bulk to reach.
#include <gtest/gtest.h>

#include <string>

#include "tests/impl/served_engine.h"

namespace redlin::test {
namespace {

class GibibyteLimit : public ServedEngine {
 protected:
  void SetUp() override {
    if (REDLIN_INSTRUMENTED) GTEST_SKIP() << "a sanitizer needs several times the memory";
  }

  const std::string piece_ = std::string(std::size_t{64} << 20U, 'x');
  Client client_{port_};
};

TEST_F(GibibyteLimit, ALargerReplyBecomesAnErrorAndItsTransactionStillRuns) {
  client_.call({"SET", "big", piece_});
  client_.call({"MULTI"});
  for (int i = 0; i < 17; ++i) client_.call({"GET", "big"});
  client_.call({"INCR", "ran"});
  EXPECT_EQ(call(client_, "EXEC"), "ERR");
  EXPECT_EQ(call(client_, "GET ran"), R"("1")");
}

TEST_F(GibibyteLimit, TerabytesOfRepeatsAreRefusedWithoutBeingCopied) {
  client_.call({"SADD", "set", piece_});
  EXPECT_EQ(call(client_, "SRANDMEMBER set -1000000"), "ERR");
  std::string sort = "SORT set BY nosort STORE list";
  for (int i = 0; i < 10'000; ++i) sort += " GET #";
  EXPECT_EQ(call(client_, sort), "ERR");
  EXPECT_EQ(call(client_, "EXISTS list"), "0");
}

TEST(Session, LeavesTheCommandsBehindALargeBacklogForLater) {
  impl::Engine engine;
  impl::Session session(engine);
  const std::vector<Command> pipeline{{"SETRANGE", "big", "67108864", "x"}, {"GET", "big"}, {"INCR", "n"}};
  std::vector<Reply> replies;
  session.execute(pipeline, replies);
  EXPECT_EQ(replies.size(), 2U);
  EXPECT_FALSE(session.execute({"INCR", "n"}));
  replies.clear();
  session.resume(replies);
  EXPECT_EQ(replies, (std::vector<Reply>{Integer{1}, Integer{2}}));
}

TEST(Session, ClosesWhenTooManyMessagesAreUnread) {
  impl::Engine engine;
  impl::Session idle(engine);
  impl::Session publisher(engine);
  ask(idle, "SUBSCRIBE c");
  const Command publish{"PUBLISH", "c", std::string(std::size_t{33} << 20U, 'x')};
  publisher.execute(publish);
  EXPECT_FALSE(idle.closed());
  publisher.execute(publish);
  EXPECT_TRUE(idle.closed());
  EXPECT_EQ(ask(idle, "PING"), "...");
  EXPECT_EQ(ask(publisher, "PUBLISH c m"), "0");
}

TEST_F(GibibyteLimit, ALargerTransactionIsDiscarded) {
  const Command set{"SET", "big", piece_};
  client_.call({"MULTI"});
  for (int i = 0; i < 15; ++i) ASSERT_EQ(shown({client_.call(set)}), "QUEUED");
  EXPECT_EQ(shown({client_.call(set)}), "ERR");
  EXPECT_EQ(call(client_, "EXEC"), "EXECABORT");
  EXPECT_EQ(call(client_, "EXISTS big"), "0");
}

TEST_F(GibibyteLimit, ALargerRequestIsRefusedAtTheHeaderThatPassesIt) {
  client_.send_bytes("*12\r\n$3\r\nDEL\r\n");
  const std::string argument = "$" + std::to_string(piece_.size()) + "\r\n" + piece_ + "\r\n";
  for (int i = 0; i < 8; ++i) client_.send_bytes(argument);
  client_.send_bytes("$536870912\r\n");
  EXPECT_EQ(shown({client_.receive()}), "ERR");
  EXPECT_THROW(client_.receive(), std::runtime_error);
  Client other(port_);
  EXPECT_EQ(call(other, "PING"), "PONG");
}

TEST(ScriptCache, ForgetsTheOldestScriptThatOnlyEvalSent) {
  impl::Engine engine;
  impl::Session session(engine);
  const auto source = [](int number) { return "return " + std::to_string(number); };
  const auto cached = [&](int number) { return ask(session, "SCRIPT EXISTS " + sha1_hex(source(number))); };
  session.execute({"EVAL", source(0), "0"});
  session.execute({"SCRIPT", "LOAD", source(0)});
  for (int number = 1; number <= 10'001; ++number) session.execute({"EVAL", source(number), "0"});
  EXPECT_EQ(cached(0) + cached(1) + cached(2), "[1][0][1]");
  EXPECT_EQ(ask(session, "EVALSHA " + sha1_hex(source(2)) + " 0"), "2");
}

}  // namespace
}  // namespace redlin::test
