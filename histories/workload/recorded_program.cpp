#include "histories/workload/recorded_program.h"

#include <algorithm>
#include <limits>

#include "histories/workload/generated_ids.h"
#include "protocol/command_arguments.h"
#include "protocol/passwords.h"

namespace redlin {
namespace {

// Commands of one client that were in flight together.
struct RecordedPipeline {
  std::uint32_t client = 0;
  std::int64_t call_ns = 0;
  std::int64_t return_ns = 0;
  bool may_block = false;
  Pipeline pipeline;
};

// In the order that they were sent.
std::vector<RecordedPipeline> recorded_pipelines(const History& history) {
  constexpr auto none = std::numeric_limits<std::size_t>::max();
  std::vector<RecordedPipeline> pipelines;
  std::vector<std::size_t> latest;  // By client.
  for (const auto& operation : history.operations) {
    if (operation.is_push) continue;
    if (latest.size() <= operation.client) latest.resize(operation.client + 1, none);
    auto& index = latest[operation.client];
    const bool joins =
        index != none &&
        (operation.is_start || operation.call_ns < pipelines[index].return_ns ||
         operation.call_ns <= pipelines[index].call_ns || pipelines[index].pipeline.cut != Cut::none);
    if (!joins) {
      index = pipelines.size();
      pipelines.push_back(
          {.client = operation.client, .call_ns = operation.call_ns, .return_ns = operation.call_ns});
    }
    auto& recorded = pipelines[index];
    // A replay logs in from its URL, and a recorded login has lost its password.
    const Args args = operation.command.args();
    const bool is_hello_with_login = protocol_chosen_by(args) && has_password(args);
    recorded.pipeline.commands.push_back(is_hello_with_login ? Command(args.first(2)) : operation.command);
    if (operation.lost) recorded.pipeline.cut = Cut::before_reply;
    if (!operation.lost) recorded.return_ns = std::max(recorded.return_ns, operation.return_ns);
    const auto* spec = find_command(operation.command.args());
    recorded.may_block = recorded.may_block || (spec != nullptr && waits(*spec, operation.command.args()));
  }
  std::ranges::stable_sort(pipelines, {}, &RecordedPipeline::call_ns);
  return pipelines;
}

// One more client loads the scripts that the recorded server already held.
RecordedPipeline script_loading(const History& history, std::int64_t time_ns) {
  RecordedPipeline loading{static_cast<std::uint32_t>(history.clients.size()), time_ns, time_ns};
  for (const std::string& source : history.header.scripts)
    loading.pipeline.commands.push_back({"SCRIPT", "LOAD", source});
  return loading;
}

// Starts a new phase wherever a pipeline was sent after another client's had been answered.
void assign_phases(std::vector<RecordedPipeline>& pipelines) {
  constexpr std::int64_t ns_per_ms = 1'000'000;
  constexpr std::uint32_t time_to_block_ms = 5;
  std::uint32_t phase = 0;
  std::vector<const RecordedPipeline*> firsts;  // Each client's first pipeline in this phase.
  std::int64_t busy_until_ns = pipelines.empty() ? 0 : pipelines.front().call_ns;
  bool after_detached = false;
  for (std::size_t i = 0; i < pipelines.size(); ++i) {
    auto& next = pipelines[i];
    const auto idle_ms =
        static_cast<double>(next.call_ns) / ns_per_ms - static_cast<double>(busy_until_ns) / ns_per_ms;
    if (idle_ms >= 1) next.pipeline.pause_ms = static_cast<std::uint32_t>(std::min(idle_ms + 1, 1e9));
    if (after_detached) next.pipeline.pause_ms = std::max(next.pipeline.pause_ms, time_to_block_ms);
    const auto precedes = [&](const RecordedPipeline* other) {
      return other->client != next.client && other->return_ns < next.call_ns;
    };
    if (i > 0 && (next.pipeline.pause_ms > 0 || std::ranges::any_of(firsts, precedes))) {
      ++phase;
      firsts.clear();
    }
    if (std::ranges::count(firsts, next.client, &RecordedPipeline::client) == 0) firsts.push_back(&next);
    next.pipeline.phase = phase;
    next.pipeline.detached =
        next.may_block && i + 1 < pipelines.size() && pipelines[i + 1].call_ns < next.return_ns;
    after_detached = next.pipeline.detached;
    busy_until_ns = std::max(busy_until_ns, next.pipeline.detached ? next.call_ns : next.return_ns);
  }
}

std::vector<ServerFault> recorded_faults(const History& history,
                                         const std::vector<RecordedPipeline>& pipelines) {
  std::vector<ServerFault> faults;
  for (const auto& event : history.events) {
    if (event.kind != Event::Kind::restart && event.kind != Event::Kind::pause) continue;
    const auto after = std::ranges::upper_bound(pipelines, event.time_ns, {}, &RecordedPipeline::call_ns);
    if (after == pipelines.begin()) continue;
    const auto phase = std::prev(after)->pipeline.phase;
    const auto first = std::ranges::lower_bound(pipelines, phase, {},
                                                [](const auto& recorded) { return recorded.pipeline.phase; });
    const auto bounded = [](std::int64_t amount) {
      return static_cast<std::uint32_t>(std::clamp<std::int64_t>(amount, 0, 10'000'000));
    };
    const bool kills = event.kind == Event::Kind::restart;
    faults.push_back(
        {.kind = kills ? ServerFault::Kind::kill : ServerFault::Kind::pause,
         .phase = phase,
         .delay_us = bounded((event.time_ns / 1000) - (first->call_ns / 1000)),
         .duration_ms = kills ? 0 : bounded((event.end_ns / 1'000'000) - (event.time_ns / 1'000'000))});
  }
  return faults;
}

}  // namespace

Program program_of(const History& history) {
  if (history.program) return *history.program;
  auto pipelines = names_generated_ids(history) ? recorded_pipelines(with_generated_ids_pinned(history))
                                                : recorded_pipelines(history);
  if (!history.header.scripts.empty() && !pipelines.empty())
    pipelines.insert(pipelines.begin(), script_loading(history, pipelines.front().call_ns - 1));
  assign_phases(pipelines);
  Program program{.key_prefix = history.header.key_prefix, .faults = recorded_faults(history, pipelines)};
  for (auto& recorded : pipelines) {
    if (program.clients.size() <= recorded.client) program.clients.resize(recorded.client + 1);
    program.clients[recorded.client].push_back(std::move(recorded.pipeline));
  }
  return program;
}

}  // namespace redlin
