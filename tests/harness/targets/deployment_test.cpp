// The program against real servers: shared, guarded, clustered, replicated, and killed.
#include <gtest/gtest.h>

#include <csignal>
#include <deque>

#include "histories/format/history_file.h"
#include "protocol/text.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

const std::string short_run = "redlin run --seed 1 --rounds 150 ";

std::string spawn_redis(const std::string& options) {
  return " --spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir} " + options + "'";
}

bool is_empty(RedisServer& server) { return info_of(server, "keyspace").find("keys=") == std::string::npos; }

bool has_run(RedisServer& server, const std::string& command) {
  return info_of(server, "commandstats").find("cmdstat_" + command) != std::string::npos;
}

// Whether the run has got past its probes.
bool is_busy(RedisServer& server) {
  const std::string stats = info_of(server, "commandstats");
  const std::size_t at = stats.find("cmdstat_exec:calls=");
  return at != std::string::npos && std::atoll(stats.c_str() + at + 19) > 50;
}

TEST(SharedServer, KeepsWhatWasThereAndGetsNothingThatReachesFurther) {
  RedisServer server;
  server.call({"SET", "precious", "1"});
  const std::string sha1 = server.call({"SCRIPT", "LOAD", "return 'precious'"}).as<Bulk>()->bytes;
  const Shell shell;
  EXPECT_ENDED(shell("redlin run --seed 1 --rounds 1100 --faults cut --target " + server.url()), 0,
               "need --spawn");
  EXPECT_TRUE(server.call({"EVALSHA", sha1, "0"}) == Reply(Bulk{"precious"}));
  EXPECT_TRUE(server.call({"GETDEL", "precious"}) == Reply(Bulk{"1"}));
  EXPECT_TRUE(is_empty(server));
  for (const char* command :
       {"flush", "swapdb", "keys", "script|flush", "function", "config|set", "debug", "shutdown"}) {
    EXPECT_FALSE(has_run(server, command)) << command;
  }
}

TEST(SharedServer, IsAskedForNoKeyOutsideThePrefix) {
  RedisServer server;
  server.call({"ACL", "SETUSER", "tester", "on", ">word", "~redlin:*", "&redlin:*", "+@all"});
  EXPECT_ENDED(Shell()(short_run + "--target redis://tester:word@" + server.url().substr(8)), 0, "Pass");
  // Redis takes a pattern only if a rule spells it out, so the probe of PSUBSCRIBE is refused.
  const Reply log = server.call({"ACL", "LOG"});
  for (const Reply& entry : *log.as<Array>()) {
    const auto& fields = *entry.as<Array>();
    EXPECT_TRUE(fields.at(3) == Reply(Bulk{"channel"}) &&
                fields.at(7).as<Bulk>()->bytes.starts_with("redlin:"))
        << show_reply(entry);
  }
}

TEST(SharedServer, IsNotSentAReplayThatCouldReachBeyondItsKeys) {
  RedisServer server;
  server.call({"SET", "precious", "1"});
  const Shell shell;
  const auto replay = [&](const std::string& command) {
    shell.folder().write("saved.jsonl",
                         R"({"client":1,"call":1,"return":2,"reply":1,"command":)" + command + "}\n");
    return shell("redlin replay saved.jsonl --target " + server.url());
  };
  for (const char* command :
       {R"(["FLUSHALL"])", R"json(["EVAL","return redis.call('DEL','precious')","0"])json",
        R"(["CONFIG","SET","maxmemory","1"])", R"(["JSON.DEL","precious"])"}) {
    EXPECT_ENDED(replay(command), 3, "not replayed");
  }
  EXPECT_ENDED(replay(R"(["INCR","precious"])"), 0, "Pass");
  EXPECT_TRUE(server.call({"GETDEL", "precious"}) == Reply(Bulk{"1"}));
  EXPECT_TRUE(is_empty(server));
  EXPECT_FALSE(has_run(server, "config|set"));
}

TEST(SharedServer, IsCleanedUpOnCtrlC) {
  RedisServer server;
  const Shell shell;
  const pid_t redlin = shell.start("exec $REDLIN run --seed 1 --time 1h --target " + server.url());
  EXPECT_TRUE(eventually([&] { return is_busy(server); }));
  kill(redlin, SIGINT);
  EXPECT_NE(shell.wait_for(redlin).output.find("--seed 1"), std::string::npos);
  EXPECT_TRUE(is_empty(server));
}

TEST(SharedServer, ThatDiesIsAnAnomaly) {
  RedisServer server;
  const Shell shell;
  const pid_t redlin =
      shell.start("exec $REDLIN run --seed 1 --time 1h --keep-going --target " + server.url());
  EXPECT_TRUE(eventually([&] { return is_busy(server); }));
  Client(server.port()).send({"SHUTDOWN", "NOSAVE"});
  EXPECT_ENDED(shell.wait_for(redlin), 1, "server-crash");
}

TEST(SharedServer, IsNotBlamedForAStallOfOurs) {
  RedisServer server;
  const Shell shell;
  const pid_t redlin =
      shell.start("exec $REDLIN run --seed 1 --rounds 600 --patience 2s --target " + server.url());
  EXPECT_TRUE(eventually([&] { return is_busy(server); }));
  kill(redlin, SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(2500));
  kill(redlin, SIGCONT);
  EXPECT_ENDED(shell.wait_for(redlin), 0, "Pass");
}

TEST(UnfitServer, IsNeverAPass) {
  const Shell shell;
  EXPECT_ENDED(shell(short_run + "--target unix://nobody.sock"), 2, "could not be reached");
  EXPECT_ENDED(shell(short_run + spawn_redis("--maxmemory 1")), 3, "too little succeeded");
  EXPECT_ENDED(shell(short_run + spawn_redis("--user default on nopass ~* +@all -@write")), 2, "needs SET");
}

TEST(Probing, LeavesOutWhatTheServerLacks) {
  const Shell shell;
  const Ended ended = shell(
      short_run + spawn_redis("--databases 1 --rename-command LMOVE hidden --rename-command EVAL secret"));
  for (const char* missing : {"SELECT", "LMOVE", "EVAL"}) EXPECT_ENDED(ended, 0, missing);
}

TEST(Login, TakesAPasswordOrAnAclUserAndShowsNeitherPassword) {
  RedisServer server;
  server.call({"ACL", "SETUSER", "ann", "on", ">ann-secret", "~redlin:*", "&*", "+@all", "-@dangerous"});
  server.call({"CONFIG", "SET", "requirepass", "main-secret"});
  const std::string address = server.url().substr(8);
  const struct {
    std::string command;
    int code;
    const char* text;
  } cases[] = {
      {short_run + "--target redis://:main-secret@" + address + "/3", 0, "Pass"},
      {"export REDLIN_PASSWORD=main-secret; " + short_run + "--target unix://" + server.socket_path(), 0,
       "Pass"},
      {short_run + "--target redis://ann:ann-secret@" + address, 0, "redis://ann:@"},
      {short_run + "--target 'redis://:own-secret@127.0.0.1:{port}'" +
           spawn_redis("--requirepass own-secret"),
       0, "$REDLIN_PASSWORD"},
      {short_run + "--target redis://:wrong-secret@" + address, 2, "WRONGPASS"},
      {short_run + "--target redis://" + address, 2, "needs a password"},
  };
  for (const auto& each : cases) {
    const Shell shell;
    const Ended ended = shell(each.command + " --out out");
    EXPECT_ENDED(ended, each.code, each.text);
    shell.folder().write("shown", ended.output);
    EXPECT_NE(shell("grep -rq -e -secret shown out").code, 0) << each.command;
  }
  EXPECT_TRUE(is_empty(server));
}

TEST(Tls, ChecksTheCertificateAndItsName) {
  const Shell shell;
  ASSERT_EQ(
      shell(
          "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=redlin"
          " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem")
          .code,
      0);
  const std::string port = std::to_string(free_port());
  const std::string certificate = shell.folder().path("cert.pem");
  const RedisServer server({"--tls-port", port, "--tls-cert-file", certificate, "--tls-ca-cert-file",
                            certificate, "--tls-key-file", shell.folder().path("key.pem")});
  const std::string run = short_run + "--target rediss://127.0.0.1:" + port;
  const std::string ours = " --tls-cert cert.pem --tls-key key.pem";
  EXPECT_ENDED(shell(run + ours + " --tls-ca cert.pem --faults cut"), 0, "Pass");
  EXPECT_ENDED(shell(run + ours + " --tls-insecure"), 0, "Pass");
  EXPECT_ENDED(shell(run + " --tls-ca none.pem"), 2, "cannot load none.pem: No such file");
  EXPECT_ENDED(shell(run + ours), 2, "self-signed certificate");
  EXPECT_ENDED(shell(run + ours + " --tls-ca cert.pem --tls-name other.example"), 2, "hostname mismatch");
  EXPECT_ENDED(shell(run + " --tls-ca cert.pem"), 2, "--tls-cert");
  EXPECT_ENDED(shell(short_run + "--target redis://127.0.0.1:" + port), 2, "TLS");
}

TEST(Cluster, IsFoundFromOneNodeEvenWhileSlotsMove) {
  std::deque<RedisServer> nodes;
  std::vector<std::string> ids;
  for (int i = 0; i < 3; ++i) {
    const std::string bus = std::to_string(free_port());
    RedisServer& node =
        nodes.emplace_back(std::vector<std::string>{"--cluster-enabled", "yes", "--cluster-port", bus});
    node.call({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    node.call(
        {"CLUSTER", "ADDSLOTSRANGE", std::to_string(i * 16384 / 3), std::to_string((i + 1) * 16384 / 3 - 1)});
    if (i > 0) nodes[0].call({"CLUSTER", "MEET", "127.0.0.1", std::to_string(node.port()), bus});
    ids.push_back(node.call({"CLUSTER", "MYID"}).as<Bulk>()->bytes);
  }
  for (RedisServer& node : nodes) {
    ASSERT_TRUE(eventually(
        [&] { return node.call({"CLUSTER", "INFO"}).as<Bulk>()->bytes.starts_with("cluster_state:ok"); }));
  }
  for (int slot = 0; slot < 2500; ++slot) {
    nodes[1].call({"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", ids[0]});
    nodes[0].call({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", ids[1]});
  }
  const Shell shell;
  EXPECT_ENDED(shell("redlin run --seed 1 --rounds 400 --target " + nodes[2].url()), 0, "a cluster has one");
  EXPECT_TRUE(has_run(nodes[1], "asking"));
  for (RedisServer& node : nodes) {
    EXPECT_TRUE(has_run(node, "exec"));
    EXPECT_TRUE(is_empty(node));
  }
}

TEST(SeveralUrls, ShowTheStaleReadsOfAReplica) {
  RedisServer primary({"--repl-diskless-sync-delay", "0"});
  RedisServer replica({"--replicaof", "127.0.0.1", std::to_string(primary.port())});
  ASSERT_TRUE(eventually(
      [&] { return info_of(replica, "replication").find("link_status:up") != std::string::npos; }));
  const Shell shell;
  EXPECT_ENDED(shell(short_run + "--target " + primary.url() + " --target unix://" + primary.socket_path()),
               0, "Pass");
  // A replica that has lost its primary lags as far as one can.
  replica.call({"CONFIG", "SET", "masterauth", "wrong"});
  replica.call({"CLIENT", "KILL", "TYPE", "master"});
  primary.call({"CONFIG", "SET", "requirepass", "secret"});
  shell.folder().write("saved.jsonl",
                       R"({"client":1,"call":1,"return":2,"command":["SET","k","1"],"reply":{"status":"OK"}}
{"client":2,"call":3,"return":4,"command":["GET","k"],"reply":"1"}
)");
  EXPECT_ENDED(shell("redlin replay saved.jsonl --target redis://:secret@" + primary.url().substr(8) +
                     " --target " + replica.url()),
               1, "stale-read");
}

TEST(Faults, AreJudgedByWhatTheServerPromises) {
  const Shell shell;
  const std::string run = "redlin run --seed 1 --rounds 50 --shrink-time 0 --keep-going --json ";
  const Ended durable = shell(run + "--faults kill" + spawn_redis("--appendonly yes --appendfsync always"));
  EXPECT_EQ(durable.code, 0) << durable.output;
  EXPECT_GT(json_number(durable.output, "kills"), 3);
  EXPECT_ENDED(shell(run + "--faults kill" + spawn_redis("--save \"\"")), 1, "acknowledged-write-lost");
  EXPECT_ENDED(shell(run + "--faults kill" + spawn_redis("--save 1 1")), 1, "acknowledged-write-lost");
  EXPECT_ENDED(shell(run + "--faults kill --durability snapshot" + spawn_redis("--save 1 1")), 0, "kills");
  const Ended paused = shell(run + "--faults pause" + spawn_redis("--save \"\""));
  EXPECT_EQ(paused.code, 0) << paused.output;
  EXPECT_GT(json_number(paused.output, "lost replies"), 0);
}

TEST(Faults, AreReplayedWithTheSnapshotsOfTheirFile) {
  const Shell shell;
  Program program{.clients = {{{.commands = {{"SET", "k", "1"}}}}},
                  .faults = {{.kind = ServerFault::Kind::kill, .phase = 1}}};
  shell.folder().write("saved.jsonl", format_history({.header = {.durability = Durability::snapshot},
                                                      .program = std::move(program)}));
  EXPECT_ENDED(shell("redlin replay saved.jsonl --runs 1" + spawn_redis("--logfile '$PWD'/log")), 0, "Pass");
  EXPECT_ENDED(shell("cat log"), 0, "DB saved on disk");
}

TEST(SpawnedServer, DoesNotOutliveUs) {
  for (const int signal : {SIGINT, SIGKILL}) {
    const Shell shell;
    const std::string pid_file = shell.folder().path("pid");
    const pid_t redlin = shell.start("export TMPDIR=$PWD; exec $REDLIN run --time 1h --faults pause" +
                                     spawn_redis("--pidfile " + pid_file + "; true"));
    pid_t server = 0;
    EXPECT_TRUE(eventually([&] {
      return access(pid_file.c_str(), R_OK) == 0 && (server = std::atoi(read_file(pid_file).c_str())) > 0;
    }));
    kill(redlin, signal);
    static_cast<void>(shell.wait_for(redlin));
    // With no init to reap it, as in a container, it may stay a zombie.
    const std::string gone =
        "! grep -q 'State:.[^Z]' /proc/" + std::to_string(server) + "/status && ! ls -d redlin-??????";
    EXPECT_TRUE(eventually([&] { return shell(gone).code == 0; }));
  }
}

TEST(SpawnedServer, ThatHoldsDataIsNotFlushed) {
  const Shell shell;
  RedisServer owner({"--dir", shell.folder().path()});
  owner.call({"SET", "precious", "1"});
  owner.call({"SAVE"});
  const std::string saved = read_file(shell.folder().path("dump.rdb"));
  EXPECT_ENDED(shell(short_run + "--spawn 'redis-server --bind 127.0.0.1 --port {port}'"), 0,
               "they need one empty node");
  EXPECT_EQ(read_file(shell.folder().path("dump.rdb")), saved);
}

}  // namespace
}  // namespace redlin::test
