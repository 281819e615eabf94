#include "checker/redis/clock/clock_readings.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>

#include "checker/redis/clock/order_repair.h"
#include "checker/redis/clock/step_groups.h"
#include "model/clock.h"

namespace redlin {
namespace {

// How many of a group's latest steps can still be edited. Their values must be kept.
constexpr std::size_t editable_steps_min = 8192;
constexpr std::size_t offsets_tried_max = 24;

std::int64_t middle_of(ClockRange range) { return std::midpoint(range.earliest_us, range.latest_us); }

struct GroupReadings {
  std::vector<std::pair<checker::OperationId, std::int64_t>> order;  // Each step, with its reading.
  std::optional<checker::OperationId> unexplained;
  std::optional<ClockRange> offsets;  // Those that might explain it.
};

// One thread's share of the work.
class GroupReader {
 public:
  GroupReader(const CheckInput& input, const Plan& plan, const StepGroup& loaders)
      : input_(input), problem_(input_, plan), order_(problem_, plan, input_) {
    input_.progress = nullptr;
    input_.follows_subscribers = false;
    for (const checker::OperationId id : loaders) order_.load_code(id);
  }

  // It uses the middle one of the offsets.
  GroupReadings read(const StepGroup& group, ClockRange offsets) {
    const std::int64_t offset_us = middle_of(offsets);
    order_.reset(offset_us);
    GroupReadings result;
    auto next = group.begin();
    while (order_.cursor() < order_.steps().size() || next != group.end()) {
      while (next != group.end() &&
             order_.steps().size() < order_.cursor() + (2 * OrderRepair::move_distance_max))
        order_.append(*next++);
      const checker::OperationId id = order_.steps()[order_.cursor()].id;
      if (!repair_.advance()) {
        result.unexplained = id;
        if (const auto shifts =
                repair_.helpful_shifts({offsets.earliest_us - offset_us, offsets.latest_us - offset_us}))
          result.offsets = {shifts->earliest_us + offset_us, shifts->latest_us + offset_us};
        break;
      }
      order_.commit();
      if (order_.cursor() >= 2 * editable_steps_min) settle(editable_steps_min, result);
    }
    settle(order_.cursor(), result);
    return result;
  }

 private:
  void settle(std::size_t count, GroupReadings& result) {
    for (const TrialStep& step : std::span(order_.steps()).first(count))
      result.order.emplace_back(step.id, step.reading_us);
    order_.drop_first(count);
  }

  CheckInput input_;
  RedisProblem problem_;
  TrialOrder order_;
  OrderRepair repair_{order_};
};

// The results for the groups up to the first that has an unexplained step.
std::vector<GroupReadings> read_groups(const CheckInput& input, const Plan& plan, const StepGroups& steps,
                                       ClockRange offsets) {
  std::vector<GroupReadings> results(steps.groups.size());
  constexpr std::size_t two_threads_from = 8000;
  const std::size_t thread_count = plan.steps.size() >= two_threads_from && results.size() > 1 ? 2 : 1;
  // A reader learns from group to group, so each has a fixed share, lest the result depend on timing.
  std::array<std::atomic<std::size_t>, 2> ends{results.size(), results.size()};
  const auto work = [&](std::size_t thread) {
    GroupReader reader(input, plan, steps.loaders);
    for (std::size_t group = thread; group < ends[0] && group < ends[1]; group += thread_count) {
      results[group] = reader.read(steps.groups[group], offsets);
      if (results[group].unexplained) ends.at(thread) = group;
    }
  };
  auto other = thread_count == 2 ? std::async(std::launch::async, work, 1) : std::future<void>();
  work(0);
  if (other.valid()) other.get();
  const auto failed =
      std::ranges::find_if(results, [](const GroupReadings& each) { return each.unexplained.has_value(); });
  if (failed != results.end()) results.erase(failed + 1, results.end());
  return results;
}

ClockRange possible_offsets(const CheckInput& input) {
  const model::StepEnvironment environment{.call_ns = input.folded.end_ns,
                                           .epoch_ns = input.history.header.epoch_ns};
  model::Choices unused;
  const model::TimeWindow epoch = model::Clock(environment, unused).epoch();
  const std::int64_t odd_us = environment.epoch_ns.value_or(0) / 1000 % 1000;
  return {(epoch.earliest_ms * 1000) + odd_us, (epoch.latest_ms * 1000) + odd_us};
}

// Narrowing one of these could contradict its client's order, which spans groups.
std::vector<bool> find_pipelined(const Plan& plan) {
  std::vector<bool> is_pipelined(plan.spans.size());
  boost::unordered_flat_map<std::uint32_t, checker::OperationId> latest;
  for (checker::OperationId id = 0; id < plan.spans.size(); ++id) {
    const auto previous = std::exchange(latest.try_emplace(plan.spans[id].client, id).first->second, id);
    if (previous != id && plan.spans[previous].end >= plan.spans[id].call)
      is_pipelined[previous] = is_pipelined[id] = true;
  }
  return is_pipelined;
}

ClockReadings join(const Plan& plan, const std::vector<GroupReadings>& groups, std::int64_t offset_us) {
  ClockReadings readings{.spans = plan.spans};
  for (const checker::Span& span : plan.spans) readings.unix_us.push_back((span.call / 1000) + offset_us);
  const auto is_pipelined = find_pipelined(plan);
  for (const GroupReadings& group : groups) {
    auto instant_ns = std::numeric_limits<std::int64_t>::min();
    for (const auto& [id, reading_us] : group.order) {
      readings.unix_us[id] = reading_us + offset_us;
      checker::Span& span = readings.spans[id];
      if (span.lost || plan.steps[id].everything) continue;
      instant_ns = std::clamp(instant_ns + 1, span.call, span.end);
      if (!is_pipelined[id]) span.call = span.end = instant_ns;
    }
    readings.unexplained = group.unexplained;
  }
  return readings;
}

}  // namespace

ClockReadings find_clock_readings(const CheckInput& input, const Plan& plan,
                                  const std::vector<bool>& needs_clock) {
  StepGroups steps = group_steps(input.history, input.folded, plan, needs_clock);
  ClockRange offsets = possible_offsets(input);
  std::optional<ClockReadings> furthest;
  std::optional<checker::OperationId> last_unexplained;
  for (std::size_t tried = 0; tried < offsets_tried_max; ++tried) {
    const auto groups = read_groups(input, plan, steps, offsets);
    ClockReadings readings = join(plan, groups, middle_of(offsets));
    if (!readings.unexplained) return readings;
    const bool is_stuck = std::exchange(last_unexplained, readings.unexplained) == readings.unexplained;
    if (!furthest || readings.unexplained > furthest->unexplained) furthest = std::move(readings);
    const auto& suggested = groups.back().offsets;
    if (is_stuck || !suggested || suggested->earliest_us > suggested->latest_us) break;
    offsets = *suggested;
    // The group that failed is the likeliest to fail again.
    std::swap(steps.groups.front(), steps.groups[groups.size() - 1]);
  }
  return std::move(furthest).value();
}

}  // namespace redlin
