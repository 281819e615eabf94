// Sorted sets: reading, counting, storing and removing ranges. Every kind of range becomes a span of ranks.
#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/collections.h"
#include "impl/store/sorted_set.h"

namespace redlin::impl {
namespace {

enum class RangeKind : std::uint8_t { rank, score, name };

struct Bound {
  enum class Extreme : std::uint8_t { lowest, highest };
  std::variant<double, std::string_view, Extreme> at;
  bool open = false;

  // The rank at which a range starts, or before which it ends.
  [[nodiscard]] std::size_t rank_in(const RankedSet& members, bool is_max) const {
    if (const auto* score = std::get_if<double>(&at)) return members.count_below(*score, is_max != open);
    if (const auto* name = std::get_if<std::string_view>(&at))
      return members.count_below(*name, is_max != open);
    return std::get<Extreme>(at) == Extreme::lowest ? 0 : members.size();
  }
};

std::optional<Bound> parse_bound(std::string_view text, RangeKind by) {
  const bool open = text.starts_with('(');
  if (by == RangeKind::score) {
    const auto score = parse_lax_double(text.substr(open ? 1 : 0));
    return score ? std::optional(Bound{*score, open}) : std::nullopt;
  }
  if (open || text.starts_with('[')) return Bound{text.substr(1), open};
  if (text == "-") return Bound{Bound::Extreme::lowest};
  if (text == "+") return Bound{Bound::Extreme::highest};
  return std::nullopt;
}

struct MemberSelection {
  std::optional<IndexRange> indexes;  // Or else the two bounds.
  Bound min;
  Bound max;
  bool reverse = false;

  // In ascending order, whichever way it will be read.
  [[nodiscard]] Ranks ranks_in(const KeyHandle& key) const {
    const auto* members = key.as<RankedSet>();
    if (members == nullptr) return {};
    if (indexes) {
      const Ranks ranks = indexes->among(members->size());
      return reverse ? ranks.mirrored(members->size()) : ranks;
    }
    const std::size_t begin = min.rank_in(*members, /*is_max=*/false);
    return {begin, std::max(begin, max.rank_in(*members, /*is_max=*/true))};
  }
};

std::optional<MemberSelection> member_range(const HandlerCall& call, std::size_t index, RangeKind by,
                                            bool reverse = false) {
  if (by == RangeKind::rank) {
    const auto indexes = index_range(call, index);
    return indexes ? std::optional(MemberSelection{.indexes = indexes, .reverse = reverse}) : std::nullopt;
  }
  const auto min = parse_bound(call.args[reverse ? index + 1 : index], by);
  const auto max = parse_bound(call.args[reverse ? index : index + 1], by);
  if (min && max) return MemberSelection{std::nullopt, *min, *max, reverse};
  return call.fail(by == RangeKind::score ? "ERR min or max is not a float"
                                          : "ERR min or max not valid string range item");
}

// ZRANGE and ZRANGESTORE leave `by` and `reverse` to their options; the older commands fix both.
struct RangeOptions {
  std::optional<RangeKind> by;
  std::optional<bool> reverse;
  bool with_scores = false;
  IndexRange limit{0, -1};  // An offset and a count.

  [[nodiscard]] Ranks limited(Ranks ranks) const {
    if (by == RangeKind::rank) return ranks;
    // As unsigned numbers, a negative offset skips everything and a negative count takes everything.
    const std::size_t skipped = std::min(static_cast<std::size_t>(limit.first), ranks.size());
    const std::size_t taken = std::min(static_cast<std::size_t>(limit.last), ranks.size() - skipped);
    const std::size_t begin = *reverse ? ranks.end - skipped - taken : ranks.begin + skipped;
    return {begin, begin + taken};
  }
};

std::optional<RangeOptions> range_options(const HandlerCall& call, std::size_t index, RangeOptions options) {
  for (std::size_t i = index; i < call.args.size(); ++i) {
    if (!call.spec.has(CommandSpec::writes) && call.is(i, "WITHSCORES")) {
      options.with_scores = true;
    } else if (i + 2 < call.args.size() && call.is(i, "LIMIT")) {
      const auto limit = index_range(call, i + 1);
      if (!limit) return std::nullopt;
      options.limit = *limit;
      i += 2;
    } else if (!options.reverse && call.is(i, "REV")) {
      options.reverse = true;
    } else if (!options.by && (call.is(i, "BYSCORE") || call.is(i, "BYLEX"))) {
      options.by = call.is(i, "BYLEX") ? RangeKind::name : RangeKind::score;
    } else {
      return call.fail(errors::syntax);
    }
  }
  options.by = options.by.value_or(RangeKind::rank);
  options.reverse = options.reverse.value_or(false);
  if (options.by == RangeKind::rank && options.limit.last != -1) {
    return call.fail("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
  }
  if (options.by == RangeKind::name && options.with_scores) {
    return call.fail("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  }
  return options;
}

void store_range(const HandlerCall& call, const RankedSet* members, Ranks ranks) {
  auto result = std::make_unique<RankedSet>();
  if (members != nullptr) {
    result->reserve(ranks.size());
    members->walk(ranks, /*reverse=*/false,
                  [&](const Entry& member) { result->append(member.key(), RankedSet::score(member)); });
  }
  call.keys.open(call.args[1]).store(std::move(result));
  call.out.count(ranks.size());
}

void read_range(const HandlerCall& call, const RangeOptions& fixed) {
  const bool stores = call.spec.has(CommandSpec::writes);
  const std::size_t source = stores ? 2 : 1;
  const auto options = range_options(call, source + 3, fixed);
  const auto range = options ? member_range(call, source + 1, *options->by, *options->reverse) : std::nullopt;
  const auto key = range ? call.open(source, Kind::sorted_set) : std::nullopt;
  if (!key) return;
  const Ranks ranks = options->limited(range->ranks_in(*key));
  const auto* members = key->as<RankedSet>();
  if (stores) return store_range(call, members, ranks);
  options->with_scores ? call.out.pairs(ranks.size()) : call.out.array(ranks.size());
  if (members == nullptr) return;
  members->walk(ranks, range->reverse, [&](const Entry& member) {
    reply_member(call.out, member.key(), RankedSet::score(member), options->with_scores);
  });
}

void zrange(const HandlerCall& call) { read_range(call, {}); }

template <RangeKind by, bool reverse>
void zrange_by(const HandlerCall& call) {
  read_range(call, {by, reverse});
}

template <RangeKind by>
void zcount(const HandlerCall& call) {
  const auto range = member_range(call, 2, by);
  const auto key = range ? call.open(1, Kind::sorted_set) : std::nullopt;
  if (key) call.out.count(range->ranks_in(*key).size());
}

template <RangeKind by>
void zremrange(const HandlerCall& call) {
  const auto range = member_range(call, 2, by);
  auto key = range ? call.open(1, Kind::sorted_set) : std::nullopt;
  if (!key) return;
  const Ranks ranks = range->ranks_in(*key);
  if (key->exists()) key->as<RankedSet>()->erase(ranks);
  key->changed_if(ranks.size() > 0);
  call.out.count(ranks.size());
}

}  // namespace

Bindings sorted_set_range_commands() {
  return {
      {"ZRANGE", zrange},
      {"ZRANGESTORE", zrange},
      {"ZREVRANGE", zrange_by<RangeKind::rank, true>},
      {"ZRANGEBYSCORE", zrange_by<RangeKind::score, false>},
      {"ZREVRANGEBYSCORE", zrange_by<RangeKind::score, true>},
      {"ZRANGEBYLEX", zrange_by<RangeKind::name, false>},
      {"ZREVRANGEBYLEX", zrange_by<RangeKind::name, true>},
      {"ZCOUNT", zcount<RangeKind::score>},
      {"ZLEXCOUNT", zcount<RangeKind::name>},
      {"ZREMRANGEBYRANK", zremrange<RangeKind::rank>},
      {"ZREMRANGEBYSCORE", zremrange<RangeKind::score>},
      {"ZREMRANGEBYLEX", zremrange<RangeKind::name>},
  };
}

}  // namespace redlin::impl
