// Follows an expression of a script back through its variables and local functions, to the pieces that its
// text may be made of. It ignores the order of statements, so a variable may hold all that it is ever given.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "lua/script_keys.h"
#include "lua/syntax.h"

namespace redlin::lua {

// The script must have no way to its globals but their names.
class NameTemplates {
 public:
  explicit NameTemplates(const SourceTree& syntax);

  // The first value of the expression fits one of these.
  std::vector<NameTemplate> of(const Expression& expression);

  // The same for its other values, if it may give many.
  std::vector<NameTemplate> of_others(const Expression& expression);
  static bool may_give_many(const Expression& expression);

  [[nodiscard]] bool has_metatables() const { return has_metatables_; }

  // Whether it is redis.call or redis.pcall, or a local that only ever holds one.
  static bool sends_commands(const Expression& function);
  // Every call of a function that is only ever called by its one name. Nothing for any other expression.
  [[nodiscard]] std::optional<std::vector<const Expression*>> calls_of(const Expression& function) const;

 private:
  using Options = std::vector<NameTemplate>;

  Options evaluate(const Expression& expression);
  Options of_operation(const Expression& operation);
  Options of_call(const Expression& call);
  Options of_variable(const SourceVariable& variable);
  Options of_binding(const SourceVariable& variable);
  [[nodiscard]] Options element_of(const Expression& table, std::size_t index) const;
  [[nodiscard]] std::optional<NamePart> as_returned(const Expression& use) const;

  const SourceTree& syntax_;
  std::map<const Expression*, const SourceVariable*>
      holders_;                                             // The local whose only value an expression is.
  std::map<const SourceVariable*, NamePart::Kind> tables_;  // KEYS and ARGV, if nothing can change them.
  std::map<const SourceVariable*, Options> known_;
  std::map<const Expression*, Options> known_results_;  // Of functions.
  bool has_metatables_ = false;
  std::size_t depth_ = 0;
};

}  // namespace redlin::lua
