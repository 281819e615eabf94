#include "lua/script_keys.h"

#include <utility>

namespace redlin {
namespace {

// The texts that a part may stand for. Nothing if it may be any.
using PartTexts = std::optional<std::vector<std::string>>;

PartTexts texts_of_nil(const NamePart& part) {
  return part.is_spelt ? PartTexts() : PartTexts(std::in_place);
}

PartTexts texts_of_element(const NamePart& part, Args elements) {
  if (part.index > elements.size() || (part.index == 0 && part.is_spelt)) return texts_of_nil(part);
  if (part.index != 0) elements = elements.subspan(part.index - 1, 1);
  return PartTexts(std::in_place, elements.begin(), elements.end());
}

PartTexts texts_of_returned(const NamePart& part, const Reply* reply) {
  if (reply == nullptr || reply->is<Error>()) return std::nullopt;
  if (part.index != 0) {
    const auto* items = reply->as<Array>();
    // The script returned before it came to use the value.
    if (items == nullptr) return PartTexts(std::in_place);
    if (part.index > items->size()) return std::nullopt;
    reply = &(*items)[part.index - 1];
  }
  if (reply->is<Null>()) return texts_of_nil(part);
  // Lua writes a large number with an exponent, except in an argument of a command.
  if (const auto* bulk = reply->as<Bulk>()) {
    const bool may_be_rounded = bulk->bytes.find("e+") != std::string::npos;
    if (may_be_rounded || (part.is_spelt && !part.is_from_redis)) return std::nullopt;
    return PartTexts({bulk->bytes});
  }
  constexpr std::int64_t digits_end = 100'000'000'000'000;
  const auto* integer = reply->as<Integer>();
  if (integer == nullptr || !part.is_from_redis || integer->value <= -digits_end ||
      integer->value >= digits_end)
    return std::nullopt;
  return PartTexts({std::to_string(integer->value)});
}

PartTexts texts_of(const NamePart& part, Args keys, Args arguments, const Reply* reply) {
  switch (part.kind) {
    case NamePart::Kind::nil:
      return texts_of_nil(part);
    case NamePart::Kind::text:
      return PartTexts({part.text});
    case NamePart::Kind::key:
      return texts_of_element(part, keys);
    case NamePart::Kind::argument:
      return texts_of_element(part, arguments);
    case NamePart::Kind::returned:
      return texts_of_returned(part, reply);
    case NamePart::Kind::unknown:
      break;
  }
  return std::nullopt;
}

}  // namespace

bool KeyTemplate::is_declared() const {
  const NamePart& part = name.front();
  return name.size() == 1 && !part.is_spelt &&
         (part.kind == NamePart::Kind::key || part.kind == NamePart::Kind::nil);
}

std::vector<KeyBound> fill_in(const NameTemplate& name, Args keys, Args arguments, const Reply* reply) {
  constexpr std::size_t bounds_max = 256;
  std::vector<KeyBound> bounds(1);
  for (const NamePart& part : name) {
    const auto texts = texts_of(part, keys, arguments, reply);
    if (!texts || texts->size() * bounds.size() > bounds_max) {
      for (KeyBound& bound : bounds) bound.is_prefix = true;
      break;
    }
    for (const KeyBound& start : std::exchange(bounds, {})) {
      for (const std::string& text : *texts) bounds.push_back({start.name + text});
    }
  }
  return bounds;
}

}  // namespace redlin
