// The reply that a history recorded for a step. Anyone may supply one, but a command cannot look at it.
#pragma once

#include "protocol/reply.h"

namespace redlin::model {

class RecordedReply {
 public:
  // Null if the reply is not known.
  RecordedReply(const Reply* reply = nullptr) : reply_(reply) {}  // NOLINT(google-explicit-constructor)

 private:
  friend class Nondeterminism;
  friend class MemoryBudget;  // Only for its size.
  const Reply* reply_;
};

}  // namespace redlin::model
