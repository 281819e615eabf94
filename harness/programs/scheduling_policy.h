// Decides which held request goes next.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "harness/programs/program_server.h"
#include "harness/programs/schedule.h"

namespace redlin::programs {

struct HeldRequest {
  ConnectionName sender;
  Command command;
  bool is_queued = false;  // It follows a MULTI.
  std::int64_t since_ns = 0;
};

struct Standstill {
  std::vector<HeldRequest> held;  // By sender.
  std::vector<bool> is_running;   // By client.
  std::int64_t now_ns = 0;
  // No program has sent a date. One that has would notice if the server's clock ran ahead of its own.
  bool may_skip_time = true;
  ProgramServer* server = nullptr;

  [[nodiscard]] const HeldRequest* find(ConnectionName sender) const {
    const auto found = std::ranges::find(held, sender, &HeldRequest::sender);
    return found == held.end() ? nullptr : &*found;
  }
};

// No policy holds a request for longer while it lets others go, so that clients seldom time out.
inline constexpr std::int64_t hold_ns_max = second_ns;

class SchedulingPolicy {
 public:
  virtual ~SchedulingPolicy() = default;
  // Is asked whenever every program waits or has ended. Nothing means to wait for what may still come.
  virtual std::optional<ProgramStep> next(const Standstill& standstill) = 0;
  // As in ProgramSchedule.
  [[nodiscard]] virtual std::optional<std::uint64_t> seed() const = 0;
};

inline ProgramStep step_for(const HeldRequest& request, ProgramStep::Kind kind = ProgramStep::Kind::send) {
  return {.kind = kind, .sender = request.sender, .command_name = name_in_schedule(request.command)};
}

}  // namespace redlin::programs
