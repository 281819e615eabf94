// Alternatives inside one value multiply, as when several pairs of pushes to a list may each have swapped.
// Moving each uncertain part to a cell of its own lets the table be factored into small groups.
#pragma once

#include "checker/core/frontier_search/table.h"

namespace redlin::checker {

// Rewrites the columns that the problem can take apart. Each row still stands for the same configuration.
void factor_values(Problem& problem, Variable first_cell, Table& table);

}  // namespace redlin::checker
