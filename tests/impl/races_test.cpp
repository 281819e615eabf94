// The engine on real threads. Each race checks an invariant that the correct engine keeps, and that a
// planted bug must break.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "tests/impl/transcript.h"

namespace redlin::test {
namespace {

using impl::Bug;
using impl::Session;

constexpr int racer_count = 4;

// One turn of one racer. False if it saw the invariant broken.
using Turn = std::function<bool(Session&, int racer, int turn)>;

bool invariant_holds(Bug bug, int turns, const Turn& take_turn) {
  impl::Engine engine({.bug = bug});
  std::atomic<bool> holds = true;
  {
    std::vector<std::jthread> racers;
    racers.reserve(racer_count);
    for (int racer = 0; racer < racer_count; ++racer) {
      racers.emplace_back([&, racer] {
        Session session(engine);
        for (int turn = 0; turn < turns && holds; ++turn) {
          if (!take_turn(session, racer, turn)) holds = false;
        }
      });
    }
  }
  return holds;
}

void expect_only_bug_breaks(Bug bug, const Turn& take_turn) {
  EXPECT_TRUE(invariant_holds(Bug::none, 3000, take_turn));
  // It stops at the first breach, which takes far fewer turns than this.
  EXPECT_FALSE(invariant_holds(bug, 10'000'000, take_turn));
}

bool pair_is_equal(const Reply& pair) { return pair.as<Array>()->at(0) == pair.as<Array>()->at(1); }

bool x_equals_y(Session& session) { return pair_is_equal(*session.execute({"MGET", "x", "y"})); }

TEST(Race, ExecIsAtomic) {
  const auto both = pipeline("MULTI; INCR x; INCR y; EXEC");
  expect_only_bug_breaks(Bug::torn_exec, [&](Session& session, int, int) {
    std::vector<Reply> replies;
    session.execute(both, replies);
    return pair_is_equal(replies.back()) && x_equals_y(session);
  });
}

TEST(Race, MsetIsAtomic) {
  expect_only_bug_breaks(Bug::torn_command, [](Session& session, int, int turn) {
    const std::string value = std::to_string(turn);
    session.execute({"MSET", "x", value, "y", value});
    return x_equals_y(session);
  });
}

TEST(Race, MsetexIsAtomic) {
  expect_only_bug_breaks(Bug::torn_msetex, [](Session& session, int, int turn) {
    const std::string value = std::to_string(turn);
    session.execute({"MSETEX", "2", "x", value, "y", value, "EX", "1000"});
    return x_equals_y(session);
  });
}

// Fresh scripts keep coming, so each path is taken again and again: a first run under all locks, declared
// keys alone, and a tentative run that is undone.
TEST(Race, ScriptsAreAtomicWhateverKeysTheyReach) {
  expect_only_bug_breaks(Bug::torn_script, [](Session& session, int racer, int turn) {
    const std::string version = " -- " + std::to_string(turn / 50);
    const std::string second = racer == 0 ? "KEYS[2]" : "ARGV[1]";
    const std::string script =
        "return {redis.call('INCR', KEYS[1]), redis.call('INCR', " + second + ")}" + version;
    const bool declares_both = racer == 0 || turn % 50 < 40;
    const Reply reply = *session.execute({"EVAL", script, "2", "x", declares_both ? "y" : "x", "y"});
    return pair_is_equal(reply) && x_equals_y(session);
  });
}

TEST(Race, WatchLosesNoUpdate) {
  expect_only_bug_breaks(Bug::watch_check_races_exec, [](Session& session, int, int) {
    session.execute({"WATCH", "x"});
    const Reply read = *session.execute({"GET", "x"});
    const std::string next = std::to_string(read.is<Bulk>() ? std::stoll(read.as<Bulk>()->bytes) + 1 : 1);
    ask(session, "MULTI; SET x " + next + "; INCR y; EXEC");
    return x_equals_y(session);
  });
}

TEST(Race, ARequestTakesEffectOnce) {
  expect_only_bug_breaks(Bug::applied_twice, [](Session& session, int racer, int turn) {
    return session.execute({"HINCRBY", "counts", std::to_string(racer), "1"}) == Reply(Integer{turn + 1});
  });
}

TEST(Race, AReplyGoesToItsOwnClient) {
  expect_only_bug_breaks(Bug::reply_misrouted, [](Session& session, int racer, int) {
    const std::string own = std::to_string(racer);
    session.execute({"SET", own, own});
    return session.execute({"GET", own}) == Reply(Bulk{own});
  });
}

// Each racer adds an entry before it reads, so there is always one for it, and nobody else acknowledges that.
TEST(Race, AGroupDeliversEachEntryOnce) {
  expect_only_bug_breaks(Bug::entry_delivered_twice, [](Session& session, int racer, int) {
    ask(session, "XGROUP CREATE s g 0 MKSTREAM; XADD s * f v");
    const Reply read =
        *session.execute(typed(fmt::format("XREADGROUP GROUP g {} COUNT 1 STREAMS s >", racer)));
    const Reply& entries = read.as<Array>()->at(0).as<Array>()->at(1);
    const std::string& id = entries.as<Array>()->at(0).as<Array>()->at(0).as<Bulk>()->bytes;
    return session.execute({"XACK", "s", "g", id}) == Reply(Integer{1});
  });
}

TEST(Race, WholeDatabaseCommandsSeeNoHalfStep) {
  EXPECT_TRUE(invariant_holds(Bug::none, 1000, [](Session& session, int racer, int turn) {
    const std::string number = std::to_string(turn % 50);
    if (racer > 0) session.execute({"MSET", "x" + number, "v", "y" + number, "v"});
    if (racer == 0) ask(session, turn % 10 == 0 ? "FLUSHALL" : "SWAPDB 0 1");
    if (racer == 1) ask(session, "WATCH x1 y2; MULTI; SELECT 1; SELECT 0; EXEC");
    return session.execute({"DBSIZE"})->as<Integer>()->value % 2 == 0;
  }));
}

// The transactions share no key, so only the messages themselves can keep them apart.
TEST(Race, TheMessagesOfTwoTransactionsNeverMix) {
  EXPECT_TRUE(invariant_holds(Bug::none, 1000, [](Session& session, int racer, int turn) {
    if (turn == 0) ask(session, "HELLO 3");
    const std::string transaction = fmt::format("MULTI; PUBLISH c {0}; INCR {0}; PUBLISH c {0}; EXEC", racer);
    std::vector<Reply> values;
    session.execute(pipeline(turn % 10 == 0 ? "UNSUBSCRIBE c; SUBSCRIBE c; CLIENT LIST" : transaction),
                    values);
    std::erase_if(values, [](const Reply& value) {
      return value.type != ReplyType::push || value.as<Array>()->front() != Reply(Bulk{"message"});
    });
    for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
      if (values[i] != values[i + 1]) return false;
    }
    return values.size() % 2 == 0;
  }));
}

// Each increment is published in its own step, so a read must follow just the messages that it counts.
TEST(Race, ASubscribersReplyKeepsItsPlaceAmongMessages) {
  impl::Engine engine;
  Session subscriber(engine);
  ask(subscriber, "HELLO 3; SUBSCRIBE c");
  const auto publish = [&] {
    Session session(engine);
    for (int turn = 0; turn < 1000; ++turn)
      session.execute({"EVAL", "return redis.call('PUBLISH', 'c', redis.call('INCR', KEYS[1]))", "1", "n"});
  };
  const std::jthread first(publish);
  const std::jthread second(publish);
  for (std::int64_t heard = 0; heard < 2000;) {
    std::vector<Reply> values;
    subscriber.execute(pipeline("INCRBY n 0"), values);
    for (const Reply& value : values) {
      if (value.type == ReplyType::push) {
        ASSERT_EQ(value.as<Array>()->back(), Reply(Bulk{std::to_string(++heard)}));
      } else {
        ASSERT_EQ(value, Reply(Integer{heard}));
      }
    }
  }
}

TEST(Race, ReclaimingRunsBesideClients) {
  std::atomic<std::int64_t> now_ms = 1;
  impl::Engine engine({.clock_ms = [&] { return now_ms++; }});
  const std::jthread sweeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) engine.reclaim_expired();
  });
  Session session(engine);
  for (int turn = 0; turn < 2000; ++turn) {
    const std::string key = std::to_string(turn % 100);
    ASSERT_EQ(ask(session, fmt::format("WATCH {0}; UNWATCH; MULTI; SET {0} v PX 1; GET {0}; EXEC", key)),
              R"(OK; OK; OK; QUEUED; QUEUED; [OK, "v"])");
  }
}

TEST(Race, EachPushedElementReachesOneWaiter) {
  constexpr int elements_each = 500;
  impl::Engine engine;
  std::vector<std::atomic<int>> received(std::size_t{racer_count} * elements_each);
  const auto push_and_pop = [&](int racer) {
    std::atomic<bool> served = false;
    Session pusher(engine);
    Session popper(engine, [&] {
      served = true;
      served.notify_one();
    });
    for (int i = 0; i < elements_each; ++i) {
      std::vector<Reply> replies;
      served = false;
      popper.execute(pipeline("BLPOP x y 0"), replies);
      pusher.execute({"RPUSH", i % 2 == 0 ? "x" : "y", std::to_string((racer * elements_each) + i)});
      if (popper.blocked()) served.wait(false);
      popper.resume(replies);
      ++received.at(std::stoul(replies.at(0).as<Array>()->at(1).as<Bulk>()->bytes));
    }
  };
  {
    std::vector<std::jthread> racers;
    racers.reserve(racer_count);
    for (int racer = 0; racer < racer_count; ++racer) racers.emplace_back(push_and_pop, racer);
  }
  for (const auto& count : received) ASSERT_EQ(count, 1);
}

}  // namespace
}  // namespace redlin::test
