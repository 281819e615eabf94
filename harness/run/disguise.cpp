#include "harness/run/disguise.h"

#include <algorithm>
#include <array>
#include <set>

#include "harness/run/inquest.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Rounds set up and read their keys with these, so their presence says nothing.
constexpr auto ubiquitous =
    std::to_array<std::string_view>({"DEL", "EXEC", "GET", "HGETALL", "HSET", "INCR", "LRANGE", "MULTI",
                                     "RPUSH", "SADD", "SET", "SMEMBERS", "TTL", "WATCH", "ZADD", "ZRANGE"});

AnomalyFamily family_of(std::string_view name) {
  const AnomalyKind* kind = find_kind(name);
  return kind != nullptr ? kind->family : AnomalyFamily::alone;
}

// In a race any of several commands may have caused it, and so may a transaction that was only queued.
bool is_abort_of_unsure_cause(const Finding& finding) {
  if (finding.kind == "half-applied-exec") return finding.commands == std::vector<std::string>{"MULTI"};
  return finding.kind == "needless-abort" ||
         (family_of(finding.kind) == AnomalyFamily::needless_abort && races(finding));
}

// The checker explains a needless abort by a racing write, and that order makes some later reply look wrong.
bool may_rest_on_an_abort(const Finding& finding) {
  const AnomalyFamily family = family_of(finding.kind);
  const auto is_abort = [](const Operation& operation) {
    return is_word(operation.command[0], "EXEC") && operation.reply && operation.reply->is<Null>();
  };
  return (family == AnomalyFamily::race || family == AnomalyFamily::inferred) &&
         std::ranges::any_of(finding.history().operations, is_abort) && races(finding);
}

// A torn read beside a write whose reply was lost looks just so.
bool is_half_applied_by_cut(const Finding& finding) {
  return finding.kind == "half-applied-exec" &&
         std::ranges::count(finding.history().events, Event::Kind::restart, &Event::kind) == 0;
}

std::set<std::string_view> commands_in(const History& history) {
  std::set<std::string_view> names;
  for (const Operation& operation : history.operations) {
    if (const CommandSpec* spec = find_command(operation.command.args()))
      names.insert(spec->has(CommandSpec::runs_script) ? "EVAL" : spec->name);
  }
  return names;
}

}  // namespace

const Anomaly* anomaly_behind(const Finding& finding, std::span<const Anomaly> listed) {
  using enum AnomalyFamily;
  const bool may_be_reply = family_of(finding.kind) == inferred || is_half_applied_by_cut(finding);
  const bool may_be_abort = is_abort_of_unsure_cause(finding) || may_rest_on_an_abort(finding);
  if (!may_be_reply && !may_be_abort) return nullptr;
  const auto sent = commands_in(finding.history());
  const auto found = std::ranges::find_if(listed, [&](const Anomaly& anomaly) {
    const AnomalyFamily known = family_of(anomaly.kind);
    const bool fits = (may_be_reply && (known == symptom || known == race || known == inferred)) ||
                      (may_be_abort && known == needless_abort);
    const auto was_sent = [&](std::string_view name) { return sent.contains(name); };
    const auto is_ubiquitous = [](std::string_view name) { return std::ranges::count(ubiquitous, name) > 0; };
    return fits && identity_of(anomaly) != finding.identity() &&
           std::ranges::all_of(anomaly.commands, was_sent) &&
           !std::ranges::all_of(anomaly.commands, is_ubiquitous);
  });
  return found == listed.end() ? nullptr : &*found;
}

}  // namespace redlin
