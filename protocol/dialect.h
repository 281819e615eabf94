// The small points on which correct servers differ.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace redlin {

// `either` is for a server of no known dialect, which may go both ways on each occasion.
enum class Tristate : std::uint8_t { no, yes, either };

// A set of the servers whose behaviour was recorded.
using Releases = std::uint8_t;
namespace release {
inline constexpr Releases redis_6_2 = 1, redis_7_0 = 2, redis_7_2 = 4, redis_7_4 = 8, redis_8_8 = 16;
inline constexpr Releases valkey_9_1 = 32;
inline constexpr Releases since_7_4 = redis_7_4 | redis_8_8 | valkey_9_1;
inline constexpr Releases since_7_2 = redis_7_2 | since_7_4;
inline constexpr Releases since_7_0 = redis_7_0 | since_7_2;
inline constexpr Releases all = redis_6_2 | since_7_0;
}  // namespace release

// A dialect is the releases that a server may behave like. Each field lists the releases that it holds on.
struct Dialect {
  std::string_view name;
  Releases releases = release::all;

  [[nodiscard]] constexpr Tristate holds_on(Releases holding) const {
    if ((releases & holding) == 0) return Tristate::no;
    return (releases & holding) == releases ? Tristate::yes : Tristate::either;
  }

  // A nested MULTI, or WATCH inside MULTI, leads to EXECABORT.
  Tristate misplaced_control_aborts = holds_on(release::valkey_9_1);
  // Scores and Lua numbers print as 0.1, not 0.10000000000000001.
  Tristate shortest_doubles = holds_on(release::since_7_2);
  // A script inside EXEC reads no fresh clock, and nor does TTL or EXPIRE.
  Tristate clock_frozen_in_exec = holds_on(release::since_7_2);
  // A script cached by EVAL alone may be forgotten.
  Tristate evicts_scripts = holds_on(release::since_7_4);
  // An error raised by redis.call keeps its code, rather than ERR.
  Tristate call_errors_keep_code = holds_on(release::since_7_0);
  // Script flags, EXPIRE's options, SET NX GET and their like. Whole commands are in the command table.
  Tristate has_redis_7_options = holds_on(release::since_7_0);
  // An unknown subcommand is refused when it is queued, rather than when EXEC runs it.
  Tristate checks_subcommands_early = holds_on(release::since_7_0);
  // A woken client runs its command afresh, so it takes from the first of its keys that holds anything.
  Tristate wakes_in_key_order = holds_on(release::since_7_2);
};

// redis-6.2, redis-7.0, redis-7.2, redis-7.4, redis-8 and valkey; redis-8.0 and valkey-8, for the versions
// between two recorded ones; and `any`, which allows each of them.
std::span<const Dialect> dialects();

// Null for a name that is not in dialects().
const Dialect* find_dialect(std::string_view name);

// The dialect of a server as a history's header names it, such as "redis 7.0.15"; `any` for all others.
const Dialect& dialect_of(std::string_view server);

}  // namespace redlin
