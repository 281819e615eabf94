// The sorted-set commands that take a range of ranks, scores or names.
#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

enum class By : std::uint8_t { rank, score, name };

// A cut through the order of a sorted set.
struct OrderPosition {
  enum class Place : std::uint8_t { before_all, before, after, after_all };
  Place place = Place::before;
  Scored at;

  [[nodiscard]] bool follows(const Scored& member, By by) const {
    if (place == Place::before_all || place == Place::after_all) return place == Place::after_all;
    const auto order = by == By::score ? member.score <=> at.score : member.name <=> at.name;
    return place == Place::after ? order <= 0 : order < 0;
  }
};

std::optional<OrderPosition> parse_cut(Context& context, std::string_view text, By by, bool is_upper) {
  const bool exclusive = text.starts_with('(');
  const auto place = exclusive == is_upper ? OrderPosition::Place::before : OrderPosition::Place::after;
  if (by == By::score) {
    const auto score = parse_loose_double(context, text.substr(exclusive ? 1 : 0));
    return score ? std::optional(OrderPosition{place, {*score, ""}}) : std::nullopt;
  }
  if (text == "-") return OrderPosition{OrderPosition::Place::before_all};
  if (text == "+") return OrderPosition{OrderPosition::Place::after_all};
  if (!exclusive && !text.starts_with('[')) return std::nullopt;
  return OrderPosition{place, {0, std::string(text.substr(1))}};
}

struct MemberRange {
  By by = By::rank;
  bool reverse = false;
  std::int64_t start = 0;  // For ranks.
  std::int64_t stop = 0;
  OrderPosition lower;  // For scores and names.
  OrderPosition upper;
  std::int64_t offset = 0;
  std::int64_t limit = -1;
  bool with_scores = false;
};

bool parse_bounds(Context& context, MemberRange& range, std::string_view first, std::string_view second) {
  if (range.by == By::rank) {
    const auto start = parse_integer(first);
    const auto stop = parse_integer(second);
    range.start = start.value_or(0);
    range.stop = stop.value_or(0);
    return start && stop;
  }
  const auto lower = parse_cut(context, range.reverse ? second : first, range.by, false);
  const auto upper = parse_cut(context, range.reverse ? first : second, range.by, true);
  range.lower = lower.value_or(OrderPosition{});
  range.upper = upper.value_or(OrderPosition{});
  return lower && upper;
}

// `args` starts at the bounds. Without `fixed`, the options say what kind of range it is.
std::optional<MemberRange> parse_member_range(Context& context, Args args,
                                              const std::optional<MemberRange>& fixed) {
  MemberRange range = fixed.value_or(MemberRange{});
  for (OptionReader options(args, 2); !options.done();) {
    if (options.take("WITHSCORES")) {
      range.with_scores = true;
    } else if (options.take("LIMIT", 2)) {
      const auto offset = parse_integer(options.next());
      const auto limit = parse_integer(options.next());
      if (!offset || !limit) return std::nullopt;
      range.offset = *offset;
      range.limit = *limit;
    } else if (!fixed && !range.reverse && options.take("REV")) {
      range.reverse = true;
    } else if (!fixed && range.by == By::rank && options.take("BYSCORE")) {
      range.by = By::score;
    } else if (!fixed && range.by == By::rank && options.take("BYLEX")) {
      range.by = By::name;
    } else {
      return std::nullopt;
    }
  }
  if ((range.by == By::rank && range.limit != -1) || (range.by == By::name && range.with_scores))
    return std::nullopt;
  return parse_bounds(context, range, args[0], args[1]) ? std::optional(range) : std::nullopt;
}

// Redis defines a range of names only where they stand in order, as they do when all scores are equal.
bool is_unspecified(const SortedSet& members, const MemberRange& range) {
  const auto& in_order = members.in_order();
  if (range.by != By::name || members.empty() || in_order[0].score == in_order[members.size() - 1].score) {
    return false;
  }
  const auto all = in_order.items();
  return !std::ranges::all_of(std::initializer_list<OrderPosition>{range.lower, range.upper},
                              [&](const OrderPosition& cut) {
                                return std::ranges::is_partitioned(
                                    all, [&](const Scored& member) { return cut.follows(member, By::name); });
                              });
}

// What Redis finds in a small set whose names are out of order: the first run that lies in the range.
IndexSpan unspecified_span(Context& context, const SortedSet& members, const MemberRange& range) {
  const auto all = members.in_order().items();
  const auto is_low = [&](const Scored& member) { return range.lower.follows(member, By::name); };
  const auto is_high = [&](const Scored& member) { return !range.upper.follows(member, By::name); };
  context.choices.note_sampled("a range of names in a sorted set whose scores differ is unspecified");
  if (is_low(all.back()) || is_high(all.front())) return {};
  if (range.reverse) {
    const auto last = std::find_if_not(all.rbegin(), all.rend(), is_high);
    const auto first = std::find_if(last, all.rend(), is_low);
    return {static_cast<std::size_t>(all.rend() - first), static_cast<std::size_t>(all.rend() - last)};
  }
  const auto first = std::ranges::find_if_not(all, is_low);
  const auto last = std::find_if(first, all.end(), is_high);
  return {static_cast<std::size_t>(first - all.begin()), static_cast<std::size_t>(last - all.begin())};
}

IndexSpan ranks_in(Context& context, const SortedSet& members, const MemberRange& range) {
  if (range.by == By::rank) {
    const IndexSpan span = index_span(range.start, range.stop, members.size());
    return range.reverse ? IndexSpan{members.size() - span.end, members.size() - span.begin} : span;
  }
  const auto rank_of = [&](const OrderPosition& cut) {
    return members.in_order().count_before(
        [&](const Scored& member) { return cut.follows(member, range.by); });
  };
  const IndexSpan span = is_unspecified(members, range)
                             ? unspecified_span(context, members, range)
                             : IndexSpan{rank_of(range.lower), rank_of(range.upper)};
  if (span.end <= span.begin || range.offset < 0 || std::cmp_greater(range.offset, span.size())) return {};
  const auto skipped = static_cast<std::size_t>(range.offset);
  const std::size_t count = std::min(span.size() - skipped, static_cast<std::size_t>(range.limit));
  const std::size_t begin = range.reverse ? span.end - skipped - count : span.begin + skipped;
  return {begin, begin + count};
}

std::vector<Scored> members_in(Context& context, const SortedSet& members, const MemberRange& range) {
  const IndexSpan span = ranks_in(context, members, range);
  auto found = members.in_order().slice(span.begin, span.end);
  if (range.reverse) std::ranges::reverse(found);
  return found;
}

Reply read_range(Context& context, Args args, const std::optional<MemberRange>& fixed) {
  const auto range = parse_member_range(context, args.subspan(2), fixed);
  if (!range) return errors::syntax;
  const auto members = context.keys.find<SortedSet>(args[1]);
  if (members.wrong_type) return errors::wrong_type;
  // Where the range is unspecified, any members will do.
  const auto is_unspecified_range = [&](const Reply& reply) {
    return reply.is<Array>() && is_untyped(reply) && is_unspecified(*members, *range) &&
           std::ranges::all_of(*reply.as<Array>(), [&](const Reply& name) {
             return name.is<Bulk>() && members->find(name.as<Bulk>()->bytes) != nullptr;
           });
  };
  if (auto reply = context.choose.any_reply(is_unspecified_range)) return *reply;
  return scored_rows(context, members_in(context, *members, *range), range->with_scores);
}

Reply zrange(Context& context, Args args) { return read_range(context, args, std::nullopt); }

template <By Kind, bool Reverse>
Reply zrange_by(Context& context, Args args) {
  return read_range(context, args, MemberRange{.by = Kind, .reverse = Reverse});
}

Reply zrangestore(Context& context, Args args) {
  const auto range = parse_member_range(context, args.subspan(3), std::nullopt);
  if (!range || range->with_scores) return errors::syntax;
  const auto source = context.keys.find<SortedSet>(args[2]);
  if (source.wrong_type) return errors::wrong_type;
  SortedSet result;
  for (Scored& member : members_in(context, *source, *range)) result.put(std::move(member));
  return store_and_count(context, args[1], result, result.size());
}

template <By Kind>
Reply count_range(Context& context, Args args) {
  MemberRange range{.by = Kind};
  if (!parse_bounds(context, range, args[2], args[3])) return errors::syntax;
  const auto members = context.keys.find<SortedSet>(args[1]);
  if (members.wrong_type) return errors::wrong_type;
  if (is_unspecified(*members, range)) {
    return Integer{
        context.choose.number_between(0, static_cast<std::int64_t>(members->size()), "an unspecified count")};
  }
  return count_reply(ranks_in(context, *members, range).size());
}

template <By Kind>
Reply remove_range(Context& context, Args args) {
  MemberRange range{.by = Kind};
  if (!parse_bounds(context, range, args[2], args[3])) return errors::syntax;
  const auto found = context.keys.find<SortedSet>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  SortedSet kept = *found;
  const auto removed = members_in(context, kept, range);
  for (const Scored& member : removed) kept.erase(member.name);
  if (!removed.empty()) context.keys.update(args[1], std::move(kept));
  return count_reply(removed.size());
}

}  // namespace

Definitions sorted_range_commands() {
  return {
      {"ZRANGE", zrange},
      {"ZREVRANGE", zrange_by<By::rank, true>},
      {"ZRANGEBYSCORE", zrange_by<By::score, false>},
      {"ZREVRANGEBYSCORE", zrange_by<By::score, true>},
      {"ZRANGEBYLEX", zrange_by<By::name, false>},
      {"ZREVRANGEBYLEX", zrange_by<By::name, true>},
      {"ZRANGESTORE", zrangestore},
      {"ZCOUNT", count_range<By::score>},
      {"ZLEXCOUNT", count_range<By::name>},
      {"ZREMRANGEBYRANK", remove_range<By::rank>},
      {"ZREMRANGEBYSCORE", remove_range<By::score>},
      {"ZREMRANGEBYLEX", remove_range<By::name>},
  };
}

}  // namespace redlin::model
