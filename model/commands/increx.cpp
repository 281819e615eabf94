// INCREX: an increment within bounds, which can also set the deadline.
#include <algorithm>
#include <cmath>
#include <limits>

#include "model/commands/common.h"
#include "model/commands/given_options.h"

namespace redlin::model {
namespace {

// Holds every 64-bit integer exactly, and every sum of two to well within the limits of one.
using WideNumber = long double;
static_assert(std::numeric_limits<WideNumber>::digits >= 64);

struct BoundedIncrement {
  bool is_float = false;
  WideNumber by = 1;
  WideNumber least = 0;
  WideNumber most = 0;
};

std::optional<WideNumber> parse_wide(std::string_view text, bool is_float) {
  if (is_float) return parse_long_double(text);
  const auto integer = parse_integer(text);
  return integer ? std::optional<WideNumber>(*integer) : std::nullopt;
}

std::optional<BoundedIncrement> parse_increment(const GivenOptions& options) {
  const bool is_float = options.has("BYFLOAT");
  const auto number = [&](GivenOptions::Words words, WideNumber otherwise) {
    const GivenOption* option = options.last_of(words);
    return option != nullptr ? parse_wide(option->value, is_float) : otherwise;
  };
  const auto by = number({"BYINT", "BYFLOAT"}, 1);
  const auto least = number({"LBOUND"}, is_float ? std::numeric_limits<WideNumber>::lowest() : INT64_MIN);
  const auto most = number({"UBOUND"}, is_float ? std::numeric_limits<WideNumber>::max() : INT64_MAX);
  if (!by || !least || !most || !std::isfinite(*by) || *least > *most) return std::nullopt;
  return BoundedIncrement{is_float, *by, *least, *most};
}

void store_counter(Context& context, std::string_view name, const std::string& text,
                   const GivenOptions& options, std::optional<Expiry> expiry) {
  if (options.has("ENX") && context.keys.key_state(name).deadline) expiry.reset();
  if (expiry && is_due(context, *expiry)) {
    context.keys.erase(name);
  } else if (expiry) {
    set_expiring(context, name, String(text), *expiry);
  } else if (options.has("PERSIST")) {
    context.keys.replace(name, String(text));
  } else {
    context.keys.update(name, String(text));
  }
}

// Answers with the new value, and with the increment that it applied.
Reply increx(Context& context, Args args) {
  const auto options = GivenOptions::parse(args.subspan(2), {"SATURATE", "PERSIST", "ENX"},
                                           {"BYINT", "BYFLOAT", "LBOUND", "UBOUND"});
  if (!options || options->repeats_any() || options->mixes({"BYINT", "BYFLOAT"})) return errors::syntax;
  const auto given = parse_increment(*options);
  if (!given) return errors::syntax;
  const auto expiry = options->expiry(context, parse_positive_expiry);
  if ((options->has_expiry() || options->has("ENX")) && !expiry) return errors::bad_expiry;
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  const auto before = string.exists ? parse_wide(string->bytes(), given->is_float) : 0;
  if (!before || !std::isfinite(*before)) return errors::not_a_float;

  const WideNumber sum = *before + given->by;
  const bool fits = std::isfinite(sum) && sum >= given->least && sum <= given->most;
  const bool writes = fits || options->has("SATURATE");
  const WideNumber after = writes ? std::clamp(sum, given->least, given->most) : *before;
  const WideNumber applied = after - *before;
  if (given->is_float ? !std::isfinite(applied) : applied < INT64_MIN || applied > INT64_MAX)
    return errors::overflow;
  Array reply = context.choose.each_element(2, [&](std::size_t i) -> Reply {
    const WideNumber number = i == 0 ? after : applied;
    if (!given->is_float) return Integer{static_cast<std::int64_t>(number)};
    return {ReplyType::real, Bulk{float_text(context, number, std::max(std::abs(*before), std::abs(after)))}};
  });
  const std::string text =
      given->is_float ? std::get<Bulk>(reply[0]).bytes : std::to_string(std::get<Integer>(reply[0]).value);
  if (writes) store_counter(context, args[1], text, *options, expiry);
  return reply;
}

}  // namespace

Definitions increx_commands() { return {{"INCREX", increx}}; }

}  // namespace redlin::model
