#include "lua/reply_flow.h"

#include <algorithm>
#include <set>

#include "protocol/text.h"

namespace redlin::lua {
namespace {

using Receivers = std::optional<std::vector<const Expression*>>;

// Whether it is written straight into a call of redis.register_function, so that only FCALL gets what it
// returns.
bool is_registered(const Expression& function) {
  using Kind = Expression::Kind;
  const Expression* call = function.parent != nullptr && function.parent->kind == Kind::other
                               ? function.parent->parent
                               : function.parent;
  const Expression* callee = call != nullptr && call->kind == Kind::call ? call->operands[0] : nullptr;
  return callee != nullptr && callee->kind == Kind::index && is_builtin(*callee->operands[0], {"redis"}) &&
         callee->operands[1]->text == "register_function";
}

// The calls of a function, which is only ever registered, or called by the one local that holds it.
Receivers callers_of(const SourceTree& syntax, const Expression& function) {
  const auto holder = std::ranges::find(syntax.variables, &function, &SourceVariable::only_value);
  std::vector<const Expression*> calls;
  for (const Expression* use : holder != syntax.variables.end() ? holder->uses : std::vector{&function}) {
    if (is_registered(*use)) continue;
    if (use->parent == nullptr || use->parent->kind != Expression::Kind::call ||
        use->parent->operands[0] != use)
      return std::nullopt;
    calls.push_back(use->parent);
  }
  return calls;
}

// The expressions that may go on to give this one's value, or a list with it. Nothing if it may be read.
Receivers receivers_of(const SourceTree& syntax, const Expression& value) {
  using Kind = Expression::Kind;
  const bool is_returned = std::ranges::count(syntax.returns, &value, &ScriptReturn::value) > 0;
  if (is_returned || value.is_statement || value.is_condition || value.is_assigned)
    return Receivers(std::in_place);
  const Expression* parent = value.parent;
  if (parent == nullptr) {
    const auto holder = std::ranges::find_if(syntax.variables, [&](const SourceVariable& variable) {
      return !variable.is_global && std::ranges::count(variable.values, &value) > 0;
    });
    return holder != syntax.variables.end() ? Receivers(holder->uses) : std::nullopt;
  }
  if (parent->kind == Kind::function) return callers_of(syntax, *parent);
  const bool is_operation = parent->kind == Kind::operation;
  if (is_operation && is_one_of(parent->text, {"not", "#"})) return Receivers(std::in_place);
  if (parent->kind == Kind::list || parent->kind == Kind::group ||
      (is_operation && is_one_of(parent->text, {"and", "or"})))
    return std::vector{parent};
  return std::nullopt;
}

}  // namespace

bool is_only_passed_on(const SourceTree& syntax, const Expression& call) {
  // It keeps the work in proportion to the source.
  constexpr std::size_t followed_max = 64;
  std::vector<const Expression*> open{&call};
  for (std::set<const Expression*> seen{&call}; !open.empty();) {
    const Receivers receivers = receivers_of(syntax, *open.back());
    open.pop_back();
    if (!receivers || seen.size() > followed_max) return false;
    for (const Expression* receiver : *receivers) {
      if (seen.insert(receiver).second) open.push_back(receiver);
    }
  }
  return true;
}

}  // namespace redlin::lua
