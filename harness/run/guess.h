// A short cut to a pass. The recorder knows more than a history says: a server nearly always runs a burst as
// it arrives, and the engine answers a lone command as soon as it has run it.
#pragma once

#include "checker/history_check.h"

namespace redlin {

// Checks the history with each answered operation narrowed to one end of its interval, which leaves nothing
// to search. Narrowing only takes orders away, so true proves that the history passes; false proves nothing.
// The operations must be in the order of their calls, and are as they were afterwards.
bool passes_in_likely_order(History& history, const CheckOptions& options);

}  // namespace redlin
