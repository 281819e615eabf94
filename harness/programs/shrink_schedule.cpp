#include "harness/programs/shrink_schedule.h"

#include <bit>
#include <map>
#include <set>

#include "harness/client/interrupt.h"
#include "harness/programs/following_policy.h"

namespace redlin::programs {
namespace {

// Where each run of one connection's requests starts, and then the end.
std::vector<std::size_t> run_starts(const ProgramSchedule& schedule) {
  std::vector<std::size_t> starts{0};
  const ProgramStep* last = nullptr;
  for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
    const ProgramStep& step = schedule.steps[i];
    if (!step.is_request()) continue;
    if (last != nullptr && last->sender != step.sender) starts.push_back(i);
    last = &step;
  }
  starts.push_back(schedule.steps.size());
  return starts;
}

// Brings together the steps of each connection, at the place of its first or of its last. A wait stays behind
// the step before it.
void group_by_sender(std::span<ProgramStep> steps, bool at_last) {
  std::map<ConnectionName, std::size_t> places;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].kind == ProgramStep::Kind::wait && i > 0) steps[i].sender = steps[i - 1].sender;
    if (at_last || !places.contains(steps[i].sender)) places[steps[i].sender] = i;
  }
  std::ranges::stable_sort(steps, {}, [&](const ProgramStep& step) { return places[step.sender]; });
}

class ScheduleShrinker {
 public:
  ScheduleShrinker(Executor& executor, Execution failed, std::int64_t deadline_ns)
      : executor_(executor), best_(std::move(failed)), deadline_ns_(deadline_ns) {}

  Execution run() && {
    // Many failures need no race at all.
    if (!improves({.seed = best_.schedule.seed})) {
      while (drop_a_fault() || merge_runs()) {
      }
    }
    return std::move(best_);
  }

 private:
  bool drop_a_fault() {
    for (std::size_t i = 0; i < best_.schedule.steps.size(); ++i) {
      if (best_.schedule.steps[i].kind == ProgramStep::Kind::send) continue;
      ProgramSchedule candidate = best_.schedule;
      if (candidate.steps[i].is_request()) {
        candidate.steps[i].kind = ProgramStep::Kind::send;
      } else {
        candidate.steps.erase(candidate.steps.begin() + static_cast<std::ptrdiff_t>(i));
      }
      if (improves(candidate)) return true;
    }
    return false;
  }

  // Wide stretches first, down to three runs, which is one interruption. Later ones go first, as nothing that
  // comes after the race matters to it.
  bool merge_runs() {
    constexpr std::size_t width_min = 3;
    const auto starts = run_starts(best_.schedule);
    const std::size_t runs = starts.size() - 1;
    for (std::size_t width = runs; width >= width_min;
         width = width == width_min ? 0 : std::max(width / 2, width_min)) {
      const std::size_t stride = std::max<std::size_t>(width / 2, 1);
      for (std::size_t end = runs;; end = std::max(end - stride, width)) {
        if (merges(starts[end - width], starts[end], false) ||
            (width == width_min && merges(starts[end - width], starts[end], true)))
          return true;
        if (end == width || is_over()) break;
      }
    }
    return false;
  }

  bool merges(std::size_t from, std::size_t to, bool at_last) {
    ProgramSchedule candidate = best_.schedule;
    group_by_sender(std::span(candidate.steps).subspan(from, to - from), at_last);
    return candidate.switches() < best_.schedule.switches() && improves(candidate);
  }

  bool improves(const ProgramSchedule& candidate) {
    if (is_over() || !tried_.insert(std::hash<std::string>()(format_schedule(candidate))).second)
      return false;
    FollowingPolicy policy(candidate);
    Execution execution = executor_.execute(policy, deadline_ns_);
    const auto cost = [](const Execution& each) {
      return std::pair(each.schedule.faults(), each.schedule.switches());
    };
    const bool is_better = execution.failure && execution.failure->how == best_.failure->how &&
                           execution.failure->program.shell_command == best_.failure->program.shell_command &&
                           cost(execution) < cost(best_);
    if (is_better) best_ = std::move(execution);
    return is_better;
  }

  [[nodiscard]] bool is_over() const { return interrupted() || monotonic_ns() > deadline_ns_; }

  Executor& executor_;
  Execution best_;
  std::int64_t deadline_ns_;
  std::set<std::size_t> tried_;
};

}  // namespace

Execution shrink_schedule(Executor& executor, Execution failed, std::int64_t deadline_ns) {
  if (failed.schedule.faults() + failed.schedule.switches() == 0) return failed;
  return ScheduleShrinker(executor, std::move(failed), deadline_ns).run();
}

}  // namespace redlin::programs
