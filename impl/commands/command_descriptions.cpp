// What the server says about its commands: COMMAND, and each container's HELP.
#include <string_view>
#include <vector>

#include "impl/commands/call.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

std::vector<const CommandSpec*> top_level_commands() {
  std::vector<const CommandSpec*> specs;
  for (const CommandSpec& spec : command_table()) {
    if (spec.name.find(' ') == std::string_view::npos && is_served(spec)) specs.push_back(&spec);
  }
  return specs;
}

void describe_command(Output& out, const CommandSpec* spec) {
  if (spec == nullptr || !is_served(*spec)) return out.null();
  std::vector<std::string_view> flags;
  if (spec->has(CommandSpec::writes)) flags.emplace_back("write");
  if (!spec->has(CommandSpec::writes) && spec->keys.has_any()) flags.emplace_back("readonly");
  if (spec->has(CommandSpec::no_script)) flags.emplace_back("noscript");
  if (spec->has(CommandSpec::blocking)) flags.emplace_back("blocking");
  if (spec->family == Family::pubsub) flags.emplace_back("pubsub");
  if (spec->keys.count_at != 0 || spec->keys.follows_streams) flags.emplace_back("movablekeys");
  out.array(10);
  out.bulk(to_lower(spec->name));
  out.integer(spec->arity);
  out.set(flags.size());
  for (const std::string_view flag : flags) out.status(flag);
  out.integer(spec->keys.first);
  out.integer(spec->keys.last);
  out.integer(spec->keys.first == 0 ? 0 : spec->keys.step);
  // No ACL categories, tips, key specifications or subcommands.
  for (int i = 0; i < 4; ++i) out.array(0);
}

// COMMAND, and COMMAND INFO.
void command_info(const HandlerCall& call) {
  auto specs = call.args.size() > 2 ? std::vector<const CommandSpec*>() : top_level_commands();
  for (std::size_t i = 2; i < call.args.size(); ++i) specs.push_back(find_command(call.args.subspan(i, 1)));
  call.out.array(specs.size());
  for (const CommandSpec* spec : specs) describe_command(call.out, spec);
}

void command_list(const HandlerCall& call) {
  if (call.args.size() > 2) return call.out.error("ERR COMMAND LIST takes no filter here");
  const auto specs = top_level_commands();
  call.out.array(specs.size());
  for (const CommandSpec* spec : specs) call.out.bulk(to_lower(spec->name));
}

template <bool with_flags>
void command_getkeys(const HandlerCall& call) {
  const Args args = call.args.subspan(2);
  const CommandSpec* spec = find_command(args);
  if (spec == nullptr) return call.out.error("ERR Invalid command specified");
  if (!spec->accepts_count(args.size()))
    return call.out.error("ERR Invalid number of arguments specified for command");
  const KeyUses uses = key_uses(*spec, args);
  if (uses.empty() && !spec->has(CommandSpec::runs_script))
    return call.out.error("ERR The command has no key arguments");
  call.out.array(uses.size());
  for (const KeyUse use : uses) {
    if (with_flags) call.out.array(2);
    call.out.bulk(args[use.position]);
    if (!with_flags) continue;
    call.out.set(1);
    call.out.status(use.may_write ? "RW" : "RO");
  }
}

// The names of the container's subcommands.
void container_help(const HandlerCall& call) {
  const std::string_view prefix = call.spec.name.substr(0, call.spec.name.find(' ') + 1);
  std::vector<std::string_view> names;
  for (const CommandSpec& spec : command_table()) {
    if (spec.name.starts_with(prefix) && is_served(spec)) names.push_back(spec.name);
  }
  call.out.array(names.size());
  for (const std::string_view name : names) call.out.status(name);
}

}  // namespace

Bindings command_description_commands() {
  Bindings bindings{
      {"COMMAND", command_info},
      {"COMMAND INFO", command_info},
      {"COMMAND COUNT", [](const HandlerCall& call) { call.out.count(top_level_commands().size()); }},
      {"COMMAND LIST", command_list},
      {"COMMAND GETKEYS", command_getkeys<false>},
      {"COMMAND GETKEYSANDFLAGS", command_getkeys<true>},
      // No command is documented. Redis never refuses this, and redis-cli sends it unasked.
      {"COMMAND DOCS", [](const HandlerCall& call) { call.out.map(0); }},
  };
  for (const CommandSpec& spec : command_table()) {
    if (spec.name.ends_with(" HELP")) bindings.push_back({spec.name, container_help});
  }
  return bindings;
}

}  // namespace redlin::impl
