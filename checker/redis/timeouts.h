// When a blocking pop that was never served gave up. Its keys must hold nothing for it at that instant, or
// the server has failed to wake it.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "histories/history.h"

namespace redlin {

// Borrows the history.
class Timeouts {
 public:
  explicit Timeouts(const History& history) : history_(history) {}

  // The earliest instant at which this blocking pop may have stopped waiting.
  std::int64_t earliest_end_ns(const Operation& pop);

 private:
  struct KeyWrites {
    bool has_store = false;
    unsigned count = 0;
  };

  void survey();
  [[nodiscard]] bool may_be_overlooked(std::string_view key) const;

  const History& history_;
  bool surveyed_ = false;
  bool some_script_may_store_ = false;
  bool writes_unnamed_keys_ = false;
  std::map<std::string_view, KeyWrites> writes_;
};

}  // namespace redlin
