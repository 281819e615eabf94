#include "harness/triage/command_effects.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "harness/client/scheduler.h"
#include "harness/report/report.h"
#include "lua/sandbox.h"
#include "model/server.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Runs a script, and returns the commands that it called in place of its reply.
constexpr std::string_view call_logger =
    "local log,real={{}},redis "
    "local function logged(call) return function(...) "
    "local words={{...}} for i=1,#words do words[i]=tostring(words[i]) end log[#log+1]=words "
    "return call(...) end end "
    "local redis=setmetatable({{call=logged(real.call),pcall=logged(real.pcall)}},{{__index=real}}) "
    "pcall(function() {}\nend) return log";

std::vector<std::string> strings_of(const Reply& reply) {
  if (const Bulk* bulk = reply.as<Bulk>()) return {bulk->bytes};
  std::vector<std::string> strings;
  if (const Array* items = reply.as<Array>()) {
    for (const Reply& item : *items) std::ranges::move(strings_of(item), std::back_inserter(strings));
  }
  return strings;
}

// One client's view of the model. Copies are independent, and cheap.
struct ModelClient {
  model::Server server;
  model::Server::ClientId id = 0;

  Reply ask(const Command& command) { return server.execute(id, command).value_or(null_string); }
  std::string type_of(std::string_view key) { return ask({"TYPE", key}).as<Status>()->text; }

  void read_field_deadlines(KeyOutcome& hash) {
    for (std::size_t i = 0; i < hash.items.size(); i += 2) {
      const Reply times = ask({"HPTTL", hash.name, "FIELDS", "1", hash.items[i]});
      const Integer* time = times.is<Array>() ? times.as<Array>()->at(0).as<Integer>() : nullptr;
      if (time != nullptr && time->value > 0) hash.field_ttls_ms.emplace_back(hash.items[i], time->value);
    }
  }

  void read_into(KeyOutcome& key) {
    key.type = type_of(key.name);
    key.ttl_ms = ask({"PTTL", key.name}).as<Integer>()->value;
    if (key.type == "string") key.items = strings_of(ask({"GET", key.name}));
    if (key.type == "list") key.items = strings_of(ask({"LRANGE", key.name, "0", "-1"}));
    if (key.type == "hash") key.items = strings_of(ask({"HGETALL", key.name}));
    if (key.type == "set") key.items = strings_of(ask({"SMEMBERS", key.name}));
    if (key.type == "stream") key.items = strings_of(ask({"XRANGE", key.name, "-", "+"}));
    if (key.type == "hash") read_field_deadlines(key);
    if (key.type != "zset") return;
    // Reversed, each score comes before its member.
    key.items = strings_of(ask({"ZRANGE", key.name, "0", "-1", "WITHSCORES"}));
    std::ranges::reverse(key.items);
  }
};

bool touches(ModelClient client, const Command& command, std::string_view key) {
  client.ask({"WATCH", key});
  if (!client.server.execute(client.id, command)) return false;
  client.ask({"MULTI"});
  return client.ask({"EXEC"}).is<Null>();
}

class EffectFinder {
 public:
  explicit EffectFinder(const Dialect& dialect) : client_{model::Server(dialect)} {}

  void wait(std::uint32_t pause_ms) {
    client_.server.advance_to(client_.server.now_ns() + pause_ms * millisecond_ns);
  }

  void run(CommandEffect& effect) {
    client_.id = effect.place.client;
    const Args args = effect.command.args();
    const bool is_well_formed = effect.spec != nullptr && effect.spec->accepts_count(args.size());
    if (is_well_formed) {
      for (const KeyUse use : key_uses(*effect.spec, args)) {
        const std::string_view name = args[use.position];
        if (const auto named = std::ranges::find(effect.keys, name, &KeyOutcome::name);
            named != effect.keys.end()) {
          named->is_source = named->is_source || !use.may_write;
          continue;
        }
        effect.keys.push_back({.name = std::string(name),
                               .type_before = client_.type_of(name),
                               .may_write = use.may_write,
                               .is_source = !use.may_write,
                               .touched = use.may_write && touches(client_, effect.command, name)});
      }
      if (effect.spec->family == Family::script) effect.calls = calls_of(*effect.spec, args);
    }
    std::vector<KeyOutcome> before = effect.keys;
    for (KeyOutcome& key : before) {
      if (key.type_before == "hash") client_.read_into(key);
    }
    effect.reply = client_.server.execute(client_.id, effect.command);
    if (!effect.reply) client_.server.disconnect(client_.id);
    for (std::size_t i = 0; i < before.size(); ++i) {
      KeyOutcome& key = effect.keys[i];
      client_.read_into(key);
      key.lost_field_deadline =
          key.type == "hash" && key.field_ttls_ms.size() < before[i].field_ttls_ms.size();
    }
  }

 private:
  std::vector<Command> calls_of(const CommandSpec& spec, Args args) {
    const bool has_source = spec.name == "EVAL" || spec.name == "EVAL_RO";
    if (has_source || spec.name == "SCRIPT LOAD") {
      const std::string_view source = args[has_source ? 1 : 2];
      sources_.emplace(sha1_hex(source), source);
    }
    if (!spec.has(CommandSpec::runs_script)) return {};
    if (spec.name.starts_with("FCALL")) {
      // The workload's functions take a command as their arguments.
      const Args rest = args.subspan(std::min(3 + key_uses(spec, args).size(), args.size()));
      return rest.empty() ? std::vector<Command>() : std::vector{Command(rest)};
    }
    std::string_view source = has_source ? args[1] : std::string_view(sources_[to_lower(args[1])]);
    if (source.starts_with("#!")) source.remove_prefix(std::min(source.find('\n'), source.size()));
    std::vector<std::string> logging(args.begin(), args.end());
    logging[0] = "EVAL";
    logging[1] = fmt::format(call_logger, source);
    const Reply log = ModelClient(client_).ask(Command(logging));
    std::vector<Command> calls;
    if (const Array* entries = log.as<Array>()) {
      for (const Reply& entry : *entries) {
        if (const auto words = strings_of(entry); !words.empty()) calls.emplace_back(words);
      }
    }
    return calls;
  }

  ModelClient client_;
  std::map<std::string, std::string> sources_;  // By SHA1.
};

}  // namespace

std::vector<CommandEffect> effects_of(const Program& program, const Dialect& dialect) {
  EffectFinder finder(dialect);
  std::vector<CommandEffect> effects;
  std::vector<Protocol> protocols(program.clients.size(), Protocol::resp2);
  for (const shrinking::CommandPositions& unit : shrinking::units_by_effect(program)) {
    for (const shrinking::CommandPosition place : unit) {
      if (place.index == 0) finder.wait(program.clients[place.client][place.pipeline].pause_ms);
      CommandEffect effect{
          .place = place, .command = shrinking::command_at(program, place), .queued = unit.size() > 1};
      if (auto script = workload::PassThroughScript::from(effect.command);
          script && script->commands.size() == 1) {
        effect.command = script->commands.front();
        effect.script = std::move(script);
      }
      effect.spec = find_command(effect.command.args());
      Protocol& protocol = protocols[place.client];
      effect.in_resp3 = protocol == Protocol::resp3;
      protocol = protocol_chosen_by(effect.command.args()).value_or(protocol);
      const bool is_control = controls_transaction(to_upper(effect.command[0]));
      if (is_control && !effect.script) continue;
      try {
        // These would change the replies to the finder's own questions.
        const bool changes_replies =
            effect.has(CommandSpec::changes_subscriptions) || is_word(effect.command[0], "HELLO");
        if (!is_control && !changes_replies) finder.run(effect);
      } catch (const model::Unjudgeable&) {
        effect.keys.clear();
      } catch (const ScriptLimitReached&) {
        effect.keys.clear();
      }
      effects.push_back(std::move(effect));
    }
  }
  return effects;
}

}  // namespace redlin
