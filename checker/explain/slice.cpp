#include "checker/explain/slice.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace redlin::explaining {

std::vector<AtomicRequest> slice(const ParsedHistory& parsed, std::span<const OperationIndex> order,
                                 const QualifiedKeys& keys, std::size_t writes_wanted) {
  // Going back in time: the keys whose earlier writes still matter, and how many more to take in any case.
  boost::unordered_flat_map<std::pair<int, std::string_view>, std::size_t> needed;
  for (const QualifiedKey& key : keys) needed[{key.database, key.name}] = writes_wanted;
  bool needs_everything = false;
  const auto take = [&](const CommandCall& call) {
    if (call.reaches_far())
      return needs_everything |= !call.has(CommandSpec::whole_database) || call.may_write();
    if (!call.may_write()) return false;
    const KeyUses uses = call.keys();
    // The name is the history's, which outlives the call.
    const auto name = [&](const KeyUse& use) {
      return std::pair(call.database, parsed[call.origin].command[use.position]);
    };
    const auto is_needed = [&](const KeyUse& use) { return use.may_write && needed.contains(name(use)); };
    if (!needs_everything && std::ranges::none_of(uses, is_needed)) return false;
    for (const KeyUse& use : uses) {
      if (std::size_t& wanted = needed[name(use)]; wanted > 0) {
        --wanted;
      } else if (call.is("SET") && call.command.size() == 3) {
        needed.erase(name(use));
      }
    }
    return true;
  };
  std::vector<AtomicRequest> requests;
  for (auto index = order.rbegin(); index != order.rend() && (needs_everything || !needed.empty()); ++index) {
    AtomicRequest request = parsed.request(*index);
    if (!request.ran()) continue;
    for (auto call = request.calls.end(); call != request.calls.begin();) {
      if (!take(*--call)) call = request.calls.erase(call);
    }
    if (!request.calls.empty()) requests.push_back(std::move(request));
  }
  std::ranges::reverse(requests);
  return requests;
}

std::vector<OperationIndex> requests_in(const ParsedHistory& parsed, std::span<const OperationIndex> order) {
  std::vector<OperationIndex> requests;
  std::vector<bool> listed(parsed.history().operations.size());
  // A blocking pop that waits takes effect at its second step.
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    if (!listed[*index] && parsed.ends_request(*index)) requests.push_back(*index);
    listed[*index] = true;
  }
  std::ranges::reverse(requests);
  return requests;
}

}  // namespace redlin::explaining
