// Real programs under `run` and `explore`. The programs are shell scripts around redis-cli, which starts
// quickly.
#include <gtest/gtest.h>

#include <csignal>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

// `r COMMAND` sends one command, on a connection of its own.
const std::string with_r =
    R"(mkdir bin; printf '#!/bin/sh\nexec redis-cli -e -p $REDIS_PORT "$@"\n' >bin/r; chmod +x bin/r; PATH=$PWD/bin:$PATH; )";
const std::string lost_update =
    R"sh( --setup 'r set n 0' --client 'r set n $(($(r get n) + 1))' --clients 2 --check 'test $(r get n) = 2')sh";
const std::string python = "/usr/bin/python3 -B ";

struct ProgramCase {
  const char* name;
  std::string arguments;
  int code;
  std::string text;
};

class Programs : public testing::TestWithParam<ProgramCase> {};

TEST_P(Programs, EndAsTheyShould) {
  // The message is wrapped at any space.
  const Ended ended = Shell()(with_r + "redlin " + GetParam().arguments +
                              " >all 2>&1; code=$?; tr -s ' \\n' ' ' <all; exit $code");
  EXPECT_ENDED(ended, GetParam().code, GetParam().text);
}

const std::string release_by_token =
    R"sh( --clients 2 --client 't=$(od -An -N12 -tx1 /dev/urandom | tr -d " "); test "$(r set lock $t nx px 9000)" = OK || exit 0; )sh";
const std::string unsafe_release =
    release_by_token +
    R"sh(test "$(r get lock)" = $t || exit 0; gone=$(r getdel lock); test ${gone:-$t} = $t')sh";
const std::string pop_then_push =
    R"sh( --setup 'r rpush a x' --client 'r rpush b $(r lpop a)' --check 'test $(($(r llen a) + $(r llen b))) = 1')sh";

INSTANTIATE_TEST_SUITE_P(
    Each, Programs,
    testing::ValuesIn(std::vector<ProgramCase>{
        {"LostUpdateIsFound", "explore" + lost_update, 1, "The check exited with status 1"},
        {"LostUpdateIsSampled", "run --seed 1 --rounds 40" + lost_update, 1, "program-failed"},
        {"LostUpdateIsSampledOnARealServer",
         "run --seed 1 --rounds 40 --spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir}'" +
             lost_update,
         1, "program-failed"},
        {"IncrementIsProved", "explore --client 'r incr n' --clients 3 --check 'test $(r get n) = 3'", 0,
         "all interleavings of 3 clients"},
        {"IncrementPassesASample",
         "run --rounds 4 --client 'r incr n' --clients 3 --check 'test $(r get n) = 3'", 0, "4 schedules"},
        {"CopiesMayDiffer",
         R"sh(explore --clients 3 --client 'n=$(r incr n); test $REDLIN_CLIENT$n != 31 || { echo "third <first>"; exit 4; }')sh",
         1, "output third <first>"},
        {"LeaseRunsOut", "explore" + unsafe_release, 1, "9001 ms passed"},
        {"LeaseOutlastsTheStall", "explore --stall 8s" + unsafe_release, 0, "random tokens"},
        {"CrashLosesAJob", "explore --crashes 1" + pop_then_push, 1, "program-failed"},
        {"CrashIsSampled", "run --seed 1 --rounds 60 --crashes 1" + pop_then_push, 1, "program-failed"},
        {"NoCrashLosesNoJob", "explore" + pop_then_push, 0, "no crashes"},
        {"RetryRepeats",
         "explore --crashes 1 --client 'r incr n || r incr n' --check 'test 0$(r get n) -le 1'", 1,
         "which did run"},
        {"EachPickIsTried", "explore --setup 'r sadd s a b c' --client 'test $(r spop s) != c'", 1,
         "no race is needed"},
        {"HandshakeKeepsTheDatabase",
         "explore --client 'r -n 2 set k 1' --check 'test $(r -n 2 get k)$(r exists k) = 10'", 0, "Pass"},
        {"BlockedPopIsServed", "explore --client 'r blpop q 0 | grep x' --client 'r rpush q x'", 0, "Pass"},
        {"BlockedPopTimesOut", "run --rounds 1 --client 'r blpop q 0.05'", 0, "Pass"},
        {"MessagesArrive",
         "run --rounds 2 --client 'r subscribe c >got & until grep -q hi got; do r publish c hi; sleep 0.01; "
         "done; rm got'",
         0, "Pass"},
        {"SleepPassesOnTheServer",
         "run --rounds 1 --client 'r set k 1 px 50; sleep 0.1; test $(r exists k) = 0'", 0, "Pass"},
        {"UnconfirmedFailureIsUndecided",
         "explore --time 1s --client 'r set k 1 px 50; sleep 0.1; test $(r exists k) = 0'", 3,
         "ran together"},
        {"VaryingAmountIsNamed", "explore --time 1s --client 'r incrby n $$'", 3, "sent incrby n"},
        {"DateIsNamed", "explore --time 1s --client 'r set seen $(date +%s)'", 3, "holds a date"},
        {"TimerIsNoProof", "explore --time 2s --client 'r set a 1 & sleep 0.2; r set b 1; wait'", 3,
         "still unanswered"},
        {"UnmodelledCommandIsUndecided", "run --client 'r pfadd h 1'", 3, "--spawn"},
        {"NeverConnects", "run --client true", 2, "client 1 never connected"},
        {"NeverConnectsInExplore", "explore --client true", 2, "client 1 never connected"},
        {"CommandIsMissing", "run --client no-such-program", 2, "not found"},
        {"SetupFails", "explore --setup 'echo broken; exit 3' --client 'r incr n'", 2,
         "status 3, and never connected. It printed: broken"},
        {"Hangs", "run --patience 300ms --client 'r blpop q 0'", 3, "client 1 was blocked in blpop q 0"},
        {"HangsInExplore", "explore --patience 300ms --client 'sleep 100'", 3, "had never connected"},
        {"PrintsWithoutEnd", "run --time 300ms --client yes", 3, "the time ran out"},
        {"SharedServerIsRefused", "run --client true --target redis://127.0.0.1:1", 2, "--spawn"},
        {"CheckNeedsAClient", "run --check true", 2, "need a --client"},
        {"ThreadsRace",
         "run --seed 1 --rounds 30 --client '" + python +
             REDLIN_SOURCE_DIR "/tests/applications/threaded_test.py'",
         1, "AssertionError"},
    }),
    [](const auto& each) { return each.param.name; });

TEST(ProgramFailure, IsFollowedAgainAndConfirmsAFix) {
  const Shell shell;
  const std::string examples =
      "cp " REDLIN_SOURCE_DIR "/examples/programs/python/* .; cp buy_broken.py buy.py; ";
  const std::string programs = " --setup '" + python + "seed.py' --client '" + python +
                               "buy.py' --clients 2 --check '" + python + "check.py'";
  EXPECT_ENDED(shell(examples + "redlin explore" + programs +
                     " >first; sed -n 's/^  replay *//p' first >again; cat first"),
               0, "sold 2 of 1");
  EXPECT_EQ(read_file(shell.folder().path("redlin-out/program-failed.schedule")),
            "redlin schedule 1\n1 GET\n2 GET\n2 SET\n2 INCRBY\n1 SET\n1 INCRBY\n");
  EXPECT_ENDED(shell("redlin check redlin-out/program-failed.jsonl"), 0, "Pass");
  EXPECT_ENDED(shell("sh again"), 1, "after 2 switches");
  EXPECT_ENDED(shell("cp buy_fixed.py buy.py; sh again"), 0, "sent other");
  EXPECT_ENDED(shell("redlin explore" + programs), 0, "all interleavings");
}

TEST(ProgramFailure, IsShrunkToTheFewestSwitches) {
  // Perl starts faster than Python, and its one connection makes each switch one between clients.
  const std::string client = R"perl(use IO::Socket::INET;
my $server = IO::Socket::INET->new("$ENV{REDIS_HOST}:$ENV{REDIS_PORT}");
sub ask { print $server "@_\r\n"; my $line = <$server>; $line =~ /^\$\d/ ? <$server> + 0 : 0 }
ask("INCR other") for 1 .. 6;
ask("SET n", ask("GET n") + 1);
ask("INCR other") for 1 .. 6;)perl";
  EXPECT_ENDED(
      Shell()(
          with_r + "cat >client.pl <<'END'\n" + client +
          "\nEND\nredlin run --seed 1 --rounds 50 --shrink-time 200s --clients 2 --client 'perl client.pl' "
          "--check 'test $(r get n) = 2'"),
      1, "after 2 switches");
}

TEST(ScheduleFile, NamesItsMistakes) {
  const Shell shell;
  const auto follow = [&](const std::string& text) {
    return shell("printf '" + text +
                 "' >s; redlin run --client 'redis-cli -p $REDIS_PORT incr n' --follow s");
  };
  EXPECT_ENDED(follow(R"(\357\273\277redlin schedule 1\r\n\r\n# a note\r\nwait 5\r\n1 incr\r\n)"), 0,
               "each step");
  EXPECT_ENDED(follow("{}"), 2, "s:1: a schedule starts with");
  EXPECT_ENDED(follow(R"(redlin schedule 1\n2 GET)"), 2, "s:2: the client must be from 1 to 1");
  EXPECT_ENDED(follow(R"(redlin schedule 1\n1 GET twice)"), 2, "s:2: twice was not expected");
  EXPECT_ENDED(follow(R"(redlin schedule 1\nwait -1)"), 2, "s:2: the wait must be");
}

TEST(Supervisor, LetsNothingOutliveRedlin) {
  for (const int signal : {SIGKILL, SIGINT}) {
    const Shell shell;
    const pid_t redlin = shell.start(
        R"(exec $REDLIN run --time 60s --patience 60s --client '(setsid sh -c "echo \$\$ >daemon; exec sleep 100" &); sleep 100')");
    const std::string path = shell.folder().path("daemon");
    ASSERT_TRUE(
        eventually([&] { return access(path.c_str(), F_OK) == 0 && read_file(path).ends_with('\n'); }));
    const pid_t daemon = std::stoi(read_file(path));
    EXPECT_EQ(kill(daemon, 0), 0);
    kill(redlin, signal);
    EXPECT_EQ(shell.wait_for(redlin).code, signal == SIGINT ? 3 : 128 + signal);
    EXPECT_TRUE(eventually([&] { return kill(daemon, 0) != 0; }));
  }
}

}  // namespace
}  // namespace redlin::test
