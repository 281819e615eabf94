#include "harness/triage/serialize.h"

#include <algorithm>

#include "histories/workload/program_edits.h"

namespace redlin {

bool can_serialize(const History& history) {
  if (!history.program || !history.program->faults.empty()) return false;
  const auto is_plain = [](const Pipeline& pipeline) { return pipeline.pause_ms == 0 && !pipeline.detached; };
  return std::ranges::all_of(history.program->clients,
                             [&](const auto& pipelines) { return std::ranges::all_of(pipelines, is_plain); });
}

std::vector<OperationIndex> leading_up_to(const History& history, std::span<const OperationIndex> order,
                                          OperationIndex last) {
  std::vector<OperationIndex> operations;
  std::vector<OperationIndex> unseen(history.clients.size());  // By client, where to look on from.
  const auto add = [&](OperationIndex end) {
    const std::uint32_t client = history.operations[end].client;
    for (OperationIndex& index = unseen[client]; index <= end; ++index) {
      if (history.operations[index].client == client) operations.push_back(index);
    }
  };
  std::ranges::for_each(order, add);
  // A push is read only before a later reply.
  const auto is_later_reply = [&](const Operation& each) {
    return each.client == history.operations[last].client && !each.is_push;
  };
  const auto reply =
      std::find_if(history.operations.begin() + last, history.operations.end(), is_later_reply);
  add(reply == history.operations.end() ? last
                                        : static_cast<OperationIndex>(reply - history.operations.begin()));
  return operations;
}

std::vector<OperationIndex> in_order_of(const History& history, std::int64_t Operation::* time,
                                        std::int64_t until_ns) {
  std::vector<OperationIndex> order;
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    if (history.operations[index].call_ns <= until_ns) order.push_back(index);
  }
  std::ranges::stable_sort(order, {}, [&](OperationIndex index) { return history.operations[index].*time; });
  return order;
}

Program serial_program(const History& history, std::span<const OperationIndex> operations,
                       Pipelining pipelining) {
  Program program{.clients = decltype(program.clients)(history.clients.size()),
                  .key_prefix = history.header.key_prefix};
  std::uint32_t next_phase = 0;
  const Operation* previous = nullptr;
  for (const OperationIndex index : operations) {
    const Operation& operation = history.operations[index];
    if (operation.is_push) continue;
    const bool joins = pipelining == Pipelining::as_recorded && previous != nullptr &&
                       previous->client == operation.client && previous->call_ns == operation.call_ns;
    auto& pipelines = program.clients[operation.client];
    if (!joins) pipelines.push_back({.phase = next_phase++});
    pipelines.back().commands.push_back(operation.command);
    previous = &operation;
  }
  if (previous != nullptr && shrinking::ends_inside_transaction(program.clients[previous->client]))
    program.clients[previous->client].push_back({.phase = next_phase, .commands = {{"EXEC"}}});
  return shrinking::tidy(std::move(program));
}

Program dense_race(const History& history, std::span<const OperationIndex> operations) {
  constexpr int repeats = 24;
  Program program = serial_program(history, operations, Pipelining::none);
  const auto race_phase = static_cast<std::uint32_t>(operations.size() + 1);
  for (auto& pipelines : program.clients) {
    if (shrinking::ends_inside_transaction(pipelines)) continue;
    Pipeline race{.phase = race_phase};
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (const Pipeline& pipeline : pipelines)
        std::ranges::copy(pipeline.commands, std::back_inserter(race.commands));
    }
    pipelines.push_back(std::move(race));
  }
  return shrinking::tidy(std::move(program));
}

}  // namespace redlin
