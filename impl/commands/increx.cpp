// INCREX: an increment within bounds, with a choice of deadline.
#include <algorithm>
#include <cmath>
#include <limits>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/string_options.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

// A long double holds the sum of any two integers exactly, so one calculation serves both kinds of number.
static_assert(std::numeric_limits<long double>::digits >= 64);

struct IncrexOptions {
  // Positions of arguments, or 0.
  std::size_t amount_index = 0;
  std::size_t lower_index = 0;
  std::size_t upper_index = 0;
  StringOptions expiry;
  bool is_float = false;
  bool saturate = false;
  bool enx = false;

  [[nodiscard]] long double lowest() const {
    return is_float ? std::numeric_limits<long double>::lowest() : integer_min;
  }
  [[nodiscard]] long double highest() const {
    return is_float ? std::numeric_limits<long double>::max() : integer_max;
  }

  [[nodiscard]] std::optional<long double> parse(std::string_view text) const {
    if (is_float) return parse_long_double(text);
    return parse_integer(text);
  }
  [[nodiscard]] std::string_view not_a_number() const {
    return is_float ? errors::not_float : errors::not_integer;
  }
};

// Reads the option at `index`, and moves that past its argument. None may be repeated.
bool read_increx_option(const HandlerCall& call, std::size_t& index, IncrexOptions& options) {
  const auto take_argument = [&](std::size_t& position) {
    return std::exchange(position, ++index) == 0 && index < call.args.size();
  };
  const auto take_flag = [](bool& flag) { return !std::exchange(flag, true); };
  if (call.is(index, "BYINT")) return take_argument(options.amount_index);
  if (call.is(index, "BYFLOAT")) return take_flag(options.is_float) && take_argument(options.amount_index);
  if (call.is(index, "LBOUND")) return take_argument(options.lower_index);
  if (call.is(index, "UBOUND")) return take_argument(options.upper_index);
  if (call.is(index, "SATURATE")) return take_flag(options.saturate);
  if (call.is(index, "ENX")) return take_flag(options.enx);
  if (call.is(index, "PERSIST")) return take_flag(options.expiry.persist);
  const auto unit = expiry_option_unit(call.args[index]);
  if (unit) options.expiry.unit = *unit;
  return unit && take_argument(options.expiry.time_index);
}

std::optional<IncrexOptions> increx_options(const HandlerCall& call) {
  IncrexOptions options;
  for (std::size_t i = 2; i < call.args.size(); ++i) {
    if (!read_increx_option(call, i, options)) return call.fail(errors::syntax);
  }
  if (options.expiry.time_index != 0 ? options.expiry.persist : options.enx) return call.fail(errors::syntax);
  if (!options.expiry.read_deadline(call)) return std::nullopt;
  return options;
}

void reply_increment(const HandlerCall& call, const IncrexOptions& options, long double value,
                     long double applied) {
  call.out.array(2);
  for (const long double number : {value, applied})
    options.is_float ? call.out.real(format_long_double(number))
                     : call.out.integer(static_cast<std::int64_t>(number));
}

void store_increment(const HandlerCall& call, const IncrexOptions& options, KeyHandle& key,
                     std::string_view value) {
  const bool keeps_deadline =
      options.expiry.deadline_ms ? options.enx && key.deadline_ms() : !options.expiry.persist;
  keeps_deadline ? overwrite(key, value, key.deadline_ms())
                 : overwrite_or_erase(call, key, value, options.expiry.deadline_ms);
}

void increx(const HandlerCall& call) {
  const auto options = increx_options(call);
  if (!options) return;
  const auto argument_or = [&](std::size_t index, long double absent) {
    return index != 0 ? options->parse(call.args[index]) : absent;
  };
  const auto amount = argument_or(options->amount_index, 1);
  const auto lower = argument_or(options->lower_index, options->lowest());
  const auto upper = argument_or(options->upper_index, options->highest());
  if (!amount || !lower || !upper || std::isinf(*amount)) return call.out.error(options->not_a_number());
  if (*lower > *upper) return call.out.error("ERR LBOUND can't be greater than UBOUND");
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const auto before = key->exists() ? options->parse(key->string()) : 0;
  if (!before || std::isinf(*before)) return call.out.error(options->not_a_number());

  const long double sum = *before + *amount;
  const long double after = std::clamp(sum, *lower, *upper);
  if ((after != sum || std::isinf(sum)) && !options->saturate)
    return reply_increment(call, *options, *before, 0);
  const long double applied = after - *before;
  if (applied < options->lowest() || applied > options->highest()) return call.out.error(errors::overflow);
  reply_increment(call, *options, after, applied);
  options->is_float ? store_increment(call, *options, *key, format_long_double(after))
                    : store_increment(call, *options, *key, Digits(static_cast<std::int64_t>(after)).view());
}

}  // namespace

Bindings increx_commands() { return {{"INCREX", increx}}; }

}  // namespace redlin::impl
