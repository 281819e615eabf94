#include "harness/targets/server/topology.h"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "harness/client/interrupt.h"
#include "harness/client/target_error.h"
#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {
namespace {

void demand(ConnectionPool& node, const Command& command, std::string_view hint = "") {
  if (const Reply reply = call_or_error(node, command); reply.is<Error>()) {
    throw TargetError(fmt::format("the spawned server answered {} with {}{}",
                                  show_command(command.args().first(2)), show_reply(reply), hint));
  }
}

void await_condition(std::string_view what, const std::function<bool()>& holds) {
  constexpr int naps_max = 6000;
  Scheduler scheduler;
  for (int naps = 0; !holds(); ++naps) {
    if (naps == naps_max || interrupted()) throw TargetError(fmt::format("gave up waiting for {}", what));
    scheduler.sleep(10 * millisecond_ns);
  }
}

}  // namespace

void attach_replica(ConnectionPool& replica, ConnectionPool& primary) {
  const Endpoint& to = primary.endpoint();
  // Other servers lack these settings. Redis would wait five seconds for more replicas before each full copy.
  call_or_error(primary, {"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
  if (!to.user.empty()) call_or_error(replica, {"CONFIG", "SET", "masteruser", to.user});
  if (!to.password.empty()) call_or_error(replica, {"CONFIG", "SET", "masterauth", to.password});
  demand(replica, {"SLAVEOF", to.host, std::to_string(to.port)});
  await_condition("a spawned replica to reach its primary",
                  [&] { return ask_info(replica, "replication").field("master_link_status") == "up"; });
}

void form_cluster(std::span<ConnectionPool* const> nodes) {
  constexpr std::size_t slot_count = 16384;
  const Endpoint& first = nodes.front()->endpoint();
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    demand(*nodes[index], {"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(index + 1)},
           ". It needs --cluster-enabled yes");
    std::vector<std::string> words{"CLUSTER", "ADDSLOTS"};
    for (auto slot = slot_count * index / nodes.size(); slot < slot_count * (index + 1) / nodes.size();
         ++slot)
      words.push_back(std::to_string(slot));
    demand(*nodes[index], Command(words));
    if (index > 0) demand(*nodes[index], {"CLUSTER", "MEET", first.host, std::to_string(first.port)});
  }
  await_cluster(nodes);
}

void await_cluster(std::span<ConnectionPool* const> nodes) {
  await_condition("the spawned cluster to serve", [&] {
    return std::ranges::all_of(nodes, [](ConnectionPool* node) {
      return ServerInfo{bulk_text(call_or_error(*node, {"CLUSTER", "INFO"}))}.field("cluster_state") == "ok";
    });
  });
}

}  // namespace redlin
