// The keys that one client watches. All but add_stripes() and empty() need their stripes held.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "impl/store/keyspace.h"

namespace redlin::impl {

class WatchList {
 public:
  explicit WatchList(LockedKeys& keys) : keys_(keys) {}

  [[nodiscard]] bool empty() const { return watches_.empty(); }
  void add_stripes() const;  // To the client's lock set.

  void add(std::string_view name);
  // False once a watched key has been written, or has expired.
  [[nodiscard]] bool intact();
  void clear();

 private:
  struct Watch {
    WatchedName* watched;
    std::size_t database;
    std::uint64_t writes;  // When the watch began.
    std::uint64_t digest;  // Only for Bug::watch_compares_values.
  };

  LockedKeys& keys_;
  std::vector<Watch> watches_;
  std::unique_ptr<WatchedName> spare_;  // Saves the next WATCH an allocation.
};

}  // namespace redlin::impl
