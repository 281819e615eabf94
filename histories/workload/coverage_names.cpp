#include "histories/workload/coverage_names.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include <fmt/format.h>
#include <boost/algorithm/string/trim_all.hpp>

#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using NameSet = std::set<std::string, std::less<>>;

NameSet probe_names(bool exclusive) {
  // A server that hangs up on malformed commands gets the most probes.
  const Capabilities known{.lacks = {std::string(features::malformed)}, .exclusive = exclusive};
  NameSet names{std::string(features::malformed), std::string(features::expiry)};
  for (const Probe& probe : capability_probes("k", known)) names.insert(probe.name);
  return names;
}

const NameSet& testable_names() {
  static const NameSet names = [] {
    NameSet all = probe_names(true);
    for (const Feature& feature : all_features()) all.insert(feature.name);
    return all;
  }();
  return names;
}

bool needs_own_server(std::string_view name) {
  static const NameSet on_shared_server = probe_names(false);
  return testable_names().contains(name) && name != features::resp2 && !on_shared_server.contains(name);
}

// Whether to lack `lacked` is to lack `name` too, as with "SET NX" and "SET NX GET".
bool covers(std::string_view lacked, std::string_view name) {
  return name == lacked || name.starts_with(fmt::format("{} ", lacked)) ||
         (lacked == "EVAL" && name.starts_with("Lua "));
}

std::optional<Lack> why_command_untested(const Capabilities& capabilities, std::string_view name) {
  for (const std::string& lacked : capabilities.lacks) {
    if (covers(lacked, name)) return capabilities.why_lacked(lacked);
  }
  if (!capabilities.has_databases() && std::ranges::count(find_feature("databases")->members, name) > 0) {
    return capabilities.cluster ? Lack{Lack::Cause::unsafe, "a cluster has one database"}
                                : capabilities.why_lacked("SELECT");
  }
  if (!capabilities.exclusive && needs_own_server(name))
    return Lack{Lack::Cause::unsafe, "it needs --spawn, with one node that starts empty"};
  return std::nullopt;
}

// The commands of the table, without their subcommands, of which this holds.
std::vector<std::string> commands_where(const auto& holds, std::vector<std::string> more = {}) {
  for (const CommandSpec& spec : command_table()) {
    if (holds(spec) && spec.name.find(' ') == std::string_view::npos) more.emplace_back(spec.name);
  }
  return more;
}

bool is_about_field_deadlines(const CommandSpec& spec) {
  return spec.family == Family::hash && (spec.has(CommandSpec::sets_deadline) ||
                                         spec.has(CommandSpec::reveals_deadline) || spec.name == "HPERSIST");
}

}  // namespace

std::span<const Feature> all_features() {
  const std::string passing(features::expiry);
  static const std::vector<Feature> all{
      {"transactions", {"MULTI", "EXEC", "DISCARD", "WATCH", "UNWATCH"}, {"MULTI"}, {"EXEC"}},
      {"WATCH", {"WATCH", "UNWATCH"}, {}, {"WATCH"}},
      {"scripts",
       {"EVAL", "EVAL_RO", "EVALSHA", "EVALSHA_RO", "SCRIPT", "FUNCTION", "FCALL", "FCALL_RO"},
       {},
       {"EVAL"}},
      {"expiry",
       commands_where(is_about_field_deadlines,
                      {"EXPIRE",     "PEXPIRE",     "EXPIREAT",    "PEXPIREAT", "PERSIST", "TTL",    "PTTL",
                       "EXPIRETIME", "PEXPIRETIME", "SETEX",       "PSETEX",    "GETEX",   "SET EX", "SET PX",
                       "SET EXAT",   "SET PXAT",    "SET KEEPTTL", "MSETEX",    "INCREX",  passing}),
       {"PEXPIRE"},
       {passing}},
      {"blocking",
       {"BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH", "BLMPOP", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "XREAD BLOCK",
        "XREADGROUP BLOCK"},
       {},
       {"BLPOP", "BZPOPMIN"}},
      {"databases", {"SELECT", "MOVE", "SWAPDB", "COPY DB"}, {}, {"SELECT"}, false},
      {"functions", {"FUNCTION", "FCALL", "FCALL_RO"}, {"FUNCTION LOAD"}, {"FCALL"}, false},
      {"streams",
       commands_where([](const CommandSpec& spec) { return spec.family == Family::stream; }),
       {"XRANGE"},
       {"XADD"},
       false},
      {"consumer groups",
       {"XGROUP", "XREADGROUP", "XACK", "XACKDEL", "XNACK", "XPENDING", "XCLAIM", "XAUTOCLAIM",
        "XINFO GROUPS", "XINFO CONSUMERS"},
       {"XADD", "XGROUP CREATE"},
       {"XREADGROUP"},
       false},
      {"field expiry", commands_where(is_about_field_deadlines), {}, {"HPEXPIRE"}, false},
      {"conditional writes",
       {"SET IFEQ", "SET IFNE", "SET IFDEQ", "SET IFDNE", "DELEX", "DELIFEQ"},
       {},
       {"SET IFEQ"},
       false},
      {"subscriptions",
       commands_where([](const CommandSpec& spec) { return spec.has(CommandSpec::changes_subscriptions); }),
       {"PUBLISH"},
       {"SUBSCRIBE"},
       false},
      {"RESP2", {"RESP2"}, {"RESP2"}, {"GET"}, false},
      {"RESP3", {"RESP3"}, {}, {"RESP3"}, false},
  };
  return all;
}

const Feature* find_feature(std::string_view name) {
  const auto found = std::ranges::find(all_features(), name, &Feature::name);
  return found == all_features().end() ? nullptr : &*found;
}

std::string coverage_name(std::string_view text) {
  const std::string wanted = to_upper(boost::trim_fill_copy(std::string(text), " "));
  NameSet known = testable_names();
  known.emplace(features::slow_scripts);
  for (const CommandSpec& spec : command_table()) known.emplace(spec.name);
  std::vector<std::string_view> similar;
  for (const std::string& name : known) {
    if (to_upper(name) == wanted) return name;
    if (to_upper(name).starts_with(wanted.substr(0, std::max<std::size_t>(wanted.rfind(' ') + 1, 5))))
      similar.emplace_back(name);
  }
  std::vector<std::string_view> feature_names;
  for (const Feature& feature : all_features()) feature_names.emplace_back(feature.name);
  const bool has_advice = !similar.empty() && similar.size() <= 12;
  throw std::invalid_argument(
      fmt::format("{} is not a name that redlin knows. {}It takes commands, options such as 'EXPIRE NX', and "
                  "the features {}",
                  show_word(text), has_advice ? fmt::format("Similar: {}. ", fmt::join(similar, ", ")) : "",
                  fmt::join(feature_names, ", ")));
}

bool is_testable(std::string_view name) { return testable_names().contains(name); }

void add_lacking(Capabilities& capabilities, const std::string& name, const Lack& lack) {
  const Feature* feature = find_feature(name);
  for (const std::string& member : feature != nullptr ? feature->members : std::vector{name})
    capabilities.add_lack(member, lack);
}

Capabilities with_skipped(Capabilities capabilities, std::span<const std::string> names) {
  for (const std::string& name : names) {
    if (covers("GET", name) || name == "SET" || covers("DEL", name))
      throw std::invalid_argument(name + " cannot be skipped: every run needs GET, SET and DEL");
    add_lacking(capabilities, name, {Lack::Cause::skipped, "skipped with --skip"});
  }
  if (capabilities.lacks.contains(features::resp2) && capabilities.lacks.contains(features::resp3))
    throw std::invalid_argument("RESP2 cannot be skipped together with RESP3 or HELLO");
  return capabilities;
}

std::optional<Lack> why_untested(const Capabilities& capabilities, std::string_view name) {
  const Feature* feature = find_feature(name);
  if (feature == nullptr) return why_command_untested(capabilities, name);
  const auto why = [&](const std::string& command) { return why_command_untested(capabilities, command); };
  for (const std::string& needed : feature->needs) {
    if (auto lack = why(needed)) return lack;
  }
  const bool lacks_all =
      std::ranges::all_of(feature->evidence, [&](const std::string& each) { return why(each).has_value(); });
  return lacks_all ? why(feature->evidence.front()) : std::nullopt;
}

}  // namespace redlin
