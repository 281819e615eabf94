// What a collection holds of one or two elements, and how each fact changes that.
#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "checker/redis/collections/key_timeline.h"

namespace redlin::collections {

// Different from each other.
using ChosenElements = boost::container::static_vector<std::string_view, 2>;

struct ElementState {
  struct Occurrence {
    std::uint8_t element = 0;  // An index into the ChosenElements.
    ElementValue value;
    bool operator==(const Occurrence&) const = default;
  };
  // From left to right. Those of a set or a hash stand by name.
  boost::container::small_vector<Occurrence, 2> occurrences;
  std::uint8_t unknown = 0;  // A bit for each element of which nothing is known. It has no occurrences.

  bool operator==(const ElementState&) const = default;
};

class ElementRules {
 public:
  using States = std::vector<ElementState>;

  ElementRules(ChosenElements elements, Family family) : elements_(std::move(elements)), family_(family) {}

  // Whether the fact can rule out or change any state.
  [[nodiscard]] bool concerns(const Fact& fact) const;
  // Appends each state that may follow.
  void apply(const Fact& fact, const ElementState& state, States& after) const;
  static void apply(const Disturbances& disturbances, const ElementState& state, States& after);

 private:
  using Occurrence = ElementState::Occurrence;

  [[nodiscard]] std::optional<std::uint8_t> index_of(std::string_view element) const;
  void put(const fact::Puts& puts, std::uint8_t element, ElementState state, States& after) const;
  void remove(const fact::Removes& removes, std::uint8_t element, ElementState state, States& after) const;
  void show(const fact::Shows& shows, ElementState state, States& after) const;
  [[nodiscard]] bool is_left_out(const fact::Shows& shows, const Occurrence& member) const;
  [[nodiscard]] bool stands_before(const Occurrence& left, const Occurrence& right) const;

  ChosenElements elements_;
  Family family_;
};

bool are_equal(const ElementValue& left, const ElementValue& right);

}  // namespace redlin::collections
