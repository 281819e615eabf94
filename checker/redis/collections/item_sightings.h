// Where later replies show the items of a list that LSET writes to. An LSET's reply does not say which item
// it replaced, so without this the search learns of a wrong place only when that item is due to be popped.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <limits>

#include "checker/redis/collections/key_facts.h"
#include "model/value.h"

namespace redlin::collections {

class ItemSightings {
 public:
  ItemSightings(const KeyFacts& key, checker::Budget& budget);

  // Whether this LSET or push, which ends at this time, would replace an item that is seen later, or put its
  // own where later replies do not have it.
  [[nodiscard]] bool contradict(Args command, std::int64_t end, const model::List& list) const;

 private:
  // Of an item that is put only once.
  struct Sighting {
    std::size_t put_count = 0;
    std::int64_t last_seen = std::numeric_limits<std::int64_t>::min();  // The call of a step that shows it.
    Side popped_from = Side::anywhere;
    std::int64_t popped_by = checker::never;
    CountRange pop_rank;      // How many items left by that side before it.
    std::size_t listing = 0;  // The number of the last one to show it, from 1.
    std::int64_t row = 0;
  };

  void rank_pops(Side side, const std::vector<std::pair<checker::Span, std::string_view>>& pops);
  [[nodiscard]] const Sighting* sighting_of(std::string_view item) const;
  [[nodiscard]] bool may_stand(const Sighting& left, const Sighting& right, std::int64_t distance) const;

  boost::unordered_flat_map<std::string_view, Sighting, model::ItemHash> sightings_;
  bool is_written_in_place_ = false;
  bool may_be_rewritten_ = false;
  bool keeps_distances_ = true;  // Items come and go only by pushes, and by pops whose replies are known.
  std::array<bool, 2> is_pushed_to_{};  // By side.
};

}  // namespace redlin::collections
