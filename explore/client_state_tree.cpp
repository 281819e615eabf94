#include "explore/client_state_tree.h"

#include "histories/format/files.h"
#include "protocol/resp.h"

namespace redlin::scenario {

ClientStateTree::ClientStateTree(Driver& driver) : driver_(driver) {
  nodes_.push_back({.ending = TaskEnd{.kind = TaskEnd::Kind::died}});
}

NodeId ClientStateTree::start(std::uint32_t task) {
  if (const auto known = starts_.find(task); known != starts_.end()) return known->second;
  return starts_[task] = grow({.task = task});
}

NodeId ClientStateTree::after(NodeId node, ReplyId reply) {
  if (const auto known = children_.find({node, reply}); known != children_.end()) return known->second;
  const Node& parent = nodes_[node];
  const auto child =
      grow({.requests_made = parent.requests_made + 1, .task = parent.task, .parent = node, .reply = reply});
  children_.emplace(std::pair(node, reply), child);
  return child;
}

ReplyId ClientStateTree::id_of(const Reply& reply) {
  std::string bytes;
  append_reply(bytes, reply);
  const auto [entry, is_new] = reply_ids_.try_emplace(std::move(bytes), replies_.size());
  if (is_new) replies_.push_back(reply);
  return entry->second;
}

NodeId ClientStateTree::grow(Node node) {
  std::vector<const Node*> way;  // The first request's reply is last.
  for (const Node* each = &node; each->requests_made > 0; each = &nodes_[each->parent]) way.push_back(each);
  auto ending = driver_.run_task(node.task, [&](const TaskRequest& request) -> std::optional<Reply> {
    if (way.empty()) {
      node.request = request;
      return std::nullopt;
    }
    const Node& step = *way.back();
    way.pop_back();
    if (request.command != nodes_[step.parent].request.command) {
      throw InputError(driver_.name(), static_cast<std::uint64_t>(request.line),
                       "this command differs between runs with the same replies; does a loop go over keys "
                       "that are tables?");
    }
    return replies_[step.reply];
  });

  const auto id = static_cast<NodeId>(nodes_.size());
  if (ending.kind == TaskEnd::Kind::died) return dead;
  if (ending.kind == TaskEnd::Kind::returned) {
    const auto [entry, is_new] = nodes_by_result_.try_emplace(ending.result, id);
    if (!is_new) return entry->second;
  }
  if (ending.kind == TaskEnd::Kind::abandoned) {
    std::string bytes;
    for (const Command& earlier : node.request.handshake) append_request(bytes, earlier.args());
    append_request(bytes, node.request.command.args());
    node.command_id = command_ids_.try_emplace(std::move(bytes), command_ids_.size()).first->second;
  } else {
    node.ending = std::move(ending);
  }
  nodes_.push_back(std::move(node));
  return id;
}

}  // namespace redlin::scenario
