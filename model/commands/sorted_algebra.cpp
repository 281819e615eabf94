// Unions, intersections and differences of sorted sets.
#include <algorithm>
#include <cmath>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

enum class Algebra : std::uint8_t { unite, intersect, subtract };
enum class AlgebraReply : std::uint8_t { members, stored, count };
enum class Aggregate : std::uint8_t { sum, min, max, count };

struct Operand {
  SortedSet members;
  double weight = 1;
};

struct Combination {
  std::vector<Operand> operands;
  Aggregate aggregate = Aggregate::sum;
  bool with_scores = false;
  std::size_t limit = 0;
};

// A plain set counts as one whose scores are all 1.
std::optional<SortedSet> as_sorted_set(Context& context, std::string_view name) {
  if (const auto sorted = context.keys.find<SortedSet>(name); !sorted.wrong_type) return *sorted;
  const auto plain = context.keys.find<MemberSet>(name);
  if (plain.wrong_type) return std::nullopt;
  context.memory.hold(content_bytes(*plain));
  SortedSet members;
  for (std::string& member : plain->in_order().items()) members.put({1, std::move(member)});
  return members;
}

std::optional<Aggregate> parse_aggregate(Context& context, std::string_view text) {
  if (is_word(text, "SUM")) return Aggregate::sum;
  if (is_word(text, "MIN")) return Aggregate::min;
  if (is_word(text, "MAX")) return Aggregate::max;
  if (is_word(text, "COUNT") && context.holds(quirk::aggregate_takes_count)) return Aggregate::count;
  return std::nullopt;
}

bool parse_combination(Context& context, OptionReader options, bool weighs, AlgebraReply output,
                       Combination& given) {
  while (!options.done()) {
    if (weighs && options.take("WEIGHTS", given.operands.size())) {
      for (Operand& operand : given.operands) {
        const auto weight = parse_score(context, options.next());
        if (!weight) return false;
        operand.weight = *weight;
      }
    } else if (weighs && options.take("AGGREGATE", 1)) {
      const auto aggregate = parse_aggregate(context, options.next());
      if (!aggregate) return false;
      given.aggregate = *aggregate;
    } else if (output == AlgebraReply::members && options.take("WITHSCORES")) {
      given.with_scores = true;
    } else {
      const auto limit = output == AlgebraReply::count && options.take("LIMIT", 1)
                             ? parse_count(options.next())
                             : std::nullopt;
      if (!limit) return false;
      given.limit = *limit;
    }
  }
  return true;
}

double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

double aggregated(double total, double score, Aggregate aggregate) {
  if (aggregate == Aggregate::sum || aggregate == Aggregate::count) return zero_if_nan(total + score);
  return aggregate == Aggregate::min ? std::min(total, score) : std::max(total, score);
}

SortedSet combine_sorted(Combination given, Algebra algebra) {
  if (algebra == Algebra::subtract) {
    SortedSet result = given.operands[0].members;
    for (const Operand& operand : std::span(given.operands).subspan(1)) {
      for (const Scored& member : operand.members.in_order().items()) result.erase(member.name);
    }
    return result;
  }
  // Redis adds up the smallest operands first, which shows in the rounding.
  std::ranges::stable_sort(given.operands, {}, [](const Operand& operand) { return operand.members.size(); });
  SortedSet result;
  for (const Operand& operand : given.operands) {
    const bool starts = algebra == Algebra::unite || &operand == given.operands.data();
    const SortedSet so_far = starts ? result : std::exchange(result, {});
    for (const Scored& member : operand.members.in_order().items()) {
      // Infinity times zero counts as zero, except in the later operands of an intersection.
      const double weighted = (given.aggregate == Aggregate::count ? 1 : member.score) * operand.weight;
      const double score = starts ? zero_if_nan(weighted) : weighted;
      if (const Scored* total = so_far.find(member.name)) {
        result.put({aggregated(total->score, score, given.aggregate), member.name});
      } else if (starts) {
        result.put({score, member.name});
      }
    }
  }
  return result;
}

template <Algebra Operation, AlgebraReply Result>
Reply sorted_algebra(Context& context, Args args) {
  const Args rest = args.subspan(Result == AlgebraReply::stored ? 2 : 1);
  const auto key_count = parse_count(rest[0], 1);
  if (!key_count || *key_count >= rest.size()) return errors::syntax;
  Combination given;
  for (const std::string_view name : rest.subspan(1, *key_count)) {
    auto members = as_sorted_set(context, name);
    if (!members) return errors::wrong_type;
    given.operands.push_back({std::move(*members)});
  }
  const bool weighs = Operation != Algebra::subtract && Result != AlgebraReply::count;
  if (!parse_combination(context, OptionReader(rest, 1 + *key_count), weighs, Result, given))
    return errors::syntax;

  const SortedSet result = combine_sorted(given, Operation);
  if (Result == AlgebraReply::members)
    return scored_rows(context, result.in_order().items(), given.with_scores);
  if (Result == AlgebraReply::stored) return store_and_count(context, args[1], result, result.size());
  return count_reply(given.limit == 0 ? result.size() : std::min(given.limit, result.size()));
}

}  // namespace

Definitions sorted_algebra_commands() {
  return {
      {"ZUNION", sorted_algebra<Algebra::unite, AlgebraReply::members>},
      {"ZINTER", sorted_algebra<Algebra::intersect, AlgebraReply::members>},
      {"ZDIFF", sorted_algebra<Algebra::subtract, AlgebraReply::members>},
      {"ZINTERCARD", sorted_algebra<Algebra::intersect, AlgebraReply::count>},
      {"ZUNIONSTORE", sorted_algebra<Algebra::unite, AlgebraReply::stored>},
      {"ZINTERSTORE", sorted_algebra<Algebra::intersect, AlgebraReply::stored>},
      {"ZDIFFSTORE", sorted_algebra<Algebra::subtract, AlgebraReply::stored>},
  };
}

}  // namespace redlin::model
