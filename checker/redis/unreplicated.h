// Some details of a consumer group are in neither the AOF nor the stream to replicas, on any release so far.
// So a reply that may show them proves nothing on a replica, or after a restart. docs/anomalies.md lists
// them.
#pragma once

#include "histories/format/history.h"
#include "protocol/dialect.h"

namespace redlin {

class UnreplicatedDetails {
 public:
  UnreplicatedDetails(const History& history, const Dialect& dialect);

  [[nodiscard]] bool exist() const { return has_groups_; }
  // Also through a script's source or arguments.
  [[nodiscard]] bool may_show_in(const Command& command) const;

 private:
  bool has_groups_ = false;
  bool loses_counts_ = false;      // Of a group's consumers, or of the entries that it has read.
  bool loses_deliveries_ = false;  // The count and the time of a pending entry's deliveries.
};

}  // namespace redlin
