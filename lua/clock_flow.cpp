#include "lua/clock_flow.h"

#include <set>
#include <utility>

#include "protocol/text.h"

namespace redlin::lua {
namespace {

class ClockFlow {
 public:
  ClockFlow(const SourceTree& syntax, const NameTemplates& names) : names_(names) {
    for (const SourceVariable& variable : syntax.variables) {
      for (const Expression* value : variable.values) given_to_[value] = &variable;
      if (variable.is_global && variable.name == "math") math_is_intact_ = is_only_indexed(variable);
    }
  }

  std::optional<std::map<const Expression*, ClockForm>> run(const std::vector<const Expression*>& calls) && {
    for (const Expression* call : calls) reach(call, ClockForm::reply);
    while (!pending_.empty()) {
      const auto [expression, form] = pending_.back();
      pending_.pop_back();
      if (!follow(*expression, form)) return std::nullopt;
    }
    return std::move(arguments_);
  }

 private:
  using Kind = Expression::Kind;

  static bool is_only_indexed(const SourceVariable& table) {
    return std::ranges::all_of(table.uses, [](const Expression* use) {
      return use->parent != nullptr && use->parent->kind == Kind::index && !use->parent->is_assigned;
    });
  }

  bool reach(const Expression* expression, ClockForm form) {
    if (reached_.emplace(expression, form).second) pending_.emplace_back(expression, form);
    return true;
  }
  bool reach_all(const std::vector<const Expression*>& expressions, ClockForm form) {
    for (const Expression* expression : expressions) {
      if (!expression->is_assigned) reach(expression, form);
    }
    return true;
  }

  // False if the value goes where it cannot be followed.
  bool follow(const Expression& value, ClockForm form) {
    if (value.parent == nullptr) {
      const auto variable = given_to_.find(&value);
      return variable != given_to_.end() && !variable->second->is_global &&
             reach_all(variable->second->uses, form);
    }
    const Expression& parent = *value.parent;
    switch (parent.kind) {
      case Kind::group:
        return reach(&parent, form);
      case Kind::function: {
        const auto calls = names_.calls_of(parent);
        return calls && reach_all(*calls, form);
      }
      case Kind::index:
        return form == ClockForm::reply && parent.operands[1]->kind == Kind::number && !parent.is_assigned &&
               reach(&parent, ClockForm::number);
      case Kind::operation:
        return form != ClockForm::reply && follow_operation(parent, form);
      case Kind::call:
        return form != ClockForm::reply && parent.operands[0] != &value && follow_argument(value, form);
      default:
        return false;
    }
  }

  bool follow_operation(const Expression& operation, ClockForm form) {
    if (operation.text == "..") return reach(&operation, ClockForm::text);
    // Zero times infinity is NaN, as is zero over zero, and the microseconds may be zero.
    const auto is_scale = [](const Expression* operand) {
      const double value = operand->kind == Kind::number ? parse_double(operand->text).value_or(0) : 0;
      return value >= 1e-9 && value <= 1e9;
    };
    const auto& operands = operation.operands;
    const bool is_safe = is_one_of(operation.text, {"+", "-"}) ||
                         (operation.text == "*" && std::ranges::any_of(operands, is_scale)) ||
                         (is_one_of(operation.text, {"/", "%"}) && is_scale(operands[1]));
    return form == ClockForm::number && is_safe && reach(&operation, form);
  }

  bool follow_argument(const Expression& argument, ClockForm form) {
    const Expression& call = *argument.parent;
    const Expression& function = *call.operands[0];
    if (NameTemplates::sends_commands(function)) {
      ClockForm& known = arguments_.try_emplace(&argument, form).first->second;
      known = std::max(known, form);
      return true;
    }
    if (call.operands.size() != 2) return false;
    if (is_builtin(function, {"tostring"})) return reach(&call, form);
    const bool rounds = math_is_intact_ && function.kind == Kind::index &&
                        is_builtin(*function.operands[0], {"math"}) &&
                        function.operands[1]->kind == Kind::string &&
                        is_one_of(function.operands[1]->text, {"floor", "ceil"});
    return form == ClockForm::number && (rounds || is_builtin(function, {"tonumber"})) && reach(&call, form);
  }

  const NameTemplates& names_;
  bool math_is_intact_ = false;
  std::map<const Expression*, const SourceVariable*> given_to_;
  std::set<std::pair<const Expression*, ClockForm>> reached_;
  std::vector<std::pair<const Expression*, ClockForm>> pending_;
  std::map<const Expression*, ClockForm> arguments_;
};

}  // namespace

std::optional<std::map<const Expression*, ClockForm>> arguments_from_clock(
    const SourceTree& syntax, const NameTemplates& names, const std::vector<const Expression*>& calls) {
  if (names.has_metatables()) return std::nullopt;
  return ClockFlow(syntax, names).run(calls);
}

}  // namespace redlin::lua
