#include "histories/workload/shrink_tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>

#include <rapidcheck/seq/Create.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrinkable/Create.h>

#include "histories/workload/program_edits.h"
#include "histories/workload/requirements.h"
#include "protocol/command_table.h"

namespace redlin {
namespace shrinking {
namespace {

// Orders the edits of one kind, in a way that still holds once one of them has been made.
using EditRank = std::pair<int, std::size_t>;

struct Edit {
  EditRank rank;
  std::function<Program(Program)> apply;
};
using Edits = std::vector<Edit>;

Edit removal(EditRank rank, CommandPositions places) {
  return {rank, [places = std::move(places)](Program from) { return without(std::move(from), places); }};
}

// Removes ever shorter runs of the groups. It starts from the end, since whatever follows an anomaly can go.
Edits chunk_removals(std::span<const CommandPositions> groups) {
  Edits edits;
  for (std::size_t length = std::bit_floor(groups.size()); length > 0; length /= 2) {
    for (std::size_t skipped = 0; skipped < groups.size(); skipped += length) {
      const auto rest = groups.first(groups.size() - skipped);
      edits.push_back(
          removal({std::countl_zero(length), skipped}, joined(rest.last(std::min(length, rest.size())))));
    }
  }
  return edits;
}

Edits remove_faults(const Program& program) {
  Edits edits;
  for (std::size_t index = 0; index < program.faults.size(); ++index) {
    edits.push_back({{0, index}, [index](Program edited) {
                       edited.faults.erase(edited.faults.begin() + index);
                       return edited;
                     }});
  }
  return edits;
}

// Most anomalies that a race happens to show need no race, and a fixed order needs only one run.
Edits fix_order(const Program& program) {
  Edits edits;
  const std::uint32_t orders = requirements_of(program).races ? 16 : 0;
  for (std::uint32_t order = 0; order < orders; ++order)
    edits.push_back({{0, order}, [order](const Program& racing) { return in_fixed_order(racing, order); }});
  return edits;
}

Edits remove_clients(const Program& program) {
  std::vector<CommandPositions> by_client(program.clients.size());
  for (const CommandPosition place : joined(units_of(program))) by_client[place.client].push_back(place);
  return chunk_removals(by_client);
}

// A racing pipeline repeats a few commands, and each candidate takes many runs. So this removes all commands
// of one name, or all of one client's MULTIs and EXECs, and leaves the pipeline long enough to race.
Edits thin_out_race(const Program& program) {
  Edits edits;
  if (!requirements_of(program).races) return edits;
  std::map<std::string_view, CommandPositions> by_name;
  std::map<std::uint32_t, CommandPositions> brackets;  // By client.
  for (const CommandPositions& unit : units_of(program)) {
    for (const CommandPosition& place : unit) {
      const bool is_bracket = unit.size() > 1 && (&place == &unit.front() || &place == &unit.back());
      (is_bracket ? brackets[place.client] : by_name[command_at(program, place)[0]]).push_back(place);
    }
  }
  for (const auto& [name, places] : by_name) edits.push_back(removal({0, edits.size()}, places));
  for (const auto& [client, places] : brackets) edits.push_back(removal({1, client}, places));
  return edits;
}

// A pause is never shortened, as one that is just long enough here would be too short on a slower machine.
// Pauses stay if a client blocks, or asks for a time to live or an idle time: without them it would fail only
// now and then.
Edits remove_pauses_and_cuts(const Program& program) {
  const bool keeps_pauses = std::ranges::any_of(joined(units_of(program)), [&](CommandPosition place) {
    const Pipeline& pipeline = program.clients[place.client][place.pipeline];
    const CommandSpec* spec = find_command(command_at(program, place).args());
    return pipeline.detached ||
           (pipeline.pause_ms > 0 && spec != nullptr &&
            (spec->has(CommandSpec::reveals_deadline) || spec->has(CommandSpec::uses_clock)));
  });
  Edits edits;
  for (std::size_t client = 0; client < program.clients.size(); ++client) {
    for (std::size_t index = 0; index < program.clients[client].size(); ++index) {
      const auto reset = [&](auto member) {
        if (program.clients[client][index].*member == Pipeline().*member) return;
        edits.push_back({{client, index}, [=](Program edited) {
                           edited.clients[client][index].*member = Pipeline().*member;
                           return edited;
                         }});
      };
      if (!keeps_pauses) reset(&Pipeline::pause_ms);
      reset(&Pipeline::cut);
    }
  }
  return edits;
}

Edits remove_units(const Program& program) { return chunk_removals(units_of(program)); }

// Removes a transaction's MULTI and EXEC, or either of them, or some of what it queues.
Edits simplify_transactions(const Program& program) {
  Edits edits;
  std::vector<CommandPositions> queued;
  for (const CommandPositions& unit : units_of(program)) {
    if (unit.size() < 2) continue;
    const EditRank rank{0, edits.size()};
    edits.insert(edits.end(), {removal(rank, {unit.front(), unit.back()}), removal(rank, {unit.front()}),
                               removal(rank, {unit.back()})});
    for (std::size_t index = 1; index + 1 < unit.size(); ++index) queued.push_back({unit[index]});
  }
  std::ranges::move(chunk_removals(queued), std::back_inserter(edits));
  return edits;
}

Edits simplify_commands(const Program& program) {
  Edits edits;
  std::vector<Command> seen;
  for (const CommandPosition place : joined(units_of(program))) {
    const Command& command = command_at(program, place);
    if (std::ranges::count(seen, command) > 0) continue;
    seen.push_back(command);
    for (const std::vector<Command>& simpler : simpler_than(command)) {
      edits.push_back({{0, seen.size()},
                       [=](Program edited) { return replace_command(std::move(edited), command, simpler); }});
    }
  }
  return edits;
}

// Merges keys, and replaces long values by small numbers.
Edits simplify_arguments(const Program& program) {
  Edits edits;
  const auto replace = [&](const std::string& from, const std::string& to) {
    edits.push_back(
        {{0, edits.size()}, [=](Program edited) { return replace_argument(std::move(edited), from, to); }});
  };
  const auto keys = requirements_of(program).keys;
  // More keys or values than this are left only if their number matters.
  constexpr std::size_t distinct_max = 24;
  for (std::size_t i = 1; i < keys.size() && keys.size() <= distinct_max; ++i) replace(keys[i], keys[0]);

  std::set<std::string> values;
  for (const CommandPosition place : joined(units_of(program))) {
    const Args args = command_at(program, place).args();
    for (std::size_t i = 2; i < args.size(); ++i) values.emplace(args[i]);
  }
  if (values.size() > distinct_max) return edits;
  int unused = 1;
  while (values.contains(std::to_string(unused))) ++unused;
  for (const std::string& value : values) {
    const bool is_keyword = std::ranges::all_of(value, [](char c) { return c >= 'A' && c <= 'Z'; });
    const bool is_script = value.find(' ') != std::string::npos;
    const bool is_name = std::ranges::count(keys, value) > 0 ||
                         (!program.key_prefix.empty() && value.starts_with(program.key_prefix));
    if (value.size() > 2 && unused < 100 && !is_keyword && !is_script && !is_name)
      replace(value, std::to_string(unused));
  }
  return edits;
}

// A watcher or a subscriber stays apart, as a write is easier to follow when it is another client's.
Edits merge_clients(const Program& program) {
  Edits edits;
  if (has_concurrent_clients(program)) return edits;
  std::vector<bool> stays(program.clients.size());
  for (const CommandPosition place : joined(units_of(program))) {
    const CommandSpec* spec = find_command(command_at(program, place).args());
    if ((spec != nullptr && (spec->name == "WATCH" || spec->has(CommandSpec::changes_subscriptions))) ||
        program.clients[place.client][place.pipeline].detached)
      stays[place.client] = true;
  }
  const auto to = static_cast<std::size_t>(std::find(stays.begin(), stays.end(), false) - stays.begin());
  for (std::size_t from = to + 1; from < stays.size(); ++from) {
    if (!stays[from])
      edits.push_back(
          {{0, from}, [=](Program edited) { return with_clients_merged(std::move(edited), from, to); }});
  }
  return edits;
}

Edits split_pipelines(const Program& /*program*/) { return {{{}, unpipelined}}; }

// The kinds of one stage take turns until none of them applies. The later stages only make a case easier to
// read, so they do not lead back to the first.
struct EditKind {
  int stage;
  Edits (*list)(const Program&);
};
constexpr auto edit_kinds = std::to_array<EditKind>({
    {0, remove_faults},
    {0, fix_order},
    {0, remove_clients},
    {0, thin_out_race},
    {0, remove_pauses_and_cuts},
    {0, remove_units},
    {0, simplify_transactions},
    {0, simplify_commands},
    {1, simplify_arguments},
    {1, remove_units},
    {1, merge_clients},
    {2, split_pipelines},
});

// The edits of one kind whose ranks are from `first` up to but not including `end`.
struct EditRange {
  std::size_t kind = 0;
  EditRank first{0, 0};
  EditRank end{std::numeric_limits<int>::max(), 0};
};

// A node's edits start from the one that made it, and wrap around. Those before it have just been tried on
// its parent, and each try costs a run on a server.
std::vector<EditRange> edit_order_from(std::size_t kind, EditRank rank) {
  const int stage = edit_kinds.at(kind).stage;
  std::vector<EditRange> order = {{kind, rank}};
  for (std::size_t step = 1; step < edit_kinds.size(); ++step) {
    const std::size_t next = (kind + step) % edit_kinds.size();
    if (edit_kinds.at(next).stage == stage) order.push_back({next});
  }
  order.push_back({.kind = kind, .end = rank});
  for (std::size_t next = kind; next < edit_kinds.size(); ++next) {
    if (edit_kinds.at(next).stage > stage) order.push_back({next});
  }
  return order;
}

rc::Shrinkable<Program> tree_node(Program value, std::size_t kind, EditRank rank) {
  const auto program = std::make_shared<const Program>(std::move(value));
  const auto children_in = [program](const EditRange& range) {
    Edits edits = edit_kinds.at(range.kind).list(*program);
    std::erase_if(edits, [&](const Edit& edit) { return edit.rank < range.first || edit.rank >= range.end; });
    const auto child = [program, range](const Edit& edit) -> rc::Maybe<rc::Shrinkable<Program>> {
      Program edited = edit.apply(*program);
      if (edited.clients.empty() || edited == *program) return rc::Nothing;
      return tree_node(std::move(edited), range.kind, edit.rank);
    };
    return rc::seq::mapMaybe(rc::seq::fromContainer(std::move(edits)), child);
  };
  return rc::shrinkable::lambda(
      [program] { return *program; },
      [=] { return rc::seq::mapcat(rc::seq::fromContainer(edit_order_from(kind, rank)), children_in); });
}

}  // namespace
}  // namespace shrinking

rc::Shrinkable<Program> shrink_tree(Program program) {
  return shrinking::tree_node(std::move(program), 0, {});
}

}  // namespace redlin
