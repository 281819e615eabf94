#include "tests/checker/core/oracle/oracle.h"
#include "tests/checker/core/oracle/random_choice.h"

namespace redlin::oracle {
namespace {

constexpr std::string_view brief_field_script =
    "redis.call('HSET', KEYS[1], '1', '1') return redis.call('HPEXPIRE', KEYS[1], 6, 'FIELDS', 1, '1')";

// With `Expires` false, a deadline either has passed already or comes after the history's end.
template <bool Expires>
Command field_command(std::minstd_rand& random) {
  const auto of = [&](std::initializer_list<std::string_view> words) { return one_of(random, words); };
  const auto key = of({"a", "a", "a", "b"});
  const auto field = of({"1", "1", "2", "3"});
  const auto other = of({"1", "2"});
  const auto value = of({"1", "2"});
  const auto life = Expires ? of({"0", "3", "3", "8", "20"}) : of({"0", "90000", "90000"});
  if (once_in(random, 4)) {
    return one_of<Command>(random,
                           {{"DBSIZE"},
                            {"KEYS", "*"},
                            {"EXISTS", key},
                            {"PEXPIRE", key, of({"8", "90000"})},
                            {"PERSIST", key},
                            {"DEL", key},
                            {"RENAME", key, of({"a", "b"})},
                            {"SET", key, "x", "IFEQ", of({"x", "KEEPTTL"})},
                            Expires ? Command{"EVAL", brief_field_script, "1", key} : Command{"TYPE", key}});
  }
  return one_of<Command>(random, {{"HSET", key, field, value},
                                  {"HSET", key, field, value, other, value},
                                  {"HSETEX", key, "PX", life, "FIELDS", "1", field, value},
                                  {"HSETEX", key, "PX", life, "FIELDS", "2", field, value, other, value},
                                  {"HSETEX", key, of({"FNX", "FXX", "KEEPTTL"}), "FIELDS", "1", field, value},
                                  {"HPEXPIRE", key, life, "FIELDS", "2", field, other},
                                  {"HPEXPIRE", key, life, of({"NX", "GT"}), "FIELDS", "1", field},
                                  {"HGETEX", key, "PX", life, "FIELDS", "2", field, other},
                                  {of({"HPTTL", "HPERSIST", "HGETDEL"}), key, "FIELDS", "2", field, other},
                                  {of({"HINCRBY", "HSETNX"}), key, field, "1"},
                                  {of({"HDEL", "HMGET"}), key, field, other},
                                  {"HGET", key, field},
                                  {of({"HGETALL", "HVALS", "HLEN", "HLEN", "HRANDFIELD"}), key}});
}

}  // namespace

Shape field_shape(std::uint64_t seed, std::uint32_t clients_max, std::uint32_t commands_max) {
  return {.clients_max = clients_max,
          .commands_max = commands_max,
          .command = seed % 4 == 0 ? field_command<false> : field_command<true>,
          .server = seed % 3 == 0 ? "valkey 9.1.0" : "redis 8.8.0"};
}

}  // namespace redlin::oracle
