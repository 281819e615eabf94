#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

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

// The layout of Redis 7.2, for the shortest digits that read back as `value`, which is positive.
std::string format_shortest(double value) {
  std::array<char, 32> buffer{};
  const std::string_view scientific(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  const auto mantissa = scientific.substr(0, scientific.find('e'));
  const auto exponent = static_cast<int>(std::strtol(&buffer[mantissa.size() + 1], nullptr, 10));
  std::string digits(mantissa);
  std::erase(digits, '.');
  const int count = static_cast<int>(digits.size());
  const int scale = exponent - count + 1;  // The value is the digits times ten to this.
  if (scale >= 0 && exponent < count + 7) return digits.append(static_cast<std::size_t>(scale), '0');
  if (scale < 0 && (scale > -7 || std::abs(exponent) < 4)) {
    if (exponent >= 0) return digits.insert(static_cast<std::size_t>(exponent) + 1, ".");
    return "0." + std::string(static_cast<std::size_t>(-exponent - 1), '0') + digits;
  }
  return fmt::format("{}e{:+}", mantissa, exponent);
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
  const double whole_max = shortest ? 0x1p62 : 1e17;
  if (std::abs(value) < whole_max && value == std::trunc(value)) {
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
