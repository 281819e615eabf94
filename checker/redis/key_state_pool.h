// Gives each distinct KeyState a value number, and estimates the memory that they hold.
#pragma once

#include <cstdint>
#include <span>

#include "checker/core/budget.h"
#include "model/key_state.h"
#include "redlin/value_pool.h"

namespace redlin {

class KeyStatePool {
 public:
  // It checks the limit itself, since one step can allocate any amount before the search next checks its
  // budget.
  explicit KeyStatePool(std::uint64_t bytes_max) : bytes_max_(bytes_max) {}

  const model::KeyState& operator[](checker::ValueId id) const { return key_states_[id]; }

  checker::ValueId intern(model::KeyState&& key_state) {
    const auto count = key_states_.size();
    const auto id = key_states_.intern(std::move(key_state));
    if (key_states_.size() > count) bytes_ += bytes_of(key_states_[id]);
    if (bytes() > bytes_max_) checker::give_up_out_of_memory();
    return id;
  }

  void keep_only(std::span<const checker::ValueId> live) {
    key_states_.keep_only(live, [&](const model::KeyState& key_state) { bytes_ -= bytes_of(key_state); });
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_ + model::LongItemTally::total_bytes(); }
  // A long string counts as many values, so that its dead versions go sooner.
  [[nodiscard]] std::size_t weight() const { return key_states_.size() + (bytes() >> 15U); }

 private:
  struct Hash {
    std::uint64_t operator()(const model::KeyState& key_state) const { return model::hash(key_state); }
  };

  // Versions of a collection share all but one path of their tree.
  static std::uint64_t bytes_of(const model::KeyState& key_state) {
    constexpr std::uint64_t key_state_bytes = 192;
    constexpr std::uint64_t path_bytes = 1024;
    if (!key_state.value) return key_state_bytes;
    const auto* string = std::get_if<model::String>(&*key_state.value);
    return key_state_bytes + (string != nullptr ? string->unshared_bytes() : path_bytes);
  }

  checker::ValuePool<model::KeyState, Hash> key_states_;
  std::uint64_t bytes_ = 0;
  std::uint64_t bytes_max_;
};

}  // namespace redlin
