#include "harness/targets/server/capability_probe.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/targets/server/introspection.h"
#include "harness/targets/server/server_settings.h"
#include "model/refusal.h"
#include "protocol/dialect.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// OOM, BUSY and the like are passing states, and do not show that a command is missing. An ACL's denial does.
bool refused_for_now(const Reply& reply) {
  return model::is_refusal(reply) && error_code_of(reply) != "NOPERM" && error_code_of(reply) != "ERR";
}

// Returns the names of those that passed. One that fails may leave its connection in any state, so the next
// gets a new one.
std::set<std::string, std::less<>> run_probes(const Route& route, const std::string& key_prefix,
                                              Capabilities& capabilities) {
  std::set<std::string, std::less<>> passed;
  for (const Probe& probe : capability_probes(key_prefix, capabilities)) {
    std::string cause;
    try {
      const std::vector<Reply> replies = route.node->call_all(probe.commands);
      const bool any_error = std::ranges::any_of(replies, &Reply::is<Error>);
      if (probe.name == "RESET" || any_error) route.node->clear();
      if (probe.passed(replies)) passed.insert(probe.name);
      if (probe.passed(replies) || std::ranges::any_of(replies, refused_for_now)) continue;
      cause = show_reply(replies[probe.decisive]);
    } catch (const TransportFailure& failure) {
      // Some proxies hang up on a command that they do not know. A server that died of it answers no PING.
      route.node->clear();
      if (failure.cause != TransportFailure::Cause::closed) throw;
      try {
        route.node->call(route.node->ping());
      } catch (const TransportFailure&) {
        throw TransportFailure(failure.cause, fmt::format("died of the probe for {}", probe.name));
      }
      cause = failure.what();
    }
    const std::string url = printable(route.node->endpoint().url());
    if (probe.name == "MULTI" || probe.name == "EXEC")
      throw TargetError(
          fmt::format("{} has no transactions to test: {} failed with {}", url, probe.name, cause));
    if (probe.name == "DEL") {
      throw TargetError(
          fmt::format("redlin needs SET and DEL, to write keys and remove them, and on {} DEL failed with {}",
                      url, cause));
    }
    route.node->clear();
    capabilities.lacks.insert(probe.name);
  }
  // A library that one round loads would still be there in the next.
  if (capabilities.lacks.contains("FUNCTION FLUSH")) capabilities.lacks.insert("FUNCTION LOAD");
  return passed;
}

bool clock_agrees(ConnectionPool& node) {
  const std::int64_t before_ns = unix_ns_at(monotonic_ns());
  const Reply reply = call_or_error(node, {"TIME"});
  const std::int64_t after_ns = unix_ns_at(monotonic_ns());
  const Array* parts = reply.as<Array>();
  if (parts == nullptr || parts->size() != 2) return false;
  const std::int64_t seconds = parse_integer(bulk_text((*parts)[0])).value_or(0);
  const std::int64_t micros = parse_integer(bulk_text((*parts)[1])).value_or(0);
  if (seconds < before_ns / second_ns || seconds > after_ns / second_ns || micros < 0 || micros > 999'999)
    return false;
  const std::int64_t server_ns = seconds * second_ns + micros * microsecond_ns;
  return before_ns - microsecond_ns <= server_ns && server_ns <= after_ns &&
         after_ns - before_ns < millisecond_ns;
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
  for (ConnectionPool* node : nodes) {
    missing.merge(ask_missing_commands(*node, capabilities,
                                       node == probed ? passed : std::set<std::string, std::less<>>()));
    capabilities.lacks.insert(missing.begin(), missing.end());
    const Settings own = ask_settings(*node, key, capabilities);
    settings = node == nodes.front() ? own : common_settings(settings, own);
  }
  settings.missing_commands.emplace(missing.begin(), missing.end());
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

ProbeResult probe_server(Deployment& deployment, const std::string& key_prefix) {
  ConnectionPool& first = *deployment.entries().front();
  const ServerInfo info = ask_info(first);
  ProbeResult found{.info = {.server = server_name_from_info(info.text)}, .shares_our_clock = true};
  found.is_direct = dialect_of(found.info.server).name != "any";
  Capabilities& capabilities = found.info.capabilities;
  for (ConnectionPool* entry : deployment.entries()) {
    const Endpoint& endpoint = entry->endpoint();
    if (!endpoint.password.empty() || !endpoint.user.empty() || endpoint.database != 0)
      capabilities.lacks.insert("RESET");
    if (endpoint.database != 0) capabilities.lacks.insert("SELECT");
    const ServerInfo own = entry == &first ? info : ask_info(*entry);
    if (server_name_from_info(own.text) != found.info.server) found.info.server = "unknown";
    found.is_direct &=
        found.info.server != "unknown" && (!endpoint.path.empty() || own.number("tcp_port") == endpoint.port);
    bool agrees = false;  // A slow round trip proves nothing, so it is tried several times.
    for (int attempt = 0; attempt < 20 && !agrees; ++attempt) agrees = clock_agrees(*entry);
    found.shares_our_clock &= agrees;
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
  const auto passed = run_probes(route, prefix, capabilities);
  found.info.settings = settings_of(capabilities.cluster ? std::vector{route.node} : deployment.entries(),
                                    route.node, passed, prefix + "setting", capabilities);
  return found;
}

}  // namespace redlin
