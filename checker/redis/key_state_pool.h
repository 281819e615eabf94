// Numbers the versions of slots, and estimates the memory that they hold.
#pragma once

#include <cstdint>
#include <span>

#include "checker/core/budget.h"
#include "model/key_state.h"
#include "redlin/value_pool.h"

namespace redlin {

class SlotPool {
 public:
  // One step can build any amount, so the search's own look at the budget would come too late.
  explicit SlotPool(std::uint64_t bytes_max) : bytes_max_(bytes_max) {}

  const model::Slot& operator[](checker::ValueId id) const { return slots_[id]; }

  checker::ValueId intern(model::Slot&& slot) {
    const auto count = slots_.size();
    const auto id = slots_.intern(std::move(slot));
    if (slots_.size() > count) bytes_ += bytes_of(slots_[id]);
    if (bytes() > bytes_max_) checker::give_up_out_of_memory();
    return id;
  }

  void keep_only(std::span<const checker::ValueId> live) {
    slots_.keep_only(live, [&](const model::Slot& slot) { bytes_ -= bytes_of(slot); });
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_ + model::LongItemTally::total_bytes(); }
  // A long string counts as many values, so that its dead versions go sooner.
  [[nodiscard]] std::size_t weight() const { return slots_.size() + (bytes() >> 15U); }

 private:
  struct Hash {
    std::uint64_t operator()(const model::Slot& slot) const { return model::hash(slot); }
  };

  // Versions of a collection share all but one path of their tree.
  static std::uint64_t bytes_of(const model::Slot& slot) {
    constexpr std::uint64_t slot_bytes = 192;
    constexpr std::uint64_t path_bytes = 1024;
    if (!slot.value) return slot_bytes;
    const auto* string = std::get_if<model::String>(&*slot.value);
    return slot_bytes + (string != nullptr ? string->size() : path_bytes);
  }

  checker::ValuePool<model::Slot, Hash> slots_;
  std::uint64_t bytes_ = 0;
  std::uint64_t bytes_max_;
};

}  // namespace redlin
