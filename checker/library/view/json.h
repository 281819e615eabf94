// A timeline as JSON: what the page's script reads, and what shards keep for their merge.
#pragma once

#include <optional>

#include <nlohmann/json.hpp>

#include "redlin/timeline.h"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& out, const std::optional<Value>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<Value>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
  }
};

namespace redlin::checker {

NLOHMANN_JSON_SERIALIZE_ENUM(Timeline::Role, {{Timeline::Role::context, "context"},
                                              {Timeline::Role::evidence, "evidence"},
                                              {Timeline::Role::culprit, "culprit"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Timeline::Annotation::Style, {{Timeline::Annotation::Style::note, "note"},
                                                           {Timeline::Annotation::Style::span, "span"},
                                                           {Timeline::Annotation::Style::fault, "fault"},
                                                           {Timeline::Annotation::Style::expiry, "expiry"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Detail, name, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline::Change, key, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline::Annotation, style, lane, from, to, text)
// With defaults, since the files of earlier releases lack the last field of each.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Timeline::Operation, lane, call, end, label, reply, role,
                                                line, keys, details, changes, allowed, note)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Timeline, lanes, operations, order, annotations, omitted,
                                                nanoseconds, culprit_name)

// One line of ASCII. Bytes that are not UTF-8 become U+FFFD.
inline std::string dump_json(const nlohmann::json& value) {
  return value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace redlin::checker
