// Refutes a history by one or two elements of one collection. A valid order of the whole gives one for the
// facts about those elements, and few of the steps that state such facts overlap.
//
// Everything else only allows more orders. A read may be left out. A write that names neither element
// counts as a disturbance, which may strike wherever it can fall between two steps. So do the writes that are
// too old to be included.
#pragma once

#include <optional>

#include "checker/redis/collections/element_state.h"

namespace redlin::collections {

inline constexpr std::size_t usual_reach = 48;

struct ElementQuery {
  ChosenElements elements;
  checker::OperationId suspect = 0;            // The step whose reply may be impossible.
  std::span<const checker::OperationId> near;  // The steps whose reads are included, whatever they name.
  std::int64_t to = checker::never;            // A culprit must end by this time.
  std::size_t reach = usual_reach;             // How many steps that name an element are included.
};

std::optional<checker::Violation> refute_by_elements(KeyTimeline& timeline, const ElementQuery& query,
                                                     checker::Budget& budget);

// The last few of the other steps whose replies such a violation needs, by call. Before them stands the
// second element's next removal, if any.
std::vector<checker::OperationId> evidence_by_elements(KeyTimeline& timeline, const ElementQuery& query,
                                                       checker::OperationId culprit, checker::Budget& budget);

}  // namespace redlin::collections
