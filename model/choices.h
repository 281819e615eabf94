// Where a step can go several ways, it asks here. Running it again until next() fails visits every way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/step_listener.h"

namespace redlin::model {

// The model cannot say what this step does, as for a command that it does not know.
struct Unjudgeable {
  std::string reason;
};

class Choices {
 public:
  Choices() = default;
  // Takes one path at random each time, as a server does, instead of visiting them all.
  explicit Choices(std::uint64_t seed) : random_state_(seed) {}
  [[nodiscard]] bool is_random() const { return random_state_.has_value(); }
  // Gives a client an unordered reply only in one order and in its reverse, where each order is costly to
  // try.
  static Choices with_two_orders() {
    Choices choices;
    choices.has_two_orders_ = true;
    return choices;
  }
  [[nodiscard]] bool has_two_orders() const { return has_two_orders_; }

  // One of 0 to count - 1. The first path takes 0 each time.
  std::size_t pick(std::size_t count) {
    if (count < 2) return 0;
    if (random_state_) return next_random() % count;
    if (depth_ == path_.size()) path_.push_back({0, count});
    return path_[depth_++].taken;
  }

  // Starts the current path again.
  void rewind() { depth_ = 0; }

  // Moves to the next path. False when all have been taken, which leaves it ready for another step.
  bool next() {
    path_.resize(depth_);
    depth_ = 0;
    while (!path_.empty() && ++path_.back().taken == path_.back().count) path_.pop_back();
    return !path_.empty();
  }

  // The paths offered are all allowed, but are only a sample: finding no order is then no proof.
  void note_sampled(std::string reason) {
    sampled_ = std::move(reason);
    if (listener != nullptr) listener->on_sample();
  }
  [[nodiscard]] const std::string& sampled() const { return sampled_; }

  // The step asked whether a pending entry has been idle this long, so it may go another way once that is so.
  void note_idle_limit(std::int64_t ms) { idle_limits_ms_.insert(ms); }
  [[nodiscard]] const std::set<std::int64_t>& idle_limits_ms() const { return idle_limits_ms_; }

  StepListener* listener = nullptr;

 private:
  struct Fork {
    std::size_t taken = 0;
    std::size_t count = 0;
  };

  std::uint64_t next_random() {
    *random_state_ = *random_state_ * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator.
    return *random_state_ >> 24U;
  }

  std::optional<std::uint64_t> random_state_;
  std::vector<Fork> path_;
  std::size_t depth_ = 0;
  bool has_two_orders_ = false;
  std::string sampled_;
  std::set<std::int64_t> idle_limits_ms_;
};

}  // namespace redlin::model
