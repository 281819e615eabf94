#include "model/commands/floats.h"

#include <algorithm>
#include <cmath>

#include "protocol/text.h"

namespace redlin::model {

std::optional<std::string> float_sum(const Context& context, long double before, long double delta) {
  const long double sum = before + delta;
  if (!std::isfinite(sum)) return std::nullopt;
  std::string text = format_long_double(sum);
  const Reply* guide = context.caller == Caller::script ? context.script_reply : context.observed;
  const Bulk* seen = guide != nullptr ? guide->as<Bulk>() : nullptr;
  constexpr std::size_t exact_digits = 18;
  if (seen == nullptr || std::max(text.size(), seen->bytes.size()) <= exact_digits) return text;

  // The narrowest long double in use by Redis has 64 bits of precision, and the text has 17 decimals.
  const long double rounding = (0x1p-62L * std::max(std::abs(before), std::abs(delta))) + 1e-17L;
  const auto value = parse_long_double(seen->bytes);
  return value && std::abs(*value - sum) <= rounding ? seen->bytes : text;
}

}  // namespace redlin::model
