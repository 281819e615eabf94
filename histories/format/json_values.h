// Reads the plain values of a history line, however a tool has spelled them. All throw BadLine, in which
// `field` names the value.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <simdjson.h>

#include "protocol/reply.h"

namespace redlin::json {

using JsonElement = simdjson::dom::element;
using Object = simdjson::dom::object;

// Field names and words match in either letter case.
bool same_word(std::string_view text, std::string_view lower_case);

// Absent for a field that is missing or null.
std::optional<JsonElement> find(Object object, std::string_view field);

// Takes 100, 100.0, 1e2 and "100".
std::int64_t integer(JsonElement value, std::string_view field);
// A time in units of `unit_ns`, as nanoseconds. In any unit but that it may have a fraction.
std::int64_t time_ns(JsonElement value, std::string_view field, std::int64_t unit_ns);
std::uint32_t count(JsonElement value, std::string_view field);
bool boolean(JsonElement value, std::string_view field);
std::string_view text(JsonElement value, std::string_view field);
simdjson::dom::array array(JsonElement value, std::string_view field);
// The position of the value among `words`.
std::size_t one_of(JsonElement value, std::string_view field, std::span<const std::string_view> words);

// A string, or {"base64":"..."}.
std::string bytes(JsonElement value, std::string_view field);

std::vector<std::string> list_of_bytes(JsonElement value, std::string_view field);

// Its nulls are of unrecorded shape. Only a `typed` one may have RESP3's types.
Reply reply(JsonElement value, bool typed);

}  // namespace redlin::json
