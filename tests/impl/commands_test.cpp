// The engine on one thread.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "impl/commands/call.h"
#include "tests/impl/transcript.h"
#include "tests/support/support.h"

namespace redlin::test {
namespace {

using impl::Bug;

struct Conversation {
  std::string title;
  std::string transcript;
};

// They are in the form that transcript.h describes, with the replies of Redis 8.8. A title may name, in
// brackets, the planted bug that must break its conversation.
std::vector<Conversation> conversations() {
  std::vector<Conversation> all;
  for (const auto& file :
       std::filesystem::directory_iterator(REDLIN_SOURCE_DIR "/tests/impl/conversations")) {
    const std::string text = read_file(file.path());
    std::istringstream lines(text.substr(text.find("\n# ") + 1));
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("# ")) {
        all.push_back({line});
      } else {
        all.back().transcript += line + "\n";
      }
    }
  }
  return all;
}

TEST(Engine, AnswersAsRedisDoes) {
  for (const auto& [title, transcript] : conversations())
    EXPECT_EQ(first_difference(transcript), "") << title;
}

TEST(Engine, EachPlantedBugBreaksItsConversation) {
  // These have races of their own.
  std::set<Bug> shown{
      Bug::applied_twice, Bug::entry_delivered_twice, Bug::reply_misrouted, Bug::torn_command,
      Bug::torn_exec,     Bug::torn_msetex,           Bug::torn_script,     Bug::watch_check_races_exec};
  for (const auto& [title, transcript] : conversations()) {
    if (!title.ends_with(']')) continue;
    const std::size_t name = title.find('[') + 1;
    const Bug bug = impl::find_bug(title.substr(name, title.size() - 1 - name)).value();
    EXPECT_NE(first_difference(transcript, bug), "") << title;
    shown.insert(bug);
  }
  for (const impl::BugInfo& planted : impl::planted_bugs())
    EXPECT_TRUE(shown.contains(planted.bug)) << planted.name;
}

TEST(Engine, HandlesExactlyTheCommandsOfItsRelease) {
  for (const CommandSpec& spec : command_table()) {
    if (is_container(spec)) continue;
    EXPECT_EQ(impl::bindings_by_row()[command_index(spec)].handler != nullptr, impl::is_served(spec))
        << spec.name;
  }
}

TEST(Engine, StoresStringsOfEverySizeInOneKey) {
  impl::Engine engine;
  impl::Session session(engine);
  impl::Random random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::string key(random.below(20), 'k');
    const std::string value(random.below(200), static_cast<char>('a' + (i % 26)));
    session.execute({i % 9 == 0 ? "DEL" : "TOUCH", key});
    session.execute({"SET", key, value});
    ASSERT_EQ(session.execute({"GET", key}), Reply(Bulk{value}));
  }
}

// Between pages, `add` and `remove` make the table double several times and then shrink again.
void expect_scan_to_miss_nothing(const std::string& scan, const std::string& add, const std::string& remove) {
  constexpr std::size_t lasting = 300;
  constexpr int passing_per_page = 400;
  impl::Engine engine;
  impl::Session session(engine);
  for (std::size_t i = 0; i < lasting; ++i) session.execute(typed(add + " lasting" + std::to_string(i)));
  std::set<std::string> seen;
  std::string cursor = "0";
  int page = 0;
  do {
    const Reply reply = *session.execute(typed(scan + " " + cursor + " MATCH lasting* COUNT 30"));
    cursor = reply.as<Array>()->at(0).as<Bulk>()->bytes;
    for (const Reply& name : *reply.as<Array>()->at(1).as<Array>()) seen.insert(name.as<Bulk>()->bytes);
    for (int i = 0; i < passing_per_page && page < 40; ++i) {
      session.execute(typed((page < 20 ? add : remove) + " passing" +
                            std::to_string((page % 20 * passing_per_page) + i)));
    }
    ++page;
  } while (cursor != "0");
  EXPECT_GT(page, 40);
  EXPECT_EQ(seen.size(), lasting);
}

TEST(Engine, ScanMissesNoKeyWhileTablesResize) { expect_scan_to_miss_nothing("SCAN", "INCR", "DEL"); }

TEST(Engine, ScanMissesNoMemberWhileASetResizes) {
  expect_scan_to_miss_nothing("SSCAN s", "SADD s", "SREM s");
}

TEST(Engine, ReclaimsExpiredKeysThatNobodyReads) {
  std::int64_t now_ms = 1000;
  impl::Engine engine({.clock_ms = [&] { return now_ms; }});
  impl::Session session(engine);
  for (int i = 0; i < 15'000; ++i)
    session.execute({"SET", std::to_string(i), "v", "PX", i < 10 ? "900" : "10"});
  now_ms += 11;
  EXPECT_NE(ask(session, "INFO keyspace").find("keys=15000,"), std::string::npos);
  EXPECT_TRUE(engine.reclaim_expired());
  EXPECT_FALSE(engine.reclaim_expired());
  EXPECT_NE(ask(session, "INFO keyspace").find("keys=10,"), std::string::npos);
}

TEST(Engine, ReclaimsAHashWhoseFieldsExpireUnread) {
  std::int64_t now_ms = 1000;
  impl::Engine engine({.clock_ms = [&] { return now_ms; }});
  impl::Session session(engine);
  ask(session, "HSETEX h PX 10 FIELDS 1 a 1; HSETEX h PX 20 FIELDS 1 b 2");
  for (const std::string_view keys : {"db0:keys=1,expires=0", "Keyspace\\r\\n\""}) {
    now_ms += 11;
    engine.reclaim_expired();
    EXPECT_NE(ask(session, "INFO keyspace").find(keys), std::string::npos) << now_ms;
  }
}

TEST(Engine, ExpiresManyFieldsEachAtItsOwnDeadline) {
  std::int64_t now_ms = 1000;
  impl::Engine engine({.clock_ms = [&] { return now_ms; }});
  impl::Session session(engine);
  impl::Random random(1);
  std::map<std::string, std::int64_t> deadlines;
  for (int turn = 0; turn < 5000; ++turn, ++now_ms) {
    std::erase_if(deadlines, [&](const auto& field) { return field.second < now_ms; });
    ASSERT_EQ(session.execute({"HLEN", "h"}), Reply(Integer{std::ssize(deadlines)})) << turn;
    const std::string field = std::to_string(random.below(300));
    if (turn % 100 == 99) ask(session, "COPY h copy; RENAME copy h");
    if (random.below(5) == 0) {
      session.execute({"HDEL", "h", field});
      deadlines.erase(field);
    } else {
      deadlines[field] = now_ms + 1 + static_cast<std::int64_t>(random.below(400));
      session.execute({"HSETEX", "h", "PXAT", std::to_string(deadlines[field]), "FIELDS", "1", field, "v"});
    }
  }
}

TEST(Engine, EstimatesTheMemoryOfEachKindFromItsElements) {
  for (const std::string_view add :
       {"APPEND k {}", "RPUSH k {}", "SADD k {}", "HSET k {} v", "ZADD k 1 {}", "XADD k * f {}"}) {
    impl::Engine engine;
    impl::Session session(engine);
    for (int i = 0; i < 100; ++i) ask(session, fmt::format(fmt::runtime(add), fmt::format("{:01000}", i)));
    EXPECT_NEAR(std::stod(ask(session, "MEMORY USAGE k")), 100'000, 5000) << add;
  }
}

TEST(Engine, RandomKeyReachesEveryLiveKeyAndNoOther) {
  for (const int lasting : {3, 100}) {
    std::int64_t now_ms = 1000;
    impl::Engine engine({.clock_ms = [&] { return now_ms; }});
    impl::Session session(engine);
    for (int i = 0; i < 2 * lasting; ++i)
      session.execute({"SET", std::to_string(i), "v", "PX", i < lasting ? "99" : "1"});
    now_ms += 2;
    std::set<int> seen;
    for (int i = 0; i < 30 * lasting; ++i)
      seen.insert(std::stoi(session.execute({"RANDOMKEY"})->as<Bulk>()->bytes));
    EXPECT_EQ(seen.size(), lasting);
    EXPECT_EQ(*seen.rbegin(), lasting - 1);
    EXPECT_EQ(session.execute({"DBSIZE"}), Reply(Integer{lasting}));
  }
}

TEST(Engine, OneSeedGivesTheSameFreeChoices) {
  const auto pops = [](std::uint64_t seed) {
    impl::Engine engine({.seed = seed});
    impl::Session session(engine);
    return ask(session, "SADD s a b c d e f g h i j; SPOP s 5; SRANDMEMBER s 3");
  };
  EXPECT_EQ(pops(1), pops(1));
  EXPECT_NE(pops(1), pops(2));
}

}  // namespace
}  // namespace redlin::test
