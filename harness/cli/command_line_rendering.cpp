#include "harness/cli/command_line_rendering.h"

#include <span>

#include <fmt/core.h>

#include "harness/cli/options.h"
#include "harness/client/endpoint.h"
#include "harness/targets/server/passwords.h"

namespace redlin::cli {
namespace {

// As a shell word, with the environment's password in place of each one.
std::string spell_without(std::string_view text, std::span<const std::string> passwords) {
  for (const std::string& password : passwords) {
    const std::size_t at = text.find(password);
    if (at == std::string_view::npos) continue;
    return spell_without(text.substr(0, at), passwords) + "\"$REDLIN_PASSWORD\"" +
           spell_without(text.substr(at + password.size()), passwords);
  }
  return text.empty() ? "" : shell_word(text);
}

}  // namespace

std::string spell_option(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {} {}", name, shell_word(value));
}

std::string spell_bounds(const Arguments& arguments) {
  return spell_option("--crashes", arguments.crashes) + spell_option("--commands", arguments.commands) +
         spell_option("--stall", arguments.stall);
}

ReplayCommand replay_command_for(const Arguments& arguments) {
  std::string words;
  for (const std::string& target : arguments.targets)
    words += spell_option("--target", without_password(target));
  if (!arguments.spawn.empty())
    words += " --spawn " + spell_without(arguments.spawn, passwords_in(target_options(arguments)));
  words += spell_option("--bug", arguments.bug) + spell_option("--schedule", arguments.schedule) +
           spell_option("--dialect", arguments.dialect) + spell_option("--durability", arguments.durability) +
           spell_option("--patience", arguments.patience) + spell_option("--tls-ca", arguments.tls_ca) +
           spell_option("--tls-cert", arguments.tls_cert) + spell_option("--tls-key", arguments.tls_key) +
           spell_option("--tls-name", arguments.tls_name) +
           (arguments.tls_insecure ? " --tls-insecure" : "") +
           (arguments.assume_room ? " --assume-room" : "");
  return {shell_word(arguments.program), words};
}

}  // namespace redlin::cli
