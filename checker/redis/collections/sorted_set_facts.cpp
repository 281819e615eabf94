// The facts of the sorted-set commands.
#include <algorithm>
#include <array>
#include <cmath>

#include "checker/redis/collections/fact_writer.h"
#include "protocol/text.h"

namespace redlin::collections {
namespace {

std::optional<double> score_replied(const FactWriter& writer) {
  const auto texts = writer.strings();
  return texts.empty() ? std::nullopt : parse_double(texts[0]);
}

void adds_to_score(FactWriter& writer) {
  // A null says that a condition of ZADD was not met.
  if (writer.reply != nullptr && writer.reply->is<Null>()) return;
  const auto sum = score_replied(writer);
  increments(writer, writer.args.back(), parse_double(writer.args[writer.args.size() - 2]), sum, sum);
}

void adds_scores(FactWriter& writer) {
  constexpr std::array<std::string_view, 6> known{"NX", "XX", "GT", "LT", "CH", "INCR"};
  const auto is_option = [&](std::string_view word) {
    return std::ranges::any_of(known, [&](auto option) { return is_word(word, option); });
  };
  const Args rest = writer.args.subspan(2);
  const Args options(rest.begin(), std::ranges::find_if_not(rest, is_option));
  const auto has = [&](std::string_view option) {
    return std::ranges::any_of(options, [&](auto word) { return is_word(word, option); });
  };
  if (has("INCR")) return adds_to_score(writer);

  const Args pairs = rest.subspan(options.size());
  const auto total = std::ssize(pairs) / 2;
  const auto counted = writer.count();
  // With CH, the reply also counts the scores that changed.
  const auto added = has("CH") && counted != 0 ? std::nullopt : counted;
  const auto before = has("XX") ? std::nullopt : before_adding(added, total);
  for (std::size_t at = 0; at + 1 < pairs.size(); at += 2) {
    const auto score = parse_double(pairs[at]);
    if (before) writer.holds(pairs[at + 1], *before);
    fact::Puts put{pairs[at + 1], score};
    if (score && options.size() > (has("CH") ? 1U : 0U)) {
      put.only_if = {.count = {has("XX") ? 1 : 0, has("NX") ? 0 : 1},
                     .range = {has("LT") ? *score : -infinity, has("GT") ? *score : infinity}};
    }
    writer.puts(put);
  }
  writer.resizes(added.value_or(0), counted.value_or(total));
}

void reads_scores(FactWriter& writer) {
  if (writer.reply == nullptr) return;
  const auto* items = writer.reply->as<Array>();
  const auto answers = items != nullptr ? std::span(*items) : std::span(writer.reply, 1);
  for (std::size_t i = 0; i < answers.size() && i + 2 < writer.args.size(); ++i) {
    const auto* text = answers[i].as<Bulk>();
    writer.holds(writer.args[i + 2],
                 text == nullptr ? is_absent : ElementCondition{{1, 1}, {}, parse_double(text->bytes)});
  }
}

void reads_rank(FactWriter& writer) {
  if (writer.reply == nullptr) return;
  if (writer.reply->is<Null>()) return writer.holds(writer.args[2], is_absent);
  writer.holds(writer.args[2], {{1, 1}, {}, score_replied(writer)});
  if (const auto rank = writer.count()) writer.has_size(*rank + 1, unbounded);
}

// None for a spelling that only some servers take.
std::optional<NumberRange> parse_scores(std::string_view low, std::string_view high) {
  const auto parse = [](std::string_view text, double inwards) -> std::optional<double> {
    if (!text.starts_with('(')) return parse_double(text);
    const auto bound = parse_double(text.substr(1));
    // No closed range stands for what lies beyond an infinity.
    return bound && bound != inwards ? std::optional(std::nextafter(*bound, inwards)) : std::nullopt;
  };
  const auto from = parse(low, infinity);
  const auto to = parse(high, -infinity);
  return from && to ? std::optional(NumberRange{*from, *to}) : std::nullopt;
}

enum class RangeOf : std::uint8_t { ranks, scores, names };

template <RangeOf Default, bool Reverse>
void reads_range(FactWriter& writer) {
  if (writer.reply == nullptr) return;
  const Args args = writer.args;
  RangeOf of = Default;
  bool reverse = Reverse;
  Column column = Column::none;
  std::int64_t offset = 0;
  std::int64_t limit = -1;
  for (std::size_t at = 4; at < args.size(); ++at) {
    if (is_word(args[at], "BYSCORE")) of = RangeOf::scores;
    if (is_word(args[at], "BYLEX")) of = RangeOf::names;
    if (is_word(args[at], "WITHSCORES")) column = Column::score;
    reverse |= is_word(args[at], "REV");
    if (is_word(args[at], "LIMIT")) {
      offset = writer.number_at(++at).value_or(-1);
      limit = writer.number_at(++at).value_or(0);
    }
  }
  auto rows = rows_of(writer.strings(), column);
  const auto start = writer.number_at(2);
  const auto stop = writer.number_at(3);
  if (of == RangeOf::ranks && start && stop)
    return writer.shows_indexes(std::move(rows), *start, *stop, reverse);
  const auto scores =
      of == RangeOf::scores ? parse_scores(args[reverse ? 3 : 2], args[reverse ? 2 : 3]) : std::nullopt;
  if (!scores) return writer.shows({.rows = std::move(rows), .ordered = false}, false);
  const auto shown = std::ssize(rows);
  if (shown == 0 && (offset != 0 || limit == 0)) return;
  writer.has_size(offset + shown, unbounded);
  writer.shows({std::move(rows), true, offset == 0, limit < 0 || shown < limit, *scores}, reverse);
}

void counts_scores(FactWriter& writer) {
  const auto count = writer.count();
  const auto scores = parse_scores(writer.args[2], writer.args[3]);
  if (!count || !scores) return;
  writer.has_size(*count, *scores == NumberRange() ? *count : unbounded);
  if (count == 0) writer.shows({.none_before = true, .none_after = true, .scores = *scores}, false);
}

template <RangeOf Of>
void removes_range(FactWriter& writer) {
  using enum fact::Disturbs::Kind;
  const auto removed = writer.count();
  const auto scores = Of == RangeOf::scores ? parse_scores(writer.args[2], writer.args[3]) : std::nullopt;
  const bool from_left = Of == RangeOf::ranks && writer.number_at(2) == 0;
  const bool from_right = Of == RangeOf::ranks && writer.number_at(3) == -1;
  if (removed != 0) {
    writer.add(fact::Disturbs{from_left    ? drops_left
                              : from_right ? drops_right
                                           : drops_any,
                              scores.value_or(NumberRange())});
    writer.resizes(-removed.value_or(unbounded), -removed.value_or(0));
  }
  if (removed && scores) writer.shows({.none_before = true, .none_after = true, .scores = *scores}, false);
}

template <Side From>
void pops_scored(FactWriter& writer) {
  writer.pops(rows_of(writer.strings(), Column::score), From, writer.number_at(2).value_or(1));
}

template <Side From>
void waits_for_scored(FactWriter& writer) {
  writer.pops_first_of(writer.args.subspan(1, writer.args.size() - 2), From, 1, true);
}

template <std::size_t CountAt>
void pops_many_scored(FactWriter& writer) {
  writer.pops_many(CountAt, "MIN", true);
}

}  // namespace

std::span<const FactRule> sorted_set_rules() {
  static constexpr auto rules = std::to_array<FactRule>({
      {"ZADD", adds_scores},
      {"ZINCRBY", adds_to_score},
      {"ZREM", removes_named},
      {"ZCARD", reads_size},
      {"ZSCORE", reads_scores},
      {"ZMSCORE", reads_scores},
      {"ZRANK", reads_rank},
      {"ZREVRANK", reads_rank},
      {"ZCOUNT", counts_scores},
      {"ZRANGE", reads_range<RangeOf::ranks, false>},
      {"ZREVRANGE", reads_range<RangeOf::ranks, true>},
      {"ZRANGEBYSCORE", reads_range<RangeOf::scores, false>},
      {"ZREVRANGEBYSCORE", reads_range<RangeOf::scores, true>},
      {"ZRANGEBYLEX", reads_range<RangeOf::names, false>},
      {"ZREVRANGEBYLEX", reads_range<RangeOf::names, true>},
      {"ZREMRANGEBYRANK", removes_range<RangeOf::ranks>},
      {"ZREMRANGEBYSCORE", removes_range<RangeOf::scores>},
      {"ZREMRANGEBYLEX", removes_range<RangeOf::names>},
      {"ZPOPMIN", pops_scored<Side::left>},
      {"ZPOPMAX", pops_scored<Side::right>},
      {"ZMPOP", pops_many_scored<1>, false},
      {"BZMPOP", pops_many_scored<2>, false},
      {"BZPOPMIN", waits_for_scored<Side::left>, false},
      {"BZPOPMAX", waits_for_scored<Side::right>, false},
      {"ZRANDMEMBER", picks_at_random},
  });
  return rules;
}

}  // namespace redlin::collections
