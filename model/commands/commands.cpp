#include "model/commands/commands.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::model {
namespace {

using CommandFunction = Reply (*)(Context&, Args);

// In the order of the command table, with null for a command that the model does not cover.
std::vector<CommandFunction> list_functions() {
  const auto specs = command_table();
  std::vector<CommandFunction> functions(specs.size());
  for (const auto family : {string_commands,       lcs_commands,
                            bit_commands,          bitfield_commands,
                            list_commands,         hash_commands,
                            set_commands,          sorted_set_commands,
                            sorted_range_commands, sorted_algebra_commands,
                            stream_entry_commands, stream_producer_commands,
                            stream_read_commands,  stream_group_commands,
                            stream_claim_commands, stream_info_commands,
                            key_commands,          expiry_commands,
                            database_commands,     random_member_commands,
                            scan_commands,         sort_commands,
                            script_commands,       function_commands,
                            server_commands,       channel_commands,
                            client_commands,       key_detail_commands,
                            field_expiry_commands, comparison_commands,
                            increx_commands}) {
    for (const auto& [name, run] : family()) {
      const auto spec = std::ranges::find(specs, name, &CommandSpec::name);
      if (spec == specs.end()) throw std::logic_error("not in the command table: " + std::string(name));
      functions[command_index(*spec)] = run;
    }
  }
  return functions;
}

// Whether the server lacks the command. If the dialect does not say, any error may be the sign of it.
bool lacks_command(Context& context, const CommandSpec& spec, Args args) {
  if (context.caller == Caller::script && may_be_missing(*context.environment.settings, spec) &&
      context.choose.fails_by_setting(errors::unknown_in_script_phrase)) {
    return true;
  }
  const Tristate has = has_command(context.dialect, spec, args);
  if (has != Tristate::either) return has == Tristate::no;
  if (context.caller == Caller::script) return !context.holds(has, &spec);
  return context.caller == Caller::client && context.choose.gives(is_error) && context.choices.pick(2) == 1;
}

}  // namespace

Tristate has_command(const Dialect& dialect, const CommandSpec& spec, Args args) {
  // EXPIRE and its like, and ZRANK, took exactly 3 arguments until they gained options.
  if (args.size() > 3 && spec.arity == -3) {
    if (spec.arguments.expiry_at != 0) return dialect.has_redis_7_options;
    if (spec.name == "ZRANK" || spec.name == "ZREVRANK")
      return dialect.holds_on(quirk::rank_takes_withscore.holding);
  }
  if (args.size() == 3 && spec.name.starts_with("COMMAND GETKEYS"))
    return dialect.holds_on(release::since_7_2);
  return dialect.holds_on(spec.releases);
}

bool may_be_missing(const Settings& settings, const CommandSpec& spec) {
  return !settings.missing_commands ||
         std::ranges::any_of(*settings.missing_commands, [&](std::string_view name) {
           return name == spec.name || name == spec.name.substr(0, spec.name.find(' '));
         });
}

Reply run_command(Context& context, const CommandSpec& spec, Args args) {
  static const std::vector<CommandFunction> functions = list_functions();
  const auto run = functions[command_index(spec)];
  if (context.choices.listener != nullptr) context.choices.listener->on_command(&spec, args);
  if (run == nullptr) throw Unjudgeable{"the model does not cover " + std::string(spec.name)};
  if (!lacks_command(context, spec, args))
    return waits(spec, args) && !timeout_ms(args) ? errors::bad_timeout : run(context, args);
  const bool has_code =
      context.caller != Caller::script || context.holds(context.dialect.call_errors_keep_code);
  return has_code ? errors::unknown_command : ErrorText{"@user_script: 1: unknown command"};
}

std::optional<std::int64_t> timeout_ms(Args args) {
  const CommandSpec& spec = *find_command(args);
  if (spec.arguments.has_block_option) {
    const auto ms = parse_integer(timeout_argument(spec, args));
    return ms >= 0 ? ms : std::nullopt;
  }
  const auto seconds = parse_long_double(timeout_argument(spec, args));
  if (!seconds) return std::nullopt;
  const long double ms = std::ceil(*seconds * 1000);
  if (ms < 0 || ms >= 0x1p63L) return std::nullopt;
  return static_cast<std::int64_t>(ms);
}

}  // namespace redlin::model
