// When keys expire, as learned from their states along a valid order.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "checker/explain/key_states.h"

namespace redlin::explaining {

// The key's time to live runs out between these two times of the history's clock.
struct ExpiryWindow {
  QualifiedKey key;
  std::int64_t from_ns = 0;
  std::int64_t to_ns = 0;
};

class ExpiryWindows {
 public:
  // Takes the changes in order, each with the time by which it was done. With never_ns, the change may
  // not have been made, so it neither lifts a deadline nor sets one.
  void add(const KeyChange& change, std::int64_t done_ns);
  // In the order of time. A deadline that was lifted or replaced before it came has none.
  [[nodiscard]] std::vector<ExpiryWindow> windows() const;

 private:
  std::map<QualifiedKey, ExpiryWindow> pending_;
  std::vector<ExpiryWindow> reached_;
};

}  // namespace redlin::explaining
