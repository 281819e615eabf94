// Orders overlapping steps by what replies show, so that the witness search need not find out by going back.
#pragma once

#include <optional>
#include <vector>

#include "checker/core/cell_contents.h"
#include "checker/redis/collections/key_timeline.h"
#include "model/value.h"

namespace redlin::collections {

// A step is compared with at most this many of those that overlap it.
inline constexpr std::size_t overlapping_max = 64;

inline bool overlap(const checker::Span& left, const checker::Span& right) {
  return left.client != right.client && left.call <= right.end && right.call <= left.end;
}

// A reply that shows an element, or that it is absent, tells which writes to that element came before it.
void add_read_order(const KeyFacts& key, checker::Budget& budget, std::vector<checker::Precedence>& order);

// A guess at the order of all steps.
struct DraftOrder {
  std::vector<std::uint32_t> ranks;  // For each step, its place.
  std::size_t size = 0;              // How many of the first a search has placed.
};

// Pops and listings show where a list's items stood, and so which push came first, however long ago. The
// draft orders the pops that overlap.
void add_push_order(const KeyFacts& key, const DraftOrder& draft, checker::Budget& budget,
                    std::vector<checker::Precedence>& order);

// The list with the items that the step pops moved to their side, past items whose pushes overlapped theirs.
// Nothing if that moves none.
std::optional<model::List> reordered_for_pops(KeyTimeline& timeline, checker::OperationId step,
                                              model::List list);

// A stream's entries are added, and read by a group, in the order of their IDs.
void add_id_order(const KeyFacts& key, checker::Budget& budget, std::vector<checker::Precedence>& order);

}  // namespace redlin::collections
