#include "checker/explain/slice.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace redlin::explaining {
namespace {

// The keys whose earlier writes still matter, as a slice goes back in time.
class NeededKeys {
 public:
  NeededKeys(const QualifiedKeys& keys, std::size_t writes_wanted) {
    for (const QualifiedKey& key : keys) writes_wanted_[{key.database, key.name}] = writes_wanted;
  }

  [[nodiscard]] bool empty() const { return writes_wanted_.empty() && !everything_; }

  // True if the call is part of the slice. The history must outlive this.
  bool take(const CommandCall& call, const Command& kept_alive) {
    if (!call.may_write() && !call.reaches_far()) return false;
    if (call.reaches_far())
      return everything_ = everything_ || !call.has(CommandSpec::whole_database) || call.may_write();
    const KeyUses uses = call.keys();
    const auto name = [&](const KeyUse& use) { return KeyView(call.database, kept_alive[use.position]); };
    const bool needed = everything_ || std::ranges::any_of(uses, [&](const KeyUse& use) {
                          return use.may_write && writes_wanted_.contains(name(use));
                        });
    if (!needed) return false;
    for (const KeyUse& use : uses) {
      const auto place = writes_wanted_.try_emplace(name(use), 0).first;
      if (place->second > 0) {
        --place->second;
      } else if (call.is("SET") && call.command.size() == 3) {
        writes_wanted_.erase(place);
      }
    }
    return true;
  }

 private:
  using KeyView = std::pair<int, std::string_view>;
  boost::unordered_flat_map<KeyView, std::size_t> writes_wanted_;
  bool everything_ = false;
};

}  // namespace

std::vector<AtomicRequest> slice(const ParsedHistory& parsed, std::span<const OperationIndex> order,
                                 const QualifiedKeys& keys, std::size_t writes_wanted) {
  NeededKeys needs(keys, writes_wanted);
  std::vector<AtomicRequest> requests;
  for (auto index = order.rbegin(); index != order.rend() && !needs.empty(); ++index) {
    AtomicRequest request = parsed.request(*index);
    if (request.fate != AtomicRequest::Fate::ran) continue;
    for (auto call = request.calls.end(); call != request.calls.begin();) {
      --call;
      if (!needs.take(*call, parsed[call->origin].command)) call = request.calls.erase(call);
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
