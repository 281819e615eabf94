#include "lua/convert.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "lua/libraries.h"
#include "lua/runtime.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::lua {
namespace {

// The dialect is asked only where the two ways of printing differ.
std::string number_text(lua_State* lua, double number, bool is_argument) {
  auto precise = format_double(number, false);
  auto shortest = is_argument && number == 0 ? "0" : format_double(number, true);
  return precise != shortest && Runtime::of(lua).behaves_like(lua, release::since_7_2) ? shortest : precise;
}

// As x86-64 converts it: toward zero, and the smallest integer for anything out of range.
std::int64_t truncate_number(double number) {
  return number >= -0x1p63 && number < 0x1p63 ? static_cast<std::int64_t>(number) : INT64_MIN;
}

// Builds a script's reply. Tables that share their parts can stand for far more than their memory.
class ReplyBuilder {
 public:
  explicit ReplyBuilder(lua_State* lua) : lua_(lua), runtime_(Runtime::of(lua)) {}

  Reply build(int index, std::size_t depth) {
    switch (lua_type(lua_, index)) {
      case LUA_TNUMBER:
        return Integer{truncate_number(lua_tonumber(lua_, index))};
      case LUA_TSTRING:
        return Bulk{std::string(counted(to_view(lua_, index)))};
      case LUA_TBOOLEAN:
        if (runtime_.current().protocol == Protocol::resp3)
          return {ReplyType::boolean, Integer{lua_toboolean(lua_, index)}};
        return lua_toboolean(lua_, index) != 0 ? Reply(Integer{1}) : Reply(null_string);
      case LUA_TTABLE:
        return build_table(index, depth + 1);
      default:
        return null_string;
    }
  }

 private:
  std::string_view counted(std::string_view text) {
    runtime_.require_memory(lua_, bytes_ += text.size());
    return text;
  }

  // Pushes the field if it has this type.
  bool push_field(int table, std::string_view name, int type) {
    push(lua_, name);
    lua_rawget(lua_, table);
    if (lua_type(lua_, -1) == type) return true;
    lua_pop(lua_, 1);
    return false;
  }

  void add(Array& items, int index, std::size_t depth) {
    runtime_.charge(lua_, 1);
    runtime_.require_memory(lua_, bytes_ += 2 * sizeof(Reply));
    items.push_back(build(index, depth));
  }

  Reply build_table(int table, std::size_t depth) {
    // One level is left for the EXEC that may hold this reply.
    if (depth >= resp_depth_max) runtime_.stop(lua_, "returned tables nested more than 255 deep");
    luaL_checkstack(lua_, LUA_MINSTACK, "nested too deeply");
    const int top = lua_gettop(lua_);
    auto special = build_special(table, depth);
    lua_settop(lua_, top);
    if (special) return std::move(*special);
    Array items;
    // Redis 6.2 lets a metatable supply elements.
    const bool raw =
        luaL_getmetafield(lua_, table, "__index") == 0 || !runtime_.behaves_like(lua_, release::redis_6_2);
    for (int i = 1;; ++i) {
      lua_settop(lua_, top);
      lua_pushinteger(lua_, i);
      (raw ? lua_rawget : lua_gettable)(lua_, table);
      if (lua_isnil(lua_, -1)) break;
      add(items, top + 1, depth);
    }
    lua_settop(lua_, top);
    return items;
  }

  // A table that stands for something other than an array. May leave values on the stack.
  std::optional<Reply> build_special(int table, std::size_t depth) {
    if (push_field(table, "err", LUA_TSTRING)) return Error{to_one_line(counted(to_view(lua_, -1)))};
    if (push_field(table, "ok", LUA_TSTRING)) return Status{to_one_line(counted(to_view(lua_, -1)))};
    if (push_field(table, "double", LUA_TNUMBER))
      return Reply(ReplyType::real, Bulk{number_text(lua_, lua_tonumber(lua_, -1), false)});
    if (push_field(table, "big_number", LUA_TSTRING) && runtime_.behaves_like(lua_, release::since_7_0)) {
      return Reply(ReplyType::big_number, Bulk{to_one_line(counted(to_view(lua_, -1)))});
    }
    if (push_field(table, "verbatim_string", LUA_TTABLE)) {
      const int parts = lua_gettop(lua_);
      if (push_field(parts, "format", LUA_TSTRING) && push_field(parts, "string", LUA_TSTRING) &&
          runtime_.behaves_like(lua_, release::since_7_0)) {
        const std::string_view given = to_view(lua_, -2);
        std::string format(given.substr(0, given.find('\0')));
        format.resize(3, ' ');
        return Reply(ReplyType::verbatim, Bulk{format + ':' + std::string(counted(to_view(lua_, -1)))});
      }
    }
    const bool is_map = push_field(table, "map", LUA_TTABLE);
    if (!is_map && !push_field(table, "set", LUA_TTABLE)) return std::nullopt;
    const int entries = lua_gettop(lua_);
    Array items;
    for (lua_pushnil(lua_); next_entry(lua_, entries); lua_pop(lua_, 1)) {
      add(items, entries + 1, depth);
      if (is_map) add(items, entries + 2, depth);
    }
    return Reply(is_map ? ReplyType::map : ReplyType::set, std::move(items));
  }

  lua_State* lua_;
  Runtime& runtime_;
  std::size_t bytes_ = 0;
};

// Turns the value on top of the stack into {field = value}.
void wrap_in_field(lua_State* lua, const char* field) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, field);
}

void push_string(lua_State* lua, ReplyType type, std::string_view bytes) {
  if (type == ReplyType::real) {
    // INCREX can answer with more than a double holds, which becomes infinite.
    lua_pushnumber(lua, std::strtod(std::string(bytes).c_str(), nullptr));
    wrap_in_field(lua, "double");
  } else if (type == ReplyType::big_number) {
    push_field_table(lua, "big_number", bytes);
  } else if (type == ReplyType::verbatim) {
    push_field_table(lua, "string", bytes.substr(4));
    push(lua, bytes.substr(0, 3));
    lua_setfield(lua, -2, "format");
    wrap_in_field(lua, "verbatim_string");
  } else {
    push(lua, bytes);
  }
}

void push_array(lua_State* lua, ReplyType type, const Array& items) {
  luaL_checkstack(lua, 5, "nested too deeply");
  const bool is_map = type == ReplyType::map;
  if (!is_map && type != ReplyType::set) {
    lua_createtable(lua, static_cast<int>(items.size()), 0);
    for (int index = 0; const auto& item : items) {
      push_reply(lua, item);
      lua_rawseti(lua, -2, ++index);
    }
    return;
  }
  lua_newtable(lua);
  for (std::size_t i = 0; i < items.size(); ++i) {
    push_reply(lua, items[i]);
    is_map ? push_reply(lua, items.at(++i)) : lua_pushboolean(lua, 1);
    lua_rawset(lua, -3);
  }
  wrap_in_field(lua, is_map ? "map" : "set");
}

}  // namespace

Args to_command(lua_State* lua) {
  auto& arguments = Runtime::of(lua).arguments();
  arguments.clear();
  for (int i = 1, count = lua_gettop(lua); i <= count; ++i) {
    const int type = lua_type(lua, i);
    if (type == LUA_TNUMBER) {
      const double number = lua_tonumber(lua, i);
      if (std::abs(number) < 1e15 && number == std::trunc(number) && (number != 0 || !std::signbit(number))) {
        std::array<char, 16> digits{};
        push(lua, {digits.begin(), std::to_chars(digits.begin(), digits.end(), truncate_number(number)).ptr});
      } else {
        push(lua, number_text(lua, number, true));
      }
      lua_replace(lua, i);
    } else if (type != LUA_TSTRING) {
      return {};
    }
    arguments.push_back(to_view(lua, i));
  }
  return arguments;
}

void push_field_table(lua_State* lua, const char* field, std::string_view text) {
  lua_createtable(lua, 0, 1);
  push(lua, text);
  lua_setfield(lua, -2, field);
}

void push_reply(lua_State* lua, const Reply& reply) {
  if (const auto* integer = reply.as<Integer>()) {
    if (reply.type == ReplyType::boolean) return lua_pushboolean(lua, static_cast<int>(integer->value));
    lua_pushnumber(lua, static_cast<double>(integer->value));
  } else if (const auto* bulk = reply.as<Bulk>()) {
    push_string(lua, reply.type, bulk->bytes);
  } else if (const auto* status = reply.as<Status>()) {
    push_field_table(lua, "ok", status->text);
  } else if (const auto* error = reply.as<Error>()) {
    push_field_table(lua, "err", error->text);
  } else if (const auto* items = reply.as<Array>()) {
    push_array(lua, reply.type, *items);
  } else if (*reply.as<Null>() == null_resp3) {
    lua_pushnil(lua);
  } else {
    lua_pushboolean(lua, 0);
  }
}

Reply to_reply(lua_State* lua) { return ReplyBuilder(lua).build(lua_gettop(lua), 0); }

std::string to_one_line(std::string_view text) {
  std::string line(text.substr(0, text.find('\0')));
  std::ranges::replace_if(line, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
  return line;
}

}  // namespace redlin::lua
