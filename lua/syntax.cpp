#include "lua/syntax.h"

#include <unordered_map>
#include <utility>

#include "protocol/text.h"

namespace redlin::lua {
namespace {

struct NotAProgram {};

// How tightly a binary operator binds. Zero for any other token.
int precedence_of(std::string_view word) {
  if (word == "or") return 1;
  if (word == "and") return 2;
  if (is_one_of(word, {"<", ">", "<=", ">=", "~=", "=="})) return 3;
  if (word == "..") return 4;
  if (is_one_of(word, {"+", "-"})) return 5;
  if (is_one_of(word, {"*", "/", "%"})) return 6;
  return word == "^" ? 8 : 0;
}
constexpr int unary_precedence = 7;
// Lua itself refuses a program that nests more deeply.
constexpr std::size_t nesting_max = 200;

class SyntaxParser : TokenReader {
 public:
  explicit SyntaxParser(std::vector<Token> tokens) : TokenReader(std::move(tokens)) {}

  SourceTree run() && {
    block();
    if (token(at_).kind != Token::Kind::end) throw NotAProgram{};
    return std::move(syntax_);
  }

 private:
  using Kind = Expression::Kind;
  using Expressions = std::vector<Expression*>;

  bool accept(std::string_view word) {
    const bool found = text(at_) == word;
    at_ += found ? 1 : 0;
    return found;
  }
  void expect(std::string_view word) {
    if (!accept(word)) throw NotAProgram{};
  }
  std::string_view name() {
    if (token(at_).kind != Token::Kind::name) throw NotAProgram{};
    return text(at_++);
  }
  std::vector<std::string_view> names() {
    std::vector<std::string_view> found{name()};
    while (accept(",")) found.push_back(name());
    return found;
  }

  static void attach(Expression* parent, Expression* operand) {
    parent->operands.push_back(operand);
    operand->parent = parent;
  }
  Expression* make(Kind kind, std::string_view word = {}, const Expressions& operands = {}) {
    Expression* made = &syntax_.expressions.emplace_back(
        Expression{.kind = kind, .text = word, .runs_from = repeats_from_.value_or(statement_at_)});
    for (Expression* operand : operands) attach(made, operand);
    return made;
  }

  SourceVariable& declare(std::string_view word) {
    SourceVariable& variable =
        syntax_.variables.emplace_back(SourceVariable{.name = word, .is_made_once = !repeats_from_});
    scope_.push_back(&variable);
    visible_[word].push_back(&variable);
    return variable;
  }
  void declare_bound(const std::vector<std::string_view>& words, const Expression* bound_by) {
    for (std::size_t position = 0; position < words.size(); ++position) {
      SourceVariable& variable = declare(words[position]);
      variable.bound_by = bound_by;
      variable.position = position;
    }
  }
  void close_scope(std::size_t size) {
    for (; scope_.size() > size; scope_.pop_back()) visible_[scope_.back()->name].pop_back();
  }
  SourceVariable& resolve(std::string_view word) {
    auto& candidates = visible_[word];
    if (candidates.empty())
      candidates.push_back(&syntax_.variables.emplace_back(SourceVariable{.name = word, .is_global = true}));
    return *candidates.back();
  }
  Expression* use(std::string_view word) {
    SourceVariable& variable = resolve(word);
    Expression* made = make(Kind::variable);
    made->variable = &variable;
    variable.uses.push_back(made);
    return made;
  }

  Expression* value_at(const Expressions& values, std::size_t position) {
    if (position < values.size()) return values[position];
    return make(!values.empty() && values.back()->may_give_many() ? Kind::other : Kind::nil);
  }
  void assign(Expression* target, const Expression* value) {
    target->is_assigned = true;
    if (target->kind == Kind::variable) resolve(target->variable->name).values.push_back(value);
  }

  // Parses a loop or a function, in a scope of its own.
  template <class Parse>
  void repeated(Parse parse_it) {
    const auto outer = std::exchange(repeats_from_, repeats_from_.value_or(statement_at_));
    const auto size = scope_.size();
    parse_it();
    close_scope(size);
    repeats_from_ = outer;
  }

  [[nodiscard]] bool ends_block() const {
    return token(at_).kind == Token::Kind::end || is_one_of(text(at_), {"end", "else", "elseif", "until"});
  }
  void statements() {
    if (++nesting_ > nesting_max) throw NotAProgram{};
    const auto begin = at_;
    const auto outer = statement_at_;
    while (!ends_block()) {
      statement_at_ = at_;
      if (accept("return")) {
        return_statement(begin);
      } else {
        statement();
      }
      accept(";");
    }
    statement_at_ = outer;
    --nesting_;
  }
  void block() {
    const auto size = scope_.size();
    statements();
    close_scope(size);
  }
  void block_to_end() {
    block();
    expect("end");
  }

  void return_statement(std::size_t block_begin) {
    const auto at = statement_at_;
    const auto values = ends_block() || text(at_) == ";" ? Expressions() : expressions();
    Expression* value = value_at(values, 0);
    if (function_ == nullptr) return syntax_.returns.push_back({at, value, repeats_from_ ? at : block_begin});
    function_->returns_many |= values.size() > 1 || value->may_give_many();
    attach(function_, value);
  }

  void statement() {
    if (accept("break")) return;
    if (accept("do")) return block_to_end();
    if (accept("if")) return if_statement();
    if (accept("local")) return local_statement();
    if (accept("function")) return function_statement();
    if (accept("for")) return repeated([&] { for_statement(); });
    if (accept("while")) {
      return repeated([&] {
        expression();
        expect("do");
        block_to_end();
      });
    }
    if (accept("repeat")) {
      return repeated([&] {
        statements();
        expect("until");
        expression();
      });
    }
    Expressions targets{suffixed()};
    targets.front()->is_statement = targets.front()->kind == Kind::call;
    if (targets.front()->is_statement) return;
    while (accept(",")) targets.push_back(suffixed());
    expect("=");
    const auto values = expressions();
    for (std::size_t i = 0; i < targets.size(); ++i) assign(targets[i], value_at(values, i));
  }

  void if_statement() {
    for (bool more = true; more; more = accept("elseif")) {
      expression()->is_condition = true;
      expect("then");
      block();
    }
    if (accept("else")) block();
    expect("end");
  }

  void local_statement() {
    if (accept("function")) {
      SourceVariable& variable = declare(name());
      const Expression* body = function_body(false);
      return variable.values.push_back(body);
    }
    const auto words = names();
    const auto values = accept("=") ? expressions() : Expressions();
    for (std::size_t i = 0; i < words.size(); ++i) declare(words[i]).values.push_back(value_at(values, i));
  }

  void function_statement() {
    Expression* target = use(name());
    bool is_method = false;
    while (!is_method && is_one_of(text(at_), {".", ":"})) {
      is_method = text(at_++) == ":";
      target = make(Kind::index, {}, {target, make(Kind::string, name())});
    }
    assign(target, function_body(is_method));
  }

  void for_statement() {
    const auto words = names();
    const bool counts = accept("=");
    if (!counts) expect("in");
    const auto values = expressions();
    Expression* iterated = !counts && values.size() == 1 ? values.front() : make(Kind::other);
    iterated->is_iterated = true;
    declare_bound(words, iterated);
    expect("do");
    block_to_end();
  }

  Expression* function_body(bool is_method) {
    Expression* made = make(Kind::function);
    Expression* outer = std::exchange(function_, made);
    repeated([&] {
      std::vector<std::string_view> parameters;
      if (is_method) parameters.emplace_back("self");
      expect("(");
      for (bool more = text(at_) != ")"; more; more = accept(",")) {
        if (accept("...")) {
          // Lua 5.1 may put the other arguments in a local of this name, which hides a parameter.
          declare_bound(std::exchange(parameters, {}), made);
          declare("arg").values.push_back(make(Kind::other));
        } else {
          parameters.push_back(name());
        }
      }
      expect(")");
      declare_bound(parameters, made);
      block_to_end();
    });
    function_ = outer;
    return made;
  }

  Expressions expressions() {
    Expressions found{expression()};
    while (accept(",")) found.push_back(expression());
    return found;
  }

  Expression* expression(int outer_precedence = 0) {
    if (++nesting_ > nesting_max) throw NotAProgram{};
    Expression* left = nullptr;
    if (is_one_of(text(at_), {"not", "-", "#"})) {
      const auto word = text(at_++);
      left = make(Kind::operation, word, {expression(unary_precedence)});
    } else {
      left = simple();
    }
    while (precedence_of(text(at_)) > outer_precedence) {
      const auto word = text(at_++);
      const int to_the_right = is_one_of(word, {"..", "^"}) ? 1 : 0;
      left = make(Kind::operation, word, {left, expression(precedence_of(word) - to_the_right)});
    }
    --nesting_;
    return left;
  }

  Expression* simple() {
    const auto word = text(at_);
    if (token(at_).kind == Token::Kind::number) return make(Kind::number, text(at_++));
    if (token(at_).kind == Token::Kind::string) {
      ++at_;
      const bool is_plain = !word.starts_with('[') && word.find('\\') == std::string_view::npos;
      return is_plain ? make(Kind::string, word.substr(1, word.size() - 2)) : make(Kind::other);
    }
    if (accept("nil") || accept("false")) return make(Kind::nil);
    if (accept("true")) return make(Kind::other);
    if (accept("...")) return make(Kind::varargs);
    if (accept("function")) return function_body(false);
    return accept("{") ? constructor() : suffixed();
  }

  Expression* constructor() {
    Expression* made = make(Kind::list);
    for (bool more = true; more && text(at_) != "}"; more = accept(",") || accept(";")) {
      if (accept("[")) {
        attach(made, expression());
        expect("]");
      } else if (text(at_ + 1) == "=") {
        name();
      }
      if (accept("=")) made->kind = Kind::other;
      attach(made, expression());
    }
    expect("}");
    return made;
  }

  Expression* suffixed() {
    Expression* made = nullptr;
    if (accept("(")) {
      made = make(Kind::group, {}, {expression()});
      expect(")");
    } else {
      made = use(name());
    }
    for (;;) {
      if (accept(".")) {
        made = make(Kind::index, {}, {made, make(Kind::string, name())});
      } else if (accept("[")) {
        made = make(Kind::index, {}, {made, expression()});
        expect("]");
      } else if (accept(":")) {
        made = call_of(make(Kind::other, name(), {made}));
      } else if (is_one_of(text(at_), {"(", "{"}) || token(at_).kind == Token::Kind::string) {
        made = call_of(made);
      } else {
        return made;
      }
    }
  }

  Expression* call_of(Expression* function) {
    Expression* made = make(Kind::call, {}, {function});
    if (!accept("(")) {
      attach(made, simple());
    } else if (!accept(")")) {
      for (Expression* argument : expressions()) attach(made, argument);
      expect(")");
    }
    return made;
  }

  SourceTree syntax_;
  std::size_t at_ = 0;
  std::size_t statement_at_ = 0;
  std::size_t nesting_ = 0;
  std::optional<std::size_t> repeats_from_;  // The statement of the outermost loop or function that is open.
  Expression* function_ = nullptr;           // The innermost that is open.
  std::vector<SourceVariable*> scope_;       // The locals that are in scope, oldest first.
  std::unordered_map<std::string_view, std::vector<SourceVariable*>> visible_;  // By name, innermost last.
};

}  // namespace

bool is_builtin(const Expression& expression, std::initializer_list<std::string_view> names) {
  const SourceVariable* variable = expression.variable;
  return variable != nullptr && variable->is_global && variable->values.empty() &&
         is_one_of(variable->name, names);
}

std::optional<std::size_t> small_integer(const Expression& expression) {
  constexpr std::size_t digits_max = 9;
  if (expression.kind != Expression::Kind::number || expression.text.size() > digits_max) return std::nullopt;
  return parse_integer(expression.text);
}

std::optional<SourceTree> parse(std::vector<Token> tokens) {
  try {
    return SyntaxParser(std::move(tokens)).run();
  } catch (const NotAProgram&) {
    return std::nullopt;
  }
}

}  // namespace redlin::lua
