// Between bytes and text: how Redis reads and prints numbers, and how we show what it sent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

// Showing. Each result is one line of valid UTF-8, with no control character, terminal escape or change of
// writing direction. Whatever passes about `width_max` characters is elided.

inline constexpr std::size_t show_width = 120;
inline constexpr std::size_t show_all = std::string_view::npos;

// Prose, such as a server's error: no quotes, and only what is unsafe is escaped.
std::string printable(std::string_view text, std::size_t width_max = show_all);
// Always in double quotes, with redis-cli's escapes: "a\r\n\xff".
std::string show_bytes(std::string_view bytes, std::size_t width_max = show_width);
// A key or an argument: bare if it is a plain word, else quoted.
std::string show_word(std::string_view bytes, std::size_t width_max = show_width);
// As typed into redis-cli: SET k "two words". Passwords are hidden.
std::string show_command(Args args, std::size_t width_max = show_width);
// OK, "text", (integer) 3, (nil), (nil array), (error) ERR ..., or [OK, 3, "text"]. In RESP3 also
// (null), (true), (double) 1.5, (set) ["a"] or {"field": "value"}.
std::string show_reply(const Reply& reply, std::size_t width_max = show_width);

std::string to_upper(std::string_view text);
std::string to_lower(std::string_view text);

// Forty lower-case hex digits.
std::string sha1_hex(std::string_view bytes);

// Numbers.

// Only the one canonical spelling of an int64: no spaces, no plus sign, no leading zero, no "-0".
std::optional<std::int64_t> parse_integer(std::string_view text);

// A score: all that strtod takes, inf and hex included, but no spaces, NaN, overflow or underflow to zero.
std::optional<double> parse_double(std::string_view text);
// A score, or a number that a script passes to a command. `shortest` is Dialect::shortest_doubles.
std::string format_double(double value, bool shortest);

// The operands and the result of INCRBYFLOAT and HINCRBYFLOAT.
std::optional<long double> parse_long_double(std::string_view text);
std::string format_long_double(long double value);

// The patterns of KEYS and SCAN: *, ?, [a-z], [^a] and backslash. Takes at most pattern times text steps.
bool glob_matches(std::string_view pattern, std::string_view text);

}  // namespace redlin
