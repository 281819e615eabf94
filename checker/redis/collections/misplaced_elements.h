// Guesses which elements a refutation may rest on, by comparing a reply with what a collection held.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "checker/redis/collections/element_state.h"
#include "model/key_state.h"

namespace redlin::collections {

class HeldElements {
 public:
  // Borrows from the key's state.
  explicit HeldElements(const model::KeyState& key_state);

  // Appends each element that a listing has wrong, or should have included. Appends also each pair that
  // stands in the wrong order, or where one should have been listed before the other.
  void find_misplaced(const fact::Shows& shows, std::vector<ChosenElements>& singles,
                      std::vector<ChosenElements>& pairs) const;

 private:
  // The first few from one position towards another, both excluded, that the listing speaks of.
  [[nodiscard]] std::vector<std::string_view> between(std::ptrdiff_t from, std::ptrdiff_t to,
                                                      const fact::Shows& shows) const;

  std::vector<fact::Shows::Row> rows_;  // From left to right.
  boost::unordered_flat_map<std::string_view, std::ptrdiff_t, model::ItemHash> positions_;
};

}  // namespace redlin::collections
