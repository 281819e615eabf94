// The engine on one thread.
#include <gtest/gtest.h>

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

std::vector<Conversation> conversations() {
  std::vector<Conversation> all;
  std::istringstream lines(read_file(REDLIN_SOURCE_DIR "/tests/impl/conversations.txt"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# ")) {
      all.push_back({line});
    } else if (!all.empty()) {
      all.back().transcript += line + "\n";
    }
  }
  return all;
}

TEST(Engine, AnswersAsRedisDoes) {
  for (const auto& [title, transcript] : conversations())
    EXPECT_EQ(first_difference(transcript), "") << title;
}

TEST(Engine, EachPlantedBugBreaksItsConversation) {
  std::set<Bug> shown{Bug::applied_twice, Bug::reply_misrouted,       Bug::torn_command, Bug::torn_exec,
                      Bug::torn_script,   Bug::watch_check_races_exec};  // These have races of their own.
  for (const auto& [title, transcript] : conversations()) {
    if (!title.ends_with(']')) continue;
    const std::size_t name = title.find('[') + 1;
    const Bug bug = impl::find_bug(title.substr(name, title.size() - 1 - name)).value();
    EXPECT_NE(first_difference(transcript, bug), "") << title;
    shown.insert(bug);
  }
  EXPECT_EQ(shown.size(), impl::planted_bugs().size());
}

TEST(Engine, HandlesEveryCommandOfTheTable) {
  const auto table = command_table();
  for (std::size_t row = 0; row < table.size(); ++row) {
    const bool container =
        row + 1 < table.size() && table[row + 1].name.starts_with(std::string(table[row].name) + " ");
    EXPECT_TRUE(container || impl::bindings_by_row()[row].handler != nullptr) << table[row].name;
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
