#include "histories/format/json_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <openssl/evp.h>

#include "histories/format/enum_names.h"
#include "histories/format/history_file.h"
#include "histories/format/line_parser.h"
#include "protocol/text.h"

namespace redlin::json {
namespace {

using JsonType = simdjson::dom::element_type;

[[noreturn]] void refuse(JsonElement value, std::string_view field, std::string_view expected) {
  throw BadLine(
      fmt::format("\"{}\" must be {}, not {}", field, expected, printable(simdjson::minify(value), 60)));
}

std::string decode_base64(JsonElement value) {
  std::string code(text(value, "base64"));
  std::erase_if(code, [](char c) { return c == '\n' || c == '\r'; });  // MIME encoders wrap lines.
  code.erase(code.find_last_not_of('=') + 1);
  const std::size_t size = code.size() * 3 / 4;
  const bool well_formed = code.size() % 4 != 1 && code.find_first_of("= \t-") == std::string::npos;
  code.append((4 - (code.size() % 4)) % 4, '=');
  std::string decoded(code.size(), '\0');
  if (!well_formed || EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                                      reinterpret_cast<const unsigned char*>(code.data()),
                                      static_cast<int>(code.size())) < 0) {
    refuse(value, "base64", "standard base64");
  }
  decoded.resize(size);
  return decoded;
}

Reply reply_at_depth(JsonElement value, bool typed, std::size_t depth);

// {"map":[...]} and its like.
std::optional<Reply> typed_reply(std::string_view tag, JsonElement content, std::size_t depth) {
  const auto& names = enum_names::reply_types;
  const auto* name = std::ranges::find_if(names, [&](auto word) { return same_word(tag, word); });
  if (name == names.end() || tag.empty()) return std::nullopt;
  const auto type = static_cast<ReplyType>(name - names.begin());
  if (type >= ReplyType::map) {
    if (array(content, tag).size() % 2 != 0 && type == ReplyType::map)
      refuse(content, tag, "each key and then its value");
    return Reply(type, std::get<Array>(reply_at_depth(content, true, depth)));
  }
  const bool is_number = type != ReplyType::verbatim && content.is_number();
  std::string text = is_number ? simdjson::minify(content) : bytes(content, tag);
  if (type == ReplyType::verbatim && (text.size() < 4 || text[3] != ':'))
    refuse(content, tag, R"(a string that starts with its format, such as "txt:")");
  return Reply(type, Bulk{std::move(text)});
}

Reply tagged_reply(JsonElement value, bool typed, std::size_t depth) {
  std::optional<Reply> found;
  for (const auto [tag, content] : Object(value)) {
    if (content.is_null()) continue;
    std::optional<Reply> next;
    if (same_word(tag, "status")) {
      next.emplace(Status{bytes(content, tag)});
    } else if (same_word(tag, "error")) {
      next.emplace(Error{bytes(content, tag)});
    } else if (same_word(tag, "base64")) {
      next.emplace(Bulk{decode_base64(content)});
    } else if (typed) {
      next = typed_reply(tag, content, depth);
    }
    if (found && next) refuse(value, "reply", "only one of status, error and base64");
    if (next) found = std::move(next);
  }
  if (!found) {
    refuse(value, "reply",
           typed ? R"(tagged with its type, as {"status":...} and {"map":...} are, if it is an object)"
                 : R"({"status":...}, {"error":...} or {"base64":...} if it is an object in version 1)");
  }
  return *std::move(found);
}

Reply reply_at_depth(JsonElement value, bool typed, std::size_t depth) {
  switch (value.type()) {
    case JsonType::STRING:
      return Bulk{std::string(std::string_view(value))};
    case JsonType::NULL_VALUE:
      return Null{Null::Shape::unrecorded};
    case JsonType::OBJECT:
      return tagged_reply(value, typed, depth);
    case JsonType::ARRAY: {
      if (depth > history_reply_depth_max)
        throw BadLine(fmt::format("a value is nested more than {} deep", history_reply_depth_max));
      const simdjson::dom::array elements(value);
      Array replies;
      replies.reserve(elements.size());
      for (const auto element : elements) replies.push_back(reply_at_depth(element, typed, depth + 1));
      return replies;
    }
    case JsonType::BOOL:
      if (!typed)
        refuse(value, "reply", R"(as RESP2 has it, such as 1 or 0, unless the header has "version":2)");
      return {ReplyType::boolean, Integer{static_cast<bool>(value) ? 1 : 0}};
    default:
      return Integer{integer(value, "reply")};
  }
}

}  // namespace

bool same_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char given, char wanted) {
    return (given >= 'A' && given <= 'Z' ? given + ('a' - 'A') : given) == wanted;
  });
}

std::optional<JsonElement> find(Object object, std::string_view field) {
  for (const auto [name, value] : object) {
    if (same_word(name, field) && !value.is_null()) return value;
  }
  return std::nullopt;
}

std::int64_t integer(JsonElement value, std::string_view field) {
  std::int64_t number = 0;
  if (value.get(number) == simdjson::SUCCESS) return number;
  if (value.type() == JsonType::DOUBLE) {
    // Beyond 2^53 a double has already lost digits, which could reorder operations.
    const auto real = static_cast<double>(value);
    if (real == std::trunc(real) && std::abs(real) <= 0x1p53) return static_cast<std::int64_t>(real);
  } else if (value.is_string()) {
    if (const auto parsed = parse_integer(std::string_view(value))) return *parsed;
  }
  refuse(value, field, "a whole number of at most 64 bits");
}

std::int64_t time_ns(JsonElement value, std::string_view field, std::int64_t unit_ns) {
  const bool is_real = value.type() == JsonType::DOUBLE;
  if (unit_ns == 1) {
    if (is_real && static_cast<double>(value) != std::trunc(static_cast<double>(value)))
      refuse(value, field, R"(a whole number, unless the header has a "time_unit" such as "s" or "ms")");
    return integer(value, field);
  }
  // Multiplying a double would invent digits, so this goes by its shortest decimal form.
  std::array<char, 512> digits{};
  std::string_view text = value.is_string() ? std::string_view(value) : "";
  if (is_real) {
    text = {digits.begin(),
            std::to_chars(digits.begin(), digits.end(), static_cast<double>(value), std::chars_format::fixed)
                .ptr};
  }
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  const std::string_view whole_digits = text.substr(0, point);
  const auto whole =
      text.empty() ? integer(value, field) : parse_integer(whole_digits == "-0" ? "0" : whole_digits);
  const std::int64_t whole_max = (std::numeric_limits<std::int64_t>::max() / unit_ns) - 1;
  if (!whole || *whole > whole_max || *whole < -whole_max ||
      fraction.find_first_not_of("0123456789") != std::string_view::npos) {
    refuse(value, field, R"(a number that, in the header's "time_unit", is less than 292 years)");
  }
  std::int64_t fraction_ns = 0;
  for (std::int64_t place_ns = unit_ns; const char digit : fraction) {
    place_ns /= 10;
    fraction_ns += (digit - '0') * place_ns;
  }
  return (*whole * unit_ns) + (text.starts_with('-') ? -fraction_ns : fraction_ns);
}

std::uint32_t count(JsonElement value, std::string_view field) {
  const auto number = integer(value, field);
  if (number < 0 || number > std::numeric_limits<std::int32_t>::max()) {
    refuse(value, field, "between 0 and 2147483647");
  }
  return static_cast<std::uint32_t>(number);
}

bool boolean(JsonElement value, std::string_view field) {
  if (!value.is_bool()) refuse(value, field, "true or false");
  return static_cast<bool>(value);
}

std::string_view text(JsonElement value, std::string_view field) {
  if (!value.is_string()) refuse(value, field, "a string");
  return std::string_view(value);
}

simdjson::dom::array array(JsonElement value, std::string_view field) {
  if (!value.is_array()) refuse(value, field, "an array");
  return simdjson::dom::array(value);
}

std::size_t one_of(JsonElement value, std::string_view field, std::span<const std::string_view> words) {
  const auto word = text(value, field);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (same_word(word, words[i])) return i;
  }
  refuse(value, field, fmt::format("one of {}", fmt::join(words, ", ")));
}

std::string bytes(JsonElement value, std::string_view field) {
  if (value.is_string()) return std::string(std::string_view(value));
  if (value.is_object()) {
    if (const auto code = find(Object(value), "base64")) return decode_base64(*code);
  }
  refuse(value, field, R"(a string or {"base64":...})");
}

std::vector<std::string> list_of_bytes(JsonElement value, std::string_view field) {
  std::vector<std::string> items;
  for (const JsonElement item : array(value, field)) items.push_back(bytes(item, field));
  return items;
}

Reply reply(JsonElement value, bool typed) { return reply_at_depth(value, typed, 0); }

}  // namespace redlin::json
