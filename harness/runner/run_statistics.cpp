#include "harness/runner/run_statistics.h"

#include <fmt/core.h>

#include <algorithm>

#include "checker/redis/replicas.h"
#include "model/refusal.h"
#include "protocol/command_table.h"
#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

constexpr std::array<std::string_view, RunStatistics::kind_count> count_names{"rounds",
                                                                              "commits",
                                                                              "aborts",
                                                                              "discarded transactions",
                                                                              "runtime errors",
                                                                              "scripts",
                                                                              "messages",
                                                                              "cuts",
                                                                              "kills",
                                                                              "pauses",
                                                                              "rounds across a failover",
                                                                              "rounds across a move",
                                                                              "reads from replicas",
                                                                              "lost replies",
                                                                              "refusals",
                                                                              "rounds set aside"};

void count_exec(RunStatistics& statistics, const Reply& reply) {
  if (const Array* replies = reply.as<Array>()) {
    ++statistics.counts[RunStatistics::commits];
    statistics.counts[RunStatistics::runtime_errors] +=
        std::count_if(replies->begin(), replies->end(), [](const Reply& each) { return each.is<Error>(); });
  }
  statistics.counts[RunStatistics::aborts] += reply.is<Null>() ? 1 : 0;
  statistics.counts[RunStatistics::discards] +=
      reply.is<Error>() && reply.as<Error>()->code() == "EXECABORT" ? 1 : 0;
}

void count_answered(RunStatistics& statistics, const Command& command, const Reply& reply) {
  const CommandSpec* spec = find_command(command.args());
  const bool refused = reply.is<Error>() && model::is_refusal(reply);
  if (refused && statistics.counts[RunStatistics::refusals]++ == 0)
    statistics.first_refusal = reply.as<Error>()->code();
  if (spec == nullptr) return;
  if (spec->has(CommandSpec::writes)) {
    ++statistics.writes;
    statistics.writes_refused += refused ? 1 : 0;
  }
  if (refused) return;
  if (spec->has(CommandSpec::runs_script)) {
    ++statistics.counts[RunStatistics::scripts];
    statistics.counts[RunStatistics::runtime_errors] +=
        reply.is<Error>() && reply.as<Error>()->code() != "NOSCRIPT" ? 1 : 0;
  } else if (spec->family == Family::transaction && spec->name == "EXEC") {
    count_exec(statistics, reply);
  }
}

// A write that ends every watch of its key, whatever the key held.
bool is_sure_write(const Command& command, const Reply& reply) {
  if (command.size() != 3 || reply.is<Error>()) return false;
  return is_word(command[0], "SET") || is_word(command[0], "RPUSH");
}

// Counts the EXECs that committed although a watched key was written after the WATCH had returned, and before
// the EXEC was sent.
std::uint64_t count_missed_aborts(const History& history) {
  struct Connection {
    TransactionParser parser;
    std::vector<const Operation*> watches;
  };
  std::vector<Connection> connections(history.clients.size());
  std::vector<const Operation*> writes;
  std::uint64_t missed = 0;
  for (const Operation& operation : history.operations) {
    // Equal names would no longer mean one key.
    if (is_word(operation.command[0], "SELECT")) break;
    if (!operation.reply) continue;
    Connection& connection = connections.at(operation.client);
    const TransactionRole role = connection.parser.next(operation.command, &*operation.reply);
    const auto is_broken = [&](const Operation* watch) {
      return std::ranges::any_of(writes, [&](const Operation* write) {
        return watch->return_ns < write->call_ns && write->return_ns < operation.call_ns &&
               std::ranges::count(watch->command.args().subspan(1), write->command[1]) > 0;
      });
    };
    if (role == TransactionRole::watch) connection.watches.push_back(&operation);
    if (role == TransactionRole::command && is_sure_write(operation.command, *operation.reply))
      writes.push_back(&operation);
    if (role == TransactionRole::ending && operation.reply->is<Array>())
      missed += std::ranges::any_of(connection.watches, is_broken) ? 1 : 0;
    if (!connection.parser.is_watching()) connection.watches.clear();
  }
  return missed;
}

}  // namespace

RunStatistics RunStatistics::of(const Recording& recording) {
  if (!recording.void_because.empty()) {
    RunStatistics set_aside{.first_void_reason = recording.void_because};
    set_aside.counts[rounds_set_aside] = 1;
    return set_aside;
  }
  const History& history = recording.history;
  RunStatistics statistics{.operations = history.operations.size()};
  statistics.counts[rounds] = 1;
  std::vector<bool> is_on_replica;
  for (std::uint32_t client = 0; client < history.clients.size(); ++client)
    is_on_replica.push_back(replica_of(history, client) != nullptr);
  for (const Operation& operation : history.operations) {
    // The readers' transactions are not the workload's.
    if (is_on_replica[operation.client] && operation.reply && !model::is_refusal(*operation.reply)) {
      ++statistics.counts[replica_reads];
      continue;
    }
    statistics.counts[lost_replies] += operation.lost ? 1 : 0;
    statistics.counts[messages] += operation.is_push ? 1 : 0;
    if (operation.reply) count_answered(statistics, operation.command, *operation.reply);
  }
  if (statistics.counts[commits] > 0 && statistics.counts[aborts] == 0)
    statistics.missed_aborts = count_missed_aborts(history);
  for (const Event& event : history.events) {
    statistics.counts[cuts] += event.kind == Event::Kind::cut ? 1 : 0;
    statistics.counts[event.text == failover_text ? failovers : kills] +=
        event.kind == Event::Kind::restart ? 1 : 0;
    statistics.counts[moves] += event.kind == Event::Kind::move ? 1 : 0;
    statistics.counts[pauses] += event.kind == Event::Kind::pause ? 1 : 0;
  }
  return statistics;
}

RunStatistics& RunStatistics::operator+=(const RunStatistics& other) {
  for (std::size_t kind = 0; kind < kind_count; ++kind) counts[kind] += other.counts[kind];
  operations += other.operations;
  writes += other.writes;
  missed_aborts += other.missed_aborts;
  writes_refused += other.writes_refused;
  if (first_refusal.empty()) first_refusal = other.first_refusal;
  if (first_void_reason.empty()) first_void_reason = other.first_void_reason;
  return *this;
}

void RunStatistics::add_to(Report& report) const {
  report.operations += operations;
  for (std::size_t kind = 0; kind < kind_count; ++kind) {
    if (kind <= scripts || counts[kind] > 0) report.count(count_names[kind], counts[kind]);
  }
}

std::string RunStatistics::why_too_little() const {
  if (counts[rounds_set_aside] > counts[rounds]) {
    return fmt::format("too little succeeded: most rounds were set aside, as {}", first_void_reason);
  }
  if (operations == 0) return "no operation was checked";
  // Out of memory, a server still takes the writes that only remove, which are about half.
  if (writes_refused * 3 > writes || counts[refusals] * 3 > operations) {
    return fmt::format("too little succeeded: the server refused {} of {} commands, as with {}",
                       counts[refusals], operations, first_refusal);
  }
  if (counts[lost_replies] * 2 > operations) return "too little succeeded: most commands got no reply";
  return {};
}

std::string RunStatistics::why_no_pass() const {
  if (missed_aborts == 0 || counts[aborts] > 0) return why_too_little();
  return fmt::format("WATCH never took effect: no EXEC aborted, although at least {} had to", missed_aborts);
}

}  // namespace redlin
