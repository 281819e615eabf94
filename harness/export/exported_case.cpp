#include "harness/export/exported_case.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/core.h>

#include "histories/workload/capabilities.h"
#include "histories/workload/generated_ids.h"
#include "histories/workload/key_prefix.h"
#include "histories/workload/recorded_program.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"
#include "protocol/transaction_parser.h"

namespace redlin::exporting {
namespace {

constexpr std::size_t exported_operations_max = 5000;
// These bound the search for fewer replies, which only makes a reproducer quicker to see its fault.
constexpr std::uint64_t steps_per_proof = 200'000;
constexpr std::size_t proofs_max = 200;

bool is_refuted(const History& history, const CheckOptions& options) {
  return std::holds_alternative<RedisViolation>(check_history(history, options));
}

// Whether any argument has one of these words in it. This sees into scripts, and errs towards yes.
bool mentions(const History& history, std::initializer_list<std::string_view> words) {
  for (const Operation& operation : history.operations) {
    for (const std::string_view argument : operation.command.args()) {
      std::string text = ' ' + to_upper(argument) + ' ';
      std::ranges::replace_if(text, [](unsigned char each) { return std::isalpha(each) == 0; }, ' ');
      if (std::ranges::any_of(words, [&](auto word) { return text.find(word) != std::string::npos; }))
        return true;
    }
  }
  return false;
}

bool depends_on_time(const History& history) {
  return std::ranges::count(waiting_operations(history), true) > 0 ||
         mentions(history, {"EXPIRE", "SETEX ", " EX ", " PX ", "XAT ", " TIME ", " XCLAIM ", " XAUTOCLAIM ",
                            " CLAIM ", " XPENDING ", " XINFO "});
}

// A reproducer logs in for itself, from its URL.
bool logs_in(const Command& command) {
  return command.size() > 0 &&
         (is_word(command[0], "AUTH") || (is_word(command[0], "HELLO") && command.size() > 2));
}

// What a client library sends as it connects, unless it chooses the protocol.
bool is_handshake(const Operation& operation) {
  const Command& command = operation.command;
  if (command.size() == 0 || operation.reply == Reply(Status{"QUEUED"})) return false;
  if (is_word(command[0], "HELLO"))
    return !protocol_chosen_by(command.args()) || (operation.reply && operation.reply->is<Error>());
  return is_word(command[0], "AUTH") ||
         (command.size() > 1 && is_word(command[0], "CLIENT") && is_word(command[1], "SETINFO"));
}

// Such commands could change a server's settings, reach other hosts, or rightly close the connection.
void refuse_unknown(const Command& command) {
  if (command.size() == 0) throw NotExportable("it has an empty command");
  if (is_unmodelled(command.args()) || logs_in(command) || is_word(command[0], "QUIT") ||
      is_word(command[0], "CONFIG") ||
      (find_command(command.args()) == nullptr && may_be_extension(command[0]))) {
    throw NotExportable(
        fmt::format("it sends {}, which a reproducer must not", show_word(to_upper(command[0]), 40)));
  }
  if (const auto script = workload::PassThroughScript::from(command)) {
    for (const Command& inner : script->commands) {
      if (is_unmodelled(inner.args())) refuse_unknown(inner);
    }
  }
}

// Copies the operations that were sent before the explanation was complete.
void take_operations(ExportedCase& exported, const History& history, const Explanation& explanation) {
  std::int64_t end_ns = history.operations[explanation.culprit].return_ns;
  for (const OperationIndex index : explanation.operations) {
    if (!history.operations[index].lost) end_ns = std::max(end_ns, history.operations[index].return_ns);
  }
  exported.history = {.header = history.header, .clients = history.clients, .events = history.events};
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    const Operation& operation = history.operations[index];
    if (index == explanation.culprit) {
      exported.culprit = exported.history.operations.size();
    } else if (operation.call_ns > end_ns || is_handshake(operation)) {
      continue;
    }
    Operation& taken = exported.history.operations.emplace_back(operation);
    // Without its login and its name. Its reply has the connection's number, which is another in each run.
    if (index == explanation.culprit || !is_word(taken.command[0], "HELLO")) continue;
    taken.command = Command(taken.command.args().first(std::min<std::size_t>(taken.command.size(), 2)));
    if (taken.reply && taken.reply->is<Array>()) taken.reply.reset();
  }
  exported.history = with_generated_ids_pinned(std::move(exported.history));
}

std::vector<bool> listeners_in(const History& history) {
  std::vector<bool> listeners(history.clients.size());
  for (const Operation& operation : history.operations) {
    const CommandSpec* spec = find_command(operation.command.args());
    if (operation.is_push || (spec != nullptr && spec->has(CommandSpec::changes_subscriptions)))
      listeners[operation.client] = true;
  }
  return listeners;
}

// Sends each transaction in one write. Round trips for its queue would let the race's moment pass.
void pipeline_transactions(History& history) {
  std::vector<TransactionParser> connections(history.clients.size());
  std::vector<std::vector<Operation*>> queues(history.clients.size());
  for (Operation& operation : history.operations) {
    auto& queue = queues[operation.client];
    const TransactionRole role = connections[operation.client].next(operation.command);
    if (connections[operation.client].in_multi()) queue.push_back(&operation);
    if (role != TransactionRole::ending) continue;
    for (Operation* queued : std::exchange(queue, {})) {
      if (operation.lost) continue;
      queued->call_ns = operation.call_ns;
      queued->return_ns = operation.return_ns;
    }
  }
}

// The most forgiving first. Leeway delays the steps after it, so it stays well below the nearest deadline.
std::vector<Leeway> leeways_for(const ExportedCase& exported) {
  if (!exported.timed) return {{}};
  const bool delays_nothing = std::ranges::all_of(exported.schedule, [&](const ReproducerStep& step) {
    return step.pause_ns == 0 && step.client == exported.schedule.front().client;
  });
  double most_ms = exported.races ? 4 : 32;
  for (const Operation& operation : exported.history.operations) {
    const CommandSpec* spec = find_command(operation.command.args());
    if (delays_nothing || spec == nullptr || !spec->accepts_count(operation.command.size())) continue;
    if (const double delay_ms = deadline_delay_ms(operation.command.args()).value_or(0); delay_ms > 0)
      most_ms = std::min(most_ms, std::max(delay_ms / 4, 2.0));
  }
  std::vector<Leeway> leeways;
  for (auto read_ns = static_cast<std::int64_t>(most_ms * millisecond_ns); read_ns >= millisecond_ns / 8;
       read_ns /= 2) {
    for (const bool before_pauses : {false, true}) {
      for (const std::int64_t slow_read_ns : {500 * millisecond_ns, read_ns})
        leeways.push_back({read_ns, slow_read_ns, before_pauses});
    }
  }
  return leeways;
}

// Finds times for the schedule at which the recorded replies are still impossible, assuming as little of the
// server as it can.
void prove(ExportedCase& exported, const CheckOptions& options) {
  Header& header = exported.history.header;
  header.epoch_ns.reset();
  // A client that subscribes to every channel, as a monitor might, adds to what PUBLISH counts.
  const bool had_no_other_subscribers = std::exchange(header.no_other_subscribers, false);
  header.settings.collates_by_bytes.reset();
  exported.history.events.clear();
  exported.proof = options;
  const Dialect* recorded = options.dialect != nullptr ? options.dialect : &dialect_of(header.server);
  // While the history still has its recorded times.
  StepSequence waiting_at_closes = exported.schedule;
  const bool can_wait = recorded->name != "any" && wait_at_closes(waiting_at_closes, exported.history);
  const auto is_proved = [&] {
    for (const Dialect* dialect : {find_dialect("any"), recorded}) {
      exported.proof.dialect = dialect;
      exported.one_release = dialect != find_dialect("any");
      for (const bool cache_unknown : {true, false}) {
        header.script_cache_unknown = cache_unknown;
        for (const Leeway& leeway : leeways_for(exported)) {
          set_times(exported.schedule, exported.history, leeway);
          if (is_refuted(exported.history, exported.proof)) return true;
        }
      }
    }
    return false;
  };
  if (is_proved()) return;
  header.no_other_subscribers = had_no_other_subscribers;
  if (had_no_other_subscribers && is_proved()) return;
  header.no_other_subscribers = false;
  exported.schedule = std::move(waiting_at_closes);
  exported.needs_direct = true;
  if (can_wait && is_proved()) return;
  throw NotExportable(
      "its replies are proved wrong only for the recorded times or date, which a reproducer cannot "
      "promise to meet; `redlin replay` judges each run by its own times");
}

void find_requirements(ExportedCase& exported) {
  const History& history = exported.history;
  Program program{.clients = decltype(program.clients)(history.clients.size()),
                  .key_prefix = history.header.key_prefix};
  for (const Operation& operation : history.operations) {
    if (!operation.is_push) program.clients[operation.client].push_back({.commands = {operation.command}});
  }
  exported.requirements = requirements_of(with_key_prefix(program, "fresh:"));
  if (exported.culprit && !history.header.script_cache_unknown && !exported.requirements.exclusive())
    exported.requirements.exclusive_because = "an empty script cache";
  exported.uses_functions = std::ranges::any_of(history.operations, [](const Operation& each) {
    return is_word(each.command[0], "FUNCTION") || is_word(each.command[0].substr(0, 5), "FCALL");
  });
  if (exported.uses_functions) exported.requirements.exclusive_because = "functions";
  exported.names_databases = mentions(history, {" SELECT ", " MOVE ", " DB ", " SWAPDB ", " RESET "});
}

bool is_breakdown(std::string_view kind) {
  return kind == kinds::server_crash || kind == kinds::connection_closed || kind == kinds::server_hang ||
         kind == kinds::protocol_error;
}

History with_only(const ExportedCase& exported, const WrongReplies& replies) {
  History history = exported.history;
  for (Operation& operation : history.operations) {
    if (!exported.listeners[operation.client]) operation.reply.reset();
  }
  for (const auto& [index, reply] : replies) history.operations[index].reply = reply;
  return history;
}

}  // namespace

std::optional<std::string> ExportedCase::key_at(const Command& command, std::size_t position) const {
  if (position == 0 || requirements.exclusive()) return std::nullopt;
  const std::string& prefix = history.header.key_prefix;
  const bool moves = prefix.empty() ? with_key_prefix(command, "fresh:")[position] != command[position]
                                    : command[position].starts_with(prefix);
  return moves ? std::optional(std::string(command[position].substr(prefix.size()))) : std::nullopt;
}

ExportedCase make_case(const History& history, const Explanation* explanation, const CheckOptions& options) {
  const auto stops_server = [](const Event& event) {
    return event.kind == Event::Kind::restart || event.kind == Event::Kind::pause;
  };
  if (std::ranges::any_of(history.events, stops_server) ||
      (history.program && !history.program->faults.empty())) {
    throw NotExportable(
        "it kills or pauses the server, which a client cannot do; run it with `redlin replay FILE --spawn "
        "COMMAND`");
  }
  if (std::ranges::count(history.header.nodes, replica_role, &ServerNode::role) > 0)
    throw NotExportable(
        "it reads from a replica; run it with `redlin replay FILE --target URL --replica URL`");
  ExportedCase exported;
  if (explanation != nullptr) {
    exported = {.title = identity_of(*explanation),
                .sentence = explanation->sentence,
                .allowed = explanation->allowed};
    take_operations(exported, history, *explanation);
  } else if (is_breakdown(history.header.anomaly)) {
    exported = {.title = history.header.anomaly, .history = planned_run(program_of(history))};
    if (!history.events.empty() && history.events.back().kind == Event::Kind::note)
      exported.sentence = history.events.back().text;
  } else if (history.header.anomaly.empty()) {
    throw NotExportable("it shows no anomaly");
  } else {
    throw NotExportable("no reply in it is wrong, though it was saved for " +
                        printable(history.header.anomaly));
  }
  if (exported.history.operations.empty()) throw NotExportable("it sends no command");
  if (exported.history.operations.size() > exported_operations_max) {
    throw NotExportable(fmt::format("it needs {} commands, and a reproducer takes up to {}",
                                    exported.history.operations.size(), exported_operations_max));
  }
  for (const Operation& operation : exported.history.operations) {
    if (!operation.is_push) refuse_unknown(operation.command);
  }
  exported.listeners = listeners_in(exported.history);

  exported.timed = exported.culprit && depends_on_time(exported.history);
  const bool with_pauses =
      exported.timed || !exported.culprit || (history.program && requirements_of(*history.program).timed);
  exported.schedule = schedule_of(exported.history, with_pauses);
  exported.races = has_race(exported.schedule, exported.history);
  if (!exported.culprit) {
    set_times(exported.schedule, exported.history, {});
  } else {
    if (exported.races && history.program && std::ranges::count(exported.listeners, true) == 0) {
      pipeline_transactions(exported.history);
      exported.schedule = schedule_of(exported.history, with_pauses);
    }
    prove(exported, options);
  }
  find_requirements(exported);
  return exported;
}

ExportedCase make_case(const History& history, const CheckOptions& options) {
  const RedisVerdict verdict = check_history(history, options);
  if (const auto* failed = std::get_if<RedisViolation>(&verdict)) {
    const Explanation explanation = explain(history, *failed, options);
    return make_case(history, &explanation, options);
  }
  if (const auto* undecided = std::get_if<checker::Undecided>(&verdict);
      undecided != nullptr && !is_breakdown(history.header.anomaly))
    throw NotExportable("no anomaly is proved, as it is undecided: " + undecided->reason);
  return make_case(history, nullptr, options);
}

std::vector<WrongReplies> wrong_replies_of(const ExportedCase& exported) {
  if (!exported.culprit) return {};
  const auto& operations = exported.history.operations;
  const Operation& culprit = operations[*exported.culprit];
  CheckOptions options = exported.proof;
  options.search.steps = steps_per_proof;
  std::size_t proofs = 0;
  const auto suffice = [&](const WrongReplies& replies) {
    return ++proofs <= proofs_max && is_refuted(with_only(exported, replies), options);
  };

  // The culprit is first, and stays. The others are left out in ever smaller groups.
  WrongReplies needed;
  if (culprit.reply) needed.emplace_back(*exported.culprit, *culprit.reply);
  for (OperationIndex index = 0; index < operations.size(); ++index) {
    if (index != exported.culprit && operations[index].reply)
      needed.emplace_back(index, *operations[index].reply);
  }
  for (std::size_t group = needed.size() - 1; group > 0; group /= 2) {
    for (std::size_t from = 1; from < needed.size();) {
      WrongReplies fewer = needed;
      fewer.erase(fewer.begin() + from, fewer.begin() + std::min(from + group, fewer.size()));
      if (suffice(fewer)) {
        needed = std::move(fewer);
      } else {
        from += group;
      }
    }
  }
  std::ranges::sort(needed, {}, &WrongReplies::value_type::first);

  std::vector<WrongReplies> sets{needed};
  for (OperationIndex index = 0; exported.races && needed.size() == 1 && index < operations.size(); ++index) {
    if (index == needed[0].first || operations[index].lost || operations[index].command != culprit.command)
      continue;
    if (const WrongReplies moved{{index, needed[0].second}}; suffice(moved)) sets.push_back(moved);
  }
  return sets;
}

}  // namespace redlin::exporting
