// An unordered reply, such as HGETALL's, costs one branch for each of its orders. That is wasted on a
// function which never looks inside. So it first gets a placeholder, and only if it reads that are the orders
// explored.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "explore/driver.h"

struct lua_State;

namespace redlin::scenario {

// For the one Lua state of an interpreter.
class UnreadLists {
 public:
  // Whether some function has read an unordered reply to a request like this one.
  [[nodiscard]] bool is_read(const TaskRequest& request) const;
  // It grows whenever is_read() changes. A run during which it grew is void.
  [[nodiscard]] std::size_t reader_count() const { return readers_.size(); }
  void note_unordered(const Array& rows);

  void begin_run() { in_run_.clear(); }
  // Pushes the reply, with a placeholder for each unordered list in it unless is_read().
  void push(lua_State* lua, const TaskRequest& request, const Reply& reply);

  // Lua's libraries refuse a placeholder with an error, or take it for nil. These count both as a read.
  void note_error(std::string_view message);
  void note_use_of(lua_State* lua, int index);

  static bool is_placeholder(lua_State* lua, int index);
  // Replaces a placeholder by its list, for a function whose result is the same in every order.
  static void unwrap(lua_State* lua, int index);

 private:
  void push_part(lua_State* lua, std::size_t reader, const Reply& reply);
  bool holds_placeholder(lua_State* lua, int index, int depth);

  std::set<std::string> unordered_;  // By their bytes on the wire.
  std::set<std::size_t> readers_;    // Of requests, by a hash.
  std::set<std::size_t> in_run_;     // The requests that have given the running function a placeholder.
};

}  // namespace redlin::scenario
