#include "harness/export/schedule.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "protocol/command_arguments.h"
#include "protocol/transaction_parser.h"

namespace redlin::exporting {
namespace {

using StepKind = ReproducerStep::Kind;

// One step for each call, return and cut, by time. Operations that touch are concurrent, so calls come first.
StepSequence single_steps(const History& history) {
  StepSequence steps;
  // A connection keeps its order even where the recorded times do not.
  std::vector<std::pair<std::int64_t, std::int64_t>> latest(history.clients.size(), {INT64_MIN, INT64_MIN});
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    const Operation& operation = history.operations[index];
    auto& [call_ns, return_ns] = latest[operation.client];
    call_ns = std::max(call_ns, operation.call_ns);
    if (!operation.is_push) steps.push_back({StepKind::send, operation.client, {index}, call_ns});
    if (operation.lost) continue;
    return_ns = std::max({return_ns, call_ns, operation.return_ns});
    steps.push_back({StepKind::read, operation.client, {index}, return_ns});
  }
  for (const Event& event : history.events) {
    if (event.kind != Event::Kind::cut || !event.client || *event.client >= latest.size()) continue;
    const auto [call_ns, return_ns] = latest[*event.client];
    if (call_ns != INT64_MIN)
      steps.push_back({StepKind::close, *event.client, {}, std::max({event.time_ns, call_ns, return_ns})});
  }
  std::ranges::stable_sort(steps, {},
                           [](const auto& step) { return std::pair(step.recorded_ns, step.kind); });
  return steps;
}

const CommandSpec* blocking_spec(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  return spec != nullptr && spec->accepts_count(command.size()) && waits(*spec, command.args()) ? spec
                                                                                                : nullptr;
}

}  // namespace

StepSequence schedule_of(const History& history, bool with_pauses) {
  StepSequence schedule;
  std::size_t group_start = 0;  // Of the latest steps of one kind, among which order does not matter.
  std::int64_t previous_ns = 0;
  for (ReproducerStep& step : single_steps(history)) {
    const std::int64_t gap_ns = schedule.empty() ? 0 : step.recorded_ns - previous_ns;
    previous_ns = step.recorded_ns;
    const bool paused = with_pauses && gap_ns >= millisecond_ns;
    if (paused && step.kind == StepKind::send) step.pause_ns = gap_ns;
    if (schedule.empty() || paused || schedule.back().kind != step.kind) group_start = schedule.size();
    const auto own = std::ranges::find(schedule.begin() + group_start, schedule.end(), step.client,
                                       &ReproducerStep::client);
    if (own == schedule.end()) {
      schedule.push_back(std::move(step));
      continue;
    }
    own->operations.insert(own->operations.end(), step.operations.begin(), step.operations.end());
    if (step.kind == StepKind::read) own->recorded_ns = step.recorded_ns;
  }
  return schedule;
}

bool wait_at_closes(StepSequence& schedule, const History& history) {
  bool found = false;
  for (ReproducerStep& step : schedule) {
    for (OperationIndex index = 0; step.kind == StepKind::close && index < history.operations.size();
         ++index) {
      const Operation& operation = history.operations[index];
      if (operation.client != step.client || !operation.lost || operation.return_ns == never_ns) continue;
      step.operations.push_back(index);
      found = true;
    }
  }
  return found;
}

void set_times(StepSequence& schedule, History& history, const Leeway& leeway) {
  constexpr std::int64_t slow_ns = 10 * millisecond_ns;
  std::int64_t now_ns = 0;
  // The latest send that has a time of its own, and whether only its client has acted since.
  const ReproducerStep* anchor = nullptr;
  bool alone = false;
  for (ReproducerStep& step : schedule) {
    alone = alone && step.client == anchor->client;
    const std::int64_t as_recorded_ns =
        anchor == nullptr ? 0 : anchor->time_ns + (step.recorded_ns - anchor->recorded_ns);
    if (step.kind != StepKind::send && !step.operations.empty()) {
      const bool slow = &step == &schedule.back() || as_recorded_ns - now_ns >= slow_ns;
      step.time_ns = now_ns = std::max(now_ns + (leeway.read_ns / 8),
                                       as_recorded_ns + (slow ? leeway.slow_read_ns : leeway.read_ns));
      for (const OperationIndex index : step.operations) history.operations[index].return_ns = now_ns;
    } else if (step.kind == StepKind::send) {
      // One connection's commands are in order anyway, and so need not wait for each other's leeway.
      if (anchor != nullptr && step.pause_ns == 0 && (alone || now_ns == anchor->time_ns)) {
        step.time_ns = anchor->time_ns;
      } else {
        if (anchor != nullptr) now_ns += leeway.before_pauses ? step.pause_ns + 1 : 1;
        if (step.pause_ns > 0) now_ns = std::max(now_ns, as_recorded_ns);
        step.time_ns = now_ns;
        anchor = &step;
        alone = true;
      }
      for (const OperationIndex index : step.operations) {
        history.operations[index].call_ns = step.time_ns;
        history.operations[index].return_ns = never_ns;
      }
    }
  }
  std::vector<std::int64_t> latest_call_ns(history.clients.size());
  for (Operation& operation : history.operations) {
    if (operation.is_push) operation.call_ns = latest_call_ns[operation.client];
    latest_call_ns[operation.client] = operation.call_ns;
  }
}

std::vector<bool> waiting_operations(const History& history) {
  std::vector<bool> waiting;
  std::vector<TransactionParser> connections(history.clients.size());
  for (const Operation& operation : history.operations) {
    const TransactionRole role = connections[operation.client].next(operation.command);
    waiting.push_back(role == TransactionRole::command && blocking_spec(operation.command) != nullptr);
  }
  return waiting;
}

bool has_race(const StepSequence& schedule, const History& history) {
  const std::vector<bool> waiting = waiting_operations(history);
  std::vector<std::size_t> unread(history.clients.size());
  std::vector<bool> blocked(history.clients.size());
  for (const ReproducerStep& step : schedule) {
    if (step.kind == StepKind::read) {
      for (const OperationIndex index : step.operations)
        unread[step.client] -= history.operations[index].is_push ? 0 : 1;
      if (unread[step.client] == 0) blocked[step.client] = false;
    } else if (step.kind == StepKind::close) {
      if (std::exchange(unread[step.client], 0) > 0 && !blocked[step.client]) return true;
    } else {
      for (std::uint32_t other = 0; other < unread.size(); ++other) {
        if (other != step.client && unread[other] > 0 && !blocked[other]) return true;
      }
      unread[step.client] += step.operations.size();
      if (std::ranges::any_of(step.operations, [&](OperationIndex index) { return waiting[index]; }))
        blocked[step.client] = true;
    }
  }
  return false;
}

History planned_run(const Program& program) {
  // By phase, then by a client's position in it, so that the clients of a phase take turns.
  std::map<std::pair<std::uint32_t, std::size_t>, std::vector<std::pair<std::uint32_t, const Pipeline*>>>
      turns;
  History history{.header = {.key_prefix = program.key_prefix}};
  for (const auto& pipelines : program.clients) {
    std::map<std::uint32_t, std::size_t> sent;
    bool connected = false;
    for (const Pipeline& pipeline : pipelines) {
      if (!connected) history.clients.push_back(std::to_string(history.clients.size() + 1));
      connected = pipeline.cut == Cut::none;
      turns[{pipeline.phase, sent[pipeline.phase]++}].emplace_back(history.clients.size() - 1, &pipeline);
    }
  }
  std::int64_t now_ns = 0;
  for (const auto& [turn, pipelines] : turns) {
    std::int64_t pause_ms = 0;
    for (const auto& [client, pipeline] : pipelines)
      pause_ms = std::max<std::int64_t>(pause_ms, pipeline->pause_ms);
    now_ns += (pause_ms * millisecond_ns) + 3;
    for (const auto& [client, pipeline] : pipelines) {
      const bool unread = pipeline->cut == Cut::before_reply || pipeline->cut == Cut::mid_command;
      for (const Command& command : pipeline->commands) {
        if (pipeline->cut == Cut::mid_command && &command == &pipeline->commands.back()) break;
        history.operations.push_back({.client = client,
                                      .call_ns = now_ns,
                                      .return_ns = pipeline->detached ? never_ns : now_ns + 1,
                                      .command = command,
                                      .lost = unread});
      }
      if (pipeline->cut != Cut::none)
        history.events.push_back({Event::Kind::cut, now_ns + 2, now_ns + 2, client});
    }
  }
  const std::vector<bool> waiting = waiting_operations(history);
  std::vector<bool> stuck(history.clients.size());
  for (OperationIndex index = 0; index < waiting.size(); ++index) {
    Operation& operation = history.operations[index];
    if (waiting[index]) {
      const auto timeout = timeout_seconds(*blocking_spec(operation.command), operation.command.args());
      // Less than a millisecond rounds to no timeout on some releases.
      if (const double seconds = timeout.value_or(0); seconds < 0.001 || seconds > 60)
        stuck[operation.client] = true;
    }
    operation.lost = operation.lost || stuck[operation.client];
    operation.return_ns = std::min(operation.return_ns, now_ns + 1);
  }
  return history;
}

}  // namespace redlin::exporting
