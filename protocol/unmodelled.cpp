// The commands that some Redis or Valkey has, and the command table does not.
#include <algorithm>
#include <array>

#include "protocol/command_table.h"

namespace redlin {
namespace {

// clang-format off
constexpr auto unmodelled_names = std::to_array<std::string_view>({
    "ACL", "ARCOUNT", "ARDEL", "ARDELRANGE", "ARGET", "ARGETRANGE", "ARGREP", "ARINFO", "ARINSERT",
    "ARLASTITEMS", "ARLEN", "ARMGET", "ARMSET", "ARNEXT", "AROP", "ARRING", "ARSCAN", "ARSEEK", "ARSET",
    "ASKING", "BGREWRITEAOF", "BGSAVE", "CLIENT CACHING", "CLIENT CAPA", "CLIENT GETREDIR", "CLIENT HELP",
    "CLIENT IMPORT-SOURCE", "CLIENT KILL", "CLIENT NO-EVICT", "CLIENT NO-TOUCH", "CLIENT PAUSE",
    "CLIENT REPLY", "CLIENT TRACKING", "CLIENT TRACKINGINFO", "CLIENT UNBLOCK", "CLIENT UNPAUSE",
    "CLUSTER", "CLUSTERSCAN", "COMMAND GETKEYSANDFLAGS", "COMMAND HELP", "COMMANDLOG", "CONFIG HELP",
    "CONFIG REWRITE", "DEBUG", "DUMP", "FAILOVER", "FUNCTION DUMP", "FUNCTION HELP", "FUNCTION KILL",
    "FUNCTION RESTORE", "FUNCTION STATS", "GEOADD", "GEODIST", "GEOHASH", "GEOPOS", "GEORADIUS",
    "GEORADIUSBYMEMBER", "GEORADIUSBYMEMBER_RO", "GEORADIUS_RO", "GEOSEARCH", "GEOSEARCHSTORE", "HOST:",
    "HOTKEYS", "LASTSAVE", "LATENCY", "LOLWUT", "MEMORY", "MIGRATE", "MODULE", "MONITOR", "OBJECT",
    "PFADD", "PFCOUNT", "PFDEBUG", "PFMERGE", "PFSELFTEST", "POST", "PSYNC", "PUBSUB HELP", "READONLY",
    "READWRITE", "REPLCONF", "REPLICAOF", "RESTORE", "RESTORE-ASKING", "ROLE", "SAVE", "SCRIPT DEBUG",
    "SCRIPT HELP", "SCRIPT SHOW", "SENTINEL", "SFLUSH", "SHUTDOWN", "SLAVEOF", "SLOWLOG", "STRALGO",
    "SYNC", "TRIMSLOTS", "VADD", "VCARD", "VDIM", "VEMB", "VGETATTR", "VINFO", "VISMEMBER", "VLINKS",
    "VRANDMEMBER", "VRANGE", "VREM", "VSETATTR", "VSIM", "WAIT", "WAITAOF", "XGROUP HELP", "XINFO HELP",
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
