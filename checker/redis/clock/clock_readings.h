// Finds what each script may have got from TIME. A reading lies within its operation's interval, give or take
// the model's slack, and one offset turns all of them into Unix times.
//
// The result is a guess. A search that finds an order with these readings has proved a pass, and one that
// finds none has proved nothing.
#pragma once

#include <optional>
#include <vector>

#include "checker/redis/redis_problem.h"

namespace redlin {

struct ClockReadings {
  // Both are indexed like the plan's steps.
  std::vector<std::int64_t> unix_us;
  // The plan's spans, narrowed so that a search keeps to the order for which the readings were found.
  std::vector<checker::Span> spans;
  // A step that no reading was found to explain. The rest is then incomplete.
  std::optional<checker::OperationId> unexplained;
};

// `needs_clock` is indexed like Folded::steps. It may throw GiveUp.
ClockReadings find_clock_readings(const CheckInput& input, const Plan& plan,
                                  const std::vector<bool>& needs_clock);

}  // namespace redlin
