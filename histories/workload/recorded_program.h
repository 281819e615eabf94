#pragma once

#include "histories/format/history.h"

namespace redlin {

// The program saved with a history or, if there is none, one that keeps its order, pauses and pipelines.
Program program_of(const History& history);

}  // namespace redlin
