// Proves what it can of a script from its tokens. Every rule accepts a few plain shapes and nothing else.
//
// A command reaches the host only through the global `redis`. If that name appears only as redis.call('NAME',
// ...) and its like, and nothing can reach a global by another way, then every call is visible in the source.
// A key is declared if it is written KEYS[...], or is a variable that is only ever given such a value,
// provided that nothing can change KEYS.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "lua/sandbox.h"
#include "lua/shebang.h"
#include "lua/tokens.h"

namespace redlin {
namespace {

using lua::is_one_of;
using lua::Token;
using TokenKind = Token::Kind;

// Whether a command keeps to the keys that it names, in the selected database.
bool keeps_to_its_keys(const CommandSpec& spec) {
  if (spec.family == Family::server) return is_one_of(spec.name, {"TIME", "PUBLISH"});
  return !spec.has(CommandSpec::whole_database) && !is_container(spec) &&
         !spec.has(CommandSpec::reaches_further);
}

class ScriptAnalysis : lua::TokenReader {
 public:
  explicit ScriptAnalysis(std::vector<Token> tokens) : TokenReader(std::move(tokens)) {}

  ScriptFootprint run() {
    mark_assigned_names();
    for (std::size_t at = 0; at < token_count(); ++at) note_binding(at);
    for (std::size_t at = 0; at < token_count(); ++at) {
      // Other ways to the globals.
      if (is_one_of(text(at), {"_G", "getfenv", "setfenv", "load", "loadstring", "server"}) && !is_field(at))
        return {};
      if (text(at) == "KEYS" && !only_reads_keys(at)) proved_.only_declared_keys = false;
      if (text(at) == "redis" && !examine_redis(at)) return {};
    }
    return proved_;
  }

 private:
  // A part of a list, from its first token to the one after its last.
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  [[nodiscard]] bool is_name(std::size_t at) const { return token(at).kind == TokenKind::name; }
  [[nodiscard]] bool is_field(std::size_t at) const { return is_one_of(text(at - 1), {".", ":"}); }
  [[nodiscard]] bool reads(std::size_t at, std::initializer_list<std::string_view> texts) const {
    return std::ranges::all_of(texts, [&](auto expected) { return text(at++) == expected; });
  }

  // Finds the positions from which the tokens could be the rest of a list of variables, up to its "=".
  void mark_assigned_names() {
    leads_to_assignment_.assign(token_count() + 1, false);
    for (auto at = token_count(); at-- > 0;) {
      const bool in_list = is_one_of(text(at), {",", ".", ":", "(", "[", "{"}) ||
                           token(at).kind == TokenKind::string ||
                           (is_name(at) && is_one_of(text(at - 1), {",", ".", ":"}));
      leads_to_assignment_[at] = text(at) == "=" || (in_list && leads_to_assignment_[token(at).after]);
    }
  }
  // Whether the variable that ends before `at` might be assigned to.
  [[nodiscard]] bool is_assigned_before(std::size_t at) const {
    return is_one_of(text(at), {"=", ","}) && leads_to_assignment_[at];
  }

  void bind(std::size_t at, bool to_key) {
    auto& always = always_a_key_.try_emplace(text(at), true).first->second;
    always = always && to_key;
    is_declared_[at] = true;
  }

  // The position after KEYS[...], or 0.
  [[nodiscard]] std::size_t after_key_element(std::size_t at) const {
    return reads(at, {"KEYS", "["}) ? token(at + 1).after : 0;
  }

  // Whether an expression that has come to `at` must end there.
  [[nodiscard]] bool ends_expression(std::size_t at) const {
    const auto kind = token(at).kind;
    return kind == TokenKind::name || kind == TokenKind::end || is_one_of(text(at), {",", ";"}) ||
           (kind == TokenKind::keyword && !is_one_of(text(at), {"and", "or"}));
  }

  // local a, b = KEYS[1], KEYS[2]. Keys count up to the first value that is something else.
  void note_locals(std::size_t first) {
    auto last = first;
    while (text(last + 1) == ",") last += 2;
    auto value = text(last + 1) == "=" ? last + 2 : 0;
    for (auto at = first; at <= last && is_name(at); at += 2) {
      const auto end = value == 0 ? 0 : after_key_element(value);
      bind(at, end != 0 && ends_expression(end));
      value = end != 0 && text(end) == "," ? end + 1 : 0;
    }
  }

  void note_binding(std::size_t at) {
    if (text(at) == "local") {
      note_locals(at + 1);
    } else if (text(at) == "for") {
      for (auto name = at + 1; is_name(name); name += 2) {
        bind(name, name == at + 3 && reads(name + 1, {"in", "ipairs", "(", "KEYS", ")", "do"}));
        if (text(name + 1) != ",") break;
      }
    } else if (text(at) == "function") {
      // Its name and its parameters.
      while (is_name(++at) || is_one_of(text(at), {".", ":", "(", ",", "..."})) {
        if (is_name(at)) bind(at, false);
      }
    } else if (is_name(at) && !is_declared_[at] && !is_field(at) && is_assigned_before(at + 1)) {
      bind(at, false);
    }
  }

  [[nodiscard]] bool is_builtin(std::size_t at) const {
    return !is_field(at) && !always_a_key_.contains(text(at));
  }

  [[nodiscard]] bool unpacks_keys(std::size_t at) const {
    return reads(at, {"unpack", "(", "KEYS"}) && is_one_of(text(at + 3), {")", ","}) && is_builtin(at);
  }

  [[nodiscard]] bool only_reads_keys(std::size_t at) const {
    if (always_a_key_.contains("KEYS")) return false;
    if (text(at + 1) == "[") return !is_assigned_before(after_key_element(at));
    return text(at - 1) == "#" || unpacks_keys(at - 2) ||
           (reads(at - 3, {"in", "ipairs", "(", "KEYS", ")", "do"}) && is_builtin(at - 2));
  }

  [[nodiscard]] bool is_declared_key(Range argument) const {
    const auto [begin, end] = argument;
    if (after_key_element(begin) == end) return true;
    if (unpacks_keys(begin)) return token(begin + 1).after == end;
    // Outside its scope the name is a global, and only one of those is a string. A method has a hidden
    // `self`.
    const auto found = always_a_key_.find(text(begin));
    return end == begin + 1 && found != always_a_key_.end() && found->second &&
           !is_one_of(text(begin), {"_VERSION", "self"});
  }

  // Nothing if one of them holds a function, whose own commas are not in brackets.
  [[nodiscard]] std::optional<std::vector<Range>> split_arguments(std::size_t parenthesis) const {
    std::vector<Range> arguments;
    const auto close = token(parenthesis).after - 1;
    auto begin = parenthesis + 1;
    for (auto at = begin; at <= close; at = token(at).after) {
      if (text(at) == "function") return std::nullopt;
      if (text(at) == "," || at == close) arguments.push_back({std::exchange(begin, at + 1), at});
    }
    return arguments;
  }

  // The value of a plain string or number, or else "?".
  [[nodiscard]] std::string_view literal(Range argument) const {
    const auto written = text(argument.begin);
    if (argument.end != argument.begin + 1) return "?";
    if (token(argument.begin).kind == TokenKind::number) return written;
    const bool plain = (written.starts_with('"') || written.starts_with('\'')) &&
                       written.find('\\') == std::string_view::npos;
    return plain ? written.substr(1, written.size() - 2) : "?";
  }

  // A call or "..." in the last place may give any number of values.
  [[nodiscard]] bool may_give_many(Range last) const {
    return !is_name(last.end - 1) &&
           is_one_of(text(last.end - 1).substr(0, 1), {")", "}", ".", "'", "\"", "["}) &&
           literal(last) == "?";
  }

  [[nodiscard]] bool may_give_deadline(const CommandSpec& spec, const std::vector<Range>& arguments) const {
    if (spec.name == "SET") return arguments.size() > 4 || may_give_many(arguments.back());
    return spec.has(CommandSpec::sets_deadline) || spec.has(CommandSpec::moves_deadline);
  }

  [[nodiscard]] bool names_only_declared_keys(const CommandSpec& spec, std::vector<Range> arguments) const {
    // Four more values are enough to tell whether any of them could be a key.
    const auto last = arguments.back();
    if (may_give_many(last)) {
      arguments.insert(arguments.end(), 4, last);
      if (spec.keys.count_at != 0) return false;
    }
    std::vector<std::string_view> values;
    values.reserve(arguments.size());
    for (const auto argument : arguments) values.push_back(literal(argument));
    const auto uses = key_uses(spec, values);
    // A count that could not be read names no keys.
    if (spec.keys.count_at != 0 && uses.size() <= spec.keys.first) return false;
    return std::ranges::all_of(uses, [&](KeyUse use) { return is_declared_key(arguments[use.position]); });
  }

  // False if this use of `redis` might hide a call.
  bool examine_redis(std::size_t at) {
    if (text(at + 1) != ".") return false;
    if (!is_one_of(text(at + 2), {"call", "pcall"})) return true;
    const auto arguments = text(at + 3) == "(" ? split_arguments(at + 3) : std::nullopt;
    if (!arguments) return false;
    const auto name = literal(arguments->front());
    const Args command(&name, 1);
    const auto* spec = find_command(command);
    // A name that we do not know may be a module's.
    if (spec == nullptr || is_unmodelled(command)) return false;
    if (spec->has(CommandSpec::no_script) && !spec->has(CommandSpec::blocking)) return true;
    if (spec->has(CommandSpec::writes) || is_container(*spec)) proved_.writes_nothing = false;
    if (may_give_deadline(*spec, *arguments)) proved_.sets_no_deadline = false;
    if (!keeps_to_its_keys(*spec) || !names_only_declared_keys(*spec, *arguments))
      proved_.only_declared_keys = false;
    return true;
  }

  std::vector<bool> leads_to_assignment_;
  std::vector<bool> is_declared_ = std::vector<bool>(token_count());
  std::unordered_map<std::string_view, bool> always_a_key_;  // For each name that is ever bound.
  ScriptFootprint proved_{.only_declared_keys = true, .writes_nothing = true, .sets_no_deadline = true};
};

}  // namespace

ScriptFootprint analyze_script(std::string_view source) {
  auto tokens = lua::tokenize(lua::after_shebang(source));
  auto footprint = tokens ? ScriptAnalysis(std::move(*tokens)).run() : ScriptFootprint();
  Script header{.source = std::string(source.substr(0, source.find('\n') + 1))};
  if (!lua::read_shebang(header) && header.flags.no_writes) footprint.writes_nothing = true;
  return footprint;
}

}  // namespace redlin
