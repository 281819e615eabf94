#include "model/stream/stream_id.h"

#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "protocol/text.h"

namespace redlin::model {
namespace {

// Redis falls back on strtoull, which takes blanks, a sign and zeros in front.
std::optional<std::uint64_t> parse_id_part(std::string_view text) {
  if (const auto plain = parse_integer(text))
    return *plain >= 0 ? std::optional(static_cast<std::uint64_t>(*plain)) : std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const std::uint64_t value = std::strtoull(terminated.c_str(), &end, 10);
  return errno == 0 && *end == '\0' && !text.empty() ? std::optional(value) : std::nullopt;
}

bool is_open_bound(std::string_view text) { return text.size() > 1 && text[0] == '('; }

}  // namespace

std::string format_id(StreamId id) { return fmt::format("{}-{}", ms_of(id), sequence_of(id)); }

std::optional<StreamId> parse_id(std::string_view text, std::uint64_t missing_sequence) {
  constexpr std::size_t bytes_max = 127;
  if (text.size() > bytes_max) return std::nullopt;
  text = text.substr(0, text.find('\0'));
  const std::size_t dash = text.find('-');
  const auto ms = parse_id_part(text.substr(0, dash));
  const auto sequence =
      dash == std::string_view::npos ? missing_sequence : parse_id_part(text.substr(dash + 1));
  return ms && sequence ? std::optional(stream_id(*ms, *sequence)) : std::nullopt;
}

std::optional<StreamId> parse_id_or_extreme(std::string_view text, std::uint64_t missing_sequence) {
  if (text == "-" || text == "+") return text == "-" ? 0 : stream_id_max;
  return parse_id(text, missing_sequence);
}

std::optional<StreamId> parse_range_start(std::string_view text) {
  if (!is_open_bound(text)) return parse_id_or_extreme(text);
  const auto id = parse_id(text.substr(1));
  return id && *id != stream_id_max ? std::optional(*id + 1) : std::nullopt;
}

std::optional<StreamId> parse_range_end(std::string_view text) {
  if (!is_open_bound(text)) return parse_id_or_extreme(text, sequence_max);
  const auto id = parse_id(text.substr(1), sequence_max);
  return id && *id != 0 ? std::optional(*id - 1) : std::nullopt;
}

std::optional<StreamId> parse_shown_id(std::string_view text) {
  if (text.empty() || text[0] < '0' || text[0] > '9' || text.find('-') == std::string_view::npos)
    return std::nullopt;
  const auto id = parse_id(text);
  return id && format_id(*id) == text ? id : std::nullopt;
}

}  // namespace redlin::model
