#include "checker/redis/server_profile.h"

#include <algorithm>
#include <set>

#include "checker/redis/prefetch.h"
#include "model/errors.h"
#include "model/refusal.h"
#include "protocol/text.h"

namespace redlin {
namespace {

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
  ProfileReader(const History& history, const Dialect& dialect) : history_(history), dialect_(dialect) {}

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
      // Clients try newer commands, such as CLIENT SETINFO, on every release.
      lacks_command_ |= model::says_unknown(*error) && !is_container(*spec) &&
                        dialect_.holds_on(spec->releases) != Tristate::no;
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
  const Dialect& dialect_;
  ServerProfile profile_{.settings = history_.header.settings};
  bool lacks_command_ = false;
  bool lacks_database_ = false;
};

}  // namespace

ServerProfile profile_of(const History& history, const Dialect& dialect) {
  return ProfileReader(history, dialect).run();
}

}  // namespace redlin
