#include "model/key_state.h"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/text.h"

namespace redlin::model {
namespace {

std::string describe_item(std::string_view bytes) { return show_bytes(bytes, 40); }
std::string describe_item(const Field& field) {
  return describe_item(field.name) + ": " + describe_item(field.value);
}
std::string describe_item(const Scored& member) {
  return describe_item(member.name) + ": " + format_double(member.score, true);
}

template <class Item>
std::string describe_items(const Sequence<Item, ItemHash>& items) {
  constexpr std::size_t shown_max = 8;
  std::string text;
  for (const Item& item : items.slice(0, std::min(items.size(), shown_max))) {
    text += (text.empty() ? "" : ", ") + describe_item(item);
  }
  if (items.size() > shown_max) text += fmt::format(", and {} more", items.size() - shown_max);
  return text;
}

}  // namespace

std::uint64_t hash(const KeyState& key_state) {
  std::uint64_t result =
      key_state.value ? hash(*key_state.value) : static_cast<std::uint64_t>(key_state.lingers);
  if (key_state.deadline) {
    result = mix(result, static_cast<std::uint64_t>(key_state.deadline->window.earliest_ms));
    result = mix(result, static_cast<std::uint64_t>(key_state.deadline->window.latest_ms));
  }
  for (const WatchId watch : key_state.watchers) result = mix(result, watch + 1);
  return mix(result, static_cast<std::uint64_t>(key_state.annotation));
}

std::string describe(const KeyState& key_state) {
  if (!key_state.value) return key_state.lingers ? "expired" : "absent";
  std::string text = match(
      *key_state.value,
      [](const String& string) {
        return describe_item(string.slice(0, std::min(string.size(), String::page_size)));
      },
      [](const List& list) { return "list [" + describe_items(list) + "]"; },
      [](const MemberSet& set) { return "set {" + describe_items(set.in_order()) + "}"; },
      [](const Hash& fields) { return "hash {" + describe_items(fields.in_order()) + "}"; },
      [](const SortedSet& set) { return "zset {" + describe_items(set.in_order()) + "}"; },
      [](const Stream& stream) { return "stream " + stream.summary(); });
  if (key_state.expiring_fields() != nullptr) text += " with field deadlines";
  return key_state.deadline ? text + " with a deadline" : text;
}

}  // namespace redlin::model
