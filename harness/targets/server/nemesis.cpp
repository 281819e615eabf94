#include "harness/targets/server/nemesis.h"

#include <fmt/core.h>

#include <algorithm>

namespace redlin {
namespace {

void kill_and_restart(RoundExecutor& executor, Scheduler& scheduler, Deployment& deployment) {
  if (deployment.process()->exit_reason())
    throw TransportFailure(TransportFailure::Cause::closed, "was gone");
  deployment.process()->kill();
  const std::int64_t killed_ns = scheduler.now_ns();
  executor.outage = {.down = true, .kills = executor.outage.kills + 1, .killed_ns = killed_ns};
  // Let the clients read the last replies, so that those precede the restart in the history.
  scheduler.wait([&] { return !executor.in_flight(); });
  const std::int64_t quiet_ns = scheduler.now_ns();
  try {
    deployment.start_again();
  } catch (const TargetError& error) {
    const std::string_view message = error.what();
    throw TransportFailure(
        TransportFailure::Cause::closed,
        fmt::format("did not come back: {}", message.substr(0, message.find(". It printed"))));
  }
  executor.note({Event::Kind::restart, quiet_ns, scheduler.now_ns(), {}, "kill -9"});
  executor.outage.down = false;
}

void pause_for_a_while(RoundExecutor& executor, Scheduler& scheduler, ServerProcess& process,
                       std::uint32_t duration_ms) {
  const std::int64_t paused_ns = scheduler.now_ns();
  process.pause();
  scheduler.wait([&] { return executor.over(); }, paused_ns + duration_ms * millisecond_ns);
  process.resume();
  executor.note({Event::Kind::pause, paused_ns, scheduler.now_ns(), {}, "SIGSTOP"});
}

// A round is far shorter than the time between a server's own snapshots, so without this SAVE a kill would
// always lose the whole round, and never a part of a transaction.
void ask_for_snapshot(Scheduler& scheduler, Deployment& deployment) {
  try {
    deployment.entries().front()->take(scheduler)->call({"SAVE"});
  } catch (const TransportFailure&) {
    return;  // It has no SAVE. If it is worse than that, the clients will find out.
  }
}

}  // namespace

void inject_faults(RoundExecutor& executor, Scheduler& scheduler, Deployment& deployment,
                   Durability durability) noexcept {
  const std::size_t participant = executor.round().clients.size();
  std::vector<ServerFault> faults = executor.round().faults;
  std::stable_sort(faults.begin(), faults.end(),
                   [](const auto& left, const auto& right) { return left.phase < right.phase; });
  try {
    for (const ServerFault& fault : faults) {
      executor.advance(participant, fault.phase);
      scheduler.wait([&] { return executor.is_open(fault.phase) || executor.over(); });
      scheduler.wait([&] { return executor.over(); }, scheduler.now_ns() + fault.delay_us * microsecond_ns);
      if (executor.over()) break;
      if (fault.kind == ServerFault::Kind::pause) {
        pause_for_a_while(executor, scheduler, *deployment.process(), fault.duration_ms);
        continue;
      }
      if (durability == Durability::snapshot && fault.delay_us % 2 == 0)
        ask_for_snapshot(scheduler, deployment);
      kill_and_restart(executor, scheduler, deployment);
    }
  } catch (const TransportFailure& failure) {
    executor.fail(failure, "When it was killed");
  } catch (...) {
    executor.abort(std::current_exception());
  }
  executor.leave(participant);
}

}  // namespace redlin
