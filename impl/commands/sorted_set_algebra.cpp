// Sorted sets: unions, intersections and differences. A plain set takes part with scores of 1.
#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "impl/commands/algebra.h"
#include "impl/commands/call.h"
#include "impl/commands/collections.h"
#include "impl/store/sorted_set.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

struct WeightedOperand {
  const EntryTable* members = nullptr;
  double weight = 1;
  bool ignores_scores = false;  // For AGGREGATE COUNT, which sums the weights.

  [[nodiscard]] double score(const Entry& member) const {
    return weight * (!ignores_scores && members->kind() == Kind::sorted_set ? RankedSet::score(member) : 1);
  }
};

struct WeightedCombination {
  enum class Aggregate : std::uint8_t { sum, min, max };
  std::vector<WeightedOperand> operands;
  Aggregate aggregate = Aggregate::sum;
  bool with_scores = false;

  [[nodiscard]] double merge(double total, double score) const {
    if (aggregate == Aggregate::sum) return zero_if_nan(total + score);
    return aggregate == Aggregate::min ? std::min(total, score) : std::max(total, score);
  }
};

struct ScoredMember {
  double score;
  std::string_view name;
  bool operator<(const ScoredMember& other) const {
    return score != other.score ? score < other.score : name < other.name;
  }
};

// The operands that follow their count, which is at `index`.
std::optional<Operands> counted_operands(const HandlerCall& call, std::size_t index) {
  const auto count = call.count(index, 1, "ERR at least 1 input key is needed");
  if (!count) return std::nullopt;
  if (*count >= call.args.size() - index) return call.fail(errors::syntax);
  return open_operands(call, call.args.subspan(index + 1, *count), /*allow_sorted=*/true);
}

std::optional<WeightedCombination> combination_options(const HandlerCall& call, std::size_t index,
                                                       const Operands& operands, SetAlgebra algebra) {
  using enum WeightedCombination::Aggregate;
  WeightedCombination combination;
  for (const EntryTable* members : operands) combination.operands.push_back({members});
  const bool weighs = algebra != SetAlgebra::subtract;
  for (std::size_t i = index; i < call.args.size(); ++i) {
    if (weighs && i + operands.size() < call.args.size() && call.is(i, "WEIGHTS")) {
      for (WeightedOperand& operand : combination.operands) {
        const auto weight = parse_double(call.args[++i]);
        if (!weight) return call.fail("ERR weight value is not a float");
        operand.weight = *weight;
      }
    } else if (weighs && i + 1 < call.args.size() && call.is(i, "AGGREGATE")) {
      combination.aggregate = call.is(++i, "MIN") ? min : sum;
      if (call.is(i, "MAX")) combination.aggregate = max;
      const bool counts = call.is(i, "COUNT");
      if (combination.aggregate == sum && !counts && !call.is(i, "SUM")) return call.fail(errors::syntax);
      for (WeightedOperand& operand : combination.operands) operand.ignores_scores = counts;
    } else if (!call.spec.has(CommandSpec::writes) && call.is(i, "WITHSCORES")) {
      combination.with_scores = true;
    } else {
      return call.fail(errors::syntax);
    }
  }
  // Redis adds scores from the smallest operand up, and the order shows in the rounding.
  if (weighs) {
    std::ranges::stable_sort(combination.operands, {},
                             [](const WeightedOperand& operand) { return operand.members->size(); });
  }
  return combination;
}

std::vector<ScoredMember> weighted_union(const WeightedCombination& combination) {
  boost::unordered_flat_map<std::string_view, double, decltype(&hash_bytes)> totals(
      combination.operands.back().members->size(), hash_bytes);
  for (const WeightedOperand& operand : combination.operands) {
    operand.members->table().for_each([&](const Entry& member) {
      const double score = zero_if_nan(operand.score(member));
      const auto [total, added] = totals.try_emplace(member.key(), score);
      if (!added) total->second = combination.merge(total->second, score);
    });
  }
  std::vector<ScoredMember> result;
  result.reserve(totals.size());
  for (const auto& [name, score] : totals) result.push_back({score, name});
  return result;
}

std::vector<ScoredMember> combine_scores(const Operands& operands, const WeightedCombination& combination,
                                         SetAlgebra algebra) {
  if (algebra == SetAlgebra::unite) return weighted_union(combination);
  std::vector<ScoredMember> result;
  for (const Entry* member :
       algebra == SetAlgebra::intersect ? intersection(operands) : difference(operands)) {
    double total = zero_if_nan(combination.operands.front().score(*member));
    for (std::size_t i = 1; algebra == SetAlgebra::intersect && i < operands.size(); ++i) {
      const WeightedOperand& operand = combination.operands[i];
      total = combination.merge(total, operand.score(*operand.members->find(member->key())));
    }
    result.push_back({total, member->key()});
  }
  return result;
}

template <SetAlgebra algebra>
void sorted_set_algebra(const HandlerCall& call) {
  const bool stores = call.spec.has(CommandSpec::writes);
  const std::size_t count_index = stores ? 2 : 1;
  const auto operands = counted_operands(call, count_index);
  if (!operands) return;
  const auto combination = combination_options(call, count_index + 1 + operands->size(), *operands, algebra);
  if (!combination) return;
  auto members = combine_scores(*operands, *combination, algebra);
  std::sort(members.begin(), members.end());
  if (stores) {
    auto result = std::make_unique<RankedSet>();
    result->reserve(members.size());
    for (const ScoredMember& member : members) result->append(member.name, member.score);
    call.keys.open(call.args[1]).store(std::move(result));
    return call.out.count(members.size());
  }
  combination->with_scores ? call.out.pairs(members.size()) : call.out.array(members.size());
  for (const ScoredMember& member : members)
    reply_member(call.out, member.name, member.score, combination->with_scores);
}

void zintercard(const HandlerCall& call) {
  const auto operands = counted_operands(call, 1);
  const auto limit = operands ? cardinality_limit(call, 2 + operands->size()) : std::nullopt;
  if (limit) call.out.count(intersection(*operands, *limit).size());
}

}  // namespace

Bindings sorted_set_algebra_commands() {
  return {
      {"ZUNION", sorted_set_algebra<SetAlgebra::unite>},
      {"ZINTER", sorted_set_algebra<SetAlgebra::intersect>},
      {"ZDIFF", sorted_set_algebra<SetAlgebra::subtract>},
      {"ZUNIONSTORE", sorted_set_algebra<SetAlgebra::unite>},
      {"ZINTERSTORE", sorted_set_algebra<SetAlgebra::intersect>},
      {"ZDIFFSTORE", sorted_set_algebra<SetAlgebra::subtract>},
      {"ZINTERCARD", zintercard},
  };
}

}  // namespace redlin::impl
