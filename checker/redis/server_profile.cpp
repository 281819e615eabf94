#include "checker/redis/server_profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "checker/redis/prefetch.h"
#include "model/commands/commands.h"
#include "model/nondeterminism.h"
#include "model/refusal.h"
#include "protocol/text.h"

namespace redlin {
namespace {

bool is_command(Args args, std::string_view name, std::string_view subcommand) {
  return args.size() > 1 && is_word(args[0], name) && is_word(args[1], subcommand);
}

bool was_accepted(const Operation& operation) { return operation.reply && !operation.reply->is<Error>(); }

bool may_make_negative_zero(std::string_view argument) {
  return (argument.starts_with("-0") && parse_double(argument) == 0) || is_word(argument, "WEIGHTS");
}

// A renamed command is missing for everybody, so one that was ever accepted is not.
std::vector<std::string> commands_never_accepted(const History& history) {
  std::set<std::string_view> accepted;
  for (const Operation& operation : history.operations) {
    const CommandSpec* spec = find_command(operation.command.args());
    if (spec == nullptr || !was_accepted(operation)) continue;
    accepted.insert({spec->name, spec->name.substr(0, spec->name.find(' '))});
  }
  std::vector<std::string> names;
  for (const CommandSpec& spec : command_table()) {
    if (!accepted.contains(spec.name)) names.emplace_back(spec.name);
  }
  return names;
}

int databases_selected(const History& history) {
  int count = 1;
  for (const Operation& operation : history.operations) {
    const Command& command = operation.command;
    if (command.size() == 2 && is_word(command[0], "SELECT") && operation.reply == model::ok())
      count = std::max(count, model::parse_database(command[1]).value_or(0) + 1);
  }
  return count;
}

class ProfileReader {
 public:
  explicit ProfileReader(const History& history) : history_(history) {}

  ServerProfile run() && {
    for (std::size_t index = 0; index < history_.operations.size(); ++index) {
      prefetch_after(history_, index);
      read(history_.operations[index]);
    }
    Settings& settings = profile_.settings;
    if (!settings.missing_commands) {
      settings.missing_commands =
          lacks_command_ ? commands_never_accepted(history_) : std::vector<std::string>();
      profile_.may_refuse |= lacks_command_;
    }
    if (lacks_database_) settings.databases_min = databases_selected(history_);
    return std::move(profile_);
  }

 private:
  void read(const Operation& operation) {
    const Args args = operation.command.args();
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr) return;
    const bool runs_script = spec->has(CommandSpec::runs_script);
    if (spec->family == Family::sorted_set || runs_script)
      profile_.may_hold_negative_zero |= std::ranges::any_of(args, may_make_negative_zero);
    // A user's name, or a new setting such as maxmemory.
    if (spec->family == Family::connection || spec->family == Family::server)
      profile_.may_refuse |=
          args.size() > 2 && (spec->name == "AUTH" || spec->name == "HELLO" || spec->name == "CONFIG SET");
    if (!operation.reply) return;
    if (const Error* error = operation.reply->as<Error>()) {
      read_error(*error);
      lacks_command_ |= model::says_unknown(*error) && !is_container(*spec);
    } else if (runs_script || spec->family == Family::transaction) {
      read_nested(*operation.reply);
    }
  }

  // A script may also return the text of an error as a string.
  void read_nested(const Reply& reply) {
    if (const auto* error = reply.as<Error>()) read_error(*error);
    if (const auto* text = reply.as<Bulk>(); text != nullptr && text->bytes.starts_with("OOM command"))
      profile_.may_refuse = true;
    if (const auto* array = reply.as<Array>()) {
      for (const Reply& element : *array) read_nested(element);
    }
  }

  void read_error(const Error& error) {
    if (error.code() == "WRONGTYPE") return;
    const auto refusal = model::call_refusal_of(error);
    profile_.may_refuse |= refusal.has_value();
    profile_.was_busy |= refusal == model::Refusal::busy;
    lacks_command_ |= error.text.find(model::errors::unknown_in_script_phrase) != std::string::npos;
    lacks_database_ |= error.text.find(model::errors::database_range_phrase) != std::string::npos;
  }

  const History& history_;
  ServerProfile profile_{.settings = history_.header.settings};
  bool lacks_command_ = false;
  bool lacks_database_ = false;
};

// The name of a setting in this CONFIG SET that changes which replies are right.
std::optional<std::string_view> changed_setting(Args args) {
  for (std::size_t i = 2; i + 1 < args.size(); i += 2) {
    if (is_word(args[i], "MAXMEMORY-POLICY") && !is_word(args[i + 1], "NOEVICTION")) return args[i];
    for (const std::string_view name :
         {"IMPORT-MODE", "REPLICA-READ-ONLY", "SLAVE-READ-ONLY", "LOCALE-COLLATE", "PROTO-MAX-BULK-LEN",
          "LUA-TIME-LIMIT", "BUSY-REPLY-THRESHOLD"}) {
      if (is_word(args[i], name)) return args[i];
    }
  }
  return std::nullopt;
}

class DoubtFinder {
 public:
  DoubtFinder(const History& history, const Dialect& dialect, const ServerProfile& profile,
              bool has_deadlines)
      : history_(history), dialect_(dialect), profile_(profile), has_deadlines_(has_deadlines) {}

  std::optional<std::string> before(std::int64_t time_ns) {
    for (const Operation& operation : history_.operations) {
      if (operation.call_ns > time_ns) continue;
      if (const auto doubt = doubt_from(operation))
        return operation.line == 0 ? *doubt : fmt::format("line {}: {}", operation.line, *doubt);
    }
    return std::nullopt;
  }

 private:
  std::optional<std::string> doubt_from(const Operation& operation) {
    const Args args = operation.command.args();
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr) return std::nullopt;
    if (is_command(args, "CONFIG", "SET") && (!operation.reply || was_accepted(operation))) {
      if (const auto name = changed_setting(args))
        return fmt::format("CONFIG SET changes {}, which the model cannot follow", show_word(*name));
    }
    // The checker takes these three to have run if anything after them did.
    if (operation.lost && profile_.may_refuse) {
      const auto [earlier, is_first] = unanswered_.try_emplace(operation.client);
      if (!is_first && !earlier->second.empty())
        return fmt::format("the {} before it got no reply, and may have been refused", earlier->second);
      if (spec->name == "SELECT" || spec->name == "WATCH" || (spec->name == "MULTI" && denies_permission()))
        earlier->second = spec->name;
    }
    if (spec->has(CommandSpec::runs_script) && operation.reply == Reply(Status{"QUEUED"}))
      queued_script_.insert(operation.client);
    const bool runs_script = spec->name == "EXEC" ? queued_script_.erase(operation.client) > 0
                                                  : spec->has(CommandSpec::runs_script);
    if (runs_script && may_outlast_limit(operation)) return doubt_from_busy(operation);
    return std::nullopt;
  }

  [[nodiscard]] bool may_outlast_limit(const Operation& script) const {
    constexpr std::int64_t ms_ns = 1'000'000;
    const std::int64_t limit_ms = profile_.settings.lua_time_limit_ms.value_or(
        profile_.was_busy ? 1 : *default_settings().lua_time_limit_ms);
    if (script.lost) return limit_ms > 0 && profile_.was_busy;
    return limit_ms > 0 && (script.return_ns / ms_ns) - (script.call_ns / ms_ns) >= limit_ms;
  }

  // Past lua-time-limit the server reads its clock again, and lets other clients WATCH.
  std::optional<std::string> doubt_from_busy(const Operation& script) {
    if (has_deadlines_ && dialect_.clock_frozen_in_exec != Tristate::yes)
      return "this script may have outlasted lua-time-limit, and then keys can expire in the middle of it";
    if (!watches_) {
      watches_.emplace();
      for (const Operation& operation : history_.operations) {
        if (is_word(operation.command[0], "WATCH")) watches_->emplace(operation.call_ns, &operation);
      }
    }
    // A WATCH that reaches beyond the script can be ordered before or after it.
    for (auto watch = watches_->lower_bound(script.call_ns);
         watch != watches_->end() && watch->first <= script.return_ns; ++watch) {
      if (watch->second->client != script.client && watch->second->return_ns <= script.return_ns)
        return "this script may have outlasted lua-time-limit, and then a WATCH can run in the middle of it";
    }
    return std::nullopt;
  }

  bool denies_permission() {
    if (!denies_permission_) {
      denies_permission_ = std::ranges::any_of(history_.operations, [](const Operation& operation) {
        return is_word(operation.command[0], "MULTI") && operation.reply &&
               model::is_refusal(*operation.reply);
      });
    }
    return *denies_permission_;
  }

  const History& history_;
  const Dialect& dialect_;
  const ServerProfile& profile_;
  bool has_deadlines_;
  std::map<std::uint32_t, std::string_view> unanswered_;                  // By client.
  std::set<std::uint32_t> queued_script_;                                 // The clients that have one.
  std::optional<std::multimap<std::int64_t, const Operation*>> watches_;  // By call.
  std::optional<bool> denies_permission_;
};

}  // namespace

ServerProfile profile_of(const History& history) { return ProfileReader(history).run(); }

std::optional<std::string> doubt_about(const History& history, const Dialect& dialect,
                                       const ServerProfile& profile, bool has_deadlines,
                                       OperationIndex culprit) {
  if (has_deadlines && (profile.settings.writable_replica || profile.settings.import_mode)) {
    return fmt::format("keys have deadlines, and the model does not cover how they expire {}",
                       profile.settings.import_mode ? "in import mode" : "on a writable replica");
  }
  return DoubtFinder(history, dialect, profile, has_deadlines).before(history.operations[culprit].return_ns);
}

}  // namespace redlin
