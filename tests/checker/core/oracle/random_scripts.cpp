#include <array>

#include "tests/checker/core/oracle/oracle.h"

namespace redlin::oracle {
namespace {

// Their keys follow from their arguments and replies.
constexpr std::string_view add_script =
    "local id = redis.call('INCR', KEYS[1]) redis.call('INCR', ARGV[1] .. id) return id";
constexpr std::string_view take_script =
    "local id = redis.call('LPOP', KEYS[1]) if not id then return nil end "
    "return {redis.call('INCR', ARGV[1] .. id), id}";
constexpr std::string_view copy_by_argv_script =
    "return redis.call('SET', ARGV[2], redis.call('GET', ARGV[1]) or 0)";
// Only the start of their keys' names is known, or not even that.
constexpr std::string_view unproven_write_script =
    "return redis.call('INCR', ARGV[1] .. (redis.call('GET', KEYS[1]) or 1))";
constexpr std::string_view hidden_read_script =
    "return redis.call('GET', ARGV[1] .. (redis.call('GET', KEYS[1]) or 1))";

}  // namespace

Command script_command(std::minstd_rand& random) {
  const auto one_of = [&](auto... items) {
    return std::array{items...}.at((random() >> 8U) % sizeof...(items));
  };
  const std::string_view job = one_of("j1", "j1", "j2");
  const std::string_view counter = one_of("a", "a", "b");
  const std::string_view any = one_of(job, counter, counter);
  return one_of(Command{"EVAL", add_script, "1", counter, "j"}, Command{"EVAL", take_script, "1", "c", "j"},
                Command{"EVAL", copy_by_argv_script, "0", job, counter},
                Command{"EVAL", unproven_write_script, "1", "a", "j"},
                Command{"EVAL", unproven_write_script, "1", counter, one_of("j", "j", "")},
                Command{"EVAL", hidden_read_script, "1", counter, "j"},
                Command{"RPUSH", "c", one_of("1", "2")}, Command{"GET", any}, Command{"GET", any},
                Command{"INCR", any}, Command{"INCR", "b"}, Command{"SET", counter, one_of("1", "2")},
                one_of(Command{"RENAME", job, "b"}, Command{"DBSIZE"}));
}

}  // namespace redlin::oracle
