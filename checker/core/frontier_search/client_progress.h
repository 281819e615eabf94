// How far one client has come in a configuration: the position of its first operation not yet placed.
//
// That operation may be *optional*: the configuration then stands for two, one in which it is already placed
// and one in which it is not. A lost operation is optional. So is a blind write that may have come just
// before another write to the same cell, and so left no trace.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/core/schedule.h"

namespace redlin::checker {

using ClientProgress = std::uint32_t;

constexpr Position next_position(ClientProgress progress) { return progress / 2; }
constexpr bool is_optional(ClientProgress progress) { return progress % 2 == 1; }
constexpr ClientProgress required_at(Position position) { return position * 2; }
constexpr ClientProgress optional_at(Position position) { return (position * 2) + 1; }

class ProgressRules {
 public:
  ProgressRules(const Problem& problem, const Schedule& schedule, bool eager_placement)
      : problem_(problem), schedule_(schedule), eager_placement_(eager_placement) {}

  // No operation has to follow a client's last one, so if that was lost it is optional.
  [[nodiscard]] ClientProgress arriving_at(std::uint32_t client, Position position) const {
    const bool last_and_lost =
        position + 1 == schedule_.past_last(client) && schedule_.span(schedule_.at(position)).lost;
    return last_and_lost ? optional_at(position) : required_at(position);
  }

  // Whether a configuration with `wider` allows all that one with `narrower` does, other things being equal.
  [[nodiscard]] bool covers(ClientProgress wider, ClientProgress narrower) const {
    if (wider == narrower) return true;
    if (is_optional(wider) && (narrower == wider - 1 || narrower == wider + 1)) return true;
    return next_position(wider) == next_position(narrower) + 1 && !is_optional(narrower) &&
           only_reads(schedule_.at(next_position(narrower)));
  }

 private:
  [[nodiscard]] bool only_reads(OperationId operation) const {
    const auto footprint = problem_.footprint(operation);
    if (!eager_placement_ || !footprint.eager || footprint.everything) return false;
    for (const auto& access : footprint.accesses) {
      if (access.changes != 0) return false;
    }
    return true;
  }

  const Problem& problem_;
  const Schedule& schedule_;
  bool eager_placement_;
};

}  // namespace redlin::checker
