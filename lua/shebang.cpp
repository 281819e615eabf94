#include "lua/shebang.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::lua {
namespace {

// Redis splits the line as it does an inline command. Empty if it cannot.
std::vector<std::string> shebang_words(std::string_view source) {
  RequestParser parser;
  try {
    parser.parse(source);
  } catch (const ProtocolError&) {
    return {};
  }
  return {parser.args().begin(), parser.args().end()};
}

std::optional<Error> read_flag_list(std::string_view list, ScriptFlags& flags) {
  for (std::size_t start = 0; !list.empty() && start <= list.size();) {
    const auto name = list.substr(start, list.find(',', start) - start);
    if (!add_flag(flags, name)) return Error{"ERR Unexpected flag in script shebang: " + printable(name)};
    start += name.size() + 1;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Error> read_shebang(Script& script) {
  constexpr std::string_view flags_option = "flags=";
  script.has_shebang = script.source.starts_with("#!");
  if (!script.has_shebang) return std::nullopt;
  const auto words = shebang_words(script.source);
  if (words.empty()) return Error{"ERR Invalid script shebang"};
  if (!is_word(words[0], "#!LUA"))
    return Error{"ERR Unexpected engine in script shebang: " + printable(words[0])};
  if (words[0] != "#!lua")
    script.portability = {.possibly = release::valkey_9_1, .surely = release::valkey_9_1};
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (!word.starts_with(flags_option)) return Error{"ERR Unknown lua shebang option: " + printable(word)};
    if (auto error = read_flag_list(word.substr(flags_option.size()), script.flags)) return error;
  }
  return std::nullopt;
}

std::optional<Error> read_shebang(Library& library) {
  constexpr std::string_view name_option = "NAME=";
  if (!library.source.starts_with("#!")) return Error{"ERR Missing library metadata"};
  const auto words = shebang_words(library.source);
  if (words.empty()) return Error{"ERR Invalid library metadata"};
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (!is_word(word.substr(0, name_option.size()), name_option)) {
      return Error{"ERR Invalid metadata value given: " + printable(word)};
    }
    library.name = word.substr(name_option.size());
  }
  if (words.size() == 1) return Error{"ERR Library name was not given"};
  if (words.size() > 2) return Error{"ERR Invalid metadata value, name argument was given multiple times"};
  if (!is_valid_name(library.name))
    return Error{"ERR Library names can only contain letters, numbers, or underscores(_)"};
  if (!is_word(words[0], "#!LUA"))
    return Error{"ERR Engine '" + printable(words[0].substr(2)) + "' not found"};
  return std::nullopt;
}

std::string_view after_shebang(std::string_view source) {
  return source.starts_with("#!") ? source.substr(std::min(source.find('\n'), source.size())) : source;
}

bool add_flag(ScriptFlags& flags, std::string_view name) {
  // In the order that FUNCTION LIST shows them.
  constexpr std::array<std::string_view, 5> known{"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                                  "allow-cross-slot-keys"};
  const auto rank = [&](std::string_view flag) { return std::ranges::find(known, flag); };
  if (rank(name) == known.end()) return false;
  const auto place = std::ranges::lower_bound(flags.names, rank(name), {}, rank);
  if (place == flags.names.end() || *place != name) flags.names.emplace(place, name);
  flags.no_writes |= name == known[0];
  return true;
}

bool is_valid_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) { return letter == '_' || std::isalnum(letter) != 0; };
  return !name.empty() && std::ranges::all_of(name, is_allowed);
}

}  // namespace redlin::lua
