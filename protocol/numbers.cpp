#include <array>
#include <bit>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include <fmt/format.h>

#include "protocol/text.h"

namespace redlin {
namespace {

template <class Real>
std::optional<Real> parse_real(std::string_view text, Real (*convert)(const char*, char**)) {
  if (text.empty() || std::isspace(static_cast<unsigned char>(text[0])) != 0) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Real value = convert(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(value)) return std::nullopt;
  return value;
}

// Redis 7.2 finds its digits by Loitsch's Grisu2. They read back exactly, but now and then are not the
// shortest or the nearest, so no library's shortest form can stand in for them.
struct Scaled {
  std::uint64_t mantissa = 0;
  int exponent = 0;  // Of two.
};

struct Decimal {
  std::string digits;
  int exponent = 0;  // Of ten.
};

// The power of ten, in steps of eight, that brings a number's exponent into -60 to -32.
std::pair<Scaled, int> scaling_power(int exponent) {
  constexpr int lowest = -348;
  constexpr int step = 8;
  static const auto powers = [] {
    std::array<Scaled, 87> table;
    for (int power = lowest; auto& entry : table) {
      const auto fraction =
          std::frexp(std::strtold(fmt::format("1e{}", power).c_str(), nullptr), &entry.exponent);
      entry = {static_cast<std::uint64_t>(std::round(std::ldexp(fraction, 64))), entry.exponent - 64};
      power += step;
    }
    return table;
  }();
  const auto estimate = static_cast<int>(-(exponent + 87) * std::numbers::ln2 / std::numbers::ln10);
  auto index = static_cast<std::size_t>((estimate - lowest) / step);
  while (exponent + powers.at(index).exponent + 64 < -60) ++index;
  while (exponent + powers.at(index).exponent + 64 > -32) --index;
  return {powers.at(index), lowest + (step * static_cast<int>(index))};
}

// Takes digits from `upper` until they name a number within `range` below it, then steps down toward the
// value, which is `distance` below it. All three have `shift` binary places.
Decimal generate_digits(std::uint64_t upper, std::uint64_t range, std::uint64_t distance, unsigned shift) {
  const std::uint64_t one = std::uint64_t{1} << shift;
  Decimal result{.exponent = 1};
  std::uint64_t place = one;
  for (; upper / 10 >= place; place *= 10) ++result.exponent;
  for (bool first = true; first || upper > range || (place == one && result.exponent < 0 && upper == range);
       first = false) {
    if (place == one && !first) {
      upper *= 10;
      range *= 10;
      distance *= 10;
    } else if (!first) {
      place /= 10;
    }
    result.digits += static_cast<char>('0' + (upper / place));
    upper %= place;
    --result.exponent;
  }
  while (upper < distance && range - upper >= place &&
         (upper + place < distance || distance - upper > upper + place - distance)) {
    --result.digits.back();
    upper += place;
  }
  return result;
}

Decimal grisu_digits(double value) {
  constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52U;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto biased = static_cast<int>(bits >> 52U);
  const auto mantissa = (bits % hidden_bit) + (biased == 0 ? 0 : hidden_bit);
  // In quarters of the last place, so that the midpoints to both neighbours are whole.
  const auto upper = (4 * mantissa) + 2;
  const auto lower = (4 * mantissa) - (mantissa == hidden_bit ? 1 : 2);
  const int zeros = std::countl_zero(upper);
  const int exponent = std::max(biased, 1) - 1075 - 2 - zeros;
  const auto power = scaling_power(exponent);
  const auto scale = [&](std::uint64_t quarters) {
    const auto product = __uint128_t{quarters << static_cast<unsigned>(zeros)} * power.first.mantissa;
    return static_cast<std::uint64_t>((product + (std::uint64_t{1} << 63U)) >> 64U);
  };
  const auto top = scale(upper) - 1;
  auto result = generate_digits(top, top - (scale(lower) + 1), top - scale(4 * mantissa),
                                static_cast<unsigned>(-(exponent + power.first.exponent + 64)));
  result.exponent -= power.second;
  return result;
}

// For a positive number.
std::string format_shortest(double value) {
  auto [digits, scale] = grisu_digits(value);
  const int count = static_cast<int>(digits.size());
  const int exponent = scale + count - 1;
  if (scale >= 0 && scale < 8) return digits.append(static_cast<std::size_t>(scale), '0');
  if (scale < 0 && (scale > -7 || std::abs(exponent) < 4)) {
    if (exponent >= 0) return digits.insert(static_cast<std::size_t>(exponent) + 1, ".");
    return "0." + std::string(static_cast<std::size_t>(-exponent - 1), '0') + digits;
  }
  return fmt::format("{}e{:+}", count > 1 ? digits.insert(1, ".") : digits, exponent);
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.size() > 1 && text[text[0] == '-' ? 1 : 0] == '0') return std::nullopt;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> parse_double(std::string_view text) {
  // The common spellings, without strtod's copy.
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end() && !std::isnan(value)) return value;
  return parse_real<double>(text, std::strtod);
}

std::string format_double(double value, bool shortest) {
  if (value == 0) return std::signbit(value) ? "-0" : "0";
  if ((shortest ? std::abs(value) <= 0x1p62 : std::abs(value) < 1e17) && value == std::trunc(value)) {
    return fmt::format_int(static_cast<std::int64_t>(value)).str();
  }
  if (!shortest || !std::isfinite(value)) return fmt::format("{:.17g}", value);
  return value < 0 ? '-' + format_shortest(-value) : format_shortest(value);
}

std::optional<long double> parse_long_double(std::string_view text) {
  constexpr std::size_t redis_buffer_bytes = 5120;
  if (text.size() >= redis_buffer_bytes) return std::nullopt;
  return parse_real<long double>(text, std::strtold);
}

std::string format_long_double(long double value) {
  constexpr int decimals = 17;
  std::array<char, 5120> buffer;  // NOLINT(*-member-init): the largest value has 4933 digits.
  std::string_view text(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::fixed, decimals).ptr);
  if (std::isfinite(value)) text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

}  // namespace redlin
