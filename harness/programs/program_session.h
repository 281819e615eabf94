// One start of a program by itself, which the explorer feeds with replies, one request at a time.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "explore/server_states.h"
#include "harness/programs/running_program.h"
#include "harness/programs/varying_arguments.h"
#include "lua/sandbox.h"
#include "model/server.h"

namespace redlin::programs {

struct SessionLimits {
  const Dialect* dialect = nullptr;
  std::int64_t patience_ns = 0;
  std::int64_t deadline_ns = 0;  // On the monotonic clock.
};

// What a program does next.
struct ProgramTurn {
  std::optional<ProcessEnd> end;
  scenario::TaskRequest request;  // If it has not ended.
  std::int64_t pause_ns = 0;      // How long it slept first.
};

// Its functions throw TargetError as RunningProgram does, ScriptLimitReached when the program hangs or the
// time is over, and model::Unjudgeable when it does two things at once. The setup may.
class ProgramSession {
 public:
  // It waits through the scheduler, so sessions on different fibers go on side by side.
  ProgramSession(const ProgramCommand& command, const SessionLimits& limits, Scheduler& scheduler);

  // Answers handshakes on the way.
  ProgramTurn next_turn();
  // For lost_reply(), it closes the connection. It first waits `hold_ns`, in which no further request may
  // come.
  void answer(const Reply& reply, std::int64_t hold_ns = 0);

  // It has waited so long for us that it may time out.
  [[nodiscard]] bool is_stale(std::int64_t start_time_ns) const;
  TokenMap& tokens() { return tokens_; }

 private:
  bool serve_handshakes();
  void check_limits(std::int64_t since_ns) const;
  std::vector<Command> waiting_requests();
  ProgramTurn turn_of_held();
  [[noreturn]] void refuse_concurrency(const Command& first, const Command& second) const;

  SessionLimits limits_;
  Scheduler& scheduler_;
  RunningProgram program_;
  model::Server handshakes_;                               // It holds no keys.
  std::map<std::uint32_t, std::vector<Command>> changes_;  // By connection: what the explorer has yet to run.
  ProgramConnection* asking_ = nullptr;
  std::size_t requests_seen_ = 0;
  bool was_cut_ = false;
  TokenMap tokens_;
};

}  // namespace redlin::programs
