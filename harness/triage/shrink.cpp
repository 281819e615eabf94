// The passes, coarse ones first. Each goes on from where it succeeded, rather than starting again.
#include "harness/triage/shrink.h"

#include <algorithm>
#include <set>
#include <string>

#include <rapidcheck/Seq.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrink/Shrink.h>

#include "harness/triage/candidate_runner.h"
#include "histories/workload/program_edits.h"
#include "protocol/text.h"

namespace redlin {
namespace shrinking {
namespace {

// Whether one of rapidcheck's shrinks of some part of the program still fails, once `apply` has put it in.
template <class Part, class Apply>
bool attempt_first(CandidateRunner& runner, rc::Seq<Part> shrinks, Apply apply) {
  while (auto part = shrinks.next()) {
    if (runner.is_over()) break;
    Program candidate = runner.best();
    apply(candidate, std::move(*part));
    if (runner.attempt(tidy(std::move(candidate)))) return true;
  }
  return false;
}

CommandPositions joined(std::span<const CommandPositions> units) {
  CommandPositions places;
  for (const auto& unit : units) places.insert(places.end(), unit.begin(), unit.end());
  return places;
}

// Each distinct argument from position `first` to `last`.
std::set<std::string> arguments_of(const Program& program, std::size_t first, std::size_t last) {
  std::set<std::string> arguments;
  for (const auto place : joined(units_of(program))) {
    const auto& command = command_at(program, place);
    for (auto i = first; i <= last && i < command.size(); ++i) arguments.emplace(command[i]);
  }
  return arguments;
}

void remove_faults(CandidateRunner& runner) {
  const auto apply = [](Program& program, std::vector<ServerFault> faults) {
    program.faults = std::move(faults);
  };
  while (attempt_first(runner, rc::shrink::removeChunks(runner.best().faults), apply)) {
  }
}

// Most anomalies that a race happens to show need no race, and a fixed order needs only one run.
void fix_order(CandidateRunner& runner) {
  constexpr std::uint32_t orders = 16;
  for (std::uint32_t order = 0; order < orders && runner.races(); ++order)
    runner.attempt(in_fixed_order(runner.best(), order));
}

void remove_clients(CandidateRunner& runner) {
  using Clients = decltype(Program::clients);
  const auto apply = [](Program& program, Clients clients) { program.clients = std::move(clients); };
  // The shrinks of a list grow with the square of its length, so leave a long one to remove_units().
  constexpr std::size_t clients_max = 8;
  while (runner.best().clients.size() <= clients_max &&
         attempt_first(runner, rc::shrink::removeChunks(runner.best().clients), apply)) {
  }
}

// Removes all commands of one name at once. That simplifies a pipeline, yet leaves it long enough to race.
void remove_commands_by_name(CandidateRunner& runner) {
  if (!runner.races()) return;
  for (const auto& name : arguments_of(runner.best(), 0, 0)) {
    auto places = joined(units_of(runner.best()));
    std::erase_if(places, [&](CommandPosition place) { return command_at(runner.best(), place)[0] != name; });
    if (!is_word(name, "MULTI") && !is_word(name, "EXEC")) runner.attempt(without(runner.best(), places));
  }
}

// Removes every MULTI and EXEC of one client at once. A racing pipeline repeats its transactions, so it would
// still fail with just one of them unwrapped, and that would take a run for each.
void unwrap_transactions(CandidateRunner& runner) {
  for (std::uint32_t client = 0; runner.races() && client < runner.best().clients.size(); ++client) {
    CommandPositions brackets;
    for (const CommandPositions& unit : units_of(runner.best())) {
      if (unit.size() > 1 && unit.front().client == client)
        brackets.insert(brackets.end(), {unit.front(), unit.back()});
    }
    runner.attempt(without(runner.best(), brackets));
  }
}

// From the end, since whatever follows the anomaly can go.
void remove_units(CandidateRunner& runner) {
  auto units = units_of(runner.best());
  for (auto length = (units.size() + 1) / 2; length > 0; length = length == 1 ? 0 : (length + 1) / 2) {
    for (auto end = units.size(); end > 0 && !runner.is_over();) {
      const auto start = end - std::min(end, length);
      if (runner.attempt(without(runner.best(), joined(std::span(units).subspan(start, end - start)))))
        units = units_of(runner.best());
      end = std::min(start, units.size());
    }
  }
}

void simplify_transactions(CandidateRunner& runner) {
  auto units = units_of(runner.best());
  for (auto index = units.size(); index-- > 0 && !runner.is_over();) {
    if (index >= units.size() || units[index].size() < 2) continue;
    const CommandPositions unit = units[index];
    std::vector<CommandPositions> removals = {{unit.front(), unit.back()}};
    for (const auto place : unit) removals.push_back({place});
    if (std::ranges::any_of(removals, [&](const CommandPositions& places) {
          return runner.attempt(without(runner.best(), places));
        })) {
      units = units_of(runner.best());
      ++index;
    }
  }
}

void simplify_commands(CandidateRunner& runner) {
  for (std::size_t index = 0; !runner.is_over();) {
    const auto places = joined(units_of(runner.best()));
    if (index >= places.size()) break;
    const Command command = command_at(runner.best(), places[index]);
    const auto works = [&](const auto& simpler) {
      return runner.attempt(replace_command(runner.best(), command, simpler));
    };
    if (std::ranges::none_of(simpler_than(command), works)) ++index;
  }
}

// Merges keys, and gives long values short names.
void simplify_arguments(CandidateRunner& runner) {
  const auto keys = requirements_of(runner.best()).keys;
  for (std::size_t i = 1; i < keys.size(); ++i)
    runner.attempt(replace_argument(runner.best(), keys[i], keys[0]));

  const auto arguments = arguments_of(runner.best(), 2, std::string::npos);
  int next = 0;
  for (const auto& value : arguments) {
    const bool is_keyword = std::ranges::all_of(value, [](char c) { return c >= 'A' && c <= 'Z'; });
    const bool is_script = value.find(' ') != std::string::npos;
    if (value.size() < 3 || is_keyword || is_script || std::ranges::count(keys, value) > 0) continue;
    while (arguments.contains(std::to_string(++next))) {
    }
    runner.attempt(replace_argument(runner.best(), value, std::to_string(next)));
  }
}

// Removes pauses and cuts. A pause is never shortened, as one that is just long enough here would be too
// short on a slower machine. If a client blocks, pauses stay: they give it the time to block.
void simplify_pipelines(CandidateRunner& runner) {
  const bool has_waiter = std::ranges::any_of(runner.best().clients, [](const auto& pipelines) {
    return std::ranges::any_of(pipelines, &Pipeline::detached);
  });
  for (std::size_t client = 0; client < runner.best().clients.size(); ++client) {
    for (std::size_t index = 0; index < runner.best().clients[client].size() && !runner.is_over(); ++index) {
      const auto reset = [&](auto member) {
        if (runner.best().clients[client][index].*member == Pipeline().*member) return;
        Program candidate = runner.best();
        candidate.clients[client][index].*member = Pipeline().*member;
        runner.attempt(std::move(candidate));
      };
      if (!has_waiter) reset(&Pipeline::pause_ms);
      reset(&Pipeline::cut);
    }
  }
}

}  // namespace
}  // namespace shrinking

Shrunk shrink(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options) {
  using namespace shrinking;
  CandidateRunner runner(failing, reproduces, options);
  const auto repeat = [&](std::initializer_list<void (*)(CandidateRunner&)> passes) {
    for (bool progress = true; progress && !runner.is_over();) {
      const auto before = runner.successes();
      for (const auto pass : passes) pass(runner);
      progress = runner.successes() != before;
    }
  };
  repeat({remove_faults, fix_order, remove_clients, remove_commands_by_name, unwrap_transactions,
          simplify_pipelines, remove_units, simplify_transactions, simplify_commands});
  const auto before = runner.successes();
  simplify_arguments(runner);
  if (runner.successes() != before) remove_units(runner);
  runner.attempt(unpipelined(runner.best()));
  return std::move(runner).finish();
}

}  // namespace redlin
