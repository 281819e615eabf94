#include "harness/targets/server/slot_move.h"

#include <fmt/core.h>

#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {

void move_slot(Deployment& deployment, Scheduler& scheduler, std::string_view key, std::size_t distance,
               const std::function<void()>& between_steps) {
  const auto call = [&](ConnectionPool& node, const Command& command) {
    Reply reply = node.call(command, scheduler);
    if (!reply.is<Error>()) return reply;
    throw TransportFailure(
        TransportFailure::Cause::garbage,
        fmt::format("answered {} with {}", show_command(command.args().first(2)), show_reply(reply)));
  };
  const std::span<ConnectionPool* const> nodes = deployment.spawned_nodes();
  const std::size_t owner = deployment.spawned_owner_of(key);
  ConnectionPool& source = *nodes[owner];
  ConnectionPool& target = *nodes[(owner + 1 + (distance % (nodes.size() - 1))) % nodes.size()];
  const std::string slot = std::to_string(integer_of(call(source, {"CLUSTER", "KEYSLOT", key})).value_or(0));
  const std::string source_id = bulk_text(call(source, {"CLUSTER", "MYID"}));
  const std::string target_id = bulk_text(call(target, {"CLUSTER", "MYID"}));
  call(target, {"CLUSTER", "SETSLOT", slot, "IMPORTING", source_id});
  call(source, {"CLUSTER", "SETSLOT", slot, "MIGRATING", target_id});

  const Endpoint& to = target.endpoint();
  for (;;) {
    between_steps();
    const Reply keys = call(source, {"CLUSTER", "GETKEYSINSLOT", slot, "1"});
    if (items_of(keys).empty()) break;
    std::vector<std::string> words{"MIGRATE", to.host, std::to_string(to.port), bulk_text(items_of(keys)[0]),
                                   "0",       "10000"};
    if (!to.password.empty())
      words.insert(words.end(), {"AUTH2", to.user.empty() ? "default" : to.user, to.password});
    call(source, Command(words));
  }
  // The target goes first, or each of the two would send clients to the other.
  call(target, {"CLUSTER", "SETSLOT", slot, "NODE", target_id});
  for (ConnectionPool* node : nodes) {
    if (node != &target) call(*node, {"CLUSTER", "SETSLOT", slot, "NODE", target_id});
  }
}

}  // namespace redlin
