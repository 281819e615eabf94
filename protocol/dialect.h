// The small points on which correct servers differ.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace redlin {

// `either` is for a server of no known dialect, which may go both ways on each occasion.
enum class Fact : std::uint8_t { no, yes, either };

struct Dialect {
  std::string_view name;

  Fact misplaced_control_aborts;  // A nested MULTI, or WATCH inside MULTI, leads to EXECABORT.
  Fact shortest_doubles;          // Scores and Lua numbers print as 0.1, not 0.10000000000000001.
  Fact clock_frozen_in_exec;      // A script inside EXEC reads no fresh clock.
  Fact evicts_scripts;            // A script cached by EVAL alone may be forgotten.
  Fact call_errors_keep_code;     // An error raised by redis.call keeps its code, rather than ERR.
};

// redis-6.2, redis-7.0, redis-7.2, redis-8, valkey, and `any`, which allows each of them.
std::span<const Dialect> dialects();

// Null for a name that is not in dialects().
const Dialect* find_dialect(std::string_view name);

// The dialect of a server as a history's header names it, such as "redis 7.0.15"; `any` for all others.
const Dialect& dialect_of(std::string_view server);

}  // namespace redlin
