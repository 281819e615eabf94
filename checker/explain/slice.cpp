#include "checker/explain/slice.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace redlin::explaining {
namespace {

// Further back than a timeline or an experiment starts.
constexpr std::size_t checkpoint_distance = 3000;

// Goes back through an order, and picks the requests that matter for some keys.
class Slicer {
 public:
  Slicer(const ParsedHistory& parsed, const QualifiedKeys& keys, std::size_t writes_wanted)
      : parsed_(parsed) {
    for (const QualifiedKey& key : keys) needed_[{key.database, key.name}] = writes_wanted;
  }

  // Each stretch must lie just before the last one.
  std::vector<AtomicRequest> pick_from(std::span<const OperationIndex> stretch) {
    std::vector<AtomicRequest> requests;
    for (auto index = stretch.rbegin(); index != stretch.rend() && (needs_everything_ || !needed_.empty());
         ++index) {
      AtomicRequest request = parsed_.request(*index);
      if (!request.ran()) continue;
      for (auto call = request.calls.end(); call != request.calls.begin();) {
        if (!take(*--call)) call = request.calls.erase(call);
      }
      if (!request.calls.empty()) requests.push_back(std::move(request));
    }
    std::ranges::reverse(requests);
    return requests;
  }

  // The keys that must be right before the last stretch, sorted. Absent if all must be.
  [[nodiscard]] std::optional<QualifiedKeys> needed() const {
    if (needs_everything_) return std::nullopt;
    QualifiedKeys keys;
    for (const auto& [key, wanted] : needed_) keys.push_back({key.first, std::string(key.second)});
    make_set(keys);
    return keys;
  }

 private:
  bool take(const CommandCall& call) {
    if (call.reads_database()) return false;
    // What a flush does to a key depends on no other.
    if (call.flushes(call.database)) return true;
    if (call.reaches_far()) return needs_everything_ = true;
    if (!call.may_write()) return false;
    const KeyUses uses = call.keys();
    // The name is the history's, which outlives the call.
    const auto name = [&](const KeyUse& use) {
      return std::pair(call.database, parsed_[call.origin].command[use.position]);
    };
    const auto is_needed = [&](const KeyUse& use) { return use.may_write && needed_.contains(name(use)); };
    if (!needs_everything_ && std::ranges::none_of(uses, is_needed)) return false;
    for (const KeyUse& use : uses) {
      if (std::size_t& wanted = needed_[name(use)]; wanted > 0) {
        --wanted;
      } else if (call.is("SET") && call.command.size() == 3) {
        needed_.erase(name(use));
      }
    }
    return true;
  }

  const ParsedHistory& parsed_;
  // The keys whose earlier writes still matter, and how many more to take in any case.
  boost::unordered_flat_map<std::pair<int, std::string_view>, std::size_t> needed_;
  bool needs_everything_ = false;
};

void run_all(std::vector<AtomicRequest> requests, Tracer& tracer) {
  for (AtomicRequest& request : requests) tracer.run(std::move(request));
}

}  // namespace

TraceCheckpoint trace_slice(const ParsedHistory& parsed, std::span<const OperationIndex> order,
                            const QualifiedKeys& keys, std::size_t writes_wanted, Tracer& tracer,
                            const std::function<void(TracedRequest)>& on_step) {
  TraceCheckpoint checkpoint{.length = order.size() - std::min(order.size(), checkpoint_distance)};
  Slicer slicer(parsed, keys, writes_wanted);
  std::vector<AtomicRequest> later = slicer.pick_from(order.subspan(checkpoint.length));
  checkpoint.keys = slicer.needed();
  for (AtomicRequest& request : slicer.pick_from(order.first(checkpoint.length)))
    on_step(tracer.run(std::move(request)));
  checkpoint.store = tracer.store();
  for (AtomicRequest& request : later) on_step(tracer.run(std::move(request)));
  return checkpoint;
}

void trace_slice_from(const TraceCheckpoint& checkpoint, const ParsedHistory& parsed,
                      std::span<const OperationIndex> order, const QualifiedKeys& keys, Tracer& tracer) {
  Slicer slicer(parsed, keys, 0);
  if (order.size() < checkpoint.length) return run_all(slicer.pick_from(order), tracer);
  std::vector<AtomicRequest> later = slicer.pick_from(order.subspan(checkpoint.length));
  const auto earlier = order.first(checkpoint.length);
  const auto needed = slicer.needed();
  if (!needed && checkpoint.keys) {
    run_all(slicer.pick_from(earlier), tracer);
  } else {
    QualifiedKeys lacking;
    if (needed && checkpoint.keys)
      std::ranges::set_difference(*needed, *checkpoint.keys, std::back_inserter(lacking));
    run_all(Slicer(parsed, lacking, 0).pick_from(earlier), tracer);
    model::MemoryStore store = checkpoint.store;
    for (const QualifiedKey& key : lacking) store.write({key.database, key.name}, tracer.at(key));
    tracer.start_from(std::move(store));
  }
  run_all(std::move(later), tracer);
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
