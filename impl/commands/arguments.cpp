#include "impl/commands/arguments.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "protocol/text.h"

namespace redlin::impl {

Ranks IndexRange::among(std::size_t size) const {
  const auto length = static_cast<std::int64_t>(size);
  const std::int64_t begin = std::max<std::int64_t>(first < 0 ? first + length : first, 0);
  const std::int64_t end = std::min(last < 0 ? last + length : last, length - 1) + 1;
  if (begin >= end) return {};
  return {static_cast<std::size_t>(begin), static_cast<std::size_t>(end)};
}

Ranks IndexRange::in_string(std::size_t size) const {
  return IndexRange{first, last < -static_cast<std::int64_t>(size) ? 0 : last}.among(size);
}

std::optional<IndexRange> index_range(const HandlerCall& call, std::size_t index) {
  const auto first = parse_integer(call.args[index]);
  const auto last = parse_integer(call.args[index + 1]);
  if (!first || !last) return call.fail(errors::not_integer);
  return IndexRange{*first, *last};
}

std::optional<double> parse_lax_double(std::string_view text) {
  if (const auto strict = parse_double(text)) return strict;
  const std::string terminated(text);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || std::isnan(value)) return std::nullopt;
  return value;
}

bool is_client_name(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
}

bool has_flush_mode(const HandlerCall& call, std::size_t index) {
  if (call.args.size() != index + 1) return call.args.size() == index;
  return call.is(index, "SYNC") || call.is(index, "ASYNC");
}

std::optional<std::int64_t> deadline_argument(const HandlerCall& call, std::size_t index, TimeUnit unit,
                                              std::int64_t min, std::int64_t unix_ms_max) {
  const auto amount = call.integer(index);
  if (!amount) return std::nullopt;
  std::int64_t unix_ms = 0;
  if (*amount < min || __builtin_mul_overflow(*amount, unit.ms, &unix_ms) ||
      (!unit.is_date && __builtin_add_overflow(unix_ms, call.keys.now_ms(), &unix_ms)) ||
      unix_ms > unix_ms_max) {
    return call.fail("ERR invalid expire time in '" + to_lower(call.spec.name) + "' command");
  }
  return unix_ms;
}

bool ExpireFlags::add(std::string_view word) {
  if (is_word(word, "NX")) return nx = true;
  if (is_word(word, "XX")) return xx = true;
  if (is_word(word, "GT")) return gt = true;
  if (is_word(word, "LT")) return lt = true;
  return false;
}

std::optional<std::int64_t> add_integer(const HandlerCall& call, std::string_view stored, std::int64_t delta,
                                        std::string_view not_a_number) {
  const auto before = parse_integer(stored);
  if (!before) return call.fail(not_a_number);
  std::int64_t sum = 0;
  if (__builtin_add_overflow(*before, delta, &sum)) return call.fail(errors::overflow);
  return sum;
}

std::optional<std::string> add_float(const HandlerCall& call, std::string_view stored, long double delta,
                                     std::string_view not_a_number) {
  const auto before = parse_long_double(stored);
  if (!before) return call.fail(not_a_number);
  if (!std::isfinite(*before + delta)) return call.fail(errors::not_finite);
  return format_long_double(*before + delta);
}

}  // namespace redlin::impl
