#include "model/commands/common.h"

#include <cmath>
#include <cstdlib>

namespace redlin::model {
namespace {

// Valkey refuses a score in hex or with leading blanks, which strtod would take.
std::optional<double> unless_refused_as_odd(Context& context, std::string_view text,
                                            std::optional<double> value) {
  const bool is_odd = value && text.find_first_of("xX \t\n\v\f\r") != std::string_view::npos;
  return is_odd && !context.holds(quirk::scores_take_hex) ? std::nullopt : value;
}

}  // namespace

Array bulks(std::vector<std::string> strings) {
  Array array;
  array.reserve(strings.size());
  for (std::string& string : strings) array.emplace_back(Bulk{std::move(string)});
  return array;
}

bool is_untyped(const Reply& reply) {
  const auto* items = reply.as<Array>();
  return reply.type == ReplyType::plain && (items == nullptr || std::ranges::all_of(*items, is_untyped));
}

Reply scored_rows(Context& context, const std::vector<Scored>& members, bool with_scores) {
  Array rows;
  for (const Scored& member : members) {
    rows.push_back(bulk(member.name));
    if (with_scores) rows.push_back(context.choose.score(member.score, member.name));
  }
  return {with_scores ? ReplyType::pairs : ReplyType::plain, std::move(rows)};
}

std::optional<std::int64_t> checked_add(std::int64_t left, std::int64_t right) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) return std::nullopt;
  return sum;
}

std::optional<std::size_t> parse_count(std::string_view text, std::size_t least) {
  const auto count = parse_integer(text);
  if (!count || std::cmp_less(*count, least)) return std::nullopt;
  return static_cast<std::size_t>(*count);
}

std::optional<double> parse_score(Context& context, std::string_view text) {
  return unless_refused_as_odd(context, text, parse_double(text));
}

std::optional<double> parse_loose_double(Context& context, std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || std::isnan(value)) return std::nullopt;
  return unless_refused_as_odd(context, text, value);
}

std::string float_text(const Context& context, long double value, long double magnitude) {
  // A long double is wider on some processors than on others. The narrowest that Redis uses has 64 bits of
  // precision, and the text has 17 decimals.
  return context.choose.digits_of(value, (0x1p-62L * magnitude) + 1e-17L);
}

std::optional<std::string> float_sum(const Context& context, long double before, long double delta) {
  if (!std::isfinite(before + delta)) return std::nullopt;
  return float_text(context, before + delta, std::max(std::abs(before), std::abs(delta)));
}

bool exceeds_string_limit(Context& context, std::uint64_t bytes, std::string_view phrase) {
  constexpr std::uint64_t limit_min = std::uint64_t{1} << 20U;
  if (bytes <= limit_min) return false;
  if (const auto limit = context.environment.settings->proto_max_bulk_len)
    return std::cmp_greater(bytes, *limit);
  if (std::cmp_less_equal(bytes, *unconfigured_server.proto_max_bulk_len))
    return context.choose.fails_by_setting(phrase);
  return context.choose.fails_by_default();
}

void grow_to(Context& context, String& string, std::uint64_t bytes) {
  constexpr std::uint64_t model_bytes_max = std::uint64_t{32} << 20U;
  if (bytes > model_bytes_max) throw Unjudgeable{"a string grows past 32 MB, the most that the model builds"};
  if (bytes > string.size()) context.memory.keep(bytes - string.size());
  string.grow(bytes);
}

Reply store_and_count(Context& context, std::string_view name, Value result, std::size_t size) {
  context.memory.keep(content_bytes(result));
  context.keys.store_result(name, std::move(result));
  return count_reply(size);
}

IndexSpan index_span(std::int64_t start, std::int64_t stop, std::size_t size) {
  const auto length = static_cast<std::int64_t>(size);
  const std::int64_t first = start < 0 ? std::max<std::int64_t>(start + length, 0) : start;
  const std::int64_t last = stop < 0 ? stop + length : std::min(stop, length - 1);
  if (first > last) return {};
  return {static_cast<std::size_t>(first), static_cast<std::size_t>(last) + 1};
}

IndexSpan byte_span(std::int64_t start, std::int64_t stop, std::size_t size) {
  return index_span(start, stop < -static_cast<std::int64_t>(size) ? 0 : stop, size);
}

std::optional<MultiPop> parse_multi_pop(Args args, std::string_view front, std::string_view back) {
  const auto key_count = parse_count(args[0], 1);
  if (!key_count || *key_count >= args.size() - 1) return std::nullopt;
  OptionReader options(args, 1 + *key_count);
  const bool from_front = options.take(front);
  if (!from_front && !options.take(back)) return std::nullopt;
  const auto count = options.take("COUNT", 1) ? parse_count(options.next(), 1) : 1;
  if (!count || !options.done()) return std::nullopt;
  return MultiPop{args.subspan(1, *key_count), from_front, *count};
}

}  // namespace redlin::model
