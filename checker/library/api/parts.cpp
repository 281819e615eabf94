#include "checker/library/api/parts.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace redlin::checker::detail {
namespace {

constexpr auto unnumbered = std::numeric_limits<std::uint32_t>::max();

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  std::uint32_t find(std::uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(std::uint32_t earlier, std::uint32_t later) { parents_[find(later)] = find(earlier); }

 private:
  std::vector<std::uint32_t> parents_;
};

// For each operation, the first operation of its pipeline: the run of overlapping operations that its client
// sent it in.
std::vector<OperationId> pipeline_heads(const ErasedModel& erased, const std::vector<OperationId>& by_call) {
  struct Pipeline {
    OperationId head;
    std::int64_t end;
  };
  std::unordered_map<std::int64_t, Pipeline> open;
  std::vector<OperationId> heads(by_call.size());
  for (const auto id : by_call) {
    heads[id] = id;
    const auto client = erased.client(id);
    if (!client) continue;
    const auto& span = erased.footprint_table().spans[id];
    auto& pipeline = open.try_emplace(*client, Pipeline{id, span.end}).first->second;
    if (pipeline.end < span.call) pipeline.head = id;
    pipeline.end = std::max(pipeline.end, span.end);
    heads[id] = pipeline.head;
    if (span.lost) open.erase(*client);
  }
  return heads;
}

}  // namespace

std::vector<FootprintTable> split(const ErasedModel& erased) {
  const auto& whole = erased.footprint_table();
  auto by_call = whole.operations;
  std::stable_sort(by_call.begin(), by_call.end(),
                   [&](auto left, auto right) { return whole.spans[left].call < whole.spans[right].call; });
  const auto heads = pipeline_heads(erased, by_call);

  DisjointSets groups(by_call.size());
  std::vector<OperationId> first_users(whole.cell_count, unnumbered);
  for (const auto id : by_call) {
    groups.join(heads[id], id);
    for (const auto& access : whole.accesses_of(id)) {
      if (first_users[access.cell] == unnumbered) first_users[access.cell] = id;
      groups.join(first_users[access.cell], id);
    }
  }

  std::vector<FootprintTable> parts;
  std::vector<std::uint32_t> client_counts;
  std::vector<std::uint32_t> part_numbers(by_call.size(), unnumbered);
  std::vector<std::uint32_t> client_numbers(by_call.size());
  std::vector<Cell> cell_numbers(whole.cell_count, unnumbered);
  for (const auto id : by_call) {
    auto& number = part_numbers[groups.find(id)];
    if (number == unnumbered) {
      number = static_cast<std::uint32_t>(parts.size());
      parts.emplace_back();
      client_counts.push_back(0);
    }
    auto& part = parts[number];
    for (auto access : whole.accesses_of(id)) {
      if (cell_numbers[access.cell] == unnumbered) cell_numbers[access.cell] = part.cell_count++;
      access.cell = cell_numbers[access.cell];
      part.accesses.push_back(access);
    }
    // Outside a pipeline the clock already gives a client's order, so each pipeline counts as a client.
    if (heads[id] == id) client_numbers[id] = client_counts[number]++;
    auto span = whole.spans[id];
    span.client = client_numbers[heads[id]];
    part.add_operation(id, span);
  }
  return parts;
}

FootprintTable queue_up_identical_lost(const ErasedModel& erased, FootprintTable part) {
  // Inputs have only ==, so a bound on the candidates keeps this linear.
  constexpr std::size_t inputs_max = 128;
  std::vector<OperationId> leaders;
  std::vector<std::uint32_t> renumbered;
  std::uint32_t client_count = 0;
  for (OperationId id = 0; id < part.spans.size(); ++id) {
    auto& span = part.spans[id];
    if (span.client == renumbered.size()) {
      const auto same = [&](auto leader) {
        return erased.alike(part.operations[leader], part.operations[id]);
      };
      const auto leader =
          span.end == never ? std::find_if(leaders.begin(), leaders.end(), same) : leaders.end();
      const bool follows = leader != leaders.end();
      renumbered.push_back(follows ? part.spans[*leader].client : client_count++);
      if (!follows && span.end == never) leaders.push_back(id);
      if (leaders.size() > inputs_max) leaders.erase(leaders.begin());
    }
    span.client = renumbered[span.client];
  }
  return part;
}

std::span<const OperationId> order_of(const Verdict& verdict) {
  if (const auto* passed = std::get_if<Linearizable>(&verdict)) return passed->witness;
  if (const auto* violation = std::get_if<Violation>(&verdict)) return violation->prefix;
  return {};
}

std::vector<OperationId> merge_orders(const FootprintTable& whole, const std::vector<Result::Part>& parts,
                                      std::int64_t time) {
  // The earliest instant that its part's order allows lies inside each operation's interval.
  std::vector<std::pair<std::int64_t, OperationId>> points;
  for (const auto& part : parts) {
    auto point = std::numeric_limits<std::int64_t>::min();
    for (const auto id : order_of(part.verdict)) {
      point = std::max(point, whole.spans[id].call);
      if (point <= time) points.emplace_back(point, id);
    }
  }
  std::stable_sort(points.begin(), points.end(),
                   [](auto left, auto right) { return left.first < right.first; });
  std::vector<OperationId> order;
  order.reserve(points.size());
  for (const auto& [point, id] : points) order.push_back(id);
  return order;
}

}  // namespace redlin::checker::detail
