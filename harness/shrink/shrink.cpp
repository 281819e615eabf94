// The passes, coarse ones first. Each goes on from where it succeeded, rather than starting again.
#include "harness/shrink/shrink.h"

#include <algorithm>
#include <set>
#include <string>

#include <rapidcheck/Seq.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrink/Shrink.h>

#include "harness/shrink/edits.h"
#include "harness/shrink/trials.h"
#include "protocol/text.h"

namespace redlin {
namespace shrinking {
namespace {

// Whether one of rapidcheck's shrinks of some part of the program still fails, once `apply` has put it in.
template <class Part, class Apply>
bool attempt_first(Trials& trials, rc::Seq<Part> shrinks, Apply apply) {
  while (auto part = shrinks.next()) {
    if (trials.is_over()) break;
    Program candidate = trials.best();
    apply(candidate, std::move(*part));
    if (trials.attempt(tidy(std::move(candidate)))) return true;
  }
  return false;
}

Places joined(std::span<const Places> units) {
  Places places;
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

void remove_faults(Trials& trials) {
  const auto apply = [](Program& program, std::vector<ServerFault> faults) {
    program.faults = std::move(faults);
  };
  while (attempt_first(trials, rc::shrink::removeChunks(trials.best().faults), apply)) {
  }
}

// Most anomalies that a race happens to show need no race, and a fixed order needs only one run.
void fix_order(Trials& trials) {
  constexpr std::uint32_t orders = 16;
  for (std::uint32_t order = 0; order < orders && trials.races(); ++order)
    trials.attempt(in_fixed_order(trials.best(), order));
}

void remove_clients(Trials& trials) {
  using Clients = decltype(Program::clients);
  const auto apply = [](Program& program, Clients clients) { program.clients = std::move(clients); };
  // The shrinks of a list grow with the square of its length, so leave a long one to remove_units().
  constexpr std::size_t clients_max = 8;
  while (trials.best().clients.size() <= clients_max &&
         attempt_first(trials, rc::shrink::removeChunks(trials.best().clients), apply)) {
  }
}

// Thins out a burst without making it too short to race.
void remove_commands_by_name(Trials& trials) {
  if (!trials.races()) return;
  for (const auto& name : arguments_of(trials.best(), 0, 0)) {
    auto places = joined(units_of(trials.best()));
    std::erase_if(places, [&](Place place) { return command_at(trials.best(), place)[0] != name; });
    if (!is_word(name, "MULTI") && !is_word(name, "EXEC")) trials.attempt(without(trials.best(), places));
  }
}

// A burst repeats its transactions, so to unwrap one at a time would show nothing.
void unwrap_transactions(Trials& trials) {
  for (std::uint32_t client = 0; trials.races() && client < trials.best().clients.size(); ++client) {
    Places brackets;
    for (const Places& unit : units_of(trials.best())) {
      if (unit.size() > 1 && unit.front().client == client)
        brackets.insert(brackets.end(), {unit.front(), unit.back()});
    }
    trials.attempt(without(trials.best(), brackets));
  }
}

// From the end, since whatever follows the anomaly can go.
void remove_units(Trials& trials) {
  auto units = units_of(trials.best());
  for (auto length = (units.size() + 1) / 2; length > 0; length = length == 1 ? 0 : (length + 1) / 2) {
    for (auto end = units.size(); end > 0 && !trials.is_over();) {
      const auto start = end - std::min(end, length);
      if (trials.attempt(without(trials.best(), joined(std::span(units).subspan(start, end - start)))))
        units = units_of(trials.best());
      end = std::min(start, units.size());
    }
  }
}

void simplify_transactions(Trials& trials) {
  auto units = units_of(trials.best());
  for (auto index = units.size(); index-- > 0 && !trials.is_over();) {
    if (index >= units.size() || units[index].size() < 2) continue;
    const Places unit = units[index];
    std::vector<Places> removals = {{unit.front(), unit.back()}};
    for (const auto place : unit) removals.push_back({place});
    if (std::ranges::any_of(
            removals, [&](const Places& places) { return trials.attempt(without(trials.best(), places)); })) {
      units = units_of(trials.best());
      ++index;
    }
  }
}

void simplify_commands(Trials& trials) {
  for (std::size_t index = 0; !trials.is_over();) {
    const auto places = joined(units_of(trials.best()));
    if (index >= places.size()) break;
    const Command command = command_at(trials.best(), places[index]);
    const auto works = [&](const auto& simpler) {
      return trials.attempt(replace_command(trials.best(), command, simpler));
    };
    if (std::ranges::none_of(simpler_than(command), works)) ++index;
  }
}

// Merges keys, and gives long values short names.
void simplify_arguments(Trials& trials) {
  const auto keys = needs_of(trials.best()).keys;
  for (std::size_t i = 1; i < keys.size(); ++i)
    trials.attempt(replace_argument(trials.best(), keys[i], keys[0]));

  const auto arguments = arguments_of(trials.best(), 2, std::string::npos);
  int next = 0;
  for (const auto& value : arguments) {
    const bool is_keyword = std::ranges::all_of(value, [](char c) { return c >= 'A' && c <= 'Z'; });
    const bool is_script = value.find(' ') != std::string::npos;
    if (value.size() < 3 || is_keyword || is_script || std::ranges::count(keys, value) > 0) continue;
    while (arguments.contains(std::to_string(++next))) {
    }
    trials.attempt(replace_argument(trials.best(), value, std::to_string(next)));
  }
}

// A pause stays whole or goes: one that is only just long enough would not be on another machine. Beside a
// waiting client it stays, as without it only luck has that client blocked in time.
void simplify_bursts(Trials& trials) {
  const bool has_waiter = std::ranges::any_of(trials.best().clients, [](const auto& bursts) {
    return std::ranges::any_of(bursts, &Burst::detached);
  });
  for (std::size_t client = 0; client < trials.best().clients.size(); ++client) {
    for (std::size_t index = 0; index < trials.best().clients[client].size() && !trials.is_over(); ++index) {
      const auto reset = [&](auto member) {
        if (trials.best().clients[client][index].*member == Burst().*member) return;
        Program candidate = trials.best();
        candidate.clients[client][index].*member = Burst().*member;
        trials.attempt(std::move(candidate));
      };
      if (!has_waiter) reset(&Burst::pause_ms);
      reset(&Burst::cut);
    }
  }
}

}  // namespace
}  // namespace shrinking

Shrunk shrink(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options) {
  using namespace shrinking;
  Trials trials(failing, reproduces, options);
  const auto repeat = [&](std::initializer_list<void (*)(Trials&)> passes) {
    for (bool progress = true; progress && !trials.is_over();) {
      const auto before = trials.successes();
      for (const auto pass : passes) pass(trials);
      progress = trials.successes() != before;
    }
  };
  repeat({remove_faults, fix_order, remove_clients, remove_commands_by_name, unwrap_transactions,
          simplify_bursts, remove_units, simplify_transactions, simplify_commands});
  const auto before = trials.successes();
  simplify_arguments(trials);
  if (trials.successes() != before) remove_units(trials);
  trials.attempt(unpipelined(trials.best()));
  return std::move(trials).finish();
}

}  // namespace redlin
