// Doubts inside one value multiply like any others, as when two pushes to a list may have swapped. Moving
// each doubtful part to a cell of its own lets the table fall apart into groups.
#pragma once

#include "checker/core/frontier_search/table.h"

namespace redlin::checker {

// Rewrites the columns that the problem can take apart. Each row still stands for the same configuration.
void factor_values(Problem& problem, Variable first_cell, Table& table);

}  // namespace redlin::checker
