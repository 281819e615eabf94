#include "harness/runner/scenario/key_namespace.h"

#include <fmt/core.h>
#include <boost/algorithm/string/erase.hpp>

#include "histories/format/files.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/requirements.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

constexpr std::size_t distinct_scripts_max = 1000;

Program program_of_one(const Command& command) { return {.clients = {{Pipeline{.commands = {command}}}}}; }

}  // namespace

std::optional<std::string> KeyNamespace::source_of(std::string_view sha1, const Interpreter& sender) {
  const std::scoped_lock lock(mutex_);
  const auto found = sources_by_sha1_.find(to_lower(sha1));
  return found != sources_by_sha1_.end() ? found->second : sender.script_with_sha1(sha1);
}

bool KeyNamespace::remember(std::string_view source) {
  auto sha1 = sha1_hex(source);
  const std::scoped_lock lock(mutex_);
  sources_by_sha1_.try_emplace(std::move(sha1), source);
  return sources_by_sha1_.size() <= distinct_scripts_max;
}

Command KeyNamespace::confine(const TaskRequest& request, std::string_view prefix,
                              const Interpreter& sender) {
  const Command& command = request.command;
  const auto refuse = [&](std::string_view what) {
    return InputError(sender.source().path(), static_cast<std::uint64_t>(request.line),
                      fmt::format("not safe on a server that redlin did not start: {}. Use --spawn", what));
  };
  // For an EVALSHA, a SCRIPT LOAD of its source is added, so that the source is analysed too.
  auto program = program_of_one(command);
  const auto* spec = find_command(command.args());
  const auto name = spec != nullptr && spec->accepts_count(command.size()) ? spec->name : "";
  if (name.starts_with("EVALSHA")) {
    if (const auto source = source_of(command[1], sender))
      program.clients[0][0].commands.push_back({"SCRIPT", "LOAD", *source});
  } else if (name.starts_with("EVAL") || name == "SCRIPT LOAD") {
    if (!remember(command[name == "SCRIPT LOAD" ? 2 : 1]))
      throw refuse("more than 1000 different scripts would fill its cache");
  }
  for (auto& each : program.clients[0][0].commands) each = with_key_prefix(each, prefix);
  program.key_prefix = prefix;
  const auto requirements = requirements_of(program);
  if (requirements.exclusive()) throw refuse(requirements.exclusive_because);
  if (requirements.databases.size() > 1) throw refuse("another database");
  return program.clients[0][0].commands[0];
}

Reply without_prefix(Reply reply, std::string_view prefix) {
  if (auto* bulk = std::get_if<Bulk>(&reply)) boost::erase_all(bulk->bytes, prefix);
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) item = without_prefix(std::move(item), prefix);
  }
  return reply;
}

}  // namespace redlin::scenario
