#include "harness/server/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/refusal.h"
#include "protocol/text.h"

namespace redlin {
namespace {

using InfoFields = std::map<std::string_view, std::string_view>;

InfoFields info_fields(std::string_view info) {
  InfoFields fields;
  while (!info.empty()) {
    const std::string_view line = info.substr(0, info.find_first_of("\r\n"));
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      fields.emplace(line.substr(0, colon), line.substr(colon + 1));
    }
    info.remove_prefix(std::min(line.size() + 1, info.size()));
  }
  return fields;
}

std::string bulk_text(const Reply& reply) { return reply.is<Bulk>() ? reply.as<Bulk>()->bytes : ""; }

// A refusal for lack of memory or of a primary says nothing of the command, whereas an ACL's is for good.
bool refused_for_now(const Reply& reply) {
  return model::is_refusal(reply) && reply.as<Error>()->code() != "NOPERM" &&
         reply.as<Error>()->code() != "ERR";
}

// A probe that fails may leave its connection in any state, so the next gets a new one.
void run_probes(const Route& route, const std::string& key_prefix, Capabilities& capabilities) {
  for (const Probe& probe : capability_probes(key_prefix, capabilities)) {
    std::string cause;
    try {
      const std::vector<Reply> replies = route.node->call_all(probe.commands);
      if (probe.name == "RESET") route.node->clear();
      if (probe.passed(replies) || std::any_of(replies.begin(), replies.end(), refused_for_now)) continue;
      cause = show_reply(replies[probe.decisive]);
    } catch (const LinkFailure& failure) {
      // Some proxies hang up on a command that they do not know. A server that died of it answers no PING.
      route.node->clear();
      if (failure.cause != LinkFailure::Cause::closed) throw;
      try {
        route.node->call({"PING"});
      } catch (const LinkFailure&) {
        throw LinkFailure(failure.cause, fmt::format("died of the probe for {}", probe.name));
      }
      cause = failure.what();
    }
    if (probe.name == "MULTI") {
      throw TargetError(fmt::format("{} has no transactions to test: MULTI failed with {}",
                                    printable(route.node->endpoint().url()), cause));
    }
    route.node->clear();
    capabilities.lacks.insert(probe.name);
  }
}

// Anything that hangs up, or does not know the command, counts as a plain no.
Reply call_or_nothing(ConnectionPool& node, const Command& command) {
  try {
    return node.call(command);
  } catch (const LinkFailure& failure) {
    if (failure.cause != LinkFailure::Cause::closed) throw;
    return Error{"ERR"};
  }
}

bool clock_agrees(ConnectionPool& node) {
  const std::int64_t before_ns = unix_ns_at(monotonic_ns());
  const Reply reply = call_or_nothing(node, {"TIME"});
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

// A command may start a server on data that somebody wants, or a proxy before one. We flush only an empty
// one.
bool may_be_flushed(ConnectionPool& node, const InfoFields& fields) {
  const bool has_keys = std::any_of(fields.begin(), fields.end(), [](const auto& field) {
    return field.first.starts_with("db") && field.second.starts_with("keys=") &&
           !field.second.starts_with("keys=0,");
  });
  return !has_keys && equivalent(call_or_nothing(node, {"DBSIZE"}), Integer{0}) &&
         !call_or_nothing(node, {"FLUSHALL"}).is<Error>();
}

std::string in_other_slot(std::string tagged_prefix) {
  return tagged_prefix.insert(tagged_prefix.find('}'), "-");
}

}  // namespace

std::string server_name_from_info(std::string_view info) {
  InfoFields fields = info_fields(info);
  const auto named = [](std::string_view name, std::string_view version) {
    return printable(fmt::format("{} {}", name, version), 60);
  };
  if (fields.contains("redlin_version"))
    return named("redis", fmt::format("{} (redlin)", fields["redis_version"]));
  const bool built_like_redis = fields.contains("redis_build_id") && fields.contains("atomicvar_api");
  if (fields.contains("redis_build_id") && fields.contains("valkey_version")) {
    return named("valkey", fields["valkey_version"]);
  }
  for (const std::string_view name : {"kvrocks", "dragonfly", "garnet", "pika", "memurai", "redict"}) {
    if (const auto found = fields.find(fmt::format("{}_version", name)); found != fields.end()) {
      return named(name, found->second);
    }
  }
  // Most servers claim a version of Redis, for their clients' sake. KeyDB has all of its fields, and more.
  const bool has_own_version = std::any_of(fields.begin(), fields.end(), [](const auto& field) {
    return field.first.ends_with("_version") && field.first != "redis_version" &&
           field.first != "gcc_version";
  });
  if (!fields.contains("redis_version")) return "unknown";
  if (built_like_redis && !has_own_version && !fields.contains("mvcc_depth"))
    return named("redis", fields["redis_version"]);
  return named("unknown, claiming", fields["redis_version"]);
}

Survey survey(Deployment& deployment, const std::string& key_prefix) {
  ConnectionPool& first = *deployment.entries().front();
  const std::string info = bulk_text(call_or_nothing(first, {"INFO"}));
  InfoFields fields = info_fields(info);
  Survey found{.server = server_name_from_info(info), .shares_our_clock = true};
  Capabilities& capabilities = found.capabilities;
  for (ConnectionPool* entry : deployment.entries()) {
    const Endpoint& endpoint = entry->endpoint();
    if (!endpoint.password.empty() || !endpoint.user.empty() || endpoint.database != 0)
      capabilities.lacks.insert("RESET");
    if (endpoint.database != 0) capabilities.lacks.insert("SELECT");
    if (entry != &first &&
        server_name_from_info(bulk_text(call_or_nothing(*entry, {"INFO"}))) != found.server) {
      found.server = "unknown";
    }
    bool agrees = false;
    for (int attempt = 0; attempt < 20 && !agrees; ++attempt) agrees = clock_agrees(*entry);
    found.shares_our_clock &= agrees;
  }
  // An ACL may hide INFO, but only a cluster objects to two slots in one command.
  const Reply across = call_or_nothing(first, {"EXISTS", key_prefix, in_other_slot(key_prefix)});
  capabilities.cluster = fields["cluster_enabled"] == "1" || is_redirection(across) ||
                         (across.is<Error>() && across.as<Error>()->code() == "CROSSSLOT");
  capabilities.exclusive = deployment.process() != nullptr && !capabilities.cluster &&
                           deployment.entries().size() == 1 && may_be_flushed(first, fields);
  Route route{&first};
  std::string prefix = key_prefix;
  if (capabilities.cluster) {
    // A slot that is on the move would answer every probe with a redirection.
    for (int attempt = 0; (route = deployment.locate(prefix)).asking && attempt < 16; ++attempt)
      prefix = in_other_slot(prefix);
  }
  run_probes(route, prefix, capabilities);
  return found;
}

}  // namespace redlin
