#include "impl/commands/string_options.h"

#include "impl/commands/arguments.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::size_t digest_digits = 16;

// Reads the option at `index`, and moves that past its argument. False if it is not allowed here.
bool read_string_option(const HandlerCall& call, std::size_t& index, StringOptions::Of command,
                        StringOptions& options) {
  using enum StringOptions::Of;
  const std::string_view word = call.args[index];
  const bool has_argument = index + 1 < call.args.size();
  // Redis 8.8 takes these two after a comparison, though not before one.
  if (command != getex && is_word(word, "NX")) return options.nx = !options.xx;
  if (command != getex && is_word(word, "XX")) return options.xx = !options.nx;
  if (const auto unit = expiry_option_unit(word)) {
    if (options.keepttl || options.persist || (options.time_index != 0 && options.unit != unit)) return false;
    options.unit = *unit;
    options.time_index = ++index;
    return has_argument;
  }
  if (command == getex) return options.persist = is_word(word, "PERSIST") && options.time_index == 0;
  if (is_word(word, "KEEPTTL")) return options.keepttl = options.time_index == 0;
  if (command != set) return false;
  if (is_word(word, "GET")) return options.get = true;
  const auto comparison = ValueComparison::named(word);
  if (!comparison || !has_argument || options.nx || options.xx ||
      options.comparison.value_or(*comparison) != comparison)
    return false;
  options.comparison = comparison;
  options.operand = call.args[++index];
  return true;
}

}  // namespace

std::string string_digest(std::string_view value) {
  std::string digits(digest_digits, '0');
  std::uint64_t hash = XXH3_64bits(value.data(), value.size());
  for (std::size_t i = digest_digits; hash != 0; hash /= 16) digits[--i] = "0123456789abcdef"[hash % 16];
  return digits;
}

std::optional<ValueComparison> ValueComparison::named(std::string_view word) {
  if (is_word(word, "IFEQ")) return ValueComparison{.wants_equal = true};
  if (is_word(word, "IFNE")) return ValueComparison{};
  if (is_word(word, "IFDEQ")) return ValueComparison{.wants_equal = true, .of_digests = true};
  if (is_word(word, "IFDNE")) return ValueComparison{.of_digests = true};
  return std::nullopt;
}

std::optional<bool> ValueComparison::holds(const HandlerCall& call, std::string_view value,
                                           std::string_view operand) const {
  if (!of_digests) return (value == operand) == wants_equal;
  if (operand.size() != digest_digits)
    return call.fail("ERR a digest must be exactly 16 hexadecimal characters");
  return (string_digest(value) == to_lower(operand)) == wants_equal;
}

bool StringOptions::read_deadline(const HandlerCall& call) {
  if (time_index != 0) deadline_ms = deadline_argument(call, time_index, unit, 1);
  return time_index == 0 || deadline_ms;
}

std::optional<StringOptions> string_options(const HandlerCall& call, std::size_t index,
                                            StringOptions::Of command) {
  std::optional<StringOptions> options(std::in_place);
  for (; options && index < call.args.size(); ++index) {
    if (!read_string_option(call, index, command, *options)) options = call.fail(errors::syntax);
  }
  return options;
}

void overwrite_or_erase(const HandlerCall& call, KeyHandle& key, std::string_view value,
                        std::optional<std::int64_t> deadline_ms) {
  if (!deadline_ms || *deadline_ms > call.keys.now_ms()) return overwrite(key, value, deadline_ms);
  if (!key.exists()) return;
  key.erase();
  key.changed();
}

}  // namespace redlin::impl
