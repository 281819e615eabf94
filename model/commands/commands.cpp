#include "model/commands/commands.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "model/nondeterminism.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::model {
namespace {

struct TableRow {
  Reply (*run)(Context&, Args) = nullptr;
  bool expires = false;  // EXPIRE and its like, whose options came with Redis 7.0.
  bool ranks = false;    // ZRANK and ZREVRANK, whose option came with Redis 7.2.
};

std::vector<TableRow> build_table() {
  const auto specs = command_table();
  std::vector<TableRow> rows(specs.size());
  for (const auto family :
       {string_commands, lcs_commands, bit_commands, bitfield_commands, list_commands, hash_commands,
        set_commands, sorted_set_commands, sorted_range_commands, sorted_algebra_commands, key_commands,
        expiry_commands, database_commands, scan_commands, sort_commands, script_commands, function_commands,
        server_commands}) {
    for (const auto& [name, run] : family()) {
      const auto spec = std::ranges::find(specs, name, &CommandSpec::name);
      if (spec == specs.end()) throw std::logic_error("not in the command table: " + std::string(name));
      rows[command_index(*spec)] = {.run = run,
                                    .expires = name.ends_with("EXPIRE") || name.ends_with("EXPIREAT"),
                                    .ranks = name == "ZRANK" || name == "ZREVRANK"};
    }
  }
  return rows;
}

const TableRow& row_of(const CommandSpec& spec) {
  static const std::vector<TableRow> rows = build_table();
  return rows[command_index(spec)];
}

// Whether the server lacks the command. For a dialect that may, only an error can be the sign of it.
bool lacks_command(Context& context, const CommandSpec& spec, Args args) {
  if (context.caller == Caller::script && may_be_missing(*context.environment.settings, spec) &&
      failed_with(context, errors::unknown_in_script_phrase)) {
    return true;
  }
  const Tristate has = has_command(context.dialect, spec, args);
  if (has != Tristate::either) return has == Tristate::no;
  if (context.caller == Caller::script) return !context.holds(has, &spec);
  return context.caller == Caller::client && context.observed != nullptr && context.observed->is<Error>() &&
         context.choices.pick(2) == 1;
}

}  // namespace

Tristate has_command(const Dialect& dialect, const CommandSpec& spec, Args args) {
  const TableRow& row = row_of(spec);
  if (row.expires && args.size() > 3) return dialect.has_redis_7_options;
  if (row.ranks && args.size() > 3) return dialect.holds_on(quirk::rank_takes_withscore.holding);
  return dialect.holds_on(spec.releases);
}

bool may_be_missing(const Settings& settings, const CommandSpec& spec) {
  return !settings.missing_commands ||
         std::ranges::any_of(*settings.missing_commands, [&](std::string_view name) {
           return name == spec.name || name == spec.name.substr(0, spec.name.find(' '));
         });
}

Reply run_command(Context& context, const CommandSpec& spec, Args args) {
  const auto run = row_of(spec).run;
  if (run == nullptr) throw Unjudgeable{"the model does not cover " + std::string(spec.name)};
  if (!lacks_command(context, spec, args)) return run(context, args);
  const bool has_code =
      context.caller != Caller::script || context.holds(context.dialect.call_errors_keep_code);
  return has_code ? errors::unknown_command : ErrorText{"@user_script: 1: unknown command"};
}

std::optional<std::int64_t> timeout_ms(Args args) {
  const auto seconds = parse_long_double(timeout_argument(*find_command(args), args));
  if (!seconds) return std::nullopt;
  const long double ms = std::ceil(*seconds * 1000);
  if (ms < 0 || ms >= 0x1p63L) return std::nullopt;
  return static_cast<std::int64_t>(ms);
}

}  // namespace redlin::model
