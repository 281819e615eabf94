// A stream as a value. Copying and hashing take O(1). Unlike other collections, it stays when it is empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace redlin::model {

struct StreamState;  // In stream_state.h. It is large, so a Value holds only a pointer to it.

class Stream {
 public:
  Stream();
  explicit Stream(StreamState state);

  [[nodiscard]] const StreamState& state() const { return *state_; }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  // These two count the entries that approximate trimming may have removed.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t content_bytes() const;
  // Such as `[1-1, 1-2], group "g" at 1-1 with 1 pending`.
  [[nodiscard]] std::string summary() const;
  // One line for each entry, group, consumer and pending entry. Times are left out.
  [[nodiscard]] std::vector<std::string> details() const;

  bool operator==(const Stream& other) const;

 private:
  std::shared_ptr<const StreamState> state_;
  std::uint64_t hash_;
};

}  // namespace redlin::model
