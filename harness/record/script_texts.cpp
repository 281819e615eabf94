#include "harness/record/script_texts.h"

#include <vector>

#include "harness/targets/server/introspection.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/script_commands.h"
#include "protocol/text.h"

namespace redlin {

Command ScriptTexts::follow(Command command) {
  if (!is_warm_ || command.size() < 3) return command;
  if (const auto source = script_sent_by(command.args())) learn(*source);
  const bool runs = runs_by_digest(command.args());
  if (!runs && !(looks_cold_ && is_word(command[0], "SCRIPT") && is_word(command[1], "EXISTS")))
    return command;

  constexpr std::string_view no_digest = workload::scripts::unknown_sha1;
  std::vector<std::string_view> args(command.args().begin(), command.args().end());
  for (std::string_view& digest : runs ? std::span(args).subspan(1, 1) : std::span(args).subspan(2)) {
    if (digest.size() == no_digest.size() && !find_text(to_lower(digest))) digest = no_digest;
  }
  return looks_cold_ ? Command(Args(args)) : command;
}

void ScriptTexts::learn(std::string_view source) { lacking_.erase(*known_.insert(sha1_hex(source)).first); }

// Valkey shows a cached script. Redis cannot.
bool ScriptTexts::find_text(const std::string& digest) {
  if (known_.contains(digest)) return true;
  if (!lacking_.insert(digest).second || !server_shows_scripts_) return false;
  Reply shown;
  try {
    shown = server_.call({"SCRIPT", "SHOW", digest});
  } catch (const std::runtime_error&) {
    return server_shows_scripts_ = false;
  }
  server_shows_scripts_ = error_code_of(shown) != "ERR" && error_code_of(shown) != "NOPERM";
  if (!shown.is<Bulk>()) return false;
  history_.add_script(bulk_text(shown));
  learn(bulk_text(shown));
  return known_.contains(digest);
}

}  // namespace redlin
