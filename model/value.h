// The kinds of value that a key can hold. All are regular values, and cheap to copy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "model/deadline.h"
#include "model/sequence.h"
#include "model/stream/stream.h"
#include "model/string_value.h"

namespace redlin::model {

struct Field {
  std::string name;
  std::string value;
  bool operator==(const Field&) const = default;
};

struct FieldDeadline {
  std::string name;
  Deadline deadline;
  bool operator==(const FieldDeadline&) const = default;
};

struct Scored {
  double score = 0;  // Never NaN, nor minus zero.
  std::string name;
  auto operator<=>(const Scored&) const = default;
};

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t more) {
  const std::uint64_t product = (hash ^ (hash >> 29U) ^ (more * 0xbf58476d1ce4e5b9U)) * 0x94d049bb133111ebU;
  return (product ^ (product >> 32U)) + 1;
}

template <class Item>
concept HasHash = requires(const Item& item) { item.hash(); };

struct ItemHash {
  std::uint64_t operator()(std::string_view bytes) const;
  std::uint64_t operator()(const Field& field) const;
  std::uint64_t operator()(const FieldDeadline& field) const;
  std::uint64_t operator()(const Scored& member) const;
  std::uint64_t operator()(const HasHash auto& item) const { return item.hash(); }

  static std::size_t bytes_of(std::string_view bytes) { return bytes.size(); }
  static std::size_t bytes_of(const Field& field) { return field.name.size() + field.value.size(); }
  static std::size_t bytes_of(const FieldDeadline& field) { return field.name.size(); }
  static std::size_t bytes_of(const Scored& member) { return member.name.size(); }
};

inline std::string_view name_of(const std::string& member) { return member; }
inline std::string_view name_of(const Field& field) { return field.name; }
inline std::string_view name_of(const FieldDeadline& field) { return field.name; }
inline std::string_view name_of(const Scored& member) { return member.name; }

// Items with distinct names, in the order of their names.
template <class Item>
class Dictionary {
 public:
  [[nodiscard]] const Sequence<Item, ItemHash>& in_order() const { return items_; }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] std::uint64_t hash() const { return items_.hash(); }

  [[nodiscard]] std::optional<std::size_t> index_of(std::string_view name) const {
    const std::size_t index = position(name);
    return is_at(index, name) ? std::optional(index) : std::nullopt;
  }
  // Null when absent. Valid until the next change.
  [[nodiscard]] const Item* find(std::string_view name) const {
    const std::size_t index = position(name);
    return is_at(index, name) ? &items_[index] : nullptr;
  }
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  // Adds or replaces. True when the name is new.
  bool put(Item item) {
    const std::size_t index = position(name_of(item));
    if (!is_at(index, name_of(item))) {
      items_.insert(index, std::move(item));
      return true;
    }
    if (items_[index] != item) items_.replace(index, std::move(item));
    return false;
  }

  // True when the name was there.
  bool erase(std::string_view name) {
    const std::size_t index = position(name);
    if (!is_at(index, name)) return false;
    items_.erase(index);
    return true;
  }

  bool operator==(const Dictionary&) const = default;

 private:
  [[nodiscard]] std::size_t position(std::string_view name) const {
    return items_.count_before([&](const Item& item) { return name_of(item) < name; });
  }
  [[nodiscard]] bool is_at(std::size_t index, std::string_view name) const {
    return index < size() && name_of(items_[index]) == name;
  }

  Sequence<Item, ItemHash> items_;
};

using List = Sequence<std::string, ItemHash>;
using MemberSet = Dictionary<std::string>;

// A field that has been found expired is kept apart, since the server may still hold it. Only expired(),
// holds_any(), erase() and the methods for deadlines see such a field.
class Hash {
 public:
  [[nodiscard]] const Dictionary<Field>& by_name() const { return fields_; }
  [[nodiscard]] const Sequence<Field, ItemHash>& in_order() const { return fields_.in_order(); }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  [[nodiscard]] bool empty() const { return fields_.empty(); }
  [[nodiscard]] std::uint64_t hash() const { return fields_.hash() + (3 * deadlines_.hash()); }

  [[nodiscard]] const Field* find(std::string_view name) const { return fields_.find(name); }
  [[nodiscard]] bool contains(std::string_view name) const { return fields_.contains(name); }
  // Adds a field, or replaces its value and keeps its deadline. True when the name is new.
  bool put(Field field);
  // True when the name was there, and had not been found expired.
  bool erase(std::string_view name);

  [[nodiscard]] bool has_deadlines() const { return !deadlines_.empty(); }
  [[nodiscard]] std::optional<Deadline> deadline_of(std::string_view name) const;
  // Of the fields that are not known to have expired, by the start of their windows.
  [[nodiscard]] const Sequence<FieldDeadline, ItemHash>& by_deadline() const { return by_deadline_; }
  [[nodiscard]] bool all_have_deadlines() const { return by_deadline_.size() == size(); }
  // The last of by_deadline(), which must not be empty.
  [[nodiscard]] TimeWindow last_window() const {
    return by_deadline_[by_deadline_.size() - 1].deadline.window;
  }
  // The field must be held. If it had expired, it is alive again.
  void set_deadline(std::string_view name, std::optional<Deadline> deadline);

  void expire(std::string_view name);
  [[nodiscard]] const Dictionary<Field>& expired() const { return expired_; }
  [[nodiscard]] bool holds_any() const { return !fields_.empty() || !expired_.empty(); }

  bool operator==(const Hash& other) const {
    return fields_ == other.fields_ && deadlines_ == other.deadlines_ && expired_ == other.expired_;
  }

 private:
  [[nodiscard]] std::size_t rank(const FieldDeadline& field) const;
  void drop_deadline(std::string_view name);

  Dictionary<Field> fields_;
  Dictionary<Field> expired_;
  Dictionary<FieldDeadline> deadlines_;  // Of both.
  Sequence<FieldDeadline, ItemHash> by_deadline_;
};

class SortedSet {
 public:
  // By score, then by name.
  [[nodiscard]] const Sequence<Scored, ItemHash>& in_order() const { return by_score_; }
  [[nodiscard]] const Dictionary<Scored>& by_name() const { return by_name_; }
  [[nodiscard]] std::size_t size() const { return by_name_.size(); }
  [[nodiscard]] bool empty() const { return by_name_.empty(); }
  [[nodiscard]] std::uint64_t hash() const { return by_name_.hash(); }

  [[nodiscard]] const Scored* find(std::string_view name) const { return by_name_.find(name); }
  [[nodiscard]] std::size_t rank(const Scored& member) const;
  void put(Scored member);
  bool erase(std::string_view name);

  bool operator==(const SortedSet& other) const { return by_name_ == other.by_name_; }

 private:
  Dictionary<Scored> by_name_;
  Sequence<Scored, ItemHash> by_score_;
};

// A collection that a key holds is never empty, unless it is a stream.
using Value = std::variant<String, List, MemberSet, Hash, SortedSet, Stream>;

// Calls the one of `cases` that takes the value's type. It fails to compile if a type has no case.
template <class... Cases>
auto match(const Value& value, Cases... cases) {
  struct Overloads : Cases... {
    using Cases::operator()...;
  };
  return std::visit(Overloads{cases...}, value);
}

std::uint64_t hash(const Value& value);

// About the memory that its contents take, shared or not. Takes time in proportion to a collection.
std::size_t content_bytes(const Value& value);

// As TYPE answers.
std::string_view type_name(const Value& value);

}  // namespace redlin::model
