// The engine as a target, in this process, under each of its schedules. Each round gets an engine of its own.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "harness/client/round_executor.h"
#include "harness/targets/differential_oracle.h"
#include "harness/targets/engine_transport.h"
#include "harness/targets/target_factories.h"
#include "harness/targets/thread_pool.h"
#include "histories/format/anomaly_kinds.h"
#include "impl/engine.h"
#include "protocol/cores.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::int64_t engine_patience_ns = 10 * second_ns;
constexpr std::uint32_t failed_lock_attempts_max = 10'000'000;

// What is the same for the engines of all rounds.
struct EngineSetup {
  impl::Bug bug = impl::Bug::none;
  bool needs_hello = false;
};

// The engine holds no lock between two commands, so sending them one by one hides no race.
std::size_t engine_depth(const Round& round) { return round.requirements.races ? 1 : SIZE_MAX; }

Recording finish_on_engine(RoundExecutor& executor, const EngineTransportFactory& transports) {
  Recording recording = executor.finish();
  recording.history.header.epoch_ns = transports.epoch_ns;
  return recording;
}

Recording play_on_one_thread(const Round& round, EngineTransportFactory& transports, Scheduler& scheduler) {
  RoundExecutor executor(round, transports, engine_patience_ns);
  executor.add_clients(scheduler);
  scheduler.run();
  return finish_on_engine(executor, transports);
}

Recording play_seeded(const Round& round, const EngineSetup& setup) {
  RandomSource random(round.seed, 1);
  // With a coarse clock step, keys expire in the middle of commands. With rare switches, one client gets far
  // ahead.
  constexpr std::array<std::int64_t, 4> steps_ns{1'000, 1'000, 30'000, 300'000};
  Scheduler scheduler(SchedulerMode::simulated, round.seed,
                      round.requirements.timed ? steps_ns[random.below(4)] : 100);
  const std::uint32_t boundaries_per_switch = 1U << random.below(4);
  std::uint32_t failed_attempts = 0;
  const auto yield = [&](impl::Yield reason) {
    failed_attempts = reason == impl::Yield::contended ? failed_attempts + 1 : 0;
    if (failed_attempts > failed_lock_attempts_max) {
      fmt::print(stderr, "redlin: the engine deadlocked under the schedule of seed {}\n", round.seed);
      std::abort();
    }
    if (reason == impl::Yield::contended || random.one_in(boundaries_per_switch)) scheduler.yield();
  };
  const auto clock_ms = [&] { return (virtual_epoch_ns + scheduler.now_ns()) / millisecond_ns; };
  EngineTransportFactory transports({setup.bug, round.seed, clock_ms, yield}, virtual_epoch_ns);
  transports.depth_max = engine_depth(round);
  transports.needs_hello = setup.needs_hello;
  return play_on_one_thread(round, transports, scheduler);
}

Recording play_in_lockstep(Round round, const EngineSetup& setup) {
  round.clients.push_back(final_state_reader(round.requirements.databases));
  Scheduler scheduler(SchedulerMode::simulated, round.seed, 1);
  DifferentialOracle oracle(impl::server_name);
  EngineTransportFactory transports({setup.bug, round.seed, [] { return virtual_epoch_ns / millisecond_ns; }},
                                    virtual_epoch_ns);
  transports.oracle = &oracle;
  transports.needs_hello = setup.needs_hello;
  Recording recording = play_on_one_thread(round, transports, scheduler);
  if (!recording.server_failure && !oracle.mismatch().empty()) {
    recording.server_failure = {kinds::engine_mismatch, oracle.mismatch()};
  }
  return recording;
}

Recording play_on_threads(const Round& round, const EngineSetup& setup, ThreadPool& pool) {
  const std::int64_t origin_ns = monotonic_ns();
  const std::int64_t epoch_ns = unix_ns_at(origin_ns);
  const auto clock_ms = [=] { return (epoch_ns + monotonic_ns() - origin_ns) / millisecond_ns; };
  EngineTransportFactory transports({setup.bug, round.seed, clock_ms}, epoch_ns);
  transports.depth_max = engine_depth(round);
  transports.needs_hello = setup.needs_hello;
  RoundExecutor executor(round, transports, engine_patience_ns);
  pool.run([&](unsigned member) {
    Scheduler scheduler(SchedulerMode::threads, round.seed + member, origin_ns);
    executor.add_clients(scheduler, member, pool.size());
    scheduler.run();
  });
  return finish_on_engine(executor, transports);
}

class EngineTarget final : public Target {
 public:
  explicit EngineTarget(const TargetOptions& options)
      : bug_name_(options.bug),
        schedule_(options.schedule),
        info_(in_process_info("engine", impl::server_name, options)),
        setup_{bug_named(options.bug), info_.capabilities.lacks.contains(features::resp2)} {}

  [[nodiscard]] const TargetInfo& info() const override { return info_; }

  [[nodiscard]] bool wants_alone(const Requirements& requirements, std::uint64_t seed) const override {
    return schedule_of(requirements, seed) == EngineSchedule::threads;
  }

  Recording play(const Round& round) override {
    refuse_faults(round);
    Recording recording = play_on_schedule(round);
    describe_in_process(recording.history.header, info_);
    recording.history.header.bug = bug_name_;
    return recording;
  }

 private:
  Recording play_on_schedule(const Round& round) {
    switch (schedule_of(round.requirements, round.seed)) {
      case EngineSchedule::threads:
        return play_on_threads(round, setup_, pool_);
      case EngineSchedule::lockstep:
        return play_in_lockstep(round, setup_);
      default:
        return play_seeded(round, setup_);
    }
  }

  // A round that waits runs on the virtual clock, where waiting is free.
  [[nodiscard]] EngineSchedule schedule_of(const Requirements& requirements, std::uint64_t seed) const {
    if (requirements.timed)
      return schedule_ == EngineSchedule::threads ? EngineSchedule::threads : EngineSchedule::seeded;
    if (schedule_ != EngineSchedule::mixed) return schedule_;
    RandomSource random(seed, 2);
    if (requirements.races && random.one_in(16)) return EngineSchedule::threads;
    return random.one_in(requirements.races ? 16 : 8) ? EngineSchedule::lockstep : EngineSchedule::seeded;
  }

  std::string bug_name_;
  EngineSchedule schedule_;
  TargetInfo info_;
  EngineSetup setup_;
  ThreadPool pool_{std::clamp(usable_cores(), 2U, 4U)};
};

}  // namespace

impl::Bug bug_named(const std::string& name) {
  if (name.empty()) return impl::Bug::none;
  if (const auto bug = impl::find_bug(name)) return *bug;
  throw TargetError(fmt::format("no bug is named {}; `--bug list` names them", show_word(name)));
}

std::unique_ptr<Target> open_engine(const TargetOptions& options) {
  return std::make_unique<EngineTarget>(options);
}

}  // namespace redlin
