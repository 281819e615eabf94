#include "checker/redis/nodes.h"

#include <algorithm>
#include <unordered_map>

#include "checker/core/shared_deadline.h"
#include "checker/redis/redis_problem.h"
#include "checker/redis/replicas.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// For each client, an index into the header's nodes.
std::vector<std::size_t> nodes_of_clients(const History& history) {
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t node = 0; node < history.header.nodes.size(); ++node) {
    for (const std::string& client : history.header.nodes[node].clients) by_name[client] = node;
  }
  std::vector<std::size_t> nodes;
  for (const std::string& client : history.clients) nodes.push_back(by_name[client]);
  return nodes;
}

bool is_redirected(const Operation& operation) {
  const Error* error = operation.reply ? operation.reply->as<Error>() : nullptr;
  return error != nullptr && (error->code() == "MOVED" || error->code() == "ASK");
}

// False if a key has moved between nodes, or a message may have.
bool are_independent(const History& history, std::span<const std::size_t> nodes) {
  std::unordered_map<std::string_view, std::size_t> holders;
  for (const Operation& operation : history.operations) {
    const Args args = operation.command.args();
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || !spec->accepts_count(args.size()) || is_redirected(operation)) continue;
    if (spec->name == "SUBSCRIBE" || spec->name == "PSUBSCRIBE") return false;
    const std::size_t node = nodes[operation.client];
    for (const KeyUse use : key_uses(*spec, args)) {
      if (holders.try_emplace(args[use.position], node).first->second != node) return false;
    }
  }
  return true;
}

bool depends_on_node(const Operation& operation) {
  const CommandSpec* spec = find_command(operation.command.args());
  if (spec == nullptr || spec->name == "EVAL" || spec->name == "EVAL_RO") return false;
  return spec->family == Family::script || spec->family == Family::pubsub ||
         spec->has(CommandSpec::whole_database);
}

struct NodeHistory {
  History history;
  std::vector<OperationIndex> in_whole;

  void renumber(std::vector<OperationIndex>& operations) const {
    for (OperationIndex& index : operations) index = in_whole[index];
  }
};

NodeHistory history_of_node(const History& whole, std::span<const std::size_t> nodes, std::size_t node) {
  NodeHistory part{{.header = whole.header, .clients = whole.clients, .events = whole.events}};
  for (OperationIndex index = 0; index < whole.operations.size(); ++index) {
    if (nodes[whole.operations[index].client] != node) continue;
    part.history.operations.push_back(whole.operations[index]);
    part.in_whole.push_back(index);
  }
  return part;
}

// Orders of independent nodes can always be merged: each operation goes at the latest call up to it.
std::vector<OperationIndex> merge_orders(const History& history,
                                         const std::vector<std::vector<OperationIndex>>& orders) {
  std::vector<std::pair<std::int64_t, OperationIndex>> timed;
  for (const auto& order : orders) {
    std::int64_t time_ns = INT64_MIN;
    for (const OperationIndex index : order)
      timed.emplace_back(time_ns = std::max(time_ns, history.operations[index].call_ns), index);
  }
  std::ranges::stable_sort(timed, {}, [](const auto& each) { return each.first; });
  std::vector<OperationIndex> merged;
  for (const auto& each : timed) merged.push_back(each.second);
  return merged;
}

}  // namespace

RedisVerdict check_nodes(const History& history, const CheckOptions& options,
                         RedisVerdict (*check)(const History&, const CheckOptions&)) {
  for (const ServerNode& node : history.header.nodes) {
    if (node.role != ServerNode().role && node.role != replica_role)
      return checker::Undecided{"the model does not cover a node with the role " + show_word(node.role)};
  }
  if (auto joined = as_one_server(
          history, options.dialect != nullptr ? *options.dialect : dialect_of(history.header.server))) {
    const bool has_shards =
        std::ranges::count(history.header.nodes, ServerNode().role, &ServerNode::role) > 1;
    for (const Operation& operation : history.operations) {
      if (depends_on_node(operation) && (has_shards || replica_of(history, operation.client) != nullptr))
        return checker::Undecided{
            cannot_judge(operation, "it depends on its node, and the nodes share keys")};
    }
    const auto kept = std::make_shared<const History>(*std::move(joined));
    RedisVerdict verdict = check(*kept, options);
    if (auto* failed = std::get_if<RedisViolation>(&verdict); failed != nullptr && !failed->judged_part)
      failed->judged_part = kept;
    return verdict;
  }
  if (history.header.nodes.size() < 2) return check(history, options);
  const std::vector<std::size_t> nodes = nodes_of_clients(history);
  if (!are_independent(history, nodes)) {
    const auto found = std::ranges::find_if(history.operations, depends_on_node);
    if (found == history.operations.end()) return check(history, options);
    return checker::Undecided{
        cannot_judge(*found, "it depends on its node, and the nodes share keys or channels")};
  }

  const checker::detail::SharedDeadline deadline(options.search);
  std::vector<std::vector<OperationIndex>> orders;
  std::optional<RedisVerdict> undecided;
  for (std::size_t node = 0; node < history.header.nodes.size(); ++node) {
    const NodeHistory part = history_of_node(history, nodes, node);
    if (part.in_whole.empty()) continue;
    RedisVerdict verdict = check(part.history, {deadline.rest(), options.dialect});
    if (auto* passed = std::get_if<checker::Linearizable>(&verdict)) {
      part.renumber(orders.emplace_back(std::move(passed->witness)));
    } else if (auto* failed = std::get_if<RedisViolation>(&verdict)) {
      part.renumber(failed->order);
      part.renumber(failed->evidence);
      return RedisViolation{.culprit = part.in_whole[failed->culprit],
                            .allowed = std::move(failed->allowed),
                            .order = std::move(failed->order),
                            .on_one_key = true,
                            .evidence = std::move(failed->evidence)};
    } else if (!undecided) {
      undecided = std::move(verdict);
    }
  }
  return undecided ? *undecided : checker::Linearizable{merge_orders(history, orders)};
}

}  // namespace redlin
