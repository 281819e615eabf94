// The only scripts that generated programs run. The set is small and fixed, and no key name is part of a
// source, so a server's script cache stops growing at once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "protocol/command.h"

namespace redlin::workload {

// A script such as an application has. It touches only the keys that it declares.
struct StockScript {
  std::string_view source;
  std::string_view arguments;  // The pattern of what follows the source.
  bool writes = true;
  std::string_view feature;  // What a target may lack that it needs, as a probe names it.
};
std::span<const StockScript> stock_scripts();

// Those that a pattern asks for by name.
namespace scripts {
// KEYS: stock. ARGV: amount.
inline constexpr std::string_view take =
    "if tonumber(redis.call('GET',KEYS[1]) or 0) < tonumber(ARGV[1]) then return -1 end "
    "return redis.call('DECRBY',KEYS[1],ARGV[1])";
// KEYS: from, to. ARGV: amount.
inline constexpr std::string_view transfer =
    "if tonumber(redis.call('GET',KEYS[1]) or 0) < tonumber(ARGV[1]) then return -1 end "
    "return {redis.call('DECRBY',KEYS[1],ARGV[1]),redis.call('INCRBY',KEYS[2],ARGV[1])}";
inline constexpr std::string_view get_both = "return {redis.call('GET',KEYS[1]),redis.call('GET',KEYS[2])}";
// These let time pass. ARGV[1]: turns of an idle loop.
inline constexpr std::string_view spin = "for i=1,ARGV[1] do end";
inline constexpr std::string_view slow_reads =
    "local a=redis.call('EXISTS',KEYS[1]) for i=1,ARGV[1] do end return {a,redis.call('EXISTS',KEYS[1])}";
inline constexpr std::string_view slow_lease =
    "redis.call('SET',KEYS[1],1,'PX',1) for i=1,ARGV[1] do end return redis.call('GET',KEYS[1])";
// Sent only by EVAL and then EVALSHA, so that no SCRIPT LOAD hides a script that EVAL failed to cache.
inline constexpr std::string_view never_loaded = "return redis.call('EXISTS',KEYS[1])";
inline constexpr std::string_view unknown_sha1 = "0000000000000000000000000000000000000000";

// Its functions are `relay`, `relay_ro` and `fail`, which take a command as their arguments.
inline constexpr std::string_view library =
    "#!lua name=redlin\n"
    "local function relay(keys,args) return redis.call(unpack(args)) end\n"
    "redis.register_function('relay',relay)\n"
    "redis.register_function{function_name='relay_ro',callback=relay,flags={'no-writes'}}\n"
    "redis.register_function('fail',function(keys,args) relay(keys,args) error('halfway') end)";
inline constexpr std::string_view other_library =
    "#!lua name=redlin\nredis.register_function('relay',function(keys,args) return #args end)";
}  // namespace scripts

// A script that runs the commands spelled out in its ARGV, so that any command can be tried from Lua.
struct PassThroughScript {
  enum class Kind : std::uint8_t { call, pcall, then_fail, pair, resp3 };

  Kind kind = Kind::call;
  std::vector<Command> commands;  // Two for a pair, else one.
  bool declares_keys = true;
  std::string_view name = "EVAL";

  [[nodiscard]] Command command() const;
  // Absent unless the command sends the source of such a script, with arguments of the right form.
  static std::optional<PassThroughScript> from(const Command& command);
};

// Whether this is the source, or the SHA1, of one of the scripts above, PassThroughScript aside.
bool is_own_script(std::string_view source_or_sha1);

}  // namespace redlin::workload
