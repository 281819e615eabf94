#include "harness/record/recorded_server.h"

#include <fmt/core.h>

#include "harness/targets/server/capability_probe.h"
#include "harness/targets/server/server_settings.h"

namespace redlin {

RecordedServer::RecordedServer(ConnectionPool& server) : server_(server), info_(ask_info(server)) {}

Header RecordedServer::header(std::int64_t origin_ns) const {
  const Reply functions = call_or_error(server_, {"FUNCTION", "LIST"});
  const bool hides_functions = functions.is<Error>() && info_.number("number_of_libraries") > 0;
  Header header{.server = server_name_from_info(info_.text),
                .script_cache_unknown = info_.number("number_of_cached_scripts") != 0 || hides_functions,
                .settings = read_settings(server_),
                .no_other_subscribers = !has_subscribers()};
  if (shares_our_clock(server_)) header.epoch_ns = unix_ns_at(origin_ns);
  return header;
}

bool RecordedServer::has_subscribers() const {
  return info_.number("pubsub_channels") != 0 || info_.number("pubsub_patterns") != 0 ||
         info_.number("pubsubshard_channels") > 0 || info_.field("cluster_enabled") == "1";
}

bool RecordedServer::is_direct() const { return is_reached_directly(server_.endpoint(), info_); }

std::vector<std::string> RecordedServer::warnings() const {
  std::vector<std::string> warnings;
  if (const std::int64_t others = info_.number("connected_clients").value_or(1) - 1; others > 0)
    warnings.push_back(fmt::format("the server had {} other client{}", others, others == 1 ? "" : "s"));
  if (info_.field("cluster_enabled") == "1")
    warnings.emplace_back("the server is part of a cluster, whose clients find its nodes by themselves");
  if (info_.field("role") == "slave") warnings.emplace_back("the server is a replica");
  return warnings;
}

void RecordedServer::note_losses(HistoryStream& history, std::optional<std::int64_t> first_drop_ns) const {
  ServerInfo now;
  try {
    server_.clear();
    now = ask_info(server_);
  } catch (const TransportFailure& failure) {
    return history.add_gap(first_drop_ns.value_or(history.now_ns()),
                           fmt::format("the server {}", failure.what()));
  } catch (const TargetError&) {
    return;  // It lives, but the program has changed the password or taken every connection.
  }
  if (now.text.empty()) {
    try {
      server_.call(server_.ping());
    } catch (const std::runtime_error&) {
      history.add_gap(first_drop_ns.value_or(history.now_ns()), "the server stopped during the recording");
    }
  } else if (is_direct() && now.field("run_id") != info_.field("run_id")) {
    history.add_gap(first_drop_ns.value_or(0), "the server restarted during the recording");
  } else if (now.number("evicted_keys") > info_.number("evicted_keys")) {
    history.add_gap(0, "the server evicted keys during the recording");
  }
}

}  // namespace redlin
