#include "checker/redis/footprint.h"

#include <algorithm>
#include <initializer_list>
#include <map>

#include "model/clock.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin {
namespace {

bool proves_no_write(const CommandSpec& spec, const Reply* reply) {
  if (reply == nullptr) return false;
  if (const auto* integer = reply->as<Integer>())
    return spec.has(CommandSpec::idle_if_zero) && integer->value <= 0;
  const bool nothing = reply->is<Null>() || (reply->is<Array>() && reply->as<Array>()->empty());
  return reply->is<Error>() || (spec.has(CommandSpec::idle_if_null) && nothing);
}

// Of TTL or HTTL, and their like.
bool shows_deadline(const Reply& reply) {
  if (const auto* items = reply.as<Array>()) return std::ranges::any_of(*items, shows_deadline);
  return reply.is<Integer>() && reply.as<Integer>()->value >= 0;
}

bool has_option(Args options, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(options, [&](std::string_view option) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_word(option, word); });
  });
}

// Whether a key may be given this expiry, be alive, and then die before the end of `rest`.
bool may_fall_in(const model::StepEnvironment* rest, const ExpiryArgument& expiry) {
  std::int64_t ms = parse_integer(expiry.amount).value_or(0);
  if (rest == nullptr || __builtin_mul_overflow(ms, expiry.unit.ms, &ms)) return true;
  if (ms <= 0) return false;
  model::Choices unused;
  const model::Clock clock(*rest, unused);
  const model::TimeWindow deadline =
      expiry.unit.is_date ? model::exactly(ms) - clock.epoch() : clock.now() + model::exactly(ms);
  return deadline.earliest_ms < clock.now().latest_ms && deadline.latest_ms > clock.now().earliest_ms;
}

// Moving a hash moves the deadlines of its fields.
bool may_give_field_deadline(const ScriptFootprint& script) {
  return script.computed_reply_use || std::ranges::any_of(script.reply_uses, [](const auto& call) {
           const std::string_view name = call.first;
           const CommandSpec& spec = *find_command({&name, 1});
           return spec.has(CommandSpec::moves_deadline) ||
                  (spec.has(CommandSpec::sets_deadline) && spec.family == Family::hash);
         });
}

// How a command that `overwrites` writes its keys, unless it failed.
KeyAccessKind overwriting_access(std::string_view name, Args args, const Reply* reply) {
  const bool answered_ok = reply != nullptr && reply->is<Status>();
  if (name == "MSET") return args.size() % 2 == 1 ? KeyAccessKind::overwrite : KeyAccessKind::write;
  if (name != "SET") return answered_ok ? KeyAccessKind::overwrite : KeyAccessKind::write;
  const Args options = args.subspan(3);
  if (reply != nullptr && reply->is<Null>() && !has_option(options, {"GET"})) return KeyAccessKind::read;
  const bool only_expires = answered_ok && options.size() == 2 && has_option(options.first(1), {"EX", "PX"});
  return options.empty() || only_expires ? KeyAccessKind::overwrite : KeyAccessKind::write;
}

class FootprintBuilder {
 public:
  FootprintBuilder(KeyFootprint& result, ScriptIndex& scripts, int database,
                   const model::StepEnvironment* rest)
      : result_(&result), scripts_(&scripts), rest_(rest), database_(database) {}

  void begin_transaction(const std::vector<model::WatchedKey>& watched) {
    in_transaction_ = true;
    for (const model::WatchedKey& key : watched) entry({key.database, key.name}).watched = true;
  }

  void add_command(Args args, const Reply* reply) {
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || !spec->accepts_count(args.size())) return;
    if (spec->family == Family::script) return add_scripting(*spec, args, reply);
    KeyAccessKind writing = proves_no_write(*spec, reply) ? KeyAccessKind::read : KeyAccessKind::write;
    const bool may_block = !in_transaction_ && waits(*spec, args);
    // An XREADGROUP may create its consumer before it waits, whatever it answers in the end.
    if (may_block && spec->family == Family::stream) writing = KeyAccessKind::write;
    if (spec->has(CommandSpec::overwrites) && writing == KeyAccessKind::write)
      writing = overwriting_access(spec->name, args, reply);
    if (spec->has(CommandSpec::reaches_further)) add_further_keys(*spec, args, reply, writing);

    const auto* rows =
        spec->has(CommandSpec::names_source) && reply != nullptr ? reply->as<Array>() : nullptr;
    const Bulk* written = rows != nullptr && !rows->empty() ? rows->front().as<Bulk>() : nullptr;
    for (const KeyUse use : key_uses(*spec, args)) {
      const std::string_view name = args[use.position];
      add({database_, name},
          use.may_write && (written == nullptr || written->bytes == name) ? writing : KeyAccessKind::read);
    }
    if (spec->has(CommandSpec::whole_database)) {
      reach_all(spec->has(CommandSpec::writes) ? writing : KeyAccessKind::read,
                survey_of(*spec, args, reply, database_));
      result_->swaps_databases |= spec->has(CommandSpec::moves_deadline) && writing != KeyAccessKind::read;
    }
    if (spec->has(CommandSpec::reveals_deadline) && reply != nullptr && shows_deadline(*reply)) {
      add({database_, args[1]}, KeyAccessKind::write);
    }
    if (spec->has(CommandSpec::sets_deadline) && writing != KeyAccessKind::read) {
      for (const ExpiryArgument& expiry : expiry_arguments(*spec, args)) {
        result_->gives_deadline = true;
        const bool may_fall = may_fall_in(rest_, expiry);
        result_->may_set_deadline |= may_fall;
        result_->may_expire_fields |= may_fall && spec->family == Family::hash;
      }
    }
    result_->may_block |= may_block;
    if (spec->name == "XADD" || spec->name == "XTRIM")
      result_->may_leave_unknowns |= reply == nullptr || has_option(args, {"~"});
    result_->may_move_deadline |= spec->has(CommandSpec::moves_deadline) && writing != KeyAccessKind::read;
  }

  // The commands from here on may not run, or may follow one that reads any key.
  void forbid_overwrites() { may_overwrite_ = false; }

 private:
  KeyAccess& entry(model::Key key) {
    // A linear search is the fastest for the few keys of nearly every action.
    constexpr std::size_t few = 16;
    auto& keys = result_->keys;
    if (keys.size() < few) {
      const auto found = std::ranges::find(keys, key, &KeyAccess::key);
      return found != keys.end() ? *found : keys.emplace_back(KeyAccess{key});
    }
    while (positions_.size() < keys.size())
      positions_.emplace(keys[positions_.size()].key, positions_.size());
    const auto [place, is_new] = positions_.try_emplace(key, keys.size());
    return is_new ? keys.emplace_back(KeyAccess{key}) : keys[place->second];
  }

  void add(model::Key key, KeyAccessKind access) {
    KeyAccess& known = entry(key);
    const bool is_first = known.access == KeyAccessKind::none && !known.watched && may_overwrite_;
    known.access = std::max(known.access,
                            access == KeyAccessKind::overwrite && !is_first ? KeyAccessKind::write : access);
  }

  void reach_all(KeyAccessKind access, std::optional<Survey> survey = std::nullopt) {
    result_->beyond_surveys |= !survey;
    if (survey) result_->surveys.push_back(std::move(*survey));
    result_->every_key = std::max(result_->every_key, access);
    forbid_overwrites();
  }

  // For a command that reaches_further.
  void add_further_keys(const CommandSpec& spec, Args args, const Reply* reply, KeyAccessKind writing) {
    const KeyUses keys = key_uses(spec, args);
    for (const std::string_view index : database_arguments(spec, args)) {
      const int database = model::parse_database(index).value_or(database_);
      // The last key is the one that goes to the other database.
      if (!keys.empty()) add({database, args[keys.back().position]}, writing);
      if (spec.name == "SELECT" && (reply == nullptr || reply->is<Status>())) database_ = database;
    }
    if (!key_patterns(spec, args).empty()) reach_all(KeyAccessKind::read);
  }

  void add_code(CodeAccess::Kind kind, model::Key key) { result_->code.push_back({kind, key}); }

  void add_scripting(const CommandSpec& spec, Args args, const Reply* reply) {
    using Kind = CodeAccess::Kind;
    const std::string_view name = spec.name;
    if (name == "EVAL" || name == "EVAL_RO") {
      const auto& script = scripts_->by_source(args[1]);
      add_code(Kind::load, {model::script_database, script.sha1});
      add_run(spec, args, reply, &script);
    } else if (name.starts_with("EVALSHA")) {
      const std::string_view sha1 = scripts_->key_name(args[1]);
      add_code(Kind::look_up, {model::script_database, sha1});
      const KnownScript* known = scripts_->by_sha1(sha1);
      // One that was loaded before the history began may do anything.
      if (known != nullptr || !is_missing_script(reply)) add_run(spec, args, reply, known);
    } else if (name.starts_with("FCALL")) {
      add_code(Kind::look_up, model::libraries_key);
      add_run(spec, args, reply, nullptr);
    } else if (name.starts_with("FUNCTION")) {
      add_code(spec.has(CommandSpec::writes) ? Kind::change : Kind::look_up, model::libraries_key);
    } else if (name == "SCRIPT LOAD") {
      add_code(Kind::load, {model::script_database, scripts_->by_source(args[2]).sha1});
    } else if (name == "SCRIPT EXISTS") {
      for (const auto sha1 : args.subspan(2))
        add_code(Kind::look_up, {model::script_database, scripts_->key_name(sha1)});
    } else if (name == "SCRIPT FLUSH") {
      reach_all(KeyAccessKind::write);
    }
  }

  // `script` is null if its source is not known.
  void add_run(const CommandSpec& spec, Args args, const Reply* reply, const KnownScript* script) {
    static const ScriptFootprint unproved;
    const ScriptFootprint& proved = script != nullptr ? script->proved : unproved;
    const bool may_write = spec.has(CommandSpec::writes) && !proved.writes_nothing;
    const KeyUses declared = key_uses(spec, args);
    for (const KeyUse use : declared) {
      add({database_, args[use.position]}, may_write ? KeyAccessKind::write : KeyAccessKind::read);
    }
    result_->gives_deadline |= may_write && !proved.sets_no_deadline;
    result_->may_set_deadline |= may_write && !proved.sets_no_deadline;
    result_->may_expire_fields |= may_write && !proved.sets_no_deadline && may_give_field_deadline(proved);
    result_->may_leave_unknowns |= may_write && (proved.may_call("XADD") || proved.may_call("XTRIM"));
    if (script == nullptr || !script->reach.keys) return reach_unknown_keys();
    if (script->reach.lists_keys) reach_all(KeyAccessKind::read, Survey{Survey::Kind::in_script, database_});

    const Args keys = args.subspan(3, declared.size());
    for (const KeyTemplate& key : *script->reach.keys) {
      if (key.is_declared()) continue;
      for (KeyBound& bound : fill_in(key.name, keys, args.subspan(3 + keys.size()), reply)) {
        if (bound.is_prefix) {
          reach_unknown_keys();
        } else {
          add({database_, scripts_->keep(std::move(bound.name))},
              may_write && key.may_write ? KeyAccessKind::write : KeyAccessKind::read);
        }
      }
    }
  }

  void reach_unknown_keys() {
    result_->unproven_script = true;
    forbid_overwrites();
  }

  KeyFootprint* result_;
  ScriptIndex* scripts_;
  const model::StepEnvironment* rest_;
  int database_;
  bool in_transaction_ = false;
  bool may_overwrite_ = true;
  std::map<model::Key, std::size_t> positions_;
};

}  // namespace

KeyFootprint key_footprint(const Command& command, const Reply* observed, ScriptIndex& scripts,
                           const model::StepEnvironment* rest) {
  KeyFootprint result;
  FootprintBuilder(result, scripts, 0, rest).add_command(command.args(), observed);
  return result;
}

KeyFootprint key_footprint(const model::Action& action, const Reply* observed, ScriptIndex& scripts,
                           const model::StepEnvironment* rest) {
  KeyFootprint result;
  FootprintBuilder builder(result, scripts, action.database, rest);
  if (action.may_be_discarded) builder.forbid_overwrites();
  if (action.kind == model::Action::Kind::command) {
    builder.add_command(action.command.args(), observed);
    return result;
  }
  builder.begin_transaction(action.watched);
  const auto* replies = observed != nullptr ? observed->as<Array>() : nullptr;
  if (observed != nullptr && replies == nullptr) return result;  // An EXEC that aborted ran nothing.
  if (observed == nullptr && !action.watched.empty()) builder.forbid_overwrites();
  for (std::size_t i = 0; i < action.queue.size(); ++i) {
    builder.add_command(action.queue[i].args(),
                        replies != nullptr && i < replies->size() ? &(*replies)[i] : nullptr);
  }
  return result;
}

}  // namespace redlin
