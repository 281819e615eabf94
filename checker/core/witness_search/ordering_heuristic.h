// A guess at when each operation took effect. It only decides what the witness search tries first.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/core/schedule.h"

namespace redlin::checker {

class OrderingHeuristic {
 public:
  explicit OrderingHeuristic(const Schedule& schedule) : schedule_(schedule) {}

  [[nodiscard]] std::int64_t time_of(OperationId operation) const {
    const auto& span = schedule_.span(operation);
    if (kind_ == Kind::overtaken) return ~span.call;
    if (span.lost || kind_ == Kind::at_return) return span.end;
    return kind_ == Kind::at_call ? span.call : spread_[operation];
  }

  static constexpr std::uint32_t kind_count = 4;
  // Moves on to the next way of guessing, and after the last to the first.
  void change();

 private:
  // A server usually runs a pipeline in one go, just before it answers or as soon as it is sent. A proxy may
  // spread it over its whole interval. A stalled server thread is overtaken by all that is sent later.
  enum class Kind : std::uint8_t { at_return, spread, at_call, overtaken };

  void spread_out();

  const Schedule& schedule_;
  Kind kind_ = Kind::at_return;
  std::vector<std::int64_t> spread_;
};

}  // namespace redlin::checker
