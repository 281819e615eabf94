#include "explore/environment_reads.h"

#include <algorithm>

#include "lua/shebang.h"
#include "lua/tokens.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

using lua::is_one_of;

void add_ttl_step(EnvironmentReads& reads, std::int64_t step_ms) {
  reads.ttl_step_ms = std::min(step_ms, reads.ttl_step_ms.value_or(step_ms));
}

void add_option(EnvironmentReads& reads, std::string_view word) {
  if (expiry_option_unit(word).value_or(TimeUnit{}).is_date) reads.date = to_upper(word);
}

void add_command(EnvironmentReads& reads, const CommandSpec* spec) {
  if (spec == nullptr) return;
  const ArgumentLayout& layout = spec->arguments;
  if (layout.unit.is_date || spec->name == "TIME") {
    reads.date = spec->name;
  } else if (layout.unit.ms != 0 && layout.expiry_at == 0) {
    add_ttl_step(reads, layout.unit.ms);
  }
  if (spec->has(CommandSpec::unspecified)) reads.arbitrary_reply = spec->name;
}

void add_name(EnvironmentReads& reads, std::string_view word) {
  add_command(reads, find_command({&word, 1}));
}

// True if the source does not spell out the name of each command, so that any string may be one.
bool add_script(EnvironmentReads& reads, std::string_view source) {
  auto tokens = lua::tokenize(lua::after_shebang(source));
  if (!tokens) return false;
  const lua::TokenReader reader(std::move(*tokens));
  const auto is_string = [&](std::size_t at) { return reader.token(at).kind == lua::Token::Kind::string; };
  const auto is_call = [&](std::size_t at) {
    return is_one_of(reader.text(at), {"call", "pcall"}) && reader.text(at - 1) == ".";
  };
  bool computes_commands = false;
  for (std::size_t at = 0; at < reader.token_count(); ++at)
    computes_commands |= is_call(at) && (reader.text(at + 1) != "(" || !is_string(at + 2));
  for (std::size_t at = 0; at < reader.token_count(); ++at) {
    if (!is_string(at)) continue;
    const std::string_view quoted = reader.text(at);
    const std::size_t quote_size = quoted[0] == '[' ? quoted.find('[', 1) + 1 : 1;
    const std::string_view word = quoted.substr(quote_size, quoted.size() - (2 * quote_size));
    add_option(reads, word);
    if (computes_commands || is_call(at - 2)) add_name(reads, word);
  }
  return computes_commands;
}

}  // namespace

EnvironmentReads EnvironmentReadFinder::reads_of(const Command& command) {
  EnvironmentReads reads;
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || !spec->accepts_count(command.size())) return reads;
  add_command(reads, spec);
  if (spec->arguments.expiry_option_from != 0) {
    for (const std::string_view word : command.args().subspan(2)) add_option(reads, word);
  }
  const bool is_eval = is_one_of(spec->name, {"EVAL", "EVAL_RO"});
  if (is_eval || is_one_of(spec->name, {"SCRIPT LOAD", "FUNCTION LOAD"}))
    scripts_compute_commands_ |= add_script(of_scripts_, is_eval ? command[1] : command.args().back());
  if (!spec->has(CommandSpec::runs_script)) return reads;
  if (!is_eval) reads = of_scripts_;
  if (is_eval ? add_script(reads, command[1]) : scripts_compute_commands_) {
    for (const std::string_view word : command.args().subspan(2)) {
      add_name(reads, word);
      add_option(reads, word);
    }
  }
  return reads;
}

}  // namespace redlin::scenario
