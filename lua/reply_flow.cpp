#include "lua/reply_flow.h"

#include <algorithm>
#include <set>

#include "protocol/text.h"

namespace redlin::lua {
namespace {

using Receivers = std::optional<std::vector<const Expression*>>;

// The expressions that may go on to give this one's value, or a list with it. Nothing if it may be read.
Receivers receivers_of(const SourceTree& syntax, const NameTemplates& names, const Expression& value) {
  using Kind = Expression::Kind;
  const bool is_returned = std::ranges::count(syntax.returns, &value, &ScriptReturn::value) > 0;
  if (is_returned || value.is_statement || value.is_condition || value.is_assigned) return {{}};
  const Expression* parent = value.parent;
  if (parent == nullptr) {
    const auto holder = std::ranges::find_if(syntax.variables, [&](const SourceVariable& variable) {
      return !variable.is_global && std::ranges::count(variable.values, &value) > 0;
    });
    return holder != syntax.variables.end() ? Receivers(holder->uses) : std::nullopt;
  }
  if (parent->kind == Kind::function) return names.calls_of(*parent);
  const bool is_operation = parent->kind == Kind::operation;
  if (is_operation && is_one_of(parent->text, {"not", "#"})) return {{}};
  if (parent->kind == Kind::list || parent->kind == Kind::group ||
      (is_operation && is_one_of(parent->text, {"and", "or"})))
    return std::vector{parent};
  return std::nullopt;
}

}  // namespace

bool is_only_passed_on(const SourceTree& syntax, const NameTemplates& names, const Expression& call) {
  // It keeps the work in proportion to the source.
  constexpr std::size_t followed_max = 64;
  std::vector<const Expression*> open{&call};
  for (std::set<const Expression*> seen{&call}; !open.empty();) {
    const Receivers receivers = receivers_of(syntax, names, *open.back());
    open.pop_back();
    if (!receivers || seen.size() > followed_max) return false;
    for (const Expression* receiver : *receivers) {
      if (seen.insert(receiver).second) open.push_back(receiver);
    }
  }
  return true;
}

}  // namespace redlin::lua
