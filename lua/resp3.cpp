// What a script sees after redis.setresp(3). Hosts answer in RESP2, so the richer types follow from the
// command.
#include <algorithm>
#include <initializer_list>

#include "lua/convert.h"
#include "lua/runtime.h"
#include "protocol/text.h"

namespace redlin::lua {
namespace {

using PushReply = void (*)(lua_State*, const Reply&);

void wrap_in_field(lua_State* lua, const char* field) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, field);
}

// Pushes an array whose elements are pushed by `push_item`, the last by `push_last`.
void push_array(lua_State* lua, std::span<const Reply> items, PushReply push_item, PushReply push_last) {
  luaL_checkstack(lua, 4, "nested too deeply");
  lua_newtable(lua);
  for (std::size_t i = 0; i < items.size(); ++i) {
    (i + 1 == items.size() ? push_last : push_item)(lua, items[i]);
    lua_rawseti(lua, -2, static_cast<int>(i + 1));
  }
}

void push_plain(lua_State* lua, const Reply& reply) {
  if (const auto* items = reply.as<Array>()) {
    push_array(lua, *items, push_plain, push_plain);
  } else if (reply.is<Null>()) {
    lua_pushnil(lua);
  } else {
    push_reply(lua, reply);
  }
}

// Every string in it is a score.
void push_scores(lua_State* lua, const Reply& reply) {
  if (const auto* items = reply.as<Array>()) {
    push_array(lua, *items, push_scores, push_scores);
  } else if (const auto* text = reply.as<Bulk>()) {
    lua_pushnumber(lua, parse_double(text->bytes).value_or(0));
    wrap_in_field(lua, "double");
  } else {
    push_plain(lua, reply);
  }
}

// The very last string in it is a score, as in [key, member, score].
void push_ending_in_score(lua_State* lua, const Reply& reply) {
  const auto* items = reply.as<Array>();
  if (items == nullptr) return push_scores(lua, reply);
  push_array(lua, *items, push_plain, push_scores);
}

// The second part of ZMPOP's reply.
void push_scored_members(lua_State* lua, const Reply& reply) {
  push_array(lua, std::get<Array>(reply), push_ending_in_score, push_ending_in_score);
}

void push_pairs(lua_State* lua, std::span<const Reply> items, PushReply push_second) {
  lua_newtable(lua);
  for (std::size_t i = 0; i < items.size() / 2; ++i) {
    push_array(lua, items.subspan(2 * i, 2), push_plain, push_second);
    lua_rawseti(lua, -2, static_cast<int>(i + 1));
  }
}

void push_map_or_set(lua_State* lua, const Array& items, bool is_map) {
  lua_newtable(lua);
  for (std::size_t i = 0; i < items.size(); ++i) {
    push_plain(lua, items[i]);
    if (is_map) {
      push_plain(lua, items.at(++i));
    } else {
      lua_pushboolean(lua, 1);
    }
    lua_rawset(lua, -3);
  }
  wrap_in_field(lua, is_map ? "map" : "set");
}

}  // namespace

void push_resp3_reply(lua_State* lua, const Reply& reply, Args command) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](auto name) { return is_word(command[0], name); });
  };
  const auto has_option = [&](std::string_view option) {
    return command.size() > 3 &&
           std::ranges::any_of(command.subspan(3), [&](auto arg) { return is_word(arg, option); });
  };
  const auto* spec = find_command(command);
  const bool on_sorted_set = spec != nullptr && spec->family == Family::sorted_set;
  const auto* items = reply.as<Array>();
  if (is({"ZSCORE", "ZMSCORE", "ZINCRBY", "ZADD"})) {
    push_scores(lua, reply);
  } else if (is({"ZRANK", "ZREVRANK", "BZPOPMIN", "BZPOPMAX"}) ||
             (is({"ZPOPMIN", "ZPOPMAX"}) && command.size() == 2)) {
    push_ending_in_score(lua, reply);
  } else if (items != nullptr && is({"HGETALL", "LCS", "SMEMBERS", "SINTER", "SUNION", "SDIFF", "SPOP"})) {
    push_map_or_set(lua, *items, is({"HGETALL", "LCS"}));
  } else if (items != nullptr && is({"ZMPOP", "BZMPOP"})) {
    push_array(lua, *items, push_plain, push_scored_members);
  } else if (items != nullptr &&
             (is({"ZPOPMIN", "ZPOPMAX"}) || (on_sorted_set && has_option("WITHSCORES")))) {
    push_pairs(lua, *items, push_scores);
  } else if (items != nullptr && is({"HRANDFIELD"}) && has_option("WITHVALUES")) {
    push_pairs(lua, *items, push_plain);
  } else {
    push_plain(lua, reply);
  }
}

}  // namespace redlin::lua
