#include "harness/targets/server/capability_probe.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/targets/server/introspection.h"
#include "harness/targets/server/server_settings.h"
#include "harness/targets/server/shard_check.h"
#include "histories/workload/coverage_names.h"
#include "model/refusal.h"
#include "protocol/dialect.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// OOM, BUSY and the like are passing states, and do not show that a command is missing. An ACL's denial does.
bool refused_for_now(const Reply& reply) {
  return model::is_refusal(reply) && error_code_of(reply) != "NOPERM" && error_code_of(reply) != "ERR";
}

// Nothing if the server hangs up, as some proxies do on a command that they do not know.
std::optional<std::vector<Reply>> send_probe(const Route& route, const Probe& probe) {
  try {
    std::vector<Reply> replies = route.node->call_all(probe.commands);
    // The connection may now be in any state.
    if (probe.changes_connection || !probe.passed(replies) || std::ranges::any_of(replies, &Reply::is<Error>))
      route.node->clear();
    return replies;
  } catch (const TransportFailure& failure) {
    route.node->clear();
    if (failure.cause != TransportFailure::Cause::closed) throw;
    try {
      route.node->call(route.node->ping());
    } catch (const TransportFailure&) {
      throw TransportFailure(
          failure.cause,
          fmt::format("died of the probe for {}. To test all else, add --skip '{}'", probe.name, probe.name));
    }
  }
  // The commands before the unknown one may have written their keys.
  for (const Command& command : probe.commands) {
    if (command[0] == "DEL") call_or_error(*route.node, command);
  }
  return std::nullopt;
}

// A probe of SELECT is decided by a read, but it is the SELECT that a server refuses.
std::size_t blamed_command(const Probe& probe) { return probe.name == "SELECT" ? 1 : probe.decisive; }

Lack hang_up_on(const Probe& probe) {
  return {Lack::Cause::refused, "the server closed the connection",
          show_command(probe.commands[blamed_command(probe)].args())};
}

// Takes out what only prepares the probe or tidies up, if the target is not to be sent it. Returns one name
// that made it do so.
std::string drop_lacked_commands(Probe& probe, const Capabilities& capabilities) {
  std::string dropped;
  for (std::size_t i = probe.commands.size(); i-- > 0;) {
    const std::string_view lacked = capabilities.lacked_by(probe.commands[i]);
    if (lacked.empty() || i == probe.decisive) continue;
    dropped = lacked;
    probe.commands.erase(probe.commands.begin() + i);
    if (i < probe.decisive) --probe.decisive;
  }
  return dropped;
}

// Adds its name to `passed`, or to what the target lacks, or to neither if the server is only busy or full.
void run_probe(const Route& route, Probe probe, Capabilities& capabilities,
               std::set<std::string, std::less<>>& passed) {
  if (const auto lack = why_untested(capabilities, probe.name)) {
    if (probe.name.find(' ') == std::string::npos) capabilities.add_lack(probe.name, *lack);
    return;
  }
  const auto is_skipped = [&](std::string_view name) {
    return !name.empty() && capabilities.why_lacked(name).cause == Lack::Cause::skipped;
  };
  const std::string dropped = drop_lacked_commands(probe, capabilities);
  const auto replies = send_probe(route, probe);
  if (replies && probe.passed(*replies)) {
    passed.insert(probe.name);
  } else if (!replies) {
    capabilities.add_lack(probe.name, hang_up_on(probe));
  } else if (is_skipped(dropped) || route.node->skips(probe.commands[probe.decisive])) {
    capabilities.add_lack(probe.name, {Lack::Cause::unsafe, "its probe needs a command that is skipped"});
  } else if (std::ranges::none_of(*replies, refused_for_now)) {
    const std::size_t blamed = blamed_command(probe);
    Lack lack = refusal_of_probe(probe.commands[blamed], (*replies)[blamed]);
    if (!(*replies)[blamed].is<Error>()) lack.reason += ", to no effect";
    capabilities.add_lack(probe.name, lack);
  }
}

// Returns the names of those that passed.
std::set<std::string, std::less<>> run_probes(const Route& route, const std::string& key_prefix,
                                              Capabilities& capabilities) {
  const Probe unknown{std::string(features::malformed), {{"NOSUCHCOMMAND", key_prefix}}};
  if (!capabilities.lacks.contains(unknown.name) && !send_probe(route, unknown))
    capabilities.add_lack(unknown.name, hang_up_on(unknown));
  std::set<std::string, std::less<>> passed;
  for (Probe& probe : capability_probes(key_prefix, capabilities)) {
    run_probe(route, std::move(probe), capabilities, passed);
    if (capabilities.lacks.contains("DEL")) {
      throw TargetError(
          fmt::format("redlin needs SET and DEL, to write keys and remove them, and on {} DEL failed: {}",
                      printable(route.node->endpoint().url()), capabilities.why_lacked("DEL").reason));
    }
  }
  return passed;
}

// A spawned server may have loaded data that somebody wants, or be a proxy in front of such data.
bool may_be_flushed(ConnectionPool& node) {
  return holds_nothing(node) && !call_or_error(node, {"FLUSHALL"}).is<Error>();
}

// `probed` is the node on which the commands that `passed` were tried.
Settings settings_of(const std::vector<ConnectionPool*>& nodes, const ConnectionPool* probed,
                     const std::set<std::string, std::less<>>& passed, const std::string& key,
                     Capabilities& capabilities) {
  Settings settings;
  std::set<std::string> missing;
  // The questions are malformed commands.
  const bool may_ask = !capabilities.lacks.contains(features::malformed);
  for (ConnectionPool* node : nodes) {
    if (may_ask) {
      missing.merge(ask_missing_commands(*node, capabilities,
                                         node == probed ? passed : std::set<std::string, std::less<>>()));
    }
    const Settings own = ask_settings(*node, key, capabilities);
    settings = node == nodes.front() ? own : common_settings(settings, own);
  }
  if (may_ask) settings.missing_commands.emplace(missing.begin(), missing.end());
  return settings;
}

std::string in_other_slot(std::string tagged_prefix) {
  return tagged_prefix.insert(tagged_prefix.find('}'), "-");
}

}  // namespace

std::string server_name_from_info(std::string_view text) {
  const ServerInfo info{std::string(text)};
  const auto named = [](std::string_view name, std::string_view version, std::string_view suffix = "") {
    return printable(fmt::format("{} {}{}", name, version, suffix), 60);
  };
  const auto claimed = info.field("redis_version");
  if (info.field("redlin_version")) return named("redis", claimed.value_or(""), " (redlin)");
  if (const auto version = info.field("valkey_version"); version && info.field("redis_build_id"))
    return named("valkey", *version);
  for (const std::string name : {"kvrocks", "dragonfly", "garnet", "pika", "memurai", "redict"}) {
    if (const auto version = info.field(name + "_version")) return named(name, *version);
  }
  if (!claimed) return "unknown";
  // Most servers claim a version of Redis, for their clients' sake. KeyDB has all of its fields, and more.
  bool is_redis = info.field("redis_build_id") && info.field("atomicvar_api") && !info.field("mvcc_depth");
  for (auto at = text.find("_version:"); at != std::string_view::npos; at = text.find("_version:", at + 1)) {
    const std::string_view product = text.substr(0, at).substr(text.rfind('\n', at) + 1);
    is_redis &= product == "redis" || product == "gcc" || product.find(':') != std::string_view::npos;
  }
  return named(is_redis ? "redis" : "unknown, claiming", *claimed);
}

bool is_reached_directly(const Endpoint& endpoint, const ServerInfo& info) {
  return dialect_of(server_name_from_info(info.text)).name != "any" &&
         (!endpoint.path.empty() || info.number("tcp_port") == endpoint.port);
}

ProbeResult probe_server(Deployment& deployment, const TargetOptions& options,
                         const std::string& key_prefix) {
  ConnectionPool& first = *deployment.entries().front();
  const ServerInfo info = ask_info(first);
  ProbeResult found{
      .info = {.server = server_name_from_info(info.text)}, .shares_our_clock = true, .is_direct = true};
  Capabilities& capabilities = found.info.capabilities;
  capabilities = with_skipped({.hash_tag = options.hash_tag}, options.skip);
  if (options.hash_tag)
    capabilities.add_lack(features::undeclared_keys,
                          {Lack::Cause::unsafe, "a proxy routes a script by its keys"});
  for (ConnectionPool* entry : deployment.entries()) {
    const Endpoint& endpoint = entry->endpoint();
    if (!endpoint.password.empty() || !endpoint.user.empty() || endpoint.database != 0)
      capabilities.add_lack("RESET", {Lack::Cause::unsafe, "it would undo the URL's login or database"});
    if (endpoint.database != 0)
      capabilities.add_lack("SELECT", {Lack::Cause::unsafe, "the URL names a database"});
    if (endpoint.needs_hello)
      capabilities.add_lack(features::resp2, {Lack::Cause::refused, "it speaks only RESP3", "HELLO 2"});
    if (entry != &first) {
      add_lacking(capabilities, "subscriptions",
                  {Lack::Cause::unsafe, "a message reaches another node only after a while"});
    }
    const ServerInfo own = entry == &first ? info : ask_info(*entry);
    if (server_name_from_info(own.text) != found.info.server) found.info.server = "unknown";
    found.is_direct &= found.info.server != "unknown" && is_reached_directly(endpoint, own);
    found.shares_our_clock &= shares_our_clock(*entry);
  }
  // An ACL may hide INFO, but only a cluster objects to two slots in one command.
  const Reply across = call_or_error(first, {"DEL", key_prefix, in_other_slot(key_prefix)});
  capabilities.cluster =
      info.field("cluster_enabled") == "1" || is_redirection(across) || error_code_of(across) == "CROSSSLOT";
  capabilities.exclusive = deployment.process() != nullptr && !capabilities.cluster &&
                           deployment.entries().size() == 1 && may_be_flushed(first);
  Route route{&first};
  std::string prefix = key_prefix;
  if (capabilities.cluster) {
    // A slot that is on the move would answer every probe with a redirection.
    for (int attempt = 0; (route = deployment.locate(prefix)).asking && attempt < 16; ++attempt)
      prefix = in_other_slot(prefix);
  }
  if (!capabilities.cluster && !found.is_direct) require_one_shard(first, prefix, options.hash_tag);
  const auto passed = run_probes(route, prefix, capabilities);
  found.info.settings = settings_of(capabilities.cluster ? std::vector{route.node} : deployment.entries(),
                                    route.node, passed, prefix + "setting", capabilities);
  return found;
}

}  // namespace redlin
