#include "model/value.h"

#include <array>
#include <bit>
#include <tuple>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace redlin::model {
namespace {

std::size_t bytes_in(const String& string) { return string.size(); }
std::size_t bytes_in(const Stream& stream) { return stream.content_bytes(); }

template <class Item>
std::size_t bytes_in(const Sequence<Item, ItemHash>& items) {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < items.size(); ++i) bytes += sizeof(Item) + ItemHash::bytes_of(items[i]);
  return bytes;
}

std::size_t bytes_in(const auto& collection) { return bytes_in(collection.in_order()); }

}  // namespace

std::uint64_t ItemHash::operator()(std::string_view bytes) const {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::uint64_t ItemHash::operator()(const Field& field) const {
  return mix((*this)(field.name), (*this)(field.value));
}

std::uint64_t ItemHash::operator()(const Scored& member) const {
  return mix((*this)(member.name), std::bit_cast<std::uint64_t>(member.score));
}

std::uint64_t ItemHash::operator()(const FieldDeadline& field) const {
  const auto [earliest_ms, latest_ms] = field.deadline.window;
  return mix(mix((*this)(field.name), static_cast<std::uint64_t>(earliest_ms)),
             static_cast<std::uint64_t>(latest_ms));
}

bool Hash::put(Field field) {
  if (expired_.contains(field.name)) erase(field.name);
  return fields_.put(std::move(field));
}

bool Hash::erase(std::string_view name) {
  drop_deadline(name);
  expired_.erase(name);
  return fields_.erase(name);
}

std::optional<Deadline> Hash::deadline_of(std::string_view name) const {
  const FieldDeadline* found = deadlines_.find(name);
  return found != nullptr ? std::optional(found->deadline) : std::nullopt;
}

void Hash::set_deadline(std::string_view name, std::optional<Deadline> deadline) {
  if (const Field* revived = expired_.find(name)) put(*revived);
  drop_deadline(name);
  if (!deadline) return;
  FieldDeadline entry{std::string(name), *deadline};
  by_deadline_.insert(rank(entry), entry);
  deadlines_.put(std::move(entry));
}

void Hash::expire(std::string_view name) {
  by_deadline_.erase(rank(*deadlines_.find(name)));
  expired_.put(*fields_.find(name));
  fields_.erase(name);
}

std::size_t Hash::rank(const FieldDeadline& field) const {
  const auto order = [](const FieldDeadline& each) {
    return std::tie(each.deadline.window.earliest_ms, each.name);
  };
  return by_deadline_.count_before([&](const FieldDeadline& other) { return order(other) < order(field); });
}

void Hash::drop_deadline(std::string_view name) {
  const FieldDeadline* old = deadlines_.find(name);
  if (old == nullptr) return;
  if (!expired_.contains(name)) by_deadline_.erase(rank(*old));
  deadlines_.erase(name);
}

std::size_t SortedSet::rank(const Scored& member) const {
  return by_score_.count_before([&](const Scored& other) { return other < member; });
}

void SortedSet::put(Scored member) {
  if (member.score == 0) member.score = 0;  // Minus zero.
  if (const Scored* old = find(member.name)) by_score_.erase(rank(*old));
  by_score_.insert(rank(member), member);
  by_name_.put(std::move(member));
}

bool SortedSet::erase(std::string_view name) {
  const Scored* old = find(name);
  if (old == nullptr) return false;
  by_score_.erase(rank(*old));
  return by_name_.erase(name);
}

std::uint64_t hash(const Value& value) {
  return mix(std::visit([](const auto& contents) { return contents.hash(); }, value), value.index());
}

std::size_t content_bytes(const Value& value) {
  return std::visit([](const auto& contents) { return bytes_in(contents); }, value);
}

std::string_view type_name(const Value& value) {
  static constexpr auto names =
      std::to_array<std::string_view>({"string", "list", "set", "hash", "zset", "stream"});
  static_assert(names.size() == std::variant_size_v<Value>);
  return names[value.index()];
}

}  // namespace redlin::model
