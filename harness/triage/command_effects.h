// What each command of a program does when the model runs the program in a fixed order. That gives the
// command's role, and so says which others could stand in for it (stand_ins.h).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "histories/workload/program_edits.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"
#include "protocol/reply.h"

namespace redlin {

struct KeyOutcome {
  std::string name;
  std::string type_before;  // As TYPE answers it.
  std::string type;
  std::vector<std::string> items;  // As the type's plainest write takes them.
  std::int64_t ttl_ms = -1;
  std::vector<std::pair<std::string, std::int64_t>> field_ttls_ms;  // Of the fields that have a deadline.
  bool lost_field_deadline = false;
  bool may_write = false;
  bool is_source = false;  // It is named as a key that is only read, and perhaps as a written one too.
  bool touched = false;    // A watcher would abort.
};

struct CommandEffect {
  shrinking::CommandPosition place;
  // If it is sent through a script that only passes it on, that script.
  std::optional<workload::PassThroughScript> script;
  Command command;
  const CommandSpec* spec = nullptr;
  bool queued = false;
  bool in_resp3 = false;       // Its client has chosen that, though `reply` is as in RESP2.
  std::optional<Reply> reply;  // Absent if it blocks, or if the model cannot run it.
  std::vector<KeyOutcome> keys;
  std::vector<Command> calls;  // Those that it makes, if it runs a script.

  [[nodiscard]] bool has(CommandSpec::Flag flag) const { return spec != nullptr && spec->has(flag); }
};

// In the order of shrinking::units_by_effect(), without the commands that control a transaction. A queued
// command runs at once.
std::vector<CommandEffect> effects_of(const Program& program, const Dialect& dialect);

}  // namespace redlin
