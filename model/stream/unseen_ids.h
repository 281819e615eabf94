// What is known of the IDs that a stream generated where no reply showed them: in a script, or for a command
// whose reply was lost. They are numbered from 1 in the order of their making, which is also their order.
//
// Each has a least and a greatest value. A bound on one is a bound on all before or after it, so only the
// places where a bound changes are stored. That makes each update O(log n), and equal knowledge equal.
#pragma once

#include <cstdint>

#include "model/key_state.h"
#include "model/stream/stream_id.h"

namespace redlin::model {

inline std::uint64_t mix_id(std::uint64_t hash, StreamId id) {
  return mix(mix(hash, ms_of(id)), sequence_of(id));
}
inline std::uint64_t mix_window(std::uint64_t hash, TimeWindow window) {
  return mix(mix(hash, static_cast<std::uint64_t>(window.earliest_ms)),
             static_cast<std::uint64_t>(window.latest_ms));
}

// An ID, by its value or by its number in UnseenIds. It keeps that number when a reply shows its value.
struct IdRef {
  StreamId id = 0;
  std::uint64_t number = 0;  // Zero if `id` is the value.

  [[nodiscard]] std::uint64_t hash() const { return mix_id(number, id); }
  bool operator==(const IdRef&) const = default;
};

struct IdBounds {
  StreamId least = 0;
  StreamId most = 0;
  [[nodiscard]] bool is_exact() const { return least == most; }
};

class UnseenIds {
 public:
  // Adds the ID that comes after `previous`, the stream's last. That must not be less than any of these.
  IdRef add(IdRef previous, IdBounds bounds);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] IdBounds bounds(IdRef ref) const;
  // Tells these IDs from those of a stream that had the same key earlier.
  [[nodiscard]] std::uint64_t origin() const { return origin_; }

  // A generated ID either starts a millisecond or is one more than the ID before it.
  [[nodiscard]] bool allows(IdRef ref, StreamId id) const;
  // The least value that allows() accepts.
  [[nodiscard]] StreamId example(IdRef ref) const;

  // Each must leave some value within the bounds. They do nothing to an ID that is given by its value.
  void learn(IdRef ref, StreamId id);
  void learn_at_least(IdRef ref, StreamId id);
  void learn_at_most(IdRef ref, StreamId id);

  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const UnseenIds&) const = default;

 private:
  // A bound on the ID of this number. It is stored less the number, so that it also holds for the next IDs.
  struct Bound {
    StreamId offset = 0;
    std::uint64_t number = 0;
    [[nodiscard]] std::uint64_t hash() const { return mix_id(number, offset); }
    bool operator==(const Bound&) const = default;
  };
  using Bounds = Sequence<Bound, ItemHash>;

  static std::size_t count_up_to(const Bounds& bounds, std::uint64_t number);
  // The number of the first unseen ID from which this value is reached by adding ones. Zero if there is none.
  [[nodiscard]] std::uint64_t first_of_millisecond(IdRef ref, StreamId id) const;

  // Both rise in number and in offset.
  Bounds floors_;    // Each holds from its number on.
  Bounds ceilings_;  // Each holds up to its number.
  Bounds runs_;      // Each ID that follows a seen one, with the value that is one more than that one.
  std::uint64_t size_ = 0;
  std::uint64_t origin_ = 0;
};

}  // namespace redlin::model
