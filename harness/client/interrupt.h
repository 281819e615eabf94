// Turns Ctrl-C into a request to stop, so that keys are still removed and a report is written.
#pragma once

#include <atomic>

namespace redlin {

// From now on the first SIGINT, SIGTERM or SIGHUP only sets the flag. A later Ctrl-C ends the process.
void catch_interrupts();
// From now on they end the process again, unless one has come already.
void stop_catching_interrupts();

const std::atomic<bool>& interrupt_flag();

inline bool interrupted() { return interrupt_flag().load(std::memory_order_relaxed); }

}  // namespace redlin
