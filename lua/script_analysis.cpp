// Proves what it can of a script from its source. Every rule accepts a few plain shapes and nothing else.
//
// A command reaches the host only through the global `redis`. If that name appears only as redis.call('NAME',
// ...) and its like, and nothing can reach a global by another way, then every call is visible in the source.
#include <algorithm>
#include <array>
#include <utility>

#include "lua/clock_flow.h"
#include "lua/name_templates.h"
#include "lua/reply_flow.h"
#include "lua/sandbox.h"
#include "lua/shebang.h"
#include "protocol/text.h"
#include "protocol/unmodelled.h"

namespace redlin {
namespace {

using lua::Expression;
using lua::is_one_of;

// Whether a command keeps to the keys that it names, in the selected database.
bool keeps_to_its_keys(const CommandSpec& spec) {
  if (spec.family == Family::server) return spec.name == "TIME";
  if (spec.family == Family::pubsub) return true;
  return !spec.has(CommandSpec::whole_database) && !is_container(spec) &&
         !spec.has(CommandSpec::reaches_further);
}

bool hides_calls(std::string_view global) {
  return is_one_of(global, {"_G", "getfenv", "setfenv", "load", "loadstring", "server"});
}

bool names_time(const lua::Token& token) {
  return token.kind == lua::Token::Kind::string &&
         is_word(token.text.substr(1, token.text.size() - 2), "TIME");
}

// One call of redis.call or redis.pcall.
struct SourceCall {
  const CommandSpec* spec = nullptr;
  std::vector<const Expression*> arguments;
  KnownWords words;  // Longer than `arguments` if the last of those may give many values.

  explicit SourceCall(const Expression& call) : arguments(call.operands.begin() + 1, call.operands.end()) {
    for (const Expression* argument : arguments) {
      const bool is_literal =
          argument->kind == Expression::Kind::string || argument->kind == Expression::Kind::number;
      words.push_back(is_literal ? std::optional(argument->text) : std::nullopt);
    }
    // Four more values are enough to tell whether any of them could be a key.
    if (!arguments.empty() && lua::NameTemplates::may_give_many(*arguments.back()))
      words.resize(words.size() + 4);
  }

  // Nothing if it cannot tell which arguments are keys.
  [[nodiscard]] std::optional<KeyUses> keys() const {
    const bool counts_keys = spec->keys.count_at != 0 || spec->keys.follows_streams;
    if (!keeps_to_its_keys(*spec) || (counts_keys && words.size() > arguments.size())) return std::nullopt;
    std::vector<std::string_view> texts;
    for (const auto& word : words) texts.push_back(word.value_or("?"));
    KeyUses uses = key_uses(*spec, texts);
    // A count that could not be read names no keys.
    return counts_keys && uses.size() <= spec->keys.first ? std::nullopt : std::optional(std::move(uses));
  }

  // Whether it learns no more than which keys exist.
  [[nodiscard]] bool only_lists_keys() const {
    if (spec->name != "SCAN") return is_one_of(spec->name, {"KEYS", "DBSIZE", "RANDOMKEY"});
    for (std::size_t option = 2; option < words.size(); option += 2) {
      if (!words[option] || is_word(*words[option], "TYPE")) return false;
    }
    return true;
  }

  [[nodiscard]] bool may_give_deadline() const {
    if (spec->name == "SET") return words.size() > 4;
    return spec->has(CommandSpec::sets_deadline) || spec->has(CommandSpec::moves_deadline);
  }
};

struct ScriptProof {
  bool writes_nothing = false;
  bool sets_no_deadline = false;
  ProvenReach reach;
  std::map<std::string, ReplyUse, std::less<>> reply_uses;
  std::optional<ReplyUse> computed_reply_use = ReplyUse::examined;
  PassedOn passed_on;
};

ReplyUse either_use(std::optional<ReplyUse> first, ReplyUse second) {
  return first.value_or(second) == second ? second
                                          : std::max({*first, second, ReplyUse::ignored_or_returned});
}

ScriptProof proof_of_no_calls() {
  return {true,
          true,
          {.keys = std::vector<KeyTemplate>(), .uses_channels = false, .sees_key_order = false},
          {},
          std::nullopt};
}

class ScriptAnalysis {
 public:
  explicit ScriptAnalysis(const lua::SourceTree& syntax) : syntax_(syntax), templates_(syntax) {}

  // Nothing if the source may hide a call. If it computes the name of a command, only the uses of replies.
  std::optional<ScriptProof> run(ClockUse clock_guess) && {
    for (const lua::SourceVariable& variable : syntax_.variables) {
      if (!variable.is_global) continue;
      if (hides_calls(variable.name)) return std::nullopt;
      const auto find = [&](const Expression* use) { return find_calls(*use); };
      if (variable.name == "redis" && !std::ranges::all_of(variable.uses, find)) return std::nullopt;
    }
    if (passes_on_other_calls_) proof_.passed_on = {read_commands_};
    if (proof_.computed_reply_use)
      return ScriptProof{.reach = {.clock = clock_guess, .keys_with_unmodelled = keys_with_unmodelled()},
                         .reply_uses = proof_.reply_uses,
                         .computed_reply_use = proof_.computed_reply_use,
                         .passed_on = proof_.passed_on};
    if (!clock_calls_.empty()) follow_clock();
    for (const SourceCall& call : calls_) {
      const bool uses_channels = call.spec->family == Family::pubsub;
      proof_.reach.uses_channels |= uses_channels;
      if (call.spec->has(CommandSpec::writes) || (is_container(*call.spec) && !uses_channels))
        proof_.writes_nothing = false;
      if (call.may_give_deadline()) proof_.sets_no_deadline = false;
      const ValueScope stamps = stamps_of(call);
      auto& keys = proof_.reach.keys;
      if (keys && !add_keys(call, stamps, *keys)) keys.reset();
    }
    return std::move(proof_);
  }

 private:
  // False if this use of `redis` might hide a call.
  bool find_calls(const Expression& use) {
    const Expression* field = use.parent;
    if (field == nullptr || field->kind != Expression::Kind::index || field->is_assigned ||
        field->operands[1]->kind != Expression::Kind::string)
      return false;
    if (!is_one_of(field->operands[1]->text, {"call", "pcall"})) return true;
    const auto calls = templates_.calls_of(*field);
    return calls && std::ranges::all_of(*calls, [&](const Expression* call) { return add_call(*call); });
  }

  bool add_call(const Expression& expression) {
    SourceCall call(expression);
    const std::string_view name = call.words.empty() ? "?" : call.words.front().value_or("?");
    const Args command(&name, 1);
    call.spec = find_command(command);
    // A name that we do not know may be a module's.
    if (call.spec == nullptr || is_unmodelled(command)) {
      proof_.computed_reply_use = either_use(proof_.computed_reply_use, use_of(expression));
      passes_on_other_calls_ = passes_on_other_calls_ && lua::is_only_passed_on(syntax_, expression);
      other_calls_.push_back(std::move(call));
      return true;
    }
    ReplyUse& use = proof_.reply_uses.try_emplace(to_upper(name), use_of(expression)).first->second;
    use = either_use(use, use_of(expression));
    if ((call.spec->has(CommandSpec::unordered) || call.spec->family == Family::stream) &&
        !read_commands_.contains(call.spec->name) && !lua::is_only_passed_on(syntax_, expression))
      read_commands_.insert(call.spec->name);
    if (call.spec->family == Family::stream && call.words.size() > 1)
      call.spec = find_command(std::array{name, call.words[1].value_or("?")});
    const Expression* user = expression.parent;
    const bool is_measured =
        user != nullptr && user->kind == Expression::Kind::operation && user->text == "#";
    proof_.reach.sees_key_order |= call.spec->name == "KEYS" && !is_measured;
    if (call.spec->name == "TIME") clock_calls_.push_back(&expression);
    if (!call.spec->has(CommandSpec::no_script) || call.spec->has(CommandSpec::blocking))
      calls_.push_back(std::move(call));
    return true;
  }

  [[nodiscard]] ReplyUse use_of(const Expression& call) const {
    if (call.is_statement) return ReplyUse::ignored;
    const bool is_returned = std::ranges::count(syntax_.returns, &call, &lua::ScriptReturn::value) > 0;
    return is_returned ? ReplyUse::returned : ReplyUse::examined;
  }

  void follow_clock() {
    auto arguments = lua::arguments_from_clock(syntax_, templates_, clock_calls_);
    proof_.reach.clock = arguments ? ClockUse::stamps : ClockUse::decides;
    if (arguments) from_clock_ = std::move(*arguments);
  }

  ValueScope stamps_of(const SourceCall& call) {
    ValueScope stamps;
    for (std::size_t position = 0; position < call.arguments.size(); ++position) {
      const auto form = from_clock_.find(call.arguments[position]);
      if (form == from_clock_.end()) continue;
      const ValueScope place = place_of_word(*call.spec, call.words, position);
      if (place.empty() || (call.spec->name == "ZADD" && form->second != lua::ClockForm::number))
        proof_.reach.clock = ClockUse::decides;
      stamps.add(place);
    }
    return stamps;
  }

  // False if it cannot tell which keys the call names.
  bool add_keys(const SourceCall& call, const ValueScope& stamps, std::vector<KeyTemplate>& keys) {
    if (call.only_lists_keys()) return proof_.reach.lists_keys = true;
    const auto uses = call.keys();
    if (!uses) return false;
    // Which of a command's keys are written may depend on how many there are.
    const KeyTemplate usage{
        {}, call.spec->has(CommandSpec::writes), values_seen_by(*call.spec, call.words), stamps};
    return std::ranges::all_of(*uses, [&](KeyUse use) { return add_key(call, use.position, usage, keys); });
  }

  // False if there are too many.
  bool add_key(const SourceCall& call, std::size_t position, const KeyTemplate& usage,
               std::vector<KeyTemplate>& keys) {
    for (NameTemplate& name : position < call.arguments.size()
                                  ? templates_.of(*call.arguments[position])
                                  : templates_.of_others(*call.arguments.back())) {
      const auto known = std::ranges::find(keys, name, &KeyTemplate::name);
      KeyTemplate& key = known != keys.end() ? *known : keys.emplace_back(KeyTemplate{std::move(name)});
      key.may_write |= usage.may_write;
      key.sees.add(usage.sees);
      key.stamps.add(usage.stamps);
    }
    constexpr std::size_t keys_max = 1024;
    return keys.size() <= keys_max;
  }

  std::optional<std::vector<KeyTemplate>> keys_with_unmodelled() {
    std::vector<KeyTemplate> keys;
    for (const SourceCall& call : other_calls_) {
      if (call.words.empty()) return std::nullopt;
      // A word that the source does not show may be the option that names a key.
      std::vector<std::string_view> texts;
      for (const auto& word : call.words) texts.push_back(word.value_or("STORE"));
      const UnmodelledWrites writes = unmodelled_writes(texts);
      if (writes.reach != UnmodelledWrites::Reach::keys) return std::nullopt;
      for (const std::string_view& key : writes.keys) {
        if (!add_key(call, static_cast<std::size_t>(&key - texts.data()), {.may_write = true}, keys))
          return std::nullopt;
      }
    }
    for (const SourceCall& call : calls_) {
      if (call.only_lists_keys() || !add_keys(call, {}, keys)) return std::nullopt;
    }
    return keys;
  }

  const lua::SourceTree& syntax_;
  lua::NameTemplates templates_;
  std::vector<SourceCall> calls_;
  std::vector<SourceCall> other_calls_;  // Of a command that is computed, or not in the table.
  std::vector<const Expression*> clock_calls_;
  bool passes_on_other_calls_ = true;
  std::set<std::string_view> read_commands_;  // See PassedOn.
  std::map<const Expression*, lua::ClockForm> from_clock_;
  ScriptProof proof_ = proof_of_no_calls();
};

ScriptProof prove(std::string_view source) {
  auto tokens = lua::tokenize(lua::after_shebang(source));
  if (!tokens) return {};
  const auto may_call = [](const lua::Token& token) {
    return token.text == "redis" || hides_calls(token.text);
  };
  if (std::ranges::none_of(*tokens, may_call)) return proof_of_no_calls();
  const ClockUse guess = std::ranges::any_of(*tokens, names_time) ? ClockUse::decides : ClockUse::none;
  const auto syntax = lua::parse(std::move(*tokens));
  auto proof = syntax ? ScriptAnalysis(*syntax).run(guess) : std::nullopt;
  return proof ? std::move(*proof) : ScriptProof{.reach = {.clock = guess}};
}

}  // namespace

ScriptFootprint analyze_script(std::string_view source) {
  const ScriptProof proof = prove(source);
  const auto& keys = proof.reach.keys;
  Script header{.source = std::string(source.substr(0, source.find('\n') + 1))};
  return {.only_declared_keys =
              keys && !proof.reach.lists_keys && std::ranges::all_of(*keys, &KeyTemplate::is_declared),
          .writes_nothing = proof.writes_nothing || (!lua::read_shebang(header) && header.flags.no_writes),
          .sets_no_deadline = proof.sets_no_deadline,
          .reply_uses = proof.reply_uses,
          .computed_reply_use = proof.computed_reply_use,
          .passed_on = proof.passed_on};
}

ReplyUse ScriptFootprint::use_of_reply(std::string_view command) const {
  const auto found = reply_uses.find(to_upper(command));
  return found != reply_uses.end() ? either_use(computed_reply_use, found->second)
                                   : computed_reply_use.value_or(ReplyUse::examined);
}

ProvenReach reach_of(std::string_view source) { return prove(source).reach; }

}  // namespace redlin
