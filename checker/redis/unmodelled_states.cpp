#include "checker/redis/unmodelled_states.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "checker/redis/prefetch.h"
#include "checker/redis/redis_problem.h"
#include "model/refusal.h"
#include "model/server.h"
#include "protocol/text.h"
#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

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

class UnmodelledStateFinder {
 public:
  UnmodelledStateFinder(const History& history, const Dialect& dialect, const ServerProfile& profile,
                        bool has_deadlines)
      : history_(history), dialect_(dialect), profile_(profile), has_deadlines_(has_deadlines) {}

  std::optional<std::string> before(std::int64_t time_ns) {
    for (std::size_t index = 0; index < history_.operations.size(); ++index) {
      prefetch_after(history_, index);
      const Operation& operation = history_.operations[index];
      if (operation.call_ns > time_ns) continue;
      if (const auto state = state_entered_by(operation))
        return operation.line == 0 ? *state : fmt::format("line {}: {}", operation.line, *state);
    }
    return std::nullopt;
  }

 private:
  struct Client {
    TransactionParser parser;
    std::string_view unanswered;  // The name of a command with no reply that changes the connection.
    bool queued_script = false;
  };

  std::optional<std::string> state_entered_by(const Operation& operation) {
    const Args args = operation.command.args();
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr) return std::nullopt;
    const Reply* reply = operation.reply ? &*operation.reply : nullptr;
    if (operation.client >= clients_.size()) clients_.resize(operation.client + 1);
    Client& client = clients_[operation.client];
    const TransactionRole role = client.parser.next(operation.command, reply);
    if (spec->name == "CONFIG SET" && (reply == nullptr || !reply->is<Error>())) {
      if (const auto name = changed_setting(args))
        return fmt::format("CONFIG SET changes {}, which the model cannot follow", show_word(*name));
    }
    // The checker takes these to have run if anything after them did.
    if (operation.lost && profile_.may_refuse) {
      if (!client.unanswered.empty())
        return fmt::format("the {} before it got no reply, and may have been refused", client.unanswered);
      if (spec->name == "SELECT" || spec->name == "HELLO" || spec->name == "CLIENT SETNAME" ||
          role == TransactionRole::watch || spec->has(CommandSpec::changes_subscriptions) ||
          (role == TransactionRole::multi && denies_multi()))
        client.unanswered = spec->name;
    }
    const bool is_script = spec->has(CommandSpec::runs_script);
    client.queued_script |= is_script && role == TransactionRole::queued;
    const bool runs_script = role == TransactionRole::ending ? std::exchange(client.queued_script, false)
                                                             : is_script && role == TransactionRole::command;
    if (runs_script && may_outlast_limit(operation)) return state_of_busy_script(operation);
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
  std::optional<std::string> state_of_busy_script(const Operation& script) {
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

  bool denies_multi() {
    if (!denies_multi_) {
      denies_multi_ = std::ranges::any_of(history_.operations, [](const Operation& operation) {
        return is_word(operation.command[0], "MULTI") && operation.reply &&
               model::is_refusal(*operation.reply);
      });
    }
    return *denies_multi_;
  }

  const History& history_;
  const Dialect& dialect_;
  const ServerProfile& profile_;
  bool has_deadlines_;
  std::vector<Client> clients_;
  std::optional<std::multimap<std::int64_t, const Operation*>> watches_;  // By call.
  std::optional<bool> denies_multi_;
};

}  // namespace

std::optional<std::string> find_unmodelled_state(const History& history, const Dialect& dialect,
                                                 const ServerProfile& profile, bool has_deadlines,
                                                 OperationIndex culprit) {
  if (has_deadlines && (profile.settings.writable_replica || profile.settings.import_mode)) {
    return fmt::format("keys have deadlines, and the model does not cover how they expire {}",
                       profile.settings.import_mode ? "in import mode" : "on a writable replica");
  }
  return UnmodelledStateFinder(history, dialect, profile, has_deadlines)
      .before(history.operations[culprit].return_ns);
}

std::optional<std::string> find_failing_start(const History& history, const Dialect& dialect) {
  model::Server server(dialect);
  for (const Operation& operation : history.operations) {
    if (!operation.is_start) continue;
    try {
      const auto reply = server.execute(operation.client, operation.command);
      if (!reply) return cannot_judge(operation, "it waits, in the starting state");
      if (const auto* error = reply->as<Error>())
        return cannot_judge(operation, "it fails in the starting state, with " + error->text);
    } catch (const model::Unjudgeable& unjudgeable) {
      return cannot_judge(operation, unjudgeable.reason);
    }
  }
  return std::nullopt;
}

}  // namespace redlin
