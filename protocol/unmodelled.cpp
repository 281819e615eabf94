// The commands that some Redis or Valkey has, and the command table does not.
#include <algorithm>
#include <array>

#include "protocol/command_table.h"

namespace redlin {
namespace {

// clang-format off
constexpr auto unmodelled_names = std::to_array<std::string_view>({
    "ACL CAT", "ACL DELUSER", "ACL DRYRUN", "ACL GENPASS", "ACL GETUSER", "ACL LIST", "ACL LOAD", "ACL LOG",
    "ACL SAVE", "ACL SETUSER", "ACL USERS", "ARCOUNT", "ARDEL", "ARDELRANGE", "ARGET", "ARGETRANGE",
    "ARGREP", "ARINFO", "ARINSERT", "ARLASTITEMS", "ARLEN", "ARMGET", "ARMSET", "ARNEXT", "AROP", "ARRING",
    "ARSCAN", "ARSEEK", "ARSET", "BGREWRITEAOF", "BGSAVE", "CLIENT IMPORT-SOURCE", "CLIENT KILL",
    "CLIENT PAUSE", "CLIENT REPLY", "CLIENT UNBLOCK", "CLIENT UNPAUSE", "CLUSTER ADDSLOTS",
    "CLUSTER ADDSLOTSRANGE", "CLUSTER BUMPEPOCH", "CLUSTER CANCELSLOTMIGRATIONS",
    "CLUSTER COUNT-FAILURE-REPORTS", "CLUSTER COUNTKEYSINSLOT", "CLUSTER DELSLOTS", "CLUSTER DELSLOTSRANGE",
    "CLUSTER FAILOVER", "CLUSTER FLUSHSLOT", "CLUSTER FLUSHSLOTS", "CLUSTER FORGET",
    "CLUSTER GETKEYSINSLOT", "CLUSTER GETSLOTMIGRATIONS", "CLUSTER HELP", "CLUSTER LINKS", "CLUSTER MEET",
    "CLUSTER MIGRATESLOTS", "CLUSTER MIGRATION", "CLUSTER MYSHARDID", "CLUSTER REPLICAS",
    "CLUSTER REPLICATE", "CLUSTER RESET", "CLUSTER SAVECONFIG", "CLUSTER SET-CONFIG-EPOCH",
    "CLUSTER SETSLOT", "CLUSTER SLAVES", "CLUSTER SLOT-STATS", "CLUSTER SYNCSLOTS", "CLUSTERSCAN",
    "COMMANDLOG", "CONFIG REWRITE", "DEBUG", "DUMP", "FAILOVER", "FUNCTION DUMP", "FUNCTION KILL",
    "FUNCTION RESTORE", "FUNCTION STATS", "GEOADD", "GEODIST", "GEOHASH", "GEOPOS", "GEORADIUS",
    "GEORADIUSBYMEMBER", "GEORADIUSBYMEMBER_RO", "GEORADIUS_RO", "GEOSEARCH", "GEOSEARCHSTORE", "HOST:",
    "HOTKEYS", "LATENCY", "LOLWUT", "MEMORY DOCTOR", "MEMORY MALLOC-STATS", "MEMORY PURGE", "MIGRATE",
    "MODULE LOAD", "MODULE LOADEX", "MODULE UNLOAD", "MONITOR", "PFADD", "PFCOUNT", "PFDEBUG", "PFMERGE",
    "PFSELFTEST", "POST", "PSYNC", "REPLCONF", "REPLICAOF", "RESTORE", "RESTORE-ASKING", "SAVE",
    "SCRIPT DEBUG", "SCRIPT SHOW", "SENTINEL", "SFLUSH", "SHUTDOWN", "SLAVEOF", "SLOWLOG RESET", "STRALGO",
    "SYNC", "TRIMSLOTS", "VADD", "VCARD", "VDIM", "VEMB", "VGETATTR", "VINFO", "VISMEMBER", "VLINKS",
    "VRANDMEMBER", "VRANGE", "VREM", "VSETATTR", "VSIM",
});
// clang-format on

}  // namespace

bool is_unmodelled(Args args) {
  return !args.empty() && std::ranges::any_of(unmodelled_names, [&](std::string_view name) {
    const auto space = name.find(' ');
    if (!is_word(args[0], name.substr(0, space))) return false;
    return space == std::string_view::npos || (args.size() > 1 && is_word(args[1], name.substr(space + 1)));
  });
}

bool may_be_extension(std::string_view name) { return !is_word(name.substr(0, 6), "NOSUCH"); }

}  // namespace redlin
