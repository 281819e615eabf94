#include "harness/report/output.h"

#include <filesystem>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "harness/report/allow.h"
#include "harness/report/merge.h"
#include "harness/report/summary.h"
#include "tests/checker/explain/cases.h"
#include "tests/support/support.h"

namespace redlin::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Anomaly bare_anomaly(std::string kind, std::vector<std::string> commands) {
  return {.kind = std::move(kind), .commands = std::move(commands), .sentence = "It happened."};
}

Report torn_exec_report() {
  Report report{.mode = "run", .target = "engine", .seed = 7, .operations = 120000};
  report.count("commits", 4000);
  report.add(anomaly_of(recorded("anomalies/torn-exec-two-reads.bad")));
  report.anomalies[0].history = "out/torn-exec.jsonl";
  report.anomalies[0].replay = "redlin replay out/torn-exec.jsonl";
  return report;
}

TEST(Terminal, ShowsOneColumnForEachClientWithTheExpectedReply) {
  EXPECT_THAT(to_terminal(torn_exec_report()), HasSubstr(R"(
  line    client 1                  client 2
     2    MULTI → OK
     3    SET left new → QUEUED
     4    SET right new → QUEUED
     5  ┌ EXEC → [OK, OK]
     6  │                           GET left → "new"
     7  │                           GET right → (nil) ✗
        │                           expected "new"
        │                           after SET right new (line 4)
        │                           other orders may allow other replies
        └
)"));
  EXPECT_THAT(to_terminal(torn_exec_report()), HasSubstr("replay    redlin replay out/torn-exec.jsonl\n"));
}

TEST(Terminal, HasColourOnlyWhenAskedFor) {
  EXPECT_THAT(to_terminal(torn_exec_report()), Not(HasSubstr("\x1b")));
  EXPECT_THAT(to_terminal(torn_exec_report(), {.colour = true}), HasSubstr("\x1b[31m"));
}

TEST(Terminal, ShowsAKillBetweenTheOperations) {
  Report report;
  report.add(anomaly_of(
      read_history(REDLIN_SOURCE_DIR "/tests/checker/explain/histories/script-halved-by-kill.jsonl")));
  EXPECT_THAT(to_terminal(report),
              testing::ContainsRegex("EVAL.*── kill -9 ──.*MGET pair:left pair:right →"));
}

TEST(Terminal, ShowsWhatEachClientAwaitedWhenTheServerDied) {
  History history;
  for (std::uint32_t client = 0; client < 2; ++client) {
    for (int count = 0; count < 30; ++count) {
      append(history, client, {"ECHO", fmt::format("from-{}-{}.", client, count)}, null_string);
      history.operations.back().reply.reset();
      history.operations.back().lost = true;
    }
  }
  Report report;
  report.add(make_anomaly(kinds::server_crash, "It died.", history));
  EXPECT_THAT(to_terminal(report), testing::ContainsRegex("from-0-0\\..*from-1-0\\."));
}

TEST(Timeline, GivesOnlyTheStatesThatItKnowsAfterALongPast) {
  const Anomaly anomaly = anomaly_of(long_history_with_stale_read(4000, 2));
  const auto change_of = [&](std::size_t from_end) {
    const auto& [key, before, after] = anomaly.timeline.operations.end()[-from_end].changes.at(0);
    return fmt::format("{}: {} to {}", key, before, after);
  };
  EXPECT_EQ(change_of(1), R"(name: "v3999" to "v3999")");
  EXPECT_EQ(change_of(2), "log: (not traced) to (not traced)");
  EXPECT_EQ(change_of(3), R"(hits: "3999" to "4000")");
}

TEST(Summary, HasTheFieldsThatPipelinesRead) {
  const auto summary = nlohmann::json::parse(to_json(torn_exec_report()));
  EXPECT_EQ(summary["version"], 1);
  EXPECT_EQ(summary["verdict"], "anomaly");
  EXPECT_EQ(summary["operations"], 120000);
  EXPECT_EQ(summary["anomalies"][0]["kind"], "torn-exec");
  EXPECT_EQ(summary["anomalies"][0]["history"], "out/torn-exec.jsonl");
  EXPECT_EQ(summary["anomalies"][0]["operations"], 6);
  EXPECT_EQ(summary["anomalies"][0]["line"], 7);
}

TEST(Junit, CountsFailuresErrorsAndAllowedAnomalies) {
  Report report = torn_exec_report();
  report.add(bare_anomaly("watch-aborts-on-noop", {"SETNX"}));
  report.count_undecided("out of time");
  AllowList::parse("watch-aborts-on-noop SETNX: harmless", "allow").apply(report);
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(to_junit(report).c_str()));
  const pugi::xml_node suite = document.child("testsuites").child("testsuite");
  for (const char* count : {"failures", "errors", "skipped"})
    EXPECT_EQ(suite.attribute(count).as_int(), 1) << count;
  EXPECT_EQ(suite.attribute("tests").as_int(), 3);
}

TEST(Outputs, KeepHostileBytesAsTextAndHidePasswords) {
  const Report report = hostile_report();
  for (const std::string& text :
       {to_terminal(report), to_json(report), to_junit(report), to_markdown(report), to_html(report)}) {
    for (const char* unsafe : {"\x1b", "\x07", "\xff", "\r", "\xc2\x9b", "\xe2\x80\xae", "hunter2"}) {
      EXPECT_EQ(text.find(unsafe), std::string::npos) << text.substr(0, 40);
    }
  }
  EXPECT_THAT(to_html(report), Not(HasSubstr("<img")));
  EXPECT_THAT(to_junit(report), Not(testing::AnyOf(HasSubstr("<img"), HasSubstr("\xef\xbf\xbf"))));
  EXPECT_TRUE(pugi::xml_document().load_string(to_junit(report).c_str()));
  const std::string markdown = to_markdown(report);
  const std::string heading = markdown.substr(0, markdown.find('\n'));
  EXPECT_THAT(heading, HasSubstr(R"(\<img src=x onerror=alert(1)\>\]\]\>\`\`\`)"));
  EXPECT_THAT(heading, Not(testing::AnyOf(HasSubstr("@team"), HasSubstr("http://"))));
  EXPECT_THAT(markdown, HasSubstr("\n````text\n"));
}

TEST(Outputs, StaySmallForLongHistoriesAndManyAnomalies) {
  Report report;
  const Anomaly example = anomaly_of(long_history_with_stale_read(2000, 2));
  for (int number = 0; number < 100; ++number) {
    Anomaly anomaly = example;
    anomaly.commands = {std::to_string(number)};
    report.add(std::move(anomaly));
  }
  EXPECT_LT(to_html(report).size(), 2'000'000U);
  EXPECT_LT(to_markdown(report).size(), 65'536U);
}

Report compared_report() {
  Report report = torn_exec_report();
  report.baseline = "redis://old";
  Anomaly& torn = report.anomalies[0];
  torn.also_through = {"HSET", "SADD"};
  torn.on_baseline = {.runs = 2000};
  torn.reproduction = {.runs = 50};
  torn.allow_hint = "torn-exec EXEC: tracked";
  torn.steps = "redis-cli <<'END'\nGET \x1b\nEND\n";
  Anomaly known = bare_anomaly("server-crash", {"LPOS"});
  known.known = true;
  report.add(known);
  report.fixed.push_back(bare_anomaly("stale-read", {"GET"}));
  return report;
}

TEST(Outputs, TellNewFromKnownAndFixed) {
  const Report report = compared_report();
  for (const char* line :
       {"1 new anomaly, 1 known, 1 fixed: redlin run", "also      through HSET, SADD\n",
        "baseline  passed 2,000 runs\n", "0 of 50 runs: the case does not reproduce alone\n",
        "your entry no longer matches; the new line is: torn-exec EXEC: tracked\n",
        "export    redlin export out/torn-exec.jsonl --as python\n", "known     server-crash LPOS\n",
        "fixed     stale-read GET\n"}) {
    EXPECT_THAT(to_terminal(report), HasSubstr(line));
  }
  EXPECT_THAT(to_markdown(report),
              testing::EndsWith(
                  "```sh\nredis-cli <<'END'\nGET \\x1b\nEND\n```\n\n### Known\n\n- server-crash LPOS\n\n"
                  "### Fixed\n\n- stale-read GET\n"));
  EXPECT_THAT(to_junit(report), HasSubstr(R"(tests="3" failures="1" errors="0" skipped="1")"));
}

TEST(Summary, IsReadBackWithOrWithoutTheLaterFields) {
  const TempDir folder;
  write_report(compared_report(), folder.path("out"));
  EXPECT_EQ(to_json(read_summary(folder.path("out/summary.json"))), to_json(compared_report()));

  auto old = nlohmann::json::parse(to_json(compared_report()));
  for (const char* field : {"baseline", "known", "fixed"}) old.erase(field);
  for (const char* field : {"also_through", "on_baseline", "known", "allow_hint", "steps"})
    old["anomalies"][0].erase(field);
  EXPECT_EQ(read_summary(folder.write("summary.json", old.dump())).outcome(), Outcome::anomaly);
}

TEST(Outputs, NameEachOfAHundredCausesAndDetailTheFirstFew) {
  Report report;
  Anomaly anomaly = torn_exec_report().anomalies[0];
  for (int number = 100; number < 200; ++number) {
    anomaly.commands = {fmt::format("C{}", number)};
    report.add(anomaly);
  }
  for (const auto& [text, detailed] : {std::pair(to_terminal(report), 3), {to_markdown(report), 10}}) {
    for (const Anomaly& each : report.anomalies) EXPECT_THAT(text, HasSubstr(identity_of(each)));
    int tables = 0;
    for (std::size_t at = 0; (at = text.find("✗", at + 1)) != std::string::npos;) ++tables;
    EXPECT_EQ(tables, detailed);
  }
}

TEST(Report, KeepsEachAnomalyOnceAndTheWorstFirst) {
  Report report;
  report.add(bare_anomaly("wrong-error-code", {"INCR"}));
  report.add(bare_anomaly("watch-aborts-on-noop", {"SREM"}));
  report.add(bare_anomaly("torn-exec", {"EXEC"}));
  EXPECT_TRUE(report.add(torn_exec_report().anomalies[0]));
  EXPECT_FALSE(report.add(bare_anomaly("torn-exec", {"EXEC"})));
  ASSERT_EQ(report.anomalies.size(), 3U);
  EXPECT_EQ(report.anomalies[0].history, "out/torn-exec.jsonl");
  EXPECT_EQ(report.anomalies[0].occurrences, 3U);
  EXPECT_EQ(report.anomalies[2].kind, "wrong-error-code");
}

TEST(AllowFile, AcceptsItsEntriesAloneAndListsThoseNotSeen) {
  Report report;
  report.add(bare_anomaly("torn-command", {"EXISTS", "RENAME"}));
  report.add(bare_anomaly("watch-aborts-on-noop", {"SETNX"}));
  const auto list = AllowList::parse(
      "\xEF\xBB\xBF# Ours\r\n\r\n  Torn-Command\trename : see: the tracker\r\n"
      "watch-aborts-on-noop *: harmless\nscript-cache-wrong script  exists, EVALSHA: per connection",
      "allow");
  list.apply(report);
  EXPECT_EQ(report.outcome(), Outcome::pass);
  EXPECT_EQ(report.anomalies[0].allowed_because, "see: the tracker");
  EXPECT_THAT(report.unmatched_allowances, ElementsAre("script-cache-wrong EVAL, SCRIPT EXISTS"));
  report.add(bare_anomaly("torn-command", {"MGET", "MSET"}));
  list.apply(report);
  EXPECT_EQ(report.outcome(), Outcome::anomaly);
}

TEST(AllowFile, AcceptsANarrowerKindUnderTheBroaderOneAlone) {
  const std::vector<std::string> commands{"RPUSH"};
  EXPECT_TRUE(
      AllowList::parse("blocked-client-not-woken RPUSH: old", "allow").allows("waiter-overtaken", commands));
  EXPECT_FALSE(
      AllowList::parse("waiter-overtaken RPUSH: new", "allow").allows("blocked-client-not-woken", commands));
}

TEST(AllowFile, NamesTheLineOfAMistake) {
  for (const auto& [line, message] : {std::pair("torn-exec EXEC", "needs a reason"),
                                      {"torn-exec EXEC: ", "needs a reason"},
                                      {"torn-exce: typo", "torn-exce is not a kind"},
                                      {"torn-command MGET MSET: why", "put commas between"}}) {
    const std::string text = fmt::format("# Ours\n{}\n", line);
    EXPECT_THAT([&] { AllowList::parse(text, "allow"); },
                ThrowsMessage<InputError>(testing::AllOf(HasSubstr("allow:2: "), HasSubstr(message))));
  }
}

TEST(AllowFile, WrittenFromARunNamesEachCauseAndKeepsEdits) {
  const TempDir folder;
  const std::string path = folder.write("allow", "stale-read *: replicas lag");
  Report report;
  report.add(bare_anomaly("watch-aborts-on-noop", {"SETNX"}));
  for (int i = 0; i < 10; ++i) report.add(bare_anomaly("watch-aborts-on-read", {"SORT"}));
  report.add(bare_anomaly("wrong-reply", {"LPOS"}));
  report.add(bare_anomaly("stale-read", {"GET"}));
  for (const char* name : {"COPY", "SORT", "ZADD"}) report.add(bare_anomaly("unexpected-error", {name}));
  report.add(bare_anomaly("watch-misses-expiry", {}));
  extend_allow_file(report, path);
  const std::string written = read_file(path);
  EXPECT_THAT(written, testing::StartsWith("stale-read *: replicas lag\n"));
  EXPECT_EQ(std::ranges::count(written, '*'), 1);
  extend_allow_file(report, path);
  EXPECT_EQ(read_file(path), written);

  const AllowList list = AllowList::read(path);
  using Names = std::vector<std::string>;
  EXPECT_TRUE(list.allows("watch-aborts-on-noop", Names{"SETNX"}));
  EXPECT_FALSE(list.allows("watch-aborts-on-noop", Names{"SREM"}));
  EXPECT_TRUE(list.allows("watch-misses-expiry", Names{}, true));
  EXPECT_FALSE(list.allows("watch-misses-expiry", Names{"GETEX"}, true));
  EXPECT_TRUE(list.allows("wrong-reply", Names{"LPOS", "RPUSH"}));
  EXPECT_TRUE(list.allows("unexpected-error", Names{"ZADD"}));
  EXPECT_FALSE(list.allows("unexpected-error", Names{"GET"}));
  EXPECT_FALSE(list.allows("wrong-reply", Names{"GET"}));
  EXPECT_TRUE(list.allows("watch-aborts-on-read", Names{"SORT"}));
  EXPECT_FALSE(list.allows("watch-aborts-on-read", Names{"GET"}));
  EXPECT_FALSE(list.allows("torn-exec", Names{"EXEC"}));
}

// Each shard finds the torn EXEC, and the last a stale read too. They are written as if on other machines.
std::vector<std::string> write_shards(const TempDir& folder) {
  std::vector<std::string> paths;
  for (int number = 1; number <= 4; ++number) {
    Report shard = torn_exec_report();
    shard.shards = {fmt::format("{}/4", number)};
    if (number == 4) shard.add(anomaly_of(recorded("anomalies/stale-read.bad")));
    paths.push_back(folder.path(fmt::format("shard-{}", number)));
    write_report(shard, paths.back());
    replace_file(paths.back() + "/torn-exec.jsonl", fmt::format("of shard {}", number));
  }
  return paths;
}

TEST(Merge, GivesEachAnomalyOnceWithItsHistoryAndEvidence) {
  const TempDir folder;
  const Report merged = merge_reports(write_shards(folder), folder.path("all of them"));
  EXPECT_EQ(merged.operations, 480000U);
  EXPECT_EQ(merged.exercised.at(0).value, 16000U);
  EXPECT_TRUE(merged.undecided.empty());
  ASSERT_EQ(merged.anomalies.size(), 2U);
  const Anomaly& torn = merged.anomalies[0];
  EXPECT_EQ(torn.occurrences, 4U);
  EXPECT_EQ(explanation_size(torn), 6U);
  EXPECT_EQ(torn.history, folder.path("all of them/torn-exec.jsonl"));
  EXPECT_EQ(read_file(torn.history), "of shard 1");
  EXPECT_EQ(torn.replay, "redlin replay '" + torn.history + "'");
}

TEST(Merge, KeepsWhatIsKnownAndFixedApartFromWhatIsNew) {
  const TempDir folder;
  Anomaly known = bare_anomaly("wrong-reply", {"HLEN"});
  known.known = true;
  Report shard{.mode = "run"};
  shard.baseline = "redis://old";
  shard.add(known);
  shard.fixed = {bare_anomaly("wrong-reply", {"LLEN"})};
  write_report(shard, folder.path("one"));
  write_report(shard, folder.path("two"));
  const Report merged = merge_reports(std::vector{folder.path("one"), folder.path("two")}, "");
  EXPECT_EQ(merged.outcome(), Outcome::pass);
  EXPECT_EQ(merged.baseline, "redis://old");
  ASSERT_EQ(merged.anomalies.size(), 1U);
  EXPECT_TRUE(merged.anomalies[0].known);
  EXPECT_EQ(merged.anomalies[0].occurrences, 2U);
  ASSERT_EQ(merged.fixed.size(), 1U);
  EXPECT_EQ(identity_of(merged.fixed[0]), "wrong-reply LLEN");

  shard.anomalies = {bare_anomaly("wrong-reply", {"HLEN"})};
  write_report(shard, folder.path("new"));
  EXPECT_EQ(merge_reports(std::vector{folder.path("one"), folder.path("new")}, "").outcome(),
            Outcome::anomaly);
}

TEST(Merge, DoesNotPassWithAShardMissing) {
  const TempDir folder;
  write_report({.mode = "run", .shards = {"1/2"}}, folder.path("one"));
  EXPECT_EQ(merge_reports(std::vector{folder.path("one")}, "").outcome(), Outcome::undecided);
  write_report({.mode = "run", .shards = {"2/2"}}, folder.path("two"));
  EXPECT_EQ(merge_reports(std::vector{folder.path("one"), folder.path("two")}, "").outcome(), Outcome::pass);
}

TEST(Merge, RefusesRepeatsAndOtherFiles) {
  const TempDir folder;
  const std::vector<std::string> shards = write_shards(folder);
  std::filesystem::copy(shards[0], folder.path("copy"));
  const std::string summary = read_file(shards[0] + "/summary.json");
  for (const auto& [path, message] :
       {std::pair<std::string, std::string>(shards[0], "is given twice"),
        {folder.path("copy"), "repeats shard 1/4"},
        {folder.path("none"), "No such file"},
        {folder.write("other.json", "[1]"), "is not a summary"},
        {folder.write("cut.json", summary.substr(0, 100)), ":1: the file is cut short"},
        {folder.write("deep.json", std::string(100000, '[')), "nested too deeply"},
        {folder.write("new.json", R"({"format":"redlin-summary","version":2})"), "has version 2"}}) {
    const std::vector paths{shards[0], path};
    EXPECT_THAT([&] { merge_reports(paths, ""); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace redlin::test
