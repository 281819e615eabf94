// One entry for each cause, which names only the commands to blame, and allow files that are made of those.
#include <set>
#include <tuple>

#include <gmock/gmock.h>

#include "histories/format/history_file.h"
#include "tests/harness/triage/faulty_target.h"

namespace redlin::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::vector<std::string> names_sent_in(const std::string& path) {
  std::vector<std::string> names;
  for (const Operation& operation : read_history(path).operations) names.emplace_back(operation.command[0]);
  return names;
}

TEST(Cause, ThreeUnrelatedFaultsAreThreeEntries) {
  FaultyTarget target({{lset_stores_wrong_value, miscounting("HLEN"), scard_aborts_watchers}});
  const TempDir out;
  const Report report = search_on(target, going_on(out, 2500));
  ASSERT_THAT(identities_of(report.anomalies),
              ElementsAre("wrong-reply HLEN", "wrong-reply LSET", "watch-aborts-on-read SCARD"));
  EXPECT_THAT(report.anomalies[1].also_through, testing::Contains("LRANGE"));
  EXPECT_THAT(report.anomalies[1].also_through, testing::Not(testing::Contains("LSET")));
  EXPECT_EQ(files_in(out), 3);
}

TEST(Cause, OfAWrongValueIsTheWriteWhateverSeesIt) {
  FaultyTarget target({{lset_stores_wrong_value}});
  std::vector<Program> programs;
  for (const Command& witness : std::vector<Command>{
           {"LINDEX", "key:l", "0"}, {"LPOS", "key:l", "b"}, {"LREM", "key:l", "0", "b"}, {"RPOP", "key:l"}})
    programs.push_back(in_turn({{"RPUSH", "key:l", "a"}, {"LSET", "key:l", "0", "b"}, witness}));
  const TempDir out;
  const Report report = run_rounds(target, rounds_of(target, programs), going_on(out, 4));
  ASSERT_THAT(identities_of(report.anomalies), ElementsAre("wrong-reply LSET"));
  EXPECT_THAT(report.anomalies[0].also_through, testing::IsSupersetOf({"LINDEX", "LPOS", "LREM", "RPOP"}));
  EXPECT_EQ(report.anomalies[0].occurrences, 4U);
}

TEST(Cause, OfAWatchFaultThatAnyWriteShowsIsNoCommand) {
  FaultyTarget target({{{"WATCH", 2, "return redis.status_reply('OK')"}}});
  std::vector<Program> programs;
  for (const Command& write : std::vector<Command>{{"SET", "key:a", "1"},
                                                   {"HSET", "key:a", "f", "1"},
                                                   {"INCR", "key:a"},
                                                   {"ZADD", "key:a", "1", "m"}})
    programs.push_back(in_turn({{"WATCH", "key:a"}, write, {"MULTI"}, {"EXEC"}}));
  const TempDir out;
  const Report report = run_rounds(target, rounds_of(target, programs), going_on(out, 4));
  ASSERT_THAT(identities_of(report.anomalies), ElementsAre("watch-misses-write"));
  EXPECT_THAT(report.anomalies[0].also_through, ElementsAre("HSET", "INCR", "SET", "ZADD"));
}

TEST(Cause, LeavesOutWhatOnlySetsUpOrLooksAtGroupsFieldsAndProtocols) {
  const std::vector<Command> pending = {{"XADD", "key:x", "1", "f", "v"},
                                        {"XGROUP", "CREATE", "key:x", "g1", "0"},
                                        {"XREADGROUP", "GROUP", "g1", "ann", "STREAMS", "key:x", ">"}};
  const auto after_pending = [&](std::vector<Command> commands) {
    commands.insert(commands.begin(), pending.begin(), pending.end());
    return commands;
  };
  const Command set{"HSET", "key:h", "f", "1"};
  const std::vector<std::tuple<std::string, std::vector<Command>, std::string>> cases = {
      {"trim-loses-pending", after_pending({{"XTRIM", "key:x", "MAXLEN", "0"}, {"XACK", "key:x", "g1", "1"}}),
       "wrong-reply XTRIM"},
      {"claim-ignores-idle-time", after_pending({{"XCLAIM", "key:x", "g1", "bob", "1000000", "1"}}),
       "wrong-reply XCLAIM"},
      {"resp2-inside-exec",
       {{"HELLO", "3"}, {"ZADD", "key:z", "1", "m"}, {"MULTI"}, {"ZSCORE", "key:z", "m"}, {"EXEC"}},
       "wrong-reply-type HELLO"},
      {"field-deadline-survives-write",
       {set,
        {"HPEXPIRE", "key:h", "900000", "FIELDS", "2", "f", "g"},
        set,
        {"HPTTL", "key:h", "FIELDS", "1", "f"}},
       "wrong-reply HPEXPIRE, HSET"},
      {"watch-misses-field-deadline",
       {set, {"WATCH", "key:h"}, {"HGETEX", "key:h", "EX", "900", "FIELDS", "1", "f"}, {"MULTI"}, {"EXEC"}},
       "watch-misses-write HPEXPIRE"}};
  for (const auto& [bug, commands, identity] : cases) {
    FaultyTarget target({.bug = bug});
    const TempDir out;
    const Report report = run_rounds(target, rounds_of(target, {in_turn(commands)}), going_on(out, 1));
    EXPECT_THAT(identities_of(report.anomalies), ElementsAre(identity)) << bug;
  }
}

TEST(Cause, EachCrashAndHangIsAnEntryWithAFewCommandsOfOneClient) {
  FaultyTarget target({.paints = {breaking_at(kinds::server_crash, "HSET", Integer{0}),
                                  breaking_at(kinds::server_crash, "SREM", Integer{1}),
                                  breaking_at(kinds::server_hang, "ZREM", Integer{1})}});
  const TempDir out;
  const Report report = search_on(target, going_on(out, 600));
  EXPECT_THAT(identities_of(report.anomalies),
              ElementsAre("server-crash HSET", "server-crash SREM", "server-hang ZREM"));
  for (const Anomaly& anomaly : report.anomalies) {
    const History history = read_history(anomaly.history);
    EXPECT_EQ(history.program->clients.size(), 1U) << identity_of(anomaly);
    EXPECT_EQ(history.operations.size(), 2U) << identity_of(anomaly);
  }
  EXPECT_EQ(files_in(out), 3);
}

// After an SMOVE, HLEN miscounts until the server restarts, or else until that connection is closed.
class TargetWithState final : public FaultyTarget {
 public:
  explicit TargetWithState(bool is_on_connection) : FaultyTarget({}), is_on_connection_(is_on_connection) {}

  Recording play(const Round& round) override {
    Recording recording = FaultyTarget::play(round);
    for (Operation& operation : recording.history.operations) {
      const std::uint64_t holder = is_on_connection_ ? operation.client : 0;
      if (is_word(operation.command[0], "SMOVE")) spoiled_.insert(holder);
      if (is_word(operation.command[0], "HLEN") && spoiled_.contains(holder)) operation.reply = Integer{-7};
    }
    return recording;
  }
  void drop_connections() override {
    if (is_on_connection_) spoiled_.clear();
  }
  bool request_restart() override { return must_restart_ = true; }
  bool recover() override {
    if (std::exchange(must_restart_, false) || is_on_connection_) spoiled_.clear();
    return true;
  }

 private:
  bool is_on_connection_;
  bool must_restart_ = false;
  std::set<std::uint64_t> spoiled_;
};

TEST(Cause, IncludesTheEarlierRoundThatItNeeds) {
  std::vector<Program> programs(12, in_turn({{"SET", "key:a", "1"}, {"GET", "key:a"}}));
  programs[3] = in_turn({{"SADD", "key:s", "m"}, {"SMOVE", "key:s", "key:t", "m"}, {"SCARD", "key:t"}});
  programs.back() = in_turn({{"HSET", "key:h", "f", "1"}, {"HLEN", "key:h"}});
  for (const bool is_on_connection : {false, true}) {
    SCOPED_TRACE(is_on_connection ? "on a connection" : "in the server");
    TargetWithState target(is_on_connection);
    const TempDir out;
    const Report report = run_rounds(target, rounds_of(target, programs), going_on(out, programs.size()));
    ASSERT_EQ(report.anomalies.size(), 1U);
    EXPECT_THAT(report.anomalies[0].sentence, HasSubstr("earlier round"));
    EXPECT_THAT(names_sent_in(report.anomalies[0].history), ElementsAre("SMOVE", "HLEN"));
    EXPECT_EQ(files_in(out), 1);
  }
}

TEST(Cause, ThatNeverShowsAgainSaysSo) {
  bool has_failed = false;
  FaultyTarget target({.paints = {[&](Recording& recording) {
                         if (!std::exchange(has_failed, true))
                           recording.history.operations[0].reply = Integer{-7};
                       }}});
  const TempDir out;
  const Report report =
      run_rounds(target, rounds_of(target, {in_turn({{"HLEN", "key:h"}})}), going_on(out, 1));
  ASSERT_THAT(identities_of(report.anomalies, true), ElementsAre("wrong-reply HLEN"));
  EXPECT_THAT(report.anomalies[0].sentence, HasSubstr("did not fail alone"));
  EXPECT_EQ(report.anomalies[0].reproduction.value().failures, 0U);
}

TEST(WrittenAllowFile, PassesAnotherSeedAndFailsOnAnotherFaultOfItsKinds) {
  const AddedFaults faults{{lset_stores_wrong_value, miscounting("HLEN")}};
  FaultyTarget target(faults);
  const TempDir out;
  extend_allow_file(search_on(target, going_on(out, 600)), out.path("allow"));
  EXPECT_THAT(read_file(out.path("allow")), testing::Not(testing::ContainsRegex("\\*:")));

  RunOptions options = going_on(out, 400, 2);
  options.allow = AllowList::read(out.path("allow"));
  EXPECT_EQ(search_on(target, options).outcome(), Outcome::pass);

  AddedFaults more = faults;
  more.commands.insert(more.commands.end(), {miscounting("ZCARD"), hset_stores_wrong_value});
  FaultyTarget worse(more);
  EXPECT_THAT(identities_of(search_on(worse, options).anomalies, true),
              UnorderedElementsAre("wrong-reply HSET", "wrong-reply ZCARD"));
}

Report run_allowing(const AddedFaults& faults, const Program& program, std::string_view allow_file) {
  FaultyTarget target(faults);
  const TempDir out;
  RunOptions options = going_on(out, 1);
  options.allow = AllowList::parse(allow_file, "allow");
  return run_rounds(target, rounds_of(target, {program}), options);
}

// The round has no GET, but the experiments put one in the place of its STRLEN.
TEST(AllowedAnomaly, HidesNoCrashThatItsExperimentsMeet) {
  const AddedFaults faults{{miscounting("STRLEN")}, {breaking_at(kinds::server_crash, "GET", Null{})}};
  const Report report = run_allowing(faults, in_turn({{"STRLEN", "key:a"}}), "wrong-reply STRLEN: known");
  EXPECT_THAT(identities_of(report.anomalies, true), ElementsAre("server-crash GET"));
}

TEST(OldAllowFile, IsToldTheLineThatReplacesAnEntry) {
  const Program program =
      in_turn({{"RPUSH", "key:l", "a"}, {"LSET", "key:l", "0", "b"}, {"LPOS", "key:l", "b"}});
  const Report report = run_allowing({{lset_stores_wrong_value}}, program, "wrong-reply LPOS: ticket 12");
  EXPECT_EQ(report.outcome(), Outcome::anomaly);
  ASSERT_EQ(report.anomalies.size(), 1U);
  EXPECT_EQ(report.anomalies[0].allow_hint, "wrong-reply LSET: ticket 12");
  for (const std::string& file : {report.anomalies[0].allow_hint, std::string("wrong-reply *: any")})
    EXPECT_EQ(run_allowing({{lset_stores_wrong_value}}, program, file).outcome(), Outcome::pass) << file;
}

TEST(OldAllowFile, EntryWithoutCommandsAllowsNoFaultOfOneCommand) {
  EXPECT_EQ(run_allowing({{miscounting("HLEN")}}, in_turn({{"HLEN", "key:h"}}), "wrong-reply: any").outcome(),
            Outcome::anomaly);
}

}  // namespace
}  // namespace redlin::test
