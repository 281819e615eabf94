#include "harness/cli/command_line_rendering.h"

#include <span>

#include <fmt/core.h>

#include "harness/cli/shared_options.h"
#include "harness/client/endpoint.h"
#include "harness/targets/server/password_finder.h"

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

std::string render_option(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {} {}", name, shell_word(value));
}

std::string render_bounds(const Arguments& arguments) {
  return render_option("--crashes", arguments.crashes) + render_option("--commands", arguments.commands) +
         render_option("--stall", arguments.stall);
}

ReplayCommand replay_command_for(const Arguments& arguments) {
  std::string words;
  for (const std::string& target : arguments.targets)
    words += render_option("--target", without_password(target));
  if (!arguments.spawn.empty())
    words += " --spawn " + spell_without(arguments.spawn, passwords_in(target_options(arguments)));
  words +=
      render_option("--bug", arguments.bug) + render_option("--schedule", arguments.schedule) +
      render_option("--dialect", arguments.dialect) + render_option("--durability", arguments.durability) +
      render_option("--patience", arguments.patience) + render_option("--tls-ca", arguments.tls_ca) +
      render_option("--tls-cert", arguments.tls_cert) + render_option("--tls-key", arguments.tls_key) +
      render_option("--tls-name", arguments.tls_name) + (arguments.tls_insecure ? " --tls-insecure" : "") +
      (arguments.assume_room ? " --assume-room" : "");
  return {shell_word(arguments.program), words};
}

}  // namespace redlin::cli
