#include "harness/runner/run_statistics.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/refusal.h"
#include "protocol/command_table.h"

namespace redlin {
namespace {

constexpr std::array<std::string_view, Tally::kind_count> tally_names{
    "rounds", "commits", "aborts", "discarded transactions", "runtime errors", "scripts",
    "cuts",   "kills",   "pauses", "lost replies",           "refusals",       "rounds set aside"};

void count_exec(Tally& tally, const Reply& reply) {
  if (const Array* replies = reply.as<Array>()) {
    ++tally.counts[Tally::commits];
    tally.counts[Tally::runtime_errors] +=
        std::count_if(replies->begin(), replies->end(), [](const Reply& each) { return each.is<Error>(); });
  }
  tally.counts[Tally::aborts] += reply.is<Null>() ? 1 : 0;
  tally.counts[Tally::discards] += reply.is<Error>() && reply.as<Error>()->code() == "EXECABORT" ? 1 : 0;
}

void count_answered(Tally& tally, const Command& command, const Reply& reply) {
  const CommandSpec* spec = find_command(command.args());
  const bool refused = reply.is<Error>() && model::is_refusal(reply);
  if (refused && tally.counts[Tally::refusals]++ == 0) tally.a_refusal = reply.as<Error>()->code();
  if (spec == nullptr) return;
  if (spec->has(CommandSpec::writes)) {
    ++tally.writes;
    tally.writes_refused += refused ? 1 : 0;
  }
  if (refused) return;
  if (spec->has(CommandSpec::runs_script)) {
    ++tally.counts[Tally::scripts];
    tally.counts[Tally::runtime_errors] +=
        reply.is<Error>() && reply.as<Error>()->code() != "NOSCRIPT" ? 1 : 0;
  } else if (spec->family == Family::transaction && spec->name == "EXEC") {
    count_exec(tally, reply);
  }
}

}  // namespace

Tally Tally::of(const History& history) {
  Tally tally{.operations = history.operations.size()};
  tally.counts[rounds] = 1;
  for (const Operation& operation : history.operations) {
    tally.counts[lost_replies] += operation.lost ? 1 : 0;
    if (operation.reply) count_answered(tally, operation.command, *operation.reply);
  }
  for (const Event& event : history.events) {
    tally.counts[cuts] += event.kind == Event::Kind::cut ? 1 : 0;
    tally.counts[kills] += event.kind == Event::Kind::restart ? 1 : 0;
    tally.counts[pauses] += event.kind == Event::Kind::pause ? 1 : 0;
  }
  return tally;
}

Tally& Tally::operator+=(const Tally& other) {
  for (std::size_t kind = 0; kind < kind_count; ++kind) counts[kind] += other.counts[kind];
  operations += other.operations;
  writes += other.writes;
  writes_refused += other.writes_refused;
  if (a_refusal.empty()) a_refusal = other.a_refusal;
  if (a_reason_to_set_aside.empty()) a_reason_to_set_aside = other.a_reason_to_set_aside;
  return *this;
}

void Tally::add_to(Report& report) const {
  report.operations += operations;
  for (std::size_t kind = 0; kind < kind_count; ++kind) {
    if (kind <= scripts || counts[kind] > 0) report.count(tally_names[kind], counts[kind]);
  }
}

std::string Tally::why_too_little() const {
  if (counts[rounds_set_aside] > counts[rounds]) {
    return fmt::format("too little succeeded: most rounds were set aside, as {}", a_reason_to_set_aside);
  }
  if (operations == 0) return "no operation was checked";
  // Out of memory, a server still takes the writes that only remove, which are about half.
  if (writes_refused * 3 > writes || counts[refusals] * 3 > operations) {
    return fmt::format("too little succeeded: the server refused {} of {} commands, as with {}",
                       counts[refusals], operations, a_refusal);
  }
  if (counts[lost_replies] * 2 > operations) return "too little succeeded: most commands got no reply";
  return {};
}

}  // namespace redlin
