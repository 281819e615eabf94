// Lua 5.1 source as expressions and variables, for the analysis of scripts. Names are resolved by Lua's rules
// of scope. Statements are not kept: only what each variable may be given, and what each function returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "lua/tokens.h"

namespace redlin::lua {

struct SourceVariable;

struct Expression {
  enum class Kind : std::uint8_t {
    other,
    nil,     // Or false.
    string,  // With no escape in it.
    number,
    varargs,
    variable,
    index,  // The table, and the key.
    call,   // The function, and the arguments.
    group,  // In parentheses.
    operation,
    list,      // A table constructor that names no field.
    function,  // The first value of each of its return statements.
  };
  Kind kind = Kind::other;
  std::string_view text;  // Of a string, a number or an operator.
  std::vector<const Expression*> operands;
  const Expression* parent = nullptr;
  const SourceVariable* variable = nullptr;
  // The position of its statement, or of the outermost loop or function around it. Once it has been
  // evaluated, the script runs no statement of the top level that stands before this.
  std::size_t runs_from = 0;
  bool is_assigned = false;
  bool is_statement = false;  // A call whose results are dropped.
  bool is_condition = false;  // It is all that follows an `if`.
  bool is_iterated = false;   // It is all that follows the `in` of a `for`.
  bool returns_many = false;  // A function that may return more than one value.

  [[nodiscard]] bool may_give_many() const { return kind == Kind::call || kind == Kind::varargs; }
};

struct SourceVariable {
  std::string_view name;
  bool is_global = false;
  bool is_made_once = false;  // A local outside every loop and function.
  // For a parameter, its function. For a variable of `for ... in`, what is iterated. And which one it is.
  const Expression* bound_by = nullptr;
  std::size_t position = 0;
  std::vector<const Expression*> values;  // All else that it is ever given.
  std::vector<const Expression*> uses;

  [[nodiscard]] const Expression* only_value() const {
    return !is_global && bound_by == nullptr && values.size() == 1 ? values.front() : nullptr;
  }
};

// A return statement of the script itself, outside every function.
struct ScriptReturn {
  std::size_t at = 0;
  const Expression* value = nullptr;
  // A run that is at a position from here to `at` cannot get past `at`. It equals `at` inside a loop.
  std::size_t closes_from = 0;
};

// It borrows from the source. Its parts point to each other, and stay in place when it is moved.
struct SourceTree {
  std::deque<Expression> expressions;
  std::deque<SourceVariable> variables;
  std::vector<ScriptReturn> returns;  // In the order of the source.
};

// Whether it is one of these globals, which the script never assigns to.
bool is_builtin(const Expression& expression, std::initializer_list<std::string_view> names);
// The value of a number that Lua writes just as the source does.
std::optional<std::size_t> small_integer(const Expression& expression);

// Nothing if the tokens are not a program.
std::optional<SourceTree> parse(std::vector<Token> tokens);

}  // namespace redlin::lua
