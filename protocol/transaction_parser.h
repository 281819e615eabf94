// Follows one connection's commands, and tells what part each plays in its transactions.
//
// It goes by the recorded replies, so it also describes a server that is wrong. Where there is no reply, it
// takes a well-formed command to be accepted. The model and the engine each keep this state for themselves.
#pragma once

#include <cstdint>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

enum class TransactionRole : std::uint8_t {
  command,   // Outside a transaction.
  watch,     // An accepted WATCH.
  unwatch,   // UNWATCH or RESET, outside a transaction.
  stray,     // EXEC or DISCARD, outside a transaction.
  multi,     // An accepted MULTI.
  queued,    // Inside a transaction, and answered QUEUED.
  rejected,  // Inside a transaction, and answered otherwise.
  ending,    // EXEC, DISCARD or RESET, which ends a transaction.
};

class TransactionParser {
 public:
  TransactionRole next(const Command& command, const Reply* reply = nullptr);

  // Both are about the state after the latest command.
  [[nodiscard]] bool in_multi() const { return in_multi_; }
  [[nodiscard]] bool is_watching() const { return is_watching_; }

 private:
  bool in_multi_ = false;
  bool is_watching_ = false;
};

}  // namespace redlin
