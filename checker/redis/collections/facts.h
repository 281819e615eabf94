// What a command and its reply prove about one collection, element by element, whatever else it holds.
//
// An *element* is a list's item, a set's or a sorted set's member, a hash's field, a bit that is set, or the
// ID of a stream's entry. A command's facts hold in turn, in every state in which the model gives its
// recorded reply. They may say less than the model does, never more. A key of another type counts as an empty
// collection.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/command_table.h"
#include "protocol/reply.h"

namespace redlin::collections {

// More than any collection holds, and small enough to add up.
inline constexpr std::int64_t unbounded = std::int64_t{1} << 40U;
inline constexpr double infinity = std::numeric_limits<double>::infinity();

// Of a list, or of a sorted set, whose lowest score is on the left.
enum class Side : std::uint8_t { left, right, anywhere };

// A field's text, or a number such as a score. The elements of other types all have the default.
using ElementValue = std::variant<double, std::string_view>;

struct NumberRange {
  double low = -infinity;
  double high = infinity;
  [[nodiscard]] bool contains(double number) const { return low <= number && number <= high; }
  bool operator==(const NumberRange&) const = default;
};

struct CountRange {
  std::int64_t least = 0;
  std::int64_t most = unbounded;
  [[nodiscard]] bool contains(std::int64_t count) const { return least <= count && count <= most; }
};

// On one element: how often it occurs, and its value if it does.
struct ElementCondition {
  CountRange count;
  NumberRange range;
  std::optional<ElementValue> value;
};

namespace fact {

struct Holds {
  std::string_view element;
  ElementCondition condition;
};

// Adds one more to a list. In any other collection, adds it or replaces its value.
struct Puts {
  std::string_view element;
  std::optional<ElementValue> value = ElementValue();  // None if it is not known.
  Side side = Side::anywhere;
  std::optional<ElementCondition> only_if;
  bool certain = true;  // False for a command with no reply, which may have failed.
};

// Up to `count` occurrences, the nearest to that side first.
struct Removes {
  std::string_view element;
  Side side = Side::anywhere;
  std::int64_t count = 1;
  bool certain = true;
  bool is_pop = false;  // It stood at that side.
};

// The collection holds these. If they are ordered, they stand side by side, from left to right.
struct Shows {
  struct Row {
    std::string_view element;
    std::optional<ElementValue> value;
  };
  std::vector<Row> rows;
  bool ordered = true;
  bool none_before = false;  // Both are true if it holds nothing else.
  bool none_after = false;
  NumberRange scores;  // It speaks only of the members that have such a score.

  [[nodiscard]] bool is_complete() const { return none_before && none_after && scores == NumberRange(); }
};

// A change to elements that the command does not name.
struct Disturbs {
  enum Kind : std::uint8_t {
    drops_left,  // Any number of elements, from that side.
    drops_right,
    drops_any,  // Any of those that have such a score.
    drops_all,  // All or none.
    rewrites,   // The key may hold anything afterwards, with any deadline.
    kind_count
  };
  Kind kind = rewrites;
  NumberRange scores;
};

// The size changes by an amount in that range. Or else it falls, but not below `floor`.
struct Resizes {
  CountRange by;
  std::int64_t floor = unbounded;
};

struct HasSize {
  CountRange size;
};

// Gives the key a deadline, or takes it away.
struct SetsDeadline {
  std::optional<std::int64_t> ms;
  bool is_date = false;
  bool certain = true;
};

}  // namespace fact

using Fact = std::variant<fact::Holds, fact::Puts, fact::Removes, fact::Shows, fact::Disturbs, fact::Resizes,
                          fact::HasSize, fact::SetsDeadline>;
using Facts = std::vector<Fact>;

// A blocking pop that may have waited is two steps, which prove different things.
enum class PopPhase : std::uint8_t { whole, attempt, end };

// One command of a step that uses the key.
struct KeyCommand {
  Args args;
  const Reply* reply = nullptr;  // Null if it is not known.
  std::string_view key;
  bool in_same_database = true;
  PopPhase phase = PopPhase::whole;
  bool may_be_rewritten = true;  // Some step of the history may rewrite the collection.
};

// A stream counts as several collections.
enum class StreamPart : std::uint8_t {
  none,
  entries,  // A list.
  unread,   // The list of the entries that a group has yet to read. With no such group, all of them.
  pending,  // The set of those that a group has read and not acknowledged.
};

// The collection that facts speak of.
struct CollectionView {
  Family family = Family::list;  // That its elements behave as.
  StreamPart part = StreamPart::none;
  std::string_view group;
  auto operator<=>(const CollectionView&) const = default;
};

// The family of a command whose facts can tell its elements apart.
std::optional<Family> collection_family(Args args);

// The collections that such a command uses. They borrow from it.
std::vector<CollectionView> views_of(Args args);

// The facts borrow from the command and its reply.
void add_facts(const KeyCommand& command, const CollectionView& view, Facts& facts);

// For a step that may do anything to the key.
void add_rewrite(Facts& facts);

}  // namespace redlin::collections
