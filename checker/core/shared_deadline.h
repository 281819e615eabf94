// One time budget, shared by several searches in a row.
#pragma once

#include <algorithm>
#include <chrono>

#include "redlin/options.h"

namespace redlin::checker::detail {

class SharedDeadline {
 public:
  explicit SharedDeadline(const Options& options) : options_(options) {}

  // The options for the next search, which gets what is left of the time, or `time_max` if that is less.
  [[nodiscard]] Options rest(std::chrono::nanoseconds time_max = std::chrono::nanoseconds::max()) const {
    auto rest = options_;
    rest.time -= std::chrono::steady_clock::now() - start_;
    rest.time = std::clamp(rest.time, std::chrono::nanoseconds(0), time_max);
    return rest;
  }

 private:
  Options options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace redlin::checker::detail
