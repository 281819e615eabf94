#include "harness/targets/server/nemesis.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/targets/server/slot_move.h"

namespace redlin {
namespace {

void start_again(Deployment& deployment, std::size_t node) {
  try {
    deployment.start_again(node);
  } catch (const TargetError& error) {
    const std::string_view message = error.what();
    throw TransportFailure(
        TransportFailure::Cause::closed,
        fmt::format("did not come back: {}", message.substr(0, message.find(". It printed"))));
  }
}

// The round's clients are connected only to the node that holds its keys.
void kill_and_restart(RoundExecutor& executor, Scheduler& scheduler, Deployment& deployment, std::size_t node,
                      bool holds_keys) {
  if (deployment.ended_process() != nullptr)
    throw TransportFailure(TransportFailure::Cause::closed, "was gone");
  deployment.process(node)->kill();
  const std::int64_t killed_ns = scheduler.now_ns();
  if (holds_keys)
    executor.outage = {.down = true, .kills = executor.outage.kills + 1, .killed_ns = killed_ns};
  // Let the clients read the last replies, so that those precede the restart in the history.
  scheduler.wait([&] { return !executor.in_flight(); });
  const std::int64_t quiet_ns = scheduler.now_ns();
  start_again(deployment, node);
  executor.note({holds_keys ? Event::Kind::restart : Event::Kind::note,
                 quiet_ns,
                 scheduler.now_ns(),
                 {},
                 holds_keys ? "kill -9" : fmt::format("kill -9 of node {}", node + 1)});
  executor.outage.down = false;
}

// The round goes on meanwhile, so that its later phases meet the slot halfway.
void move_own_slot(RoundExecutor& executor, Scheduler& scheduler, Deployment& deployment,
                   const ServerFault& fault) {
  constexpr std::uint64_t step_us_max = 400;
  RandomSource random(executor.round().seed, fault.delay_us);
  const std::int64_t began_ns = scheduler.now_ns();
  move_slot(deployment, scheduler, executor.round().key_prefix, fault.node, [&] {
    executor.leave(executor.round().clients.size());
    scheduler.sleep(static_cast<std::int64_t>(random.below(step_us_max)) * microsecond_ns);
  });
  executor.note({Event::Kind::move, began_ns, scheduler.now_ns(), {}, "the slot moves"});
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
void ask_for_snapshot(Scheduler& scheduler, ConnectionPool& node) {
  try {
    node.take(scheduler)->call({"SAVE"});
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
      const std::size_t owner = deployment.spawned_owner_of(executor.round().key_prefix);
      const std::size_t node = (owner + fault.node) % deployment.spawned_nodes().size();
      if (fault.kind == ServerFault::Kind::move) {
        move_own_slot(executor, scheduler, deployment, fault);
      } else if (fault.kind == ServerFault::Kind::pause) {
        pause_for_a_while(executor, scheduler, *deployment.process(node), fault.duration_ms);
      } else {
        if (durability == Durability::snapshot && fault.delay_us % 2 == 0)
          ask_for_snapshot(scheduler, *deployment.spawned_nodes()[node]);
        kill_and_restart(executor, scheduler, deployment, node, node == owner);
      }
    }
  } catch (const TransportFailure& failure) {
    executor.fail(failure, faults.front().kind == ServerFault::Kind::move ? "When its slot was moved"
                                                                          : "When it was killed");
  } catch (...) {
    executor.abort(std::current_exception());
  }
  executor.leave(participant);
}

}  // namespace redlin
