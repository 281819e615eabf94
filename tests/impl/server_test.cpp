// The server over real sockets, with well-behaved clients and others.
#include "impl/server.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#include "tests/impl/served_engine.h"

namespace redlin::test {
namespace {

class Server : public ServedEngine {
 protected:
  void wait_until(std::string_view command, std::string_view part_of_reply) const {
    Client observer(port_);
    while (call(observer, command).find(part_of_reply) == std::string::npos) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  // Its standard output and error, and then its exit status.
  static std::string run_program(const std::string& command) {
    const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(("(" + command + ") 2>&1; echo $?").c_str(), "r"),
                                                     pclose);
    std::string output;
    for (int byte = 0; (byte = std::fgetc(pipe.get())) != EOF;) output += static_cast<char>(byte);
    return output;
  }
};

TEST_F(Server, TakesRequestsInAnyPiecesAndInline) {
  Client client(port_);
  for (const char byte : std::string_view("*3\r\n$3\r\nset\r\n$1\r\nk\r\n$2\r\nv\n\r\n\r\nget 'k'\r\n"))
    client.send_bytes({&byte, 1});
  EXPECT_EQ(client.receive(), Reply(Status{"OK"}));
  EXPECT_EQ(client.receive(), Reply(Bulk{"v\n"}));
}

TEST_F(Server, AnswersBadInputWithAnErrorAndHangsUp) {
  for (const std::string& bytes :
       {std::string("*1\r\n:1\r\n"), std::string("*x\r\n"), std::string("*1\r\n$-5\r\n"),
        std::string("*99999999999\r\n"), std::string("*1\r\n$9999999999\r\n"),
        std::string("SET k \"open\r\n"), std::string("POST / HTTP/1.1\r\n"), std::string(66'000, 'x')}) {
    Client client(port_);
    client.send_bytes("PING\r\n" + bytes + "\r\nSET reached 1\r\n");
    EXPECT_EQ(client.receive(), Reply(Status{"PONG"}));
    EXPECT_EQ(shown({client.receive()}), "ERR") << show_bytes(bytes);
    EXPECT_THROW(client.receive(), std::runtime_error);
  }
  Client client(port_);
  EXPECT_EQ(call(client, "GET reached"), "(nil)");
}

TEST_F(Server, HoldsBackAClientThatDoesNotReadAndServesOthers) {
  constexpr int reads = 120;
  const std::string megabyte(std::size_t{1} << 20U, 'x');
  Client idle(port_);
  idle.call({"SET", "big", megabyte});
  std::string requests;
  for (int i = 0; i < reads; ++i) requests += "GET big\r\nINCR done\r\n";
  idle.send_bytes(requests);

  wait_until("EXISTS done", "1");
  // The next two connections land on both threads.
  for (int i = 0; i < 2; ++i)
    EXPECT_LT(Client(port_).call({"INCRBY", "done", "0"}).as<Integer>()->value, reads);
  for (int i = 1; i <= reads; ++i) {
    ASSERT_TRUE(idle.receive() == Reply(Bulk{megabyte}));
    ASSERT_EQ(idle.receive(), Reply(Integer{i}));
  }
}

// It passes the memory limit, which takes less time than the others.
constexpr std::string_view runaway_script =
    R"(EVAL "redis.call('INCR', KEYS[1]) while true do pcall(string.rep, ('x'):rep(1e6), 1e3) end" 1 runs)";

TEST_F(Server, StopsARunawayScriptKeepsItsWritesAndGoesOnWithThePipeline) {
  Client client(port_);
  client.send_bytes(fmt::format("{0}\r\n{0}\r\nGET runs\r\n", runaway_script));
  EXPECT_EQ(shown({client.receive(), client.receive(), client.receive()}), R"(ERR; ERR; "2")");
}

TEST_F(Server, RunsNoFurtherScriptOfATransactionOnceOneIsStopped) {
  Client client(port_);
  for (const std::string_view line :
       {std::string_view("MULTI"), runaway_script, runaway_script, {"GET runs"}})
    call(client, line);
  EXPECT_EQ(call(client, "EXEC"), R"([ERR, ERR, "1"])");
}

TEST_F(Server, WakesAWaiterOnAnotherThread) {
  Client waiter(port_);
  Client pusher(port_);
  waiter.send_bytes("INCR asked\r\nBLPOP l 0\r\nBLPOP l 0.01\r\nPING\r\n");
  EXPECT_EQ(waiter.receive(), Reply(Integer{1}));
  EXPECT_EQ(call(pusher, "RPUSH l x"), "1");
  EXPECT_EQ(shown({waiter.receive(), waiter.receive(), waiter.receive()}),
            R"(["l", "x"]; (nil array); PONG)");
}

TEST_F(Server, SendsAMessageToSubscribersOnEveryThread) {
  Client first(port_);
  Client second(port_);
  Client publisher(port_);
  call(first, "SUBSCRIBE news");
  call(second, "PSUBSCRIBE n*");
  EXPECT_EQ(call(publisher, "PUBLISH news m"), "2");
  EXPECT_EQ(shown({first.receive(), second.receive()}),
            R"(["message", "news", "m"]; ["pmessage", "n*", "news", "m"])");
}

TEST_F(Server, DropsASubscriberThatDoesNotRead) {
  Client idle(port_);
  call(idle, "SUBSCRIBE c");
  Client publisher(port_);
  const Command publish{"PUBLISH", "c", std::string(std::size_t{1} << 20U, 'x')};
  int megabytes = 0;
  while (megabytes < 200 && publisher.call(publish) == Reply(Integer{1})) ++megabytes;
  EXPECT_GE(megabytes, 63);
  ASSERT_LT(megabytes, 200);
  wait_until("INFO clients", "connected_clients:2\\r");
}

TEST_F(Server, ListsEachClientWithItsAddress) {
  Client worker(port_);
  call(worker, "CLIENT SETNAME worker");
  worker.send_bytes("BLPOP l 0\r\n");
  wait_until("CLIENT LIST", fmt::format("laddr=127.0.0.1:{} name=worker age=", port_));
  wait_until("CLIENT LIST TYPE normal", "flags=b");
}

TEST_F(Server, ForgetsAClientThatHangsUp) {
  Client(port_).send_bytes("MULTI\r\nSET k v\r\n");
  Client(port_).send_bytes("WATCH l\r\nINCR asked\r\nBLPOP l 0\r\n");
  wait_until("EXISTS asked", "1");
  wait_until("INFO clients", "connected_clients:1\\r");
  Client client(port_);
  EXPECT_EQ(call(client, "RPUSH l x"), "1");
  EXPECT_EQ(call(client, "EXISTS l k"), "1");
}

TEST_F(Server, ReclaimsExpiredKeysByItself) {
  Client client(port_);
  client.call({"SET", "lasting", "v"});
  EXPECT_EQ(call(client, "SET passing v PX 1"), "OK");
  wait_until("INFO keyspace", "keys=1,expires=0");
}

TEST_F(Server, SaysWhyItCannotListen) {
  EXPECT_THROW(impl::serve({.port = port_}), std::system_error);
  EXPECT_THROW(impl::serve({.address = "not an address"}), std::system_error);
}

TEST_F(Server, WorksWithRedisCli) {
  const std::string cli = "redis-cli -p " + std::to_string(port_);
  EXPECT_EQ(run_program(R"(printf 'WATCH k\nMULTI\nINCR k\nEXEC\n' | )" + cli), "OK\nOK\nQUEUED\n1\n0\n");
  EXPECT_EQ(run_program(cli + " --scan"), "k\n0\n");
  EXPECT_EQ(run_program(R"(printf 'ZADD z 1.5 m\nZSCORE z m\nHSET h f v\nHGETALL h\nGET none\n' | )" + cli +
                        " -3 --no-raw"),
            "(integer) 1\n(double) 1.5\n(integer) 1\n1# \"f\" => \"v\"\n(nil)\n0\n");
}

TEST_F(Server, WorksWithRedisPy) {
  EXPECT_EQ(
      run_program("/usr/bin/python3 " REDLIN_SOURCE_DIR "/tests/impl/redis_py.py " + std::to_string(port_)),
      "0\n");
}

}  // namespace
}  // namespace redlin::test
