// Whatever the arguments, the model allows each reply of the engine. The input is one command a line, with
// its words between spaces.

#include <algorithm>
#include <string>
#include <vector>

#include "impl/engine.h"
#include "model/server.h"
#include "protocol/command_table.h"
#include "protocol/text.h"
#include "tests/fuzz/fuzz_target.h"

namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(text.substr(begin, end - begin));
  }
  return pieces;
}

// Leaves out what rightly takes long: waiting, a user's script, and a value or a reply of many megabytes.
bool is_quick(redlin::Args args) {
  using redlin::CommandSpec;
  const auto* spec = redlin::find_command(args);
  if (spec == nullptr) return !redlin::is_unmodelled(args);
  if (spec->has(CommandSpec::blocking) || spec->family == redlin::Family::script) return false;
  const bool grows =
      spec->family == redlin::Family::bit || spec->has(CommandSpec::random) || spec->name == "SETRANGE";
  return !grows || std::none_of(args.begin() + 1, args.end(), [](std::string_view word) {
    const auto number = redlin::parse_integer(word.substr(word.starts_with('#') ? 1 : 0)).value_or(0);
    return number > 9999 || number < -9999;
  });
}

}  // namespace

void fuzz(std::string_view input) {
  constexpr std::int64_t now_ms = 1'700'000'000'000;
  redlin::impl::Engine engine({.clock_ms = [] { return now_ms; }});
  redlin::impl::Session session(engine);
  redlin::model::Server model(redlin::dialect_of(redlin::impl::server_name), 0, now_ms * 1'000'000);
  for (const auto line : split(input, '\n')) {
    const auto words = split(line, ' ');
    if (redlin::is_word(words[0], "QUIT")) return;  // No server reads what follows it.
    if (!is_quick(words)) continue;
    const redlin::Command command{redlin::Args(words)};
    const auto reply = session.execute(command).value();
    try {
      const auto allowed = model.execute(0, command, &reply).value();
      require(redlin::equivalent(reply, allowed), redlin::show_command(words) + ": the model's " +
                                                      redlin::show_reply(allowed) + " is the engine's " +
                                                      redlin::show_reply(reply));
    } catch (const redlin::model::Unjudgeable&) {
      return;
    }
  }
}
