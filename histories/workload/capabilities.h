// What a target can be sent, and the probes that find it out before a run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

// What a target may lack that is no command or option. They go in Capabilities::lacks.
namespace features {
inline constexpr std::string_view expiry = "deadlines that pass";
inline constexpr std::string_view slow_scripts = "slow scripts";
// Unknown commands and wrong numbers of arguments, on which some proxies hang up.
inline constexpr std::string_view malformed = "malformed commands";
inline constexpr std::string_view undeclared_keys = "Lua undeclared keys";
inline constexpr std::string_view keyless_scripts = "Lua without keys";
inline constexpr std::string_view lua_resp3 = "Lua setresp";
inline constexpr std::string_view resp2 = "RESP2";
inline constexpr std::string_view resp3 = "RESP3";
}  // namespace features

// Why a target is not sent something.
struct Lack {
  enum class Cause : std::uint8_t {
    refused,  // By the target, when it was probed.
    skipped,  // By the user.
    unsafe,   // It cannot be sent or judged under these options or settings.
  };
  Cause cause = Cause::unsafe;
  std::string reason;  // If it was refused, the reply.
  std::string probe;   // If it was refused, the command.
};

Lack refusal_of_probe(const Command& probe, const Reply& reply);

struct Capabilities {
  // Names of probes: a command ("LMPOP"), an option ("EXPIRE NX"), a length ("EXISTS with 2 arguments") or a
  // part of Lua ("Lua cjson"). It also takes the `features` above. Add to it with add_lack().
  std::set<std::string, std::less<>> lacks;
  bool exclusive = false;                  // The server is ours, so a round may ask to have it to itself.
  bool cluster = false;                    // One database; the key prefix must hold a hash tag.
  bool hash_tag = false;                   // The user wants a hash tag in the key prefix, as for a proxy.
  std::uint32_t clients_max = UINT32_MAX;  // Of one round. At least 2.
  std::map<std::string, Lack, std::less<>> reasons;

  // Also adds what is of no use without `name`. A name keeps its first reason.
  void add_lack(std::string_view name, const Lack& lack);
  [[nodiscard]] Lack why_lacked(std::string_view name) const;

  [[nodiscard]] bool has_databases() const { return !cluster && !lacks.contains("SELECT"); }
  // One of `lacks` that the command uses, or that its script calls. Empty if there is none.
  [[nodiscard]] std::string_view lacked_by(const Command& command) const;
};

// `feature` is as `lacks` spells it: a command's name, perhaps followed by a subcommand, by options, or by
// the least number of arguments. `arguments` does not count the name.
bool matches_feature(std::string_view feature, std::size_t arguments, const auto& is_name,
                     const auto& has_option) {
  for (bool first = true; !feature.empty(); first = false) {
    const std::string_view word = feature.substr(0, feature.find(' '));
    if (word == "with") return arguments >= static_cast<std::size_t>(feature.at(word.size() + 1) - '0');
    if (first ? !is_name(word) : !has_option(word)) return false;
    feature.remove_prefix(std::min(word.size() + 1, feature.size()));
  }
  return true;
}
bool uses_feature(Args args, std::string_view feature);

// A deadline nearer than this may pass while a program runs.
inline constexpr double near_deadline_ms = 60'000;
// How far off the deadline is that a command sets, if it sets one. Zero or less if it may have passed.
std::optional<double> deadline_delay_ms(Args args);

// `lacks` for people to read: without the options of commands that are missing altogether.
std::vector<std::string> left_out(const Capabilities& capabilities);

// A few commands for one connection, which may go in one write. They leave no key behind, and the
// connection as it was, unless `changes_connection`. No probe blocks.
struct Probe {
  std::string name;
  std::vector<Command> commands;
  std::size_t decisive = 0;       // The target lacks the feature if this command's reply is an error,
  std::optional<Reply> expected;  // or is not this one.
  bool changes_connection = false;

  // Takes one reply for each command.
  [[nodiscard]] bool passed(std::span<const Reply> replies) const {
    return replies.size() == commands.size() && !replies[decisive].is<Error>() &&
           (!expected || equivalent(*expected, replies[decisive]));
  }
};

// The probes that are safe under what is known so far. Add the name of each that fails to `lacks`.
std::vector<Probe> capability_probes(std::string_view key_prefix, const Capabilities& known);

}  // namespace redlin
