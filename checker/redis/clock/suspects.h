// Guesses which earlier step stored the wrong clock reading, when a later one does not fit.
#pragma once

#include <optional>
#include <vector>

#include "checker/redis/clock/trial_order.h"

namespace redlin {

class ReadingSuspects {
 public:
  explicit ReadingSuspects(const TrialOrder& order) : order_(order) {}

  // Positions before the target's, likeliest first. Each round adds the next few around each likely time.
  [[nodiscard]] std::vector<std::size_t> of(std::size_t target, std::size_t rounds) const;
  // Call it before the suspect is retimed.
  void note_guilty(std::size_t suspect, std::size_t target);

 private:
  [[nodiscard]] std::int64_t time_in_gap_us(std::size_t target) const;
  [[nodiscard]] std::vector<std::size_t> senders_of_gap(std::size_t target) const;
  [[nodiscard]] std::vector<std::int64_t> ages_named_by(std::size_t target) const;

  const TrialOrder& order_;
  // The last step that was to blame, and how long before time_in_gap_us() it read the clock. In a token
  // bucket the same step is to blame again, and in a sliding window one that is as old.
  std::optional<checker::OperationId> last_guilty_;
  std::int64_t last_age_us_ = 0;
};

}  // namespace redlin
