#include "histories/workload/lua_state_changes.h"

#include <set>

#include "lua/shebang.h"
#include "lua/tokens.h"

namespace redlin {
namespace {

using lua::is_one_of;

class LuaStateCheck : lua::TokenReader {
 public:
  using TokenReader::TokenReader;

  bool finds_change() {
    for (std::size_t at = 0; at < token_count(); ++at) {
      if (text(at) == "local") note_locals(at + 1);
      if (is_name(at) && !is_one_of(text(at - 1), {".", ":"}) && !declared_at_.contains(at) &&
          changes_state(at))
        return true;
    }
    return false;
  }

 private:
  [[nodiscard]] bool is_name(std::size_t at) const { return token(at).kind == lua::Token::Kind::name; }

  void note_locals(std::size_t at) {
    if (text(at) == "function") ++at;
    for (bool more = true; more && is_name(at); at += 2) {
      locals_.insert(text(at));
      declared_at_.insert(at);
      more = text(at + 1) == ",";
    }
  }

  // Whether the variable that starts here is given a value, alone or in a list.
  [[nodiscard]] bool is_assigned(std::size_t at) const {
    if (text(at - 1) == "function") return true;
    for (++at;;) {
      if (text(at) == "[") {
        at = token(at).after;
      } else if (is_one_of(text(at), {".", ","}) && is_name(at + 1)) {
        at += 2;
      } else {
        return text(at) == "=";
      }
    }
  }

  // Whether the innermost bracket around it is a brace, in which `name = value` only names a field.
  [[nodiscard]] bool names_field(std::size_t at) const {
    if (text(at + 1) != "=" || !is_one_of(text(at - 1), {"{", ",", ";"})) return false;
    for (std::size_t open = at; open-- > 0;) {
      if (text(open) == "function") return false;
      if (token(open).after > at) return text(open) == "{";
    }
    return false;
  }

  [[nodiscard]] bool changes_state(std::size_t at) const {
    const std::string_view name = text(at);
    if (names_field(at)) return false;
    if (is_one_of(name, {"collectgarbage", "getmetatable", "newproxy"})) return true;
    // A library that is named in any other way than `library.member` could be changed through an alias.
    if (is_one_of(name,
                  {"cjson", "math", "string", "table", "bit", "struct", "cmsgpack", "coroutine", "redis"})) {
      const std::string_view member = text(at + 2);
      if (text(at + 1) != ".") return !locals_.contains(name) || is_one_of(name, {"cjson", "math"});
      return is_assigned(at) || (name == "math" && member == "randomseed") ||
             (name == "cjson" && !is_one_of(member, {"encode", "decode", "null"}));
    }
    return is_one_of(name,
                     {"assert", "error", "ipairs", "next", "pairs", "pcall", "rawequal", "rawget", "rawset",
                      "select", "setmetatable", "tonumber", "tostring", "type", "unpack", "xpcall"}) &&
           !locals_.contains(name) && is_assigned(at);
  }

  std::set<std::string_view> locals_;
  std::set<std::size_t> declared_at_;
};

}  // namespace

bool may_change_lua_state(std::string_view source) {
  auto tokens = lua::tokenize(lua::after_shebang(source));
  return !tokens || LuaStateCheck(std::move(*tokens)).finds_change();
}

}  // namespace redlin
