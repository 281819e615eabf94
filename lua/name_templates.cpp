#include "lua/name_templates.h"

#include <algorithm>
#include <ranges>

namespace redlin::lua {
namespace {

using ExpressionKind = Expression::Kind;
using PartKind = NamePart::Kind;

constexpr std::size_t options_max = 32;
constexpr std::size_t parts_max = 32;
constexpr std::size_t depth_max = 100;

std::vector<NameTemplate> just(NamePart part) { return {NameTemplate{std::move(part)}}; }
std::vector<NameTemplate> any_name() { return just({}); }

void add_options(std::vector<NameTemplate>& options, const std::vector<NameTemplate>& more) {
  for (const NameTemplate& option : more) {
    if (std::ranges::find(options, option) == options.end()) options.push_back(option);
  }
  if (options.size() > options_max) options = any_name();
}

// Whether it calls one of these functions of Lua, with an argument.
bool calls_builtin(const Expression& call, std::initializer_list<std::string_view> names) {
  return call.kind == ExpressionKind::call && call.operands.size() > 1 &&
         is_builtin(*call.operands[0], names);
}

bool iterates_table(const Expression& call) {
  return call.is_iterated && calls_builtin(call, {"ipairs", "pairs"});
}

bool only_reads_table(const Expression& use) {
  const Expression* parent = use.parent;
  if (parent == nullptr) return false;
  if (parent->kind == ExpressionKind::index) return parent->operands[0] == &use && !parent->is_assigned;
  if (parent->kind == ExpressionKind::operation) return parent->text == "#";
  return calls_builtin(*parent, {"unpack"}) || iterates_table(*parent);
}

const Expression* local_function_of(const Expression& call) {
  const SourceVariable* callee = call.operands[0]->variable;
  const Expression* function = callee != nullptr ? callee->only_value() : nullptr;
  return function != nullptr && function->kind == ExpressionKind::function ? function : nullptr;
}

// Where a returned value shows the variable: 0 for the whole, or else a position in a list. A number that is
// returned as `id .. ''` may lose digits, which fill_in() can detect only for an integer from Redis.
std::optional<std::size_t> place_of(const SourceVariable& variable, const Expression& value,
                                    bool is_from_redis) {
  const auto shows = [&](const Expression* shown) {
    const bool adds_nothing = is_from_redis && shown->kind == ExpressionKind::operation &&
                              shown->text == ".." && shown->operands[1]->kind == ExpressionKind::string &&
                              shown->operands[1]->text.empty();
    return (adds_nothing ? shown->operands[0] : shown)->variable == &variable;
  };
  if (shows(&value)) return 0;
  const auto found = std::ranges::find_if(value.operands, shows);
  if (value.kind != ExpressionKind::list || found == value.operands.end()) return std::nullopt;
  return found - value.operands.begin() + 1;
}

}  // namespace

NameTemplates::NameTemplates(const SourceTree& syntax) : syntax_(syntax) {
  for (const SourceVariable& variable : syntax.variables) {
    if (variable.only_value() != nullptr) holders_[variable.only_value()] = &variable;
    if (!variable.is_global) continue;
    has_metatables_ |= is_one_of(variable.name, {"setmetatable", "getmetatable", "newproxy", "debug"});
    if (is_one_of(variable.name, {"KEYS", "ARGV"}) &&
        std::ranges::all_of(variable.uses, [](const Expression* use) { return only_reads_table(*use); }))
      tables_[&variable] = variable.name == "KEYS" ? PartKind::key : PartKind::argument;
  }
}

bool NameTemplates::sends_commands(const Expression& function) {
  const Expression* value = function.variable != nullptr ? function.variable->only_value() : &function;
  return value != nullptr && value->kind == ExpressionKind::index &&
         is_builtin(*value->operands[0], {"redis"}) && value->operands[1]->kind == ExpressionKind::string &&
         is_one_of(value->operands[1]->text, {"call", "pcall"});
}

std::optional<std::vector<const Expression*>> NameTemplates::calls_of(const Expression& function) const {
  const auto holder = holders_.find(&function);
  std::vector<const Expression*> calls;
  for (const Expression* use : holder != holders_.end() ? holder->second->uses : std::vector{&function}) {
    const Expression* call = use->parent;
    if (call == nullptr || call->kind != ExpressionKind::call || call->operands[0] != use)
      return std::nullopt;
    calls.push_back(call);
  }
  return calls;
}

bool NameTemplates::may_give_many(const Expression& expression) {
  if (expression.kind != ExpressionKind::call) return expression.may_give_many();
  if (const Expression* function = local_function_of(expression)) return function->returns_many;
  return !calls_builtin(expression, {"tostring", "tonumber"}) && !sends_commands(*expression.operands[0]);
}

std::vector<NameTemplate> NameTemplates::of(const Expression& expression) {
  if (depth_ == depth_max) return any_name();
  ++depth_;
  auto options = evaluate(expression);
  --depth_;
  return options;
}

std::vector<NameTemplate> NameTemplates::of_others(const Expression& expression) {
  return calls_builtin(expression, {"unpack"}) ? of(expression) : any_name();
}

NameTemplates::Options NameTemplates::evaluate(const Expression& expression) {
  const auto& operands = expression.operands;
  if (expression.kind == ExpressionKind::string || small_integer(expression))
    return just({PartKind::text, std::string(expression.text)});
  switch (expression.kind) {
    case ExpressionKind::nil:
      return just({PartKind::nil});
    case ExpressionKind::group:
      return of(*operands[0]);
    case ExpressionKind::index:
      return element_of(*operands[0], small_integer(*operands[1]).value_or(0));
    case ExpressionKind::operation:
      return of_operation(expression);
    case ExpressionKind::call:
      return of_call(expression);
    case ExpressionKind::variable: {
      auto options = of_variable(*expression.variable);
      const auto is_vague = [](const NameTemplate& option) {
        return std::ranges::find(option, PartKind::unknown, &NamePart::kind) != option.end();
      };
      const auto returned = std::ranges::any_of(options, is_vague) ? as_returned(expression) : std::nullopt;
      return returned ? just(*returned) : options;
    }
    default:
      return any_name();
  }
}

NameTemplates::Options NameTemplates::element_of(const Expression& table, std::size_t index) const {
  const auto found = tables_.find(table.variable);
  return found != tables_.end() ? just({.kind = found->second, .index = index}) : any_name();
}

NameTemplates::Options NameTemplates::of_operation(const Expression& operation) {
  // With a metatable, a concatenation can give any value.
  if (!is_one_of(operation.text, {"and", "or", ".."}) || (operation.text == ".." && has_metatables_))
    return any_name();
  auto left = operation.text == "and" ? just({PartKind::nil}) : of(*operation.operands[0]);
  const auto right = of(*operation.operands[1]);
  if (operation.text != "..") {
    add_options(left, right);
    return left;
  }
  Options options;
  for (const NameTemplate& start : left) {
    for (const NameTemplate& end : right) {
      NameTemplate joined = start;
      joined.insert(joined.end(), end.begin(), end.end());
      if (joined.size() > parts_max) {
        joined.resize(parts_max);
        joined.back() = {};
      }
      add_options(options, {joined});
    }
  }
  return options;
}

NameTemplates::Options NameTemplates::of_call(const Expression& call) {
  if (calls_builtin(call, {"unpack"})) return element_of(*call.operands[1], 0);
  if (calls_builtin(call, {"tostring"}) && !has_metatables_) {
    auto options = of(*call.operands[1]);
    for (NameTemplate& option : options) option.front().is_spelt |= option.size() == 1;
    return options;
  }
  const Expression* function = local_function_of(call);
  if (function == nullptr) return any_name();
  // A function that calls itself finds the unknown value here.
  const auto [results, is_new] = known_results_.try_emplace(function, any_name());
  if (!is_new) return results->second;
  auto options = just({PartKind::nil});
  for (const Expression* result : function->operands) add_options(options, of(*result));
  return results->second = options;
}

NameTemplates::Options NameTemplates::of_variable(const SourceVariable& variable) {
  // A variable that depends on itself finds the unknown value here.
  const auto [known, is_new] = known_.try_emplace(&variable, any_name());
  if (!is_new || variable.is_global) return known->second;
  auto options = variable.bound_by != nullptr ? of_binding(variable) : Options();
  for (const Expression* value : variable.values) add_options(options, of(*value));
  return known->second = options;
}

NameTemplates::Options NameTemplates::of_binding(const SourceVariable& variable) {
  const Expression& binder = *variable.bound_by;
  if (binder.is_iterated)
    return iterates_table(binder) && variable.position == 1 ? element_of(*binder.operands[1], 0) : any_name();
  const auto calls = calls_of(binder);
  if (!calls) return any_name();
  Options options;
  for (const Expression* call : *calls) {
    const auto& operands = call->operands;
    if (variable.position + 1 < operands.size()) {
      add_options(options, of(*operands[variable.position + 1]));
    } else {
      add_options(options, operands.size() > 1 && may_give_many(*operands.back())
                               ? of_others(*operands.back())
                               : just({PartKind::nil}));
    }
  }
  return options;
}

// A variable that has one value in a run is known if every way on from this use returns it in the same place.
std::optional<NamePart> NameTemplates::as_returned(const Expression& use) const {
  const SourceVariable& variable = *use.variable;
  const Expression* value = variable.only_value();
  if (value == nullptr || !variable.is_made_once || has_metatables_) return std::nullopt;
  const bool is_from_redis = value->kind == ExpressionKind::call && sends_commands(*value->operands[0]);
  std::optional<std::size_t> place;
  const auto first = std::ranges::lower_bound(syntax_.returns, use.runs_from, {}, &ScriptReturn::at);
  for (const ScriptReturn& exit : std::ranges::subrange(first, syntax_.returns.end())) {
    const auto here = place_of(variable, *exit.value, is_from_redis);
    if (!here || here != place.value_or(*here)) return std::nullopt;
    place = here;
    if (exit.closes_from > use.runs_from) continue;
    return NamePart{.kind = PartKind::returned, .index = *here, .is_from_redis = is_from_redis};
  }
  return std::nullopt;
}

}  // namespace redlin::lua
