// The states of the clients' code, as a tree that grows on demand.
//
// A Lua state or a process cannot be copied, but it follows from the replies that it has seen. So a task's
// state is a node, each reply is an edge, and a new node is found by running the task again from its start.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "explore/driver.h"

namespace redlin::scenario {

using NodeId = std::uint32_t;
using ReplyId = std::uint32_t;

struct Node {
  std::optional<TaskEnd> ending;  // Tasks that returned equal results, or died, share one node.
  TaskRequest request;            // If it has not ended.
  std::uint32_t command_id = 0;   // Equal for equal commands.
  std::uint32_t requests_made = 0;
  std::uint32_t task = 0;
  NodeId parent = 0;
  ReplyId reply = 0;  // To the parent's request.
};

// Borrows the driver, and throws what it throws.
class ClientStateTree {
 public:
  static constexpr NodeId dead = 0;

  explicit ClientStateTree(Driver& driver);

  NodeId start(std::uint32_t task);
  NodeId after(NodeId node, ReplyId reply);
  // References stay valid.
  const Node& operator[](NodeId node) const { return nodes_[node]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  ReplyId id_of(const Reply& reply);
  [[nodiscard]] const Reply& reply(ReplyId id) const { return replies_[id]; }

 private:
  NodeId grow(Node node);

  Driver& driver_;
  std::deque<Node> nodes_;
  std::deque<Reply> replies_;
  std::map<std::uint32_t, NodeId> starts_;
  boost::unordered_flat_map<std::pair<NodeId, ReplyId>, NodeId> children_;
  std::unordered_map<std::string, NodeId> nodes_by_result_;
  // By their bytes on the wire.
  std::unordered_map<std::string, ReplyId> reply_ids_;
  std::unordered_map<std::string, std::uint32_t> command_ids_;
};

}  // namespace redlin::scenario
