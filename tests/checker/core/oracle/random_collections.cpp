#include <array>

#include "tests/checker/core/oracle/oracle.h"
#include "tests/checker/core/oracle/random_choice.h"

namespace redlin::oracle {
namespace {

constexpr std::string_view pushing_script = "redis.call('RPUSH', KEYS[1], ARGV[1]) error('halfway')";

struct Words {
  std::minstd_rand& random;
  std::string_view key = once_in(random, 6) ? "b" : "a";
  std::string_view other_key = once_in(random, 2) ? "b" : "a";
  std::string_view element = of({"1", "2", "3", "4"});
  std::string_view other = of({"1", "2", "3", "4"});
  std::string_view number = of({"1", "2", "3", "-1", "0"});
  std::string_view start = of({"0", "0", "1", "-1", "-2"});
  std::string_view stop = of({"0", "1", "-1", "-1", "-2"});
  std::string_view count = of({"0", "1", "2", "2"});

  std::string_view of(std::initializer_list<std::string_view> words) { return one_of(random, words); }
  Command any(std::initializer_list<Command> commands) { return one_of(random, commands); }
};

// What may empty, replace or expire a collection of any type.
Command disturbance(Words& w) {
  return w.any({{"DEL", w.key},
                {"DEL", w.key, w.other_key},
                {"PEXPIRE", w.key, w.of({"0", "3", "8", "20"})},
                {"PEXPIRE", w.key, w.of({"3", "8", "20"})},
                {"PERSIST", w.key},
                {"RENAME", w.other_key, w.key},
                {"SET", w.key, "x", "PX", "8"},
                {"SADD", w.key, w.element},
                {"EVAL", pushing_script, "1", w.key, w.element},
                {"FLUSHDB"},
                {"SELECT", w.of({"0", "1"})},
                {"SWAPDB", "0", "1"},
                {"EXISTS", w.key}});
}

Command on_list(Words& w) {
  const auto push = w.of({"LPUSH", "RPUSH"});
  const auto from = w.of({"LEFT", "RIGHT"});
  if (once_in(w.random, 3)) return w.any({{push, w.key, w.element}, {push, w.key, w.element, w.other}});
  return w.any({{w.of({"LPUSHX", "RPUSHX"}), w.key, w.element},
                {w.of({"LPOP", "RPOP"}), w.key},
                {w.of({"LPOP", "RPOP"}), w.key, w.count},
                {w.of({"BLPOP", "BRPOP"}), w.other_key, w.key, w.of({"0", "0.008"})},
                {"LMPOP", "2", w.other_key, w.key, from, "COUNT", w.count},
                {"LMOVE", w.key, w.other_key, from, w.of({"LEFT", "RIGHT"})},
                {"BRPOPLPUSH", w.key, w.other_key, "0.008"},
                {"LRANGE", w.key, w.start, w.stop},
                {"LRANGE", w.key, "0", "-1"},
                {"LINDEX", w.key, w.start},
                {"LPOS", w.key, w.element},
                {"LLEN", w.key},
                {"LSET", w.key, w.start, w.element},
                {"LINSERT", w.key, w.of({"BEFORE", "AFTER"}), w.other, w.element},
                {"LREM", w.key, w.number, w.element},
                {"LTRIM", w.key, w.start, w.stop}});
}

Command on_set(Words& w) {
  return w.any({{"SADD", w.key, w.element},
                {"SADD", w.key, w.element},
                {"SADD", w.key, w.element, w.other},
                {"SREM", w.key, w.element},
                {"SREM", w.key, w.element, w.other},
                {"SISMEMBER", w.key, w.element},
                {"SMISMEMBER", w.key, w.element, w.other},
                {"SMEMBERS", w.key},
                {"SCARD", w.key},
                {"SMOVE", w.key, w.other_key, w.element},
                {"SPOP", w.key},
                {"SPOP", w.key, w.count},
                {"SRANDMEMBER", w.key}});
}

Command on_hash(Words& w) {
  return w.any({{"HSET", w.key, w.element, w.of({"1", "2", "x"})},
                {w.of({"HSET", "HMSET"}), w.key, w.element, w.number, w.other, "1"},
                {"HSETNX", w.key, w.element, w.number},
                {"HINCRBY", w.key, w.element, w.number},
                {"HINCRBYFLOAT", w.key, w.element, w.of({"0.1", "1"})},
                {"HDEL", w.key, w.element, w.other},
                {w.of({"HGET", "HGET", "HEXISTS"}), w.key, w.element},
                {"HMGET", w.key, w.element, w.other},
                {w.of({"HGETALL", "HKEYS", "HVALS", "HLEN", "HRANDFIELD"}), w.key}});
}

Command on_sorted_set(Words& w) {
  const auto low = w.of({"-inf", "1", "(1", "2"});
  const auto high = w.of({"+inf", "2", "(2", "(3"});
  const auto option = w.of({"NX", "XX", "GT", "LT", "CH", "INCR"});
  if (once_in(w.random, 4)) return {"ZADD", w.key, w.number, w.element};
  return w.any({{"ZADD", w.key, option, w.number, w.element},
                {"ZADD", w.key, option, w.of({"CH", "XX"}), w.number, w.element, "2", w.other},
                {"ZINCRBY", w.key, w.of({"1", "-1", "0.1", "inf"}), w.element},
                {"ZREM", w.key, w.element},
                {w.of({"ZSCORE", "ZRANK", "ZREVRANK"}), w.key, w.element},
                {"ZMSCORE", w.key, w.element, w.other},
                {"ZCARD", w.key},
                {"ZCOUNT", w.key, low, high},
                {w.of({"ZRANGE", "ZREVRANGE"}), w.key, w.start, w.stop},
                {w.of({"ZRANGE", "ZREVRANGE"}), w.key, w.start, w.stop, "WITHSCORES"},
                {"ZRANGEBYSCORE", w.key, low, high},
                {"ZRANGEBYSCORE", w.key, low, high, "WITHSCORES", "LIMIT", w.start, w.number},
                {"ZRANGE", w.key, high, low, "BYSCORE", "REV", "LIMIT", w.start, w.number},
                {"ZREMRANGEBYSCORE", w.key, low, high},
                {"ZREMRANGEBYRANK", w.key, w.start, w.stop},
                {w.of({"ZPOPMIN", "ZPOPMAX"}), w.key},
                {w.of({"ZPOPMIN", "ZPOPMAX"}), w.key, w.count},
                {"ZMPOP", "2", w.other_key, w.key, w.of({"MIN", "MAX"})},
                {w.of({"BZPOPMIN", "BZPOPMAX"}), w.other_key, w.key, "0.008"}});
}

Command on_bits(Words& w) {
  return w.any({{"SETBIT", w.key, w.element, "1"},
                {"SETBIT", w.key, w.element, w.of({"0", "1"})},
                {"GETBIT", w.key, w.element},
                {"BITCOUNT", w.key},
                {"BITCOUNT", w.key, w.start, w.stop}});
}

// Each client creates the group as it goes, so that most reads find it.
Command on_stream(Words& w) {
  const auto id = w.of({"1-0", "1-1", "1-2", "1-3"});
  const auto other_id = w.of({"1-0", "1-1", "1-2", "1-3"});
  const auto consumer = w.of({"c", "d"});
  if (once_in(w.random, 6)) return {"XGROUP", "CREATE", w.key, "g", w.of({"0", "0", "$"}), "MKSTREAM"};
  if (once_in(w.random, 3)) return {"XADD", w.key, w.of({"1-*", "1-*", id}), "f", w.element};
  if (once_in(w.random, 3))
    return {"XREADGROUP", "GROUP", "g", consumer, "COUNT", w.count, "STREAMS", w.key, w.of({">", ">", "0"})};
  return w.any({{"XADD", w.key, "MAXLEN", w.count, "1-*", "f", w.element},
                {"XREADGROUP", "GROUP", "g", consumer, "NOACK", "STREAMS", w.key, ">"},
                {"XREADGROUP", "GROUP", "g", consumer, "BLOCK", "8", "STREAMS", w.key, ">"},
                {"XACK", w.key, "g", id},
                {"XACK", w.key, "g", id, other_id},
                {"XDEL", w.key, id},
                {"XTRIM", w.key, "MINID", id},
                {"XLEN", w.key},
                {"XRANGE", w.key, w.of({"-", id}), "+"},
                {"XREVRANGE", w.key, "+", "-", "COUNT", w.count},
                {"XREAD", "COUNT", w.count, "STREAMS", w.key, w.of({"0", id})},
                {"XPENDING", w.key, "g"},
                {"XPENDING", w.key, "g", "-", "+", w.count},
                {"XCLAIM", w.key, "g", consumer, "0", id, w.of({"JUSTID", "FORCE"})},
                {"XAUTOCLAIM", w.key, "g", consumer, "0", "0"},
                {"XGROUP", w.of({"SETID", "DELCONSUMER"}), w.key, "g", w.of({"0", consumer})},
                {"XGROUP", "DESTROY", w.key, "g"},
                {"XSETID", w.key, id}});
}

template <Command (*On)(Words&)>
Command mostly(std::minstd_rand& random) {
  Words words{random};
  return once_in(random, 12) ? disturbance(words) : On(words);
}

}  // namespace

Shape collection_shape(std::uint64_t seed, std::uint32_t clients_max, std::uint32_t commands_max) {
  constexpr std::array commands{mostly<on_list>,       mostly<on_list>,       mostly<on_set>,
                                mostly<on_sorted_set>, mostly<on_sorted_set>, mostly<on_hash>,
                                mostly<on_bits>,       mostly<on_stream>};
  return {clients_max, commands_max, commands.at(seed % commands.size())};
}

}  // namespace redlin::oracle
