#include "histories/workload/key_prefix.h"

#include <algorithm>

#include "histories/workload/requirements.h"

namespace redlin {
namespace {

Command replace_prefix(const Command& command, std::string_view old_prefix, std::string_view new_prefix) {
  const auto has_prefix = [&](std::string_view arg) { return arg.starts_with(old_prefix); };
  if (command.size() < 2 || std::ranges::none_of(command.args().subspan(1), has_prefix)) return command;
  std::vector<std::string> args(command.args().begin(), command.args().end());
  for (auto& arg : std::span(args).subspan(1)) {
    if (has_prefix(arg)) arg.replace(0, old_prefix.size(), new_prefix);
  }
  return Command(args);
}

}  // namespace

Args channel_arguments(const CommandSpec& spec, Args args) {
  if (spec.family != Family::pubsub || args.size() < 2) return {};
  if (spec.has(CommandSpec::publishes)) return args.subspan(1, 1);
  return args.subspan(spec.has(CommandSpec::changes_subscriptions) ? 1 : 2);
}

Command with_key_prefix(const Command& command, std::string_view prefix) {
  const auto* spec = find_command(command.args());
  if (spec == nullptr) return command;
  std::vector<std::string> args(command.args().begin(), command.args().end());
  for (const auto use : key_uses(*spec, command.args())) args[use.position].insert(0, prefix);
  for (const auto& channel : channel_arguments(*spec, command.args()))
    args[&channel - command.args().data()].insert(0, prefix);
  return Command(args);
}

Program with_key_prefix(const Program& program, std::string_view key_prefix) {
  Program moved = program;
  moved.key_prefix = key_prefix;
  const bool had_prefix = !program.key_prefix.empty();
  for (auto& pipelines : moved.clients) {
    for (auto& pipeline : pipelines) {
      for (auto& command : pipeline.commands) {
        command = had_prefix ? replace_prefix(command, program.key_prefix, key_prefix)
                             : with_key_prefix(command, key_prefix);
      }
    }
  }
  // Its scripts or patterns would still spell the old names, and alone on a server it needs no prefix.
  return !had_prefix && requirements_of(moved).exclusive() ? program : moved;
}

}  // namespace redlin
