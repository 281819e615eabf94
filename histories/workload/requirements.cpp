// What a program needs. In doubt it needs a server to itself, since the alternative risks a user's data.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "histories/workload/capabilities.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/lua_state_changes.h"
#include "histories/workload/requirements.h"
#include "histories/workload/script_catalogue.h"
#include "lua/sandbox.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"
#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

constexpr std::int64_t databases_max = 1024;

class RequirementFinder {
 public:
  explicit RequirementFinder(const Program& program) : program_(program) {}

  Requirements find() && {
    requirements_.databases = {0};
    for (const auto& pipelines : program_.clients) {
      TransactionParser connection;
      for (const auto& pipeline : pipelines) {
        wait(pipeline.pause_ms);
        for (const auto& command : pipeline.commands) {
          may_wait_ = connection.next(command) == TransactionRole::command;
          visit(command);
        }
        if (pipeline.cut != Cut::none) connection = {};
        requirements_.races = requirements_.races || pipeline.cut == Cut::before_reply;
      }
    }
    requirements_.races = requirements_.races || has_concurrent_clients(program_) || !program_.faults.empty();
    for (const auto& fault : program_.faults) {
      wait(fault.duration_ms);
      needs_own_server("a fault of the server's process");
    }
    check_named_scripts();
    // Last, as a program that is exclusive for another reason is given no prefix.
    if (outside_) needs_own_server(fmt::format("{}, which is outside the key prefix", show_word(*outside_)));
    requirements_.keys.assign(keys_.begin(), keys_.end());
    std::ranges::sort(requirements_.databases);
    return std::move(requirements_);
  }

 private:
  void needs_own_server(std::string_view what) {
    if (!requirements_.exclusive()) requirements_.exclusive_because = what;
  }

  void wait(double wait_ms) {
    requirements_.timed = requirements_.timed || wait_ms > 0;
    requirements_.wait_ms =
        static_cast<std::uint32_t>(std::min(requirements_.wait_ms + std::ceil(wait_ms), 1e9));
  }

  void check_prefix(std::string_view name) {
    if (!outside_ && (program_.key_prefix.empty() || !name.starts_with(program_.key_prefix))) outside_ = name;
  }

  void use_database(std::string_view text) {
    const auto number = parse_integer(text);
    if (!number || *number < 0) return;
    if (*number >= databases_max) return needs_own_server(fmt::format("database {}", *number));
    if (std::ranges::count(requirements_.databases, *number) == 0)
      requirements_.databases.push_back(static_cast<std::uint32_t>(*number));
  }

  void visit(const Command& command) {
    const auto args = command.args();
    const auto* spec = find_command(args);
    if (spec == nullptr) {
      // Any other name may be a command of a module, or of another server.
      if (!args.empty() && !is_word(args[0].substr(0, 6), "NOSUCH")) needs_own_server(show_word(args[0]));
      return;
    }
    if (spec->has(CommandSpec::server_wide)) needs_own_server(spec->name);
    const bool may_be_container = !spec->keys.has_any() && args.size() > 1;
    if (may_be_container && is_unmodelled(args)) needs_own_server(show_command(args.first(2)));
    for (const auto use : key_uses(*spec, args)) {
      if (keys_.insert(args[use.position]).second) check_prefix(args[use.position]);
    }
    if (!spec->accepts_count(args.size())) return;
    if (spec->family == Family::script) {
      visit_script(*spec, command);
    } else if (spec->family != Family::transaction) {
      visit_arguments(*spec, args);
    }
  }

  void visit_arguments(const CommandSpec& spec, Args args) {
    const auto name = spec.name;
    const double delay_ms = deadline_delay_ms(args).value_or(0);
    requirements_.timed = requirements_.timed || (delay_ms > 0 && delay_ms < near_deadline_ms);
    if (may_wait_ && waits(spec, args)) {
      requirements_.timed = true;
      wait(1000 * std::max(timeout_seconds(spec, args).value_or(0), 0.0));
    }
    const Args channels = channel_arguments(spec, args);
    for (const auto channel : channels) check_prefix(channel);
    // These would hear of other clients' channels and keys, or send messages to those clients.
    if ((name.ends_with("CHANNELS") && channels.empty()) || name == "CLIENT TRACKING") needs_own_server(name);
    for (const auto index : database_arguments(spec, args)) use_database(index);
    for (const auto pattern : key_patterns(spec, args)) check_prefix(pattern);
  }

  void visit_script(const CommandSpec& spec, const Command& command) {
    if (spec.name == "SCRIPT LOAD") sources_.push_back(command[2]);
    if (spec.name.starts_with("FCALL")) needs_own_server(spec.name);
    if (spec.name.starts_with("EVALSHA")) {
      if (!workload::is_own_script(command[1])) foreign_sha1s_.push_back(command[1]);
    } else if (spec.name.starts_with("EVAL")) {
      sources_.push_back(command[1]);
      if (auto pass_through = workload::PassThroughScript::from(command)) {
        for (auto& inner : pass_through->commands) visit_passed_through(std::move(inner));
      } else if (!workload::is_own_script(command[1])) {
        check_source(command[1]);
      }
    }
  }

  void visit_passed_through(Command command) {
    may_wait_ = false;  // Nothing waits inside a script.
    visit(command);
    passed_through_.push_back(std::move(command));
  }

  void check_source(std::string_view source) {
    if (!checked_sources_.insert(source).second) return;
    requirements_.runs_foreign_scripts = true;
    if (may_change_lua_state(source))
      needs_own_server("a script that may change cjson's settings, or other state of Lua");
    if (!analyze_script(source).only_declared_keys)
      needs_own_server("a script that may reach beyond the keys that it declares");
    // A channel is no key, so the proof says nothing of it; but a proven script spells out its commands.
    if (to_upper(source).find("PUBLISH") != std::string::npos) needs_own_server("a script that publishes");
  }

  // A SHA1 whose source the program does not show may name any script of the server's owner.
  void check_named_scripts() {
    if (foreign_sha1s_.empty()) return;
    std::map<std::string, std::string_view> by_sha1;
    for (const auto source : std::set(sources_.begin(), sources_.end()))
      by_sha1.emplace(sha1_hex(source), source);
    for (const auto sha1 : foreign_sha1s_) {
      if (const auto found = by_sha1.find(to_lower(sha1)); found != by_sha1.end()) {
        check_source(found->second);
      } else if (sha1.size() == workload::scripts::unknown_sha1.size()) {
        needs_own_server("EVALSHA of a script whose source is unknown");
      }
    }
  }

  const Program& program_;
  Requirements requirements_;
  bool may_wait_ = false;  // The command being visited is outside any transaction or script.
  std::optional<std::string_view> outside_;  // The first name that lacks the key prefix.
  std::set<std::string_view> keys_;
  std::vector<Command> passed_through_;  // Some of `keys_` point into these.
  std::vector<std::string_view> sources_;
  std::vector<std::string_view> foreign_sha1s_;
  std::set<std::string_view> checked_sources_;
};

}  // namespace

Requirements requirements_of(const Program& program) { return RequirementFinder(program).find(); }

bool has_concurrent_clients(const Program& program) {
  std::vector<std::uint32_t> phases;  // Once for each client that sends in it.
  for (const auto& pipelines : program.clients) {
    for (const auto& pipeline : pipelines) {
      if (&pipeline == pipelines.data() || pipeline.phase != phases.back()) phases.push_back(pipeline.phase);
    }
  }
  std::ranges::sort(phases);
  return std::ranges::adjacent_find(phases) != phases.end();
}

std::size_t command_count(const Program& program) {
  std::size_t count = 0;
  for (const auto& pipelines : program.clients) {
    for (const auto& pipeline : pipelines) count += pipeline.commands.size();
  }
  return count;
}

std::uint32_t runs_to_reproduce(const Program& program) {
  const auto requirements = requirements_of(program);
  // Even a fixed order can vary: with a free choice, a background sweep, or the thread that serves it.
  constexpr std::size_t runs_min = 5;
  constexpr std::uint32_t waiting_ms_in_all = 600;
  if (!program.faults.empty()) return 4 * runs_min;
  if (requirements.timed)
    return std::max<std::uint32_t>(waiting_ms_in_all / (requirements.wait_ms + 10),
                                   requirements.wait_ms > 2000 ? 1 : runs_min);
  if (!requirements.races) return runs_min;
  constexpr std::size_t commands_in_all = 200'000;
  return static_cast<std::uint32_t>(
      std::clamp<std::size_t>(commands_in_all / (command_count(program) + 1), runs_min, 1000));
}

}  // namespace redlin
