// The commands that some Redis or Valkey has, and the command table does not, by what they may write.
#include "protocol/unmodelled.h"

#include <algorithm>
#include <array>

#include "protocol/command_table.h"

namespace redlin {
namespace {

// clang-format off
constexpr auto writing_no_key = std::to_array<std::string_view>({
    "ACL CAT", "ACL DRYRUN", "ACL GENPASS", "ACL GETUSER", "ACL LIST", "ACL LOG", "ACL SAVE", "ACL USERS",
    "ARCOUNT", "ARGET", "ARGETRANGE", "ARGREP", "ARINFO", "ARLASTITEMS", "ARLEN", "ARMGET", "ARSCAN",
    "BGREWRITEAOF", "BGSAVE", "CLUSTER COUNT-FAILURE-REPORTS", "CLUSTER COUNTKEYSINSLOT",
    "CLUSTER GETKEYSINSLOT", "CLUSTER HELP", "CLUSTER LINKS", "CLUSTER MYSHARDID", "CLUSTER REPLICAS",
    "CLUSTER SLAVES", "CLUSTER SLOT-STATS", "CLUSTERSCAN", "COMMANDLOG", "CONFIG REWRITE", "DUMP",
    "FUNCTION DUMP", "FUNCTION STATS", "GEODIST", "GEOHASH", "GEOPOS", "GEORADIUSBYMEMBER_RO", "GEORADIUS_RO",
    "GEOSEARCH", "HOTKEYS", "LATENCY", "LOLWUT", "MEMORY DOCTOR", "MEMORY MALLOC-STATS", "MEMORY PURGE",
    "PFSELFTEST", "SAVE", "SCRIPT SHOW", "SLOWLOG RESET", "STRALGO", "VCARD", "VDIM", "VEMB", "VGETATTR",
    "VINFO", "VISMEMBER", "VLINKS", "VRANDMEMBER", "VRANGE", "VSIM",
});
constexpr auto writing_first_argument = std::to_array<std::string_view>({
    "ARDEL", "ARDELRANGE", "ARINSERT", "ARMSET", "ARNEXT", "AROP", "ARRING", "ARSEEK", "ARSET", "GEOADD",
    "GEOSEARCHSTORE", "PFADD", "RESTORE", "RESTORE-ASKING", "VADD", "VREM", "VSETATTR",
});
constexpr auto writing_after_store = std::to_array<std::string_view>({
    "GEORADIUS", "GEORADIUSBYMEMBER",
});
// PFCOUNT caches its result in the key.
constexpr auto writing_any_argument = std::to_array<std::string_view>({
    "MIGRATE", "PFCOUNT", "PFDEBUG", "PFMERGE",
});
constexpr auto changing_server = std::to_array<std::string_view>({
    "ACL DELUSER", "ACL LOAD", "ACL SETUSER", "CLIENT IMPORT-SOURCE", "CLIENT KILL", "CLIENT PAUSE",
    "CLIENT REPLY", "CLIENT UNBLOCK", "CLIENT UNPAUSE", "CLUSTER ADDSLOTS", "CLUSTER ADDSLOTSRANGE",
    "CLUSTER BUMPEPOCH", "CLUSTER CANCELSLOTMIGRATIONS", "CLUSTER DELSLOTS", "CLUSTER DELSLOTSRANGE",
    "CLUSTER FAILOVER", "CLUSTER FLUSHSLOT", "CLUSTER FLUSHSLOTS", "CLUSTER FORGET",
    "CLUSTER GETSLOTMIGRATIONS", "CLUSTER MEET", "CLUSTER MIGRATESLOTS", "CLUSTER MIGRATION",
    "CLUSTER REPLICATE", "CLUSTER RESET", "CLUSTER SAVECONFIG", "CLUSTER SET-CONFIG-EPOCH", "CLUSTER SETSLOT",
    "CLUSTER SYNCSLOTS", "DEBUG", "FAILOVER", "FUNCTION KILL", "FUNCTION RESTORE", "HOST:", "MODULE LOAD",
    "MODULE LOADEX", "MODULE UNLOAD", "MONITOR", "POST", "PSYNC", "REPLCONF", "REPLICAOF", "SCRIPT DEBUG",
    "SENTINEL", "SFLUSH", "SHUTDOWN", "SLAVEOF", "SYNC", "TRIMSLOTS",
});

// The modules of Redis 8 and Valkey. Those with these prefixes write no key that the command does not name, but
// for a time series that another compacts into, which one of their commands must have made.
constexpr auto module_prefixes = std::to_array<std::string_view>({
    "BF.", "CF.", "CMS.", "JSON.", "TDIGEST.", "TOPK.", "TS.",
});
// Their indexes are not keys. FT.DROPINDEX can remove keys that it does not name.
constexpr auto search_commands = std::to_array<std::string_view>({
    "FT.AGGREGATE", "FT.CREATE", "FT.CURSOR", "FT.EXPLAIN", "FT.INFO", "FT.SEARCH", "FT._LIST",
});
// clang-format on

bool is_among(std::span<const std::string_view> names, Args args) {
  return !args.empty() && std::ranges::any_of(names, [&](std::string_view name) {
    const auto space = name.find(' ');
    if (!is_word(args[0], name.substr(0, space))) return false;
    return space == std::string_view::npos || (args.size() > 1 && is_word(args[1], name.substr(space + 1)));
  });
}

}  // namespace

bool is_unmodelled(Args args) {
  return is_among(writing_no_key, args) || is_among(writing_first_argument, args) ||
         is_among(writing_after_store, args) || is_among(writing_any_argument, args) ||
         is_among(changing_server, args);
}

bool may_be_extension(std::string_view name) { return !is_word(name.substr(0, 6), "NOSUCH"); }

UnmodelledWrites unmodelled_writes(Args args) {
  using Reach = UnmodelledWrites::Reach;
  if (is_among(writing_no_key, args) || is_among(search_commands, args)) return {Reach::keys};
  const Args rest = args.subspan(1);
  if (is_among(writing_first_argument, args))
    return {Reach::keys, rest.first(std::min<std::size_t>(rest.size(), 1))};
  if (is_among(writing_after_store, args)) {
    const auto option = std::ranges::find_if(
        rest, [](std::string_view word) { return is_word(word, "STORE") || is_word(word, "STOREDIST"); });
    return {Reach::keys, {option == rest.end() ? option : option + 1, rest.end()}};
  }
  const auto starts_name = [&](std::string_view prefix) {
    return is_word(args[0].substr(0, prefix.size()), prefix);
  };
  if (is_among(writing_any_argument, args) || std::ranges::any_of(module_prefixes, starts_name))
    return {Reach::keys, rest};
  return {is_among(changing_server, args) || find_command(args) != nullptr ? Reach::server
                                                                           : Reach::every_key};
}

}  // namespace redlin
