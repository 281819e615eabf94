#include "tests/checker/core/oracle/oracle.h"
#include "tests/checker/core/oracle/random_choice.h"

namespace redlin::oracle {
namespace {

constexpr std::string_view toggle_script =
    "if redis.call('DEL', KEYS[1]) == 0 then redis.call('SET', KEYS[1], '1', 'PX', '9') end";
constexpr std::string_view counting_script = "return redis.call('DBSIZE')";
constexpr std::string_view listing_script =
    "return #redis.call('KEYS', ARGV[1]) + redis.call('EXISTS', KEYS[1])";
constexpr std::string_view hidden_write_script = "return redis.call(ARGV[1], ARGV[2], '1')";

std::string_view any_key(std::minstd_rand& random) {
  return one_of<std::string_view>(random, {"a", "a", "b", "ab"});
}

Command any_survey(std::minstd_rand& random) {
  const auto pattern = one_of<std::string_view>(random, {"*", "*", "a*", "?"});
  return one_of<Command>(random, {{"DBSIZE"},
                                  {"DBSIZE"},
                                  {"DBSIZE"},
                                  {"KEYS", pattern},
                                  {"KEYS", pattern},
                                  {"SCAN", "0", "MATCH", pattern},
                                  {"SCAN", "0", "TYPE", "set"},
                                  {"SCAN", "7"},
                                  {"RANDOMKEY"},
                                  {"EVAL", counting_script, "0"},
                                  {"EVAL", listing_script, "1", "b", pattern}});
}

Command rare_write(std::minstd_rand& random, std::string_view key, std::string_view life) {
  const auto other = any_key(random);
  return one_of<Command>(random, {{"FLUSHDB"},
                                  {"FLUSHDB"},
                                  {"FLUSHALL"},
                                  {"SELECT", once_in(random, 2) ? "1" : "0"},
                                  {"MOVE", key, "1"},
                                  {"SWAPDB", "0", "1"},
                                  {"RENAME", key, other},
                                  {"MSET", key, "1", other, "1"},
                                  {"DEL", key, other},
                                  {"DEL", key, other},
                                  {"EXISTS", key, other},
                                  {"GETDEL", key},
                                  {"PERSIST", key},
                                  {"PTTL", key},
                                  {"PSETEX", key, life, "1"},
                                  {"SET", key, "1", "KEEPTTL"},
                                  {"SET", key, "1", "NX", "PX", life},
                                  {"BLPOP", key, "0.008"},
                                  {"RPUSH", key, "1"},
                                  {"EVAL", toggle_script, "1", key},
                                  {"EVAL", hidden_write_script, "0", "SET", key}});
}

// Moves a count by one, or adds a key to a list or takes one from it. False for any other reply.
bool spoil_keys(Reply& reply, std::minstd_rand& random) {
  if (auto* count = std::get_if<Integer>(&reply)) {
    count->value += once_in(random, 2) ? 1 : -1;
    return true;
  }
  auto* names = std::get_if<Array>(&reply);
  if (names == nullptr) return false;
  if (!names->empty() && !names->back().is<Bulk>()) return spoil_keys(names->back(), random);
  if (!names->empty() && once_in(random, 2)) {
    names->pop_back();
  } else {
    names->emplace_back(Bulk{std::string(any_key(random))});
  }
  return true;
}

}  // namespace

Command survey_command(std::minstd_rand& random) {
  if (once_in(random, 3)) return any_survey(random);
  const auto key = any_key(random);
  const auto life = one_of<std::string_view>(random, {"2", "6", "14"});
  if (once_in(random, 3)) return rare_write(random, key, life);
  return one_of<Command>(random, {{"SET", key, "1"},
                                  {"SET", key, "1", "PX", life},
                                  {"SET", key, "1", "PX", life},
                                  {"PEXPIRE", key, life},
                                  {"GET", key},
                                  {"DEL", key},
                                  {"INCR", key},
                                  {"SADD", key, "1"},
                                  {"SREM", key, "1"}});
}

void spoil_survey(History& history, std::minstd_rand& random) {
  for (int tries = 0; tries < 16; ++tries) {
    auto& operation = history.operations[(random() >> 8U) % history.operations.size()];
    const auto name = operation.command[0];
    const bool may_survey =
        name == "DBSIZE" || name == "KEYS" || name == "SCAN" || name == "EVAL" || name == "EXEC";
    if (may_survey && operation.reply && spoil_keys(*operation.reply, random)) return;
  }
}

}  // namespace redlin::oracle
