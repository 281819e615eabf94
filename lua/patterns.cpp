// Lua's string patterns and string.rep. The stock ones can run for years without reaching a hook.
#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <string>
#include <utility>

#include "lua/libraries.h"
#include "lua/runtime.h"

namespace redlin::lua {
namespace {

constexpr std::size_t no_match = std::string_view::npos;

// Whether `letter` is in the class that follows a '%'.
bool in_named_class(unsigned char name, unsigned char letter) {
  constexpr std::string_view names = "acdlpsuwxz";
  constexpr std::array<int (*)(int), names.size()> tests{
      isalpha, iscntrl, isdigit, islower,  ispunct,
      isspace, isupper, isalnum, isxdigit, [](int byte) { return byte == 0 ? 1 : 0; }};
  const auto found = names.find(static_cast<char>(std::tolower(name)));
  if (found == std::string_view::npos) return name == letter;
  return (tests[found](letter) != 0) == (std::islower(name) != 0);
}

// `set` is what stands between the brackets.
bool in_set(std::string_view set, unsigned char letter) {
  const bool negated = set.starts_with('^');
  const auto byte_at = [&](std::size_t i) { return static_cast<unsigned char>(set[i]); };
  for (std::size_t i = negated ? 1 : 0; i < set.size(); ++i) {
    if (set[i] == '%' && i + 1 < set.size()) {
      if (in_named_class(byte_at(++i), letter)) return !negated;
    } else if (i + 2 < set.size() && set[i + 1] == '-') {
      if (byte_at(i) <= letter && letter <= byte_at(i + 2)) return !negated;
      i += 2;
    } else if (byte_at(i) == letter) {
      return !negated;
    }
  }
  return negated;
}

// A backtracking matcher that charges each step.
class Matcher {
 public:
  // A pattern ends at its first zero byte in Lua 5.1.
  Matcher(lua_State* lua, std::string_view text, std::string_view pattern)
      : lua_(lua), runtime_(Runtime::of(lua)), text_(text), pattern_(pattern.substr(0, pattern.find('\0'))) {}

  // Takes a leading '^' off the pattern.
  bool take_anchor() {
    const bool anchored = pattern_.starts_with('^');
    if (anchored) pattern_.remove_prefix(1);
    return anchored;
  }

  // The end of the match that begins at `start`, or no_match.
  std::size_t match_at(std::size_t start) {
    count_ = 0;
    const auto end = match(start, pattern_, 0);
    if (end != no_match) whole_ = text_.substr(start, end - start);
    return end;
  }

  [[nodiscard]] std::string_view whole() const { return whole_; }
  [[nodiscard]] bool has_captures() const { return count_ > 0; }

  // With no captures in the pattern, the whole match is the first.
  void push_capture(std::size_t index) const {
    if (index >= std::max<std::size_t>(count_, 1)) raise(lua_, "invalid capture index");
    const auto& capture = captures_[index];
    if (count_ == 0) {
      push(lua_, whole_);
    } else if (capture.is_position) {
      lua_pushinteger(lua_, static_cast<lua_Integer>(capture.start + 1));
    } else {
      if (capture.end == no_match) raise(lua_, "unfinished capture");
      push(lua_, text_.substr(capture.start, capture.end - capture.start));
    }
  }

  [[nodiscard]] int push_captures() const {
    const auto count = std::max<std::size_t>(count_, 1);
    luaL_checkstack(lua_, static_cast<int>(count), "too many captures");
    for (std::size_t i = 0; i < count; ++i) push_capture(i);
    return static_cast<int>(count);
  }

 private:
  struct Capture {
    std::size_t start;
    std::size_t end;  // no_match while it is open.
    bool is_position;
  };
  static constexpr int depth_max = 200;

  std::size_t match(std::size_t at, std::string_view pattern, int depth) {
    if (depth > depth_max) runtime_.stop(lua_, "used a pattern with more than 200 captures and repetitions");
    while (at != no_match) {
      runtime_.charge(lua_, 1);
      if (pattern.empty()) break;
      if (pattern[0] == '(') return open_capture(at, pattern.substr(1), depth + 1);
      if (pattern[0] == ')') return close_capture(at, pattern.substr(1), depth + 1);
      if (pattern == "$") return at == text_.size() ? at : no_match;
      if (pattern.starts_with("%b")) {
        at = match_balanced(at, pattern);
      } else if (pattern.starts_with("%f")) {
        at = match_frontier(at, pattern);
      } else if (pattern.size() > 1 && pattern[0] == '%' && pattern[1] >= '0' && pattern[1] <= '9') {
        at = match_earlier_capture(at, pattern);
      } else {
        const auto item = take_item(pattern);
        if (!pattern.empty() && std::string_view("?*+-").find(pattern[0]) != std::string_view::npos) {
          return match_repeated(at, item, pattern, depth + 1);
        }
        at = item_matches(item, at) ? at + 1 : no_match;
      }
    }
    return at;
  }

  // Takes what matches one character: a letter, a class or a set.
  std::string_view take_item(std::string_view& pattern) const {
    std::size_t size = 1;
    if (pattern[0] == '%' && ++size > pattern.size()) raise(lua_, "malformed pattern (ends with '%')");
    if (pattern[0] == '[') {
      if (pattern.starts_with("[^")) ++size;
      const auto first = size;  // A ']' here is a member.
      while (size < pattern.size() && (size == first || pattern[size] != ']'))
        size += pattern[size] == '%' ? 2 : 1;
      if (++size > pattern.size()) raise(lua_, "malformed pattern (missing ']')");
      runtime_.charge(lua_, size);
    }
    const auto item = pattern.substr(0, size);
    pattern.remove_prefix(size);
    return item;
  }

  [[nodiscard]] bool item_takes(std::string_view item, char letter) const {
    runtime_.charge(lua_, item.size());
    const auto byte = static_cast<unsigned char>(letter);
    if (item[0] == '%') return in_named_class(static_cast<unsigned char>(item[1]), byte);
    if (item[0] == '[') return in_set(item.substr(1, item.size() - 2), byte);
    return item[0] == '.' || item[0] == letter;
  }

  [[nodiscard]] bool item_matches(std::string_view item, std::size_t at) const {
    return at < text_.size() && item_takes(item, text_[at]);
  }

  // `pattern` begins with the item's quantifier.
  std::size_t match_repeated(std::size_t at, std::string_view item, std::string_view pattern, int depth) {
    const char quantifier = pattern[0];
    const auto rest = pattern.substr(1);
    if (quantifier == '-') {
      for (;; ++at) {
        const auto end = match(at, rest, depth);
        if (end != no_match || !item_matches(item, at)) return end;
      }
    }
    std::size_t count = 0;
    while ((quantifier != '?' || count == 0) && item_matches(item, at + count)) ++count;
    for (const std::size_t least = quantifier == '+' ? 1 : 0; count + 1 > least; --count) {
      if (const auto end = match(at + count, rest, depth); end != no_match) return end;
    }
    return no_match;
  }

  std::size_t open_capture(std::size_t at, std::string_view rest, int depth) {
    if (count_ == captures_.size()) raise(lua_, "too many captures");
    const bool is_position = rest.starts_with(')');
    captures_[count_++] = {at, is_position ? at : no_match, is_position};
    const auto end = match(at, rest.substr(is_position ? 1 : 0), depth);
    if (end == no_match) --count_;
    return end;
  }

  std::size_t close_capture(std::size_t at, std::string_view rest, int depth) {
    auto open = count_;
    while (open > 0 && captures_[open - 1].end != no_match) --open;
    if (open == 0) raise(lua_, "invalid pattern capture");
    captures_[open - 1].end = at;
    const auto end = match(at, rest, depth);
    if (end == no_match) captures_[open - 1].end = no_match;
    return end;
  }

  std::size_t match_balanced(std::size_t at, std::string_view& pattern) const {
    if (pattern.size() < 4) raise(lua_, "unbalanced pattern");
    const char opener = pattern[2];
    const char closer = pattern[3];
    pattern.remove_prefix(4);
    if (at == text_.size() || text_[at] != opener) return no_match;
    for (std::size_t open = 1; ++at < text_.size();) {
      runtime_.charge(lua_, 1);
      if (text_[at] == closer && --open == 0) return at + 1;
      if (text_[at] != closer && text_[at] == opener) ++open;
    }
    return no_match;
  }

  std::size_t match_frontier(std::size_t at, std::string_view& pattern) const {
    pattern.remove_prefix(2);
    if (!pattern.starts_with('[')) raise(lua_, "missing '[' after '%f' in pattern");
    const auto set = take_item(pattern);
    const char before = at == 0 ? '\0' : text_[at - 1];
    const char after = at == text_.size() ? '\0' : text_[at];
    return !item_takes(set, before) && item_takes(set, after) ? at : no_match;
  }

  std::size_t match_earlier_capture(std::size_t at, std::string_view& pattern) const {
    const auto index = static_cast<std::size_t>(pattern[1] - '1');
    pattern.remove_prefix(2);
    if (index >= count_ || captures_[index].end == no_match) raise(lua_, "invalid capture index");
    const auto& capture = captures_[index];
    const auto earlier = text_.substr(capture.start, capture.end - capture.start);
    runtime_.charge(lua_, earlier.size());
    return !capture.is_position && text_.substr(at).starts_with(earlier) ? at + earlier.size() : no_match;
  }

  lua_State* lua_;
  Runtime& runtime_;
  std::string_view text_;
  std::string_view pattern_;
  std::string_view whole_;
  std::array<Capture, LUA_MAXCAPTURES> captures_{};
  std::size_t count_ = 0;
};

// The third argument of find and match, as an offset.
std::size_t start_offset(lua_State* lua, std::string_view text) {
  const auto size = static_cast<lua_Integer>(text.size());
  const auto position = luaL_optinteger(lua, 3, 1);
  return static_cast<std::size_t>(
      std::clamp<lua_Integer>(position < 0 ? size + position : position - 1, 0, size));
}

int push_span(lua_State* lua, std::string_view text, std::string_view part) {
  lua_pushinteger(lua, part.begin() - text.begin() + 1);
  lua_pushinteger(lua, part.end() - text.begin());
  return 2;
}

int push_no_match(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

bool search(Matcher& matcher, std::size_t from, std::size_t to) {
  for (auto start = from; start <= to; ++start) {
    if (matcher.match_at(start) != no_match) return true;
  }
  return false;
}

int string_find(lua_State* lua) {
  const auto text = check_view(lua, 1);
  const auto pattern = check_view(lua, 2);
  const auto from = start_offset(lua, text);
  if (lua_toboolean(lua, 4) != 0 || std::strpbrk(lua_tostring(lua, 2), "^$*+?.([%-") == nullptr) {
    // Unlike string_view::find, this takes linear time.
    const void* found = memmem(text.data() + from, text.size() - from, pattern.data(), pattern.size());
    if (found == nullptr) return push_no_match(lua);
    return push_span(lua, text, {static_cast<const char*>(found), pattern.size()});
  }
  Matcher matcher(lua, text, pattern);
  if (!search(matcher, from, matcher.take_anchor() ? from : text.size())) return push_no_match(lua);
  push_span(lua, text, matcher.whole());
  return 2 + (matcher.has_captures() ? matcher.push_captures() : 0);
}

int string_match(lua_State* lua) {
  const auto text = check_view(lua, 1);
  Matcher matcher(lua, text, check_view(lua, 2));
  const auto from = start_offset(lua, text);
  if (!search(matcher, from, matcher.take_anchor() ? from : text.size())) return push_no_match(lua);
  return matcher.push_captures();
}

// Its upvalues are the text, the pattern and the offset to go on from.
int next_match(lua_State* lua) {
  const auto text = to_view(lua, lua_upvalueindex(1));
  Matcher matcher(lua, text, to_view(lua, lua_upvalueindex(2)));
  if (!search(matcher, static_cast<std::size_t>(lua_tointeger(lua, lua_upvalueindex(3))), text.size()))
    return 0;
  lua_pushinteger(lua, matcher.whole().end() - text.begin() + (matcher.whole().empty() ? 1 : 0));
  lua_replace(lua, lua_upvalueindex(3));
  return matcher.push_captures();
}

int string_gmatch(lua_State* lua) {
  check_view(lua, 1);
  check_view(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, next_match, 3);
  return 1;
}

// Joins the pieces of gsub's result in Lua's memory, where the budget sees them. Unlike luaL_Buffer it keeps
// little on the C stack, which nested calls would exhaust. Its pieces stay on top of Lua's stack.
class Joiner {
 public:
  explicit Joiner(lua_State* lua) : lua_(lua) {}

  void add(std::string_view piece) {
    constexpr std::size_t pending_bytes_max = 4096;
    Runtime::of(lua_).charge(lua_, 1 + piece.size());
    pending_ += piece;
    if (pending_.size() >= pending_bytes_max) flush();
  }
  // Adds the string on top of the stack, and pops it.
  void add_top() {
    pending_ += to_view(lua_, -1);
    lua_pop(lua_, 1);
    add("");
  }
  void push_result() {
    flush();
    lua_concat(lua_, pieces_);
  }

 private:
  void flush() {
    luaL_checkstack(lua_, LUA_MINSTACK, "string too long");
    push(lua_, std::exchange(pending_, {}));
    // Each piece is kept longer than twice the next, so there are few, and each byte is copied seldom.
    for (++pieces_; pieces_ > 1 && lua_objlen(lua_, -2) <= 2 * lua_objlen(lua_, -1); --pieces_)
      lua_concat(lua_, 2);
  }

  lua_State* lua_;
  std::string pending_;
  int pieces_ = 0;
};

void add_expanded(Joiner& out, const Matcher& matcher, std::string_view replacement) {
  for (auto escape = replacement.find('%'); escape != std::string_view::npos;
       escape = replacement.find('%')) {
    out.add(replacement.substr(0, escape));
    const char letter = escape + 1 < replacement.size() ? replacement[escape + 1] : '\0';
    replacement.remove_prefix(std::min(escape + 2, replacement.size()));
    if (letter >= '1' && letter <= '9') {
      matcher.push_capture(static_cast<std::size_t>(letter - '1'));
      out.add_top();
    } else {
      out.add(letter == '0' ? matcher.whole() : std::string_view(&letter, 1));
    }
  }
  out.add(replacement);
}

// Asks gsub's table or function.
void add_looked_up(lua_State* lua, Joiner& out, const Matcher& matcher) {
  if (lua_istable(lua, 3)) {
    matcher.push_capture(0);
    lua_gettable(lua, 3);
  } else {
    lua_pushvalue(lua, 3);
    lua_call(lua, matcher.push_captures(), 1);
  }
  if (lua_toboolean(lua, -1) == 0) {
    lua_pop(lua, 1);
    out.add(matcher.whole());
    return;
  }
  if (lua_isstring(lua, -1) == 0) luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
  out.add_top();
}

int string_gsub(lua_State* lua) {
  const auto text = check_view(lua, 1);
  Matcher matcher(lua, text, check_view(lua, 2));
  const auto count_max = luaL_optint(lua, 4, static_cast<int>(text.size() + 1));
  const bool is_template = lua_isstring(lua, 3) != 0;
  luaL_argcheck(lua, is_template || lua_istable(lua, 3) || lua_isfunction(lua, 3), 3,
                "string/function/table expected");
  const auto last_start = matcher.take_anchor() ? 0 : text.size();
  Joiner out(lua);
  std::size_t copied = 0;
  lua_Integer count = 0;
  for (std::size_t from = 0; count < count_max && search(matcher, from, last_start); ++count) {
    const auto start = static_cast<std::size_t>(matcher.whole().begin() - text.begin());
    out.add(text.substr(copied, start - copied));
    if (is_template) {
      add_expanded(out, matcher, to_view(lua, 3));
    } else {
      add_looked_up(lua, out, matcher);
    }
    copied = start + matcher.whole().size();
    from = std::max(copied, start + 1);
  }
  out.add(text.substr(copied));
  out.push_result();
  lua_pushinteger(lua, count);
  return 2;
}

int string_rep(lua_State* lua) {
  const auto text = check_view(lua, 1);
  const auto count = static_cast<std::size_t>(std::max(luaL_checkint(lua, 2), 0));
  const auto bytes = text.size() * count;
  Runtime::of(lua).require_memory(lua, bytes);
  std::string repeated(text.substr(0, bytes));
  repeated.reserve(bytes);
  while (repeated.size() < bytes) repeated.append(repeated, 0, bytes - repeated.size());
  push(lua, repeated);
  return 1;
}

}  // namespace

void guard_string(lua_State* lua) {
  set_functions(lua, {{"find", string_find},
                      {"match", string_match},
                      {"gmatch", string_gmatch},
                      {"gfind", string_gmatch},
                      {"gsub", string_gsub},
                      {"rep", string_rep}});
}

}  // namespace redlin::lua
