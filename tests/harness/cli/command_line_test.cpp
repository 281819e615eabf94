#include <gtest/gtest.h>

#include "harness/cli/value_parsers.h"
#include "harness/client/endpoint.h"
#include "harness/targets/server/password_finder.h"
#include "harness/targets/target.h"
#include "tests/support/shell.h"

namespace redlin::test {
namespace {

constexpr std::string_view good_history =
    R"({"client":1,"call":1,"return":2,"command":["SET","k","1"],"reply":{"status":"OK"}}
{"client":2,"call":3,"return":4,"command":["GET","k"],"reply":"1"}
)";
constexpr std::string_view stale_history =
    R"({"client":1,"call":1,"return":2,"command":["SET","k","1"],"reply":{"status":"OK"}}
{"client":2,"call":3,"return":4,"command":["GET","k"],"reply":null}
)";

TEST(Url, NamesAnEndpointAndALogin) {
  const struct {
    const char* url;
    const char* shown;
    const char* user;
    const char* password;
  } cases[] = {
      {"redis://host", "redis://host:6379", "", ""},
      {"REDIS://host:7/", "redis://host:7", "", ""},
      {"rediss://ann:secret@host:7/3", "rediss://host:7/3", "ann", "secret"},
      {"redis://:p%40ss%@[::1]:7", "redis://[::1]:7", "", "p@ss%"},
      {"redis://:a@b/c?:d@host:7", "redis://host:7", "", "a@b/c?:d"},
      {"redis://secret@host:7?db=2", "redis://host:7/2", "", "secret"},
      {"redis://:#[ %zz%4@10.0.0.1.example:7", "redis://10.0.0.1.example:7", "", "#[ %zz%4"},
      {"redis://[fe80::1%eth0]/1", "redis://[fe80::1%eth0]:6379/1", "", ""},
      {"redis://[my_host]:7", "redis://my_host:7", "", ""},
      {"unix://a b/%41#.sock", "unix://a b/%41#.sock", "", ""},
      {"unix:///run/a@b.sock", "unix:///run/a@b.sock", "", ""},
      {"unix://ann:secret@/run/r.sock?db=1", "unix:///run/r.sock?db=1", "ann", "secret"},
  };
  for (const auto& each : cases) {
    const Endpoint endpoint = parse_url(each.url);
    EXPECT_EQ(endpoint.url(), each.shown);
    EXPECT_EQ(endpoint.user, each.user);
    EXPECT_EQ(endpoint.password, each.password);
    const Endpoint printed = parse_url(without_password(each.url));
    EXPECT_EQ(printed.url() + printed.user + printed.password, endpoint.url() + endpoint.user);
  }
}

TEST(Url, ThatIsMalformedIsRefused) {
  for (const char* url : {"host:6379", "http://host", "redis://", "redis://host:0", "redis://host:65536",
                          "redis://host:x", "redis://host/-1", "redis://[::1", "redis://[::1]7",
                          "redis://host:7x1", "unix://", "redis://host?password=x"}) {
    EXPECT_THROW(parse_url(url), TargetError) << url;
  }
}

TEST(Url, KeepsItsPlaceholdersWithoutItsPassword) {
  EXPECT_EQ(without_password("redis://ann:a@b@127.0.0.1:{port}"), "redis://ann:@127.0.0.1:{port}");
  EXPECT_EQ(without_password("unix://secret@{dir}/redis.sock"), "unix://{dir}/redis.sock");
}

TEST(Passwords, AreFoundInASpawnCommand) {
  const std::pair<const char*, std::vector<std::string>> cases[] = {
      {"redis-server --requirepass one --masterauth 'two words'", {"two words", "one"}},
      {"server --requirepass=one --port {port}", {"one"}},
      {"REDIS_PASSWORD=\"one\" server", {"one"}},
      {"sh -c 'redis-server --requirepass one'", {"one"}},
      {"redis-server --user ann on '>one' \\>three >log", {"three", "one"}},
      {"proxy --upstream redis://ann:o@ne@host:1 --admin http://host/", {"o@ne"}},
      {"redis-server --user default on nopass --tls-auth-clients no --requirepass \"$MINE\"", {}}};
  for (const auto& [command, passwords] : cases)
    EXPECT_EQ(passwords_in({.spawn = command}), passwords) << command;
}

TEST(OptionValues, AreReadAsPeopleMeanThem) {
  EXPECT_EQ(cli::parse_count("--seed", "010", 0, 100), 10U);
  EXPECT_EQ(cli::parse_duration("--time", "1.5m"), std::chrono::seconds(90));
  EXPECT_EQ(cli::parse_duration("--time", "250ms"), std::chrono::milliseconds(250));
  EXPECT_EQ(cli::parse_duration("--time", "7"), std::chrono::seconds(7));
  EXPECT_EQ(cli::parse_bytes("--memory", "4G"), std::uint64_t{4} << 30U);
  EXPECT_EQ(cli::parse_bytes("--memory", "1.5KiB"), 1536U);
  EXPECT_EQ(cli::parse_shard("1/4").index, 0U);
  EXPECT_EQ(cli::parse_shard("0/4").index, cli::parse_shard("4/4").index);
}

TEST(CommandLine, BadUsageNamesItsCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "a subcommand is needed"},
      {"chek file", "there is no subcommand chek"},
      {"run --sed 1", "--sed was not expected"},
      {"run redis://host", "a URL goes after --target"},
      {"run --spawn redis-server --port {port}", "in quotes"},
      {"run --crashes 1", "need --scenario"},
      {"run --scenario s.lua --faults cut", "a scenario takes no"},
      {"run --target redis://127.0.0.1:1 --tls-insecure", "rediss://"},
      {"check - --model kv --dialect valkey", "for Redis histories only"},
      {"run --seed -1", "--seed takes a whole number"},
      {"run --time nan", "--time takes a time"},
      {"run --time -1s", "--time takes a time"},
      {"run --target ''", "empty"},
      {"run --shard 5/4", "--shard's I"},
      {"run --workload nosuch", "--workload takes one of mixed"},
      {"run --bug nosuch", "--bug list"},
      {"run --faults cut,flood", "--faults takes one of"},
      {"run --faults kill", "--spawn"},
      {"run --target model --bug torn-exec", "not the engine"},
      {"run --spawn redis-server", "must hold {port}"},
      {"run --spawn 'redis-server --port {port}' --target redis://127.0.0.1:1", "each --target must hold"},
      {"run --spawn 'echo no such option; exit 7 # {port}'",
       "exited with status 7. It printed:\n  no such option"},
      {"check", "required"},
      {"check nosuch.jsonl", "nosuch.jsonl: No such file"},
      {"check .", "holds no .jsonl or .ndjson file"},
      {"check - --dialect redis-1", "--dialect takes one of"},
      {"run --seed x --json", R"("verdict":"error")"},
  };
  const Shell shell;
  for (const auto& [arguments, cause] : cases)
    EXPECT_ENDED(shell(std::string("redlin ") + arguments), 2, cause);
}

TEST(CommandLine, AMisplacedPasswordIsNotShown) {
  const Shell shell;
  for (const char* arguments :
       {"run redis://ann:hunter2@host", "check redis://:hunter2@host --json",
        "run --target=redis://:hunter2@host:port", "run --target ann:hunter2@host", "run --password hunter2",
        "run --password=hunter2", "check -a hunter2", "run --spawn redis-server --requirepass hunter2",
        "run --spawn 'echo bad option --requirepass hunter2; exit 1 # {port}'"}) {
    const Ended ended = shell(std::string("redlin ") + arguments);
    EXPECT_EQ(ended.code, 2);
    EXPECT_EQ(ended.output.find("hunter2"), std::string::npos) << ended.output;
  }
}

TEST(CommandLine, EachSubcommandHasHelpWithAnExample) {
  const Shell shell;
  for (const std::string name : {"run", "check", "replay", "explore", "serve", "merge"}) {
    EXPECT_ENDED(shell("redlin " + name + " --help"), 0, "\n  redlin " + name);
  }
  EXPECT_ENDED(shell("redlin help check"), 0, "--model");
  EXPECT_ENDED(shell("redlin --version"), 0, "redlin ");
  EXPECT_ENDED(shell("redlin run --bug list 2>/dev/null"), 0, "\ntorn-exec ");
}

TEST(Check, TakesFilesFoldersAndStandardInput) {
  const Shell shell;
  shell.folder().write("good.jsonl", good_history);
  shell.folder().write("stale.jsonl", stale_history);
  EXPECT_ENDED(shell("redlin check good.jsonl --json && test ! -e redlin-out"), 0, R"("verdict":"pass")");
  EXPECT_ENDED(shell("redlin check . --out all"), 1, "./good.jsonl: pass\n./stale.jsonl: anomaly");
  EXPECT_ENDED(shell("redlin check . --shard 1/2"), 0, "Pass");
  EXPECT_ENDED(shell("redlin check - --out piped <stale.jsonl; redlin check piped"), 1, "anomaly");
  EXPECT_ENDED(shell("head -c 100 good.jsonl >cut.jsonl; redlin check cut.jsonl good.jsonl"), 2,
               "cut.jsonl:2");
  EXPECT_ENDED(shell("redlin check stale.jsonl --out /dev/null/out"), 2, "/dev/null/out");
}

TEST(Check, SaysWhatAFileIsFor) {
  const Shell shell;
  shell.folder().write("hang", R"({"format":"redlin-history","anomaly":"server-hang"})"
                               "\n" +
                                   std::string(good_history));
  shell.folder().write("program", R"({"program":{"client":0,"commands":[["PING"]]}})");
  shell.folder().write("jepsen", "1 :invoke :read nil\n");
  EXPECT_ENDED(shell("redlin check hang"), 0, "it was saved for server-hang");
  EXPECT_ENDED(shell("redlin check program"), 2, "only a program");
  EXPECT_ENDED(shell("redlin check jepsen"), 2, "needs --model");
}

TEST(Run, CountsWhatItChecked) {
  const Shell shell;
  for (const std::string where :
       {"--schedule seeded", "--schedule lockstep", "--schedule threads", "--target model"}) {
    const Ended ended = shell("redlin run --seed 1 --rounds 100 --json " + where);
    EXPECT_EQ(ended.code, 0) << ended.output;
    EXPECT_EQ(json_number(ended.output, "rounds"), 100);
    for (const char* name : {"operations", "commits", "aborts", "runtime errors", "scripts"}) {
      EXPECT_GT(json_number(ended.output, name), 0) << name << ended.output;
    }
  }
}

TEST(Run, ShardsSplitTheRoundsWithNoOverlap) {
  const Shell shell;
  const std::string run = "redlin run --seed 1 --rounds 60 --schedule seeded";
  const Ended whole = shell(run + " --json");
  const Ended merged = shell("for i in 1 2 3; do " + run +
                             " --shard $i/3 --out s$i >/dev/null; done; redlin merge s1 s2 s3 --json");
  EXPECT_EQ(merged.code, 0) << merged.output;
  EXPECT_EQ(json_number(merged.output, "operations"), json_number(whole.output, "operations"));
}

TEST(Run, LeavesOneFileThatCheckAndReplayAccept) {
  const Shell shell;
  const std::string run = "redlin run --bug watch-compares-values --seed 1 --time 100s";
  EXPECT_ENDED(shell(run), 1, "run --bug watch-compares-values --seed 1");
  EXPECT_ENDED(shell("ls redlin-out/*.jsonl | wc -l"), 0, "1\n");
  EXPECT_ENDED(shell("head -1 redlin-out/*.jsonl"), 0, R"("bug":"watch-compares-values")");
  EXPECT_ENDED(shell("redlin check redlin-out"), 1, "EXEC");
  EXPECT_ENDED(shell("redlin replay redlin-out --bug watch-compares-values --out again"), 1, "EXEC");
  EXPECT_ENDED(shell("redlin replay redlin-out"), 0, "Pass");
  EXPECT_ENDED(shell(run + " >/dev/null; ls redlin-out/*.jsonl | wc -l"), 0, "2\n");
}

TEST(Run, AnAllowFileAcceptsWhatWasFoundAndNoMore) {
  const Shell shell;
  const std::string run = "redlin run --seed 1 --rounds 300 --schedule seeded --workload watch ";
  EXPECT_EQ(shell(run + "--bug abort-reply-shape --keep-going --write-allow accepted").code, 1);
  EXPECT_ENDED(shell(run + "--bug abort-reply-shape --allow accepted"), 0, "allowed");
  EXPECT_ENDED(shell("redlin replay redlin-out --bug abort-reply-shape --allow accepted --out again"), 0,
               "allowed");
  EXPECT_NE(shell("ls again/*.jsonl").code, 0);
  EXPECT_EQ(shell(run + "--bug watch-compares-values --allow accepted").code, 1);
}

TEST(Run, CutsExposeTheBugsThatNeedThem) {
  const Shell shell;
  for (const std::string bug : {"half-applied-exec", "applied-twice"}) {
    EXPECT_EQ(shell("redlin run --seed 1 --time 100s --faults cut --shrink-time 0 --bug " + bug).code, 1)
        << bug;
  }
}

}  // namespace
}  // namespace redlin::test
