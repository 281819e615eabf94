// What redlin prints for others to run must fail on the faulty server, and pass on Redis.
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <regex>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness/report/summary.h"
#include "histories/format/history_file.h"
#include "histories/workload/recorded_program.h"
#include "histories/workload/requirements.h"
#include "impl/bugs.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

using testing::HasSubstr;

std::string planted_file(std::string_view bug) {
  return fmt::format("{}/histories/regressions/planted/{}.jsonl", REDLIN_SOURCE_DIR, bug);
}

// `redlin serve`, with a planted bug or none.
class ServedEngine {
 public:
  explicit ServedEngine(const std::string& bug)
      : process_(
            shell_.start("exec $REDLIN serve --port 0 --threads 2" + (bug.empty() ? "" : " --bug " + bug))) {
    eventually([&] {
      if (!std::filesystem::exists(shell_.folder().path("output"))) return false;
      const std::string output = read_file(shell_.folder().path("output"));
      std::smatch found;
      if (std::regex_search(output, found, std::regex(R"((127\.0\.0\.1:\d+)\D)")))
        url_ = "redis://" + found.str(1);
      return !url_.empty();
    });
  }
  ~ServedEngine() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  Shell shell_;
  pid_t process_;
  std::string url_;
};

// One for each thing that a reproducer must do, or all with REDLIN_EXPORT_ALL_BUGS=1, which needs Redis 8.8.
std::vector<std::string> served_bugs() {
  if (std::getenv("REDLIN_EXPORT_ALL_BUGS") == nullptr) {  // NOLINT(concurrency-mt-unsafe)
    return {"abort-reply-shape",
            "applied-twice",
            "blocked-client-not-woken",
            "blocked-client-outlives-connection",
            "blocked-client-served-early",
            "claim-ignores-idle-time",
            "conversion-loses-element",
            "half-applied-exec",
            "message-escapes-transaction",
            "multi-state-wrong",
            "newest-waiter-first",
            "pipeline-reordered",
            "resp2-inside-exec",
            "script-string-cut",
            "shared-connection",
            "stale-read",
            "torn-command",
            "torn-exec",
            "watch-aborts-on-stale-key",
            "watch-check-races-exec",
            "watch-misses-expiry",
            "watch-misses-flush",
            "watch-misses-xadd",
            "woken-reader-forgets-count",
            "wrong-database"};
  }
  std::vector<std::string> names;
  for (const auto& bug : impl::planted_bugs()) {
    // A served engine shows this one only if its thread loses the processor inside an EXEC.
    if (bug.name != "expiry-inside-transaction") names.emplace_back(bug.name);
  }
  return names;
}

Anomaly checked_anomaly(const Shell& shell, const std::string& path) {
  EXPECT_EQ(shell("redlin check --out out " + path).code, 1);
  return read_summary(shell.folder().path("out/summary.json")).anomalies.at(0);
}

// A script that exits at the first sight of its fault can be given all the time that it may need.
Ended run_script(const Shell& shell, const std::string& url, bool expects_fault) {
  return shell(
      fmt::format("REPRODUCE_SECONDS={} python3 -I -S case.py '{}'", expects_fault ? 100 : 0.02, url));
}

Ended export_script(const Shell& shell, const std::string& path) {
  return shell(fmt::format("redlin export {} --as python > case.py", path));
}

TEST(Export, EachScriptAndReplayCommandFailsOnItsBugAndPassesOnRedis) {
  RedisServer redis;
  for (const std::string& bug : served_bugs()) {
    SCOPED_TRACE(bug);
    const Shell shell;
    const ServedEngine faulty(bug);
    ASSERT_EQ(export_script(shell, planted_file(bug)).code, 0);
    EXPECT_ENDED(run_script(shell, redis.url(), false), 0, "did not show");
    EXPECT_EQ(redis.call({"INFO", "keyspace"}), Reply(Bulk{"# Keyspace\r\n"}));

    const std::string replay = checked_anomaly(shell, planted_file(bug)).replay;
    EXPECT_THAT(shell("unset REDIS_URL REDIS_SPAWN; " + replay).output, HasSubstr("set it to"));
    EXPECT_ENDED(shell(fmt::format("REDIS_URL={} REDIS_SPAWN='redis-server --bind 127.0.0.1 --port {{port}} "
                                   "--dir {{dir}}'; {} --runs 3",
                                   redis.url(), replay)),
                 0, "Pass");
    EXPECT_ENDED(run_script(shell, faulty.url(), true), 1, "The fault showed");
    // One run of a race seldom fails, but the engine's seeded schedule repeats the file's.
    const std::string there =
        requirements_of(program_of(read_history(planted_file(bug)))).races
            ? fmt::format("REDIS_URL=engine; {} --runs 120 --schedule seeded --bug {}", replay, bug)
            : fmt::format("REDIS_URL={} REDIS_SPAWN=\"$REDLIN serve --port {{port}} --bug {}\"; {}",
                          faulty.url(), bug, replay);
    EXPECT_ENDED(shell(there), 1, "1 anomaly");
  }
}

// What the steps print. Each client has its own process, so the order of lines says nothing.
std::multiset<std::string> replies_to(const std::string& steps, const std::string& url) {
  const Ended ended = Shell()(fmt::format("REDIS_URL={}\n{}", url, steps));
  EXPECT_EQ(ended.code, 0) << ended.output;
  std::istringstream text(
      std::regex_replace(ended.output, std::regex(R"((\(error\) \w+).*|\(\d.\d\ds\)\n)"), "$1"));
  std::multiset<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.insert(line);
  return lines;
}

TEST(Export, EachSetOfStepsTellsItsBugFromRedis) {
  const std::set<std::string> without_steps = {"abort-reply-shape",
                                               "applied-twice",
                                               "blocked-client-outlives-connection",
                                               "entry-delivered-twice",
                                               "message-delivered-twice",
                                               "message-escapes-transaction",
                                               "pipeline-reordered",
                                               "publish-counts-departed",
                                               "reply-misrouted",
                                               "resp2-inside-exec",
                                               "subscription-escapes-transaction",
                                               "torn-command",
                                               "torn-exec",
                                               "torn-msetex",
                                               "torn-script",
                                               "watch-check-races-exec"};
  std::vector<std::future<void>> running;  // Side by side, as they mostly sleep.
  for (const std::string& bug : served_bugs()) {
    const Shell shell;
    const Ended exported = shell("redlin export --as redis-cli " + planted_file(bug));
    EXPECT_EQ(exported.code != 0, without_steps.contains(bug)) << bug << ": " << exported.output;
    if (exported.code != 0) {
      EXPECT_ENDED(exported, 2, "use --as python");
      continue;
    }
    EXPECT_EQ(checked_anomaly(shell, planted_file(bug)).steps, exported.output);
    EXPECT_THAT(read_file(shell.folder().path("out/summary.md")), HasSubstr(exported.output));
    // Only the client that prints each line differs.
    if (bug == "newest-waiter-first") continue;
    running.push_back(std::async(std::launch::async, [bug, steps = exported.output] {
      RedisServer redis;
      bool told = false;
      // The steps only sleep between clients, which a busy machine can upset.
      for (int attempt = 0; attempt < 20 && !told; ++attempt) {
        const auto right = replies_to(steps, redis.url());
        told = replies_to(steps, ServedEngine("").url()) == right &&
               replies_to(steps, ServedEngine(bug).url()) != right;
      }
      EXPECT_TRUE(told) << steps;
      EXPECT_EQ(redis.call({"INFO", "keyspace"}), Reply(Bulk{"# Keyspace\r\n"})) << steps;
    }));
  }
}

TEST(Export, KeepsAnyBytesAsData) {
  std::string bytes = "'\"\\$(touch made)`touch made`\nEND\n\"\"\"";
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const auto operation = [](std::int64_t time_ns, const Command& command, const Reply& reply) {
    return Operation{.call_ns = time_ns, .return_ns = time_ns + 1, .command = command, .reply = reply};
  };
  const History history{
      .clients = {"1"},
      .operations = {operation(0, {"AUTH", "hunter2"}, Status{"OK"}),
                     operation(2, {"APPEND", bytes, bytes}, Integer{std::ssize(bytes)}),
                     operation(4, {"WATCH", bytes}, Status{"OK"}),
                     operation(6, {"SETNX", bytes, "1"}, Integer{0}), operation(8, {"MULTI"}, Status{"OK"}),
                     operation(10, {"EXEC"}, null_array)}};
  const Shell shell;
  shell.folder().write("bytes.jsonl", format_history(history));
  RedisServer redis;
  ASSERT_EQ(export_script(shell, "bytes.jsonl").code, 0);
  EXPECT_THAT(read_file(shell.folder().path("case.py")), testing::Not(HasSubstr("hunter2")));
  EXPECT_EQ(run_script(shell, redis.url(), false).code, 0);
  EXPECT_EQ(run_script(shell, ServedEngine("watch-aborts-on-noop").url(), true).code, 1);
  EXPECT_ENDED(shell(fmt::format("redlin export bytes.jsonl --as redis-cli | REDIS_URL={} sh", redis.url())),
               0, fmt::format("(integer) {}\n", bytes.size()));
  EXPECT_FALSE(std::filesystem::exists(shell.folder().path("made")));
}

TEST(Export, ScriptTakesEachFormOfUrlAndSaysWhenItCannotTell) {
  RedisServer redis;
  redis.call({"ACL", "SETUSER", "ann", "on", ">p@ss", "allkeys", "+@all"});
  redis.call({"ACL", "SETUSER", "bob", "on", ">word", "allkeys", "+@all", "-watch"});
  const Shell shell;
  export_script(shell, planted_file("watch-aborts-on-noop"));
  const auto as = [&](const char* user) {
    return fmt::format("redis://{}@127.0.0.1:{}/3", user, redis.port());
  };
  EXPECT_ENDED(run_script(shell, as("ann:p%40ss"), false), 0, "did not show");
  EXPECT_ENDED(run_script(shell, "unix://" + redis.socket_path(), false), 0, "did not show");
  EXPECT_ENDED(run_script(shell, as("ann:wrong"), false), 2, "refused the user or the password");
  EXPECT_ENDED(run_script(shell, as("bob:word"), false), 2, "NOPERM");
  EXPECT_ENDED(run_script(shell, "unix://" + shell.folder().path("none"), false), 2, "Cannot tell");
}

TEST(Export, LeavesAServerWithKeysAloneIfTheCaseFlushes) {
  RedisServer redis;
  redis.call({"SELECT", "5"});
  redis.call({"SET", "theirs", "1"});
  const Shell shell;
  const std::string path = planted_file("watch-misses-flush");
  export_script(shell, path);
  EXPECT_ENDED(run_script(shell, redis.url(), false), 2, "holds no keys");
  EXPECT_ENDED(shell(fmt::format("redlin export {} --as redis-cli | REDIS_URL={} sh", path, redis.url())), 2,
               "holds no keys");
  EXPECT_EQ(redis.call({"GET", "theirs"}), Reply(Bulk{"1"}));
}

TEST(Export, ScriptSeesAServerDie) {
  RedisServer redis;
  const Shell shell;
  shell.folder().write("crash.jsonl", R"({"format":"redlin-history","anomaly":"server-crash"}
{"program":{"key_prefix":"p:"}}
{"program":{"client":0,"phase":0,"commands":[["BLPOP","p:list","0.01"]]}}
)");
  EXPECT_ENDED(export_script(shell, "crash.jsonl"), 0, "");
  EXPECT_ENDED(run_script(shell, redis.url(), false), 0, "did not show");
  const pid_t script = shell.start("REPRODUCE_SECONDS=100 python3 case.py " + redis.url());
  ASSERT_TRUE(
      eventually([&] { return info_of(redis, "clients").find("blocked_clients:1") != std::string::npos; }));
  Client(redis.port()).send({"SHUTDOWN", "NOSAVE"});
  EXPECT_ENDED(shell.wait_for(script), 1, "The fault showed");
}

TEST(Export, SaysWhyThereIsNoReproducer) {
  const std::string set =
      R"({"client":1,"call":1,"return":2,"command":["SET","k","1"],"reply":{"status":"OK"}})"
      "\n";
  const std::string lost = R"({"client":2,"call":8,"return":9,"command":["GET","k"],"reply":null})"
                           "\n";
  const auto between_them = [&](const std::string& line) { return set + line + "\n" + lost; };
  for (
      const auto& [lines, reason] :
      {std::pair(set, "it shows no anomaly"),
       {between_them(R"({"event":"restart","time":4,"end":5})"), "kills or pauses the server"},
       {between_them(
            R"({"client":1,"call":3,"return":4,"command":["CONFIG","SET","hz","9"],"reply":{"status":"OK"}})"),
        "it sends CONFIG"}}) {
    const Shell shell;
    shell.folder().write("case.jsonl", lines);
    EXPECT_ENDED(export_script(shell, "case.jsonl"), 2, reason);
  }
}

TEST(Replay, SaysThatAPassWithNoTargetIsTheEngines) {
  EXPECT_ENDED(Shell()("redlin replay " + planted_file("stale-read")), 0, "only redlin's own engine");
}

}  // namespace
}  // namespace redlin::test
