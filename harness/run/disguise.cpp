#include "harness/run/disguise.h"

#include <algorithm>
#include <array>

#include "checker/explain/coincidence.h"
#include "checker/explain/words.h"
#include "harness/run/inquest.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Rounds set up and read their keys with these, so their presence says nothing.
constexpr auto ubiquitous =
    std::to_array<std::string_view>({"DEL", "EXEC", "GET", "HGETALL", "HSET", "INCR", "LRANGE", "MULTI",
                                     "RPUSH", "SADD", "SET", "SMEMBERS", "WATCH", "ZADD", "ZRANGE"});

// Beside the inferred ones, the kinds in which a command misreads keys or leaves them otherwise than it
// should.
constexpr auto kinds_of_wrong_state = std::to_array<std::string_view>(
    {"wrong-reply", "unexpected-error", "missing-error", "wrong-type-accepted", "expired-key-served",
     "torn-command", "torn-script", "watch-misses-write"});

AnomalyFamily family_of(std::string_view name) {
  const AnomalyKind* kind = find_kind(name);
  return kind != nullptr ? kind->family : AnomalyFamily::alone;
}

// These kinds are named because one change to the order makes the replies fit, which chance may also do.
bool is_guess_at_order(const Finding& finding) {
  // A torn read beside a write whose reply was lost looks just so.
  if (finding.kind == "half-applied-exec")
    return std::ranges::count(finding.history().events, Event::Kind::restart, &Event::kind) == 0;
  return family_of(finding.kind) == AnomalyFamily::inferred || finding.kind == "torn-exec" ||
         finding.kind == "watch-check-races-exec";
}

// In a race any of several commands may have caused it, and so may a transaction that was only queued.
bool is_abort_of_unsure_cause(const Finding& finding) {
  if (finding.kind == "half-applied-exec") return finding.commands == std::vector<std::string>{"MULTI"};
  return finding.kind == "needless-abort" ||
         (family_of(finding.kind) == AnomalyFamily::needless_abort &&
          (races(finding) || finding.fruitless_runs > 0 ||
           std::ranges::count(finding.not_ruled_out, "needless-abort") > 0));
}

// The checker explains a needless abort by a racing write, and that order makes some later reply look wrong.
bool may_rest_on_an_abort(const Finding& finding) {
  const auto is_abort = [](const Operation& operation) {
    return is_word(operation.command[0], "EXEC") && operation.reply && operation.reply->is<Null>();
  };
  return (family_of(finding.kind) == AnomalyFamily::race || is_guess_at_order(finding)) &&
         std::ranges::any_of(finding.history().operations, is_abort) && races(finding);
}

bool is_unusual(const explaining::Call& call) {
  const bool uses_keys = !call.keys().empty() || call.reaches_far() || call.has(CommandSpec::runs_script);
  return uses_keys && call.spec->family != Family::transaction && !is_plain(call);
}

}  // namespace

Disguise::Disguise(const Finding& finding)
    : identity_(finding.identity()),
      may_be_wrong_state_(is_guess_at_order(finding)),
      may_be_needless_abort_(is_abort_of_unsure_cause(finding) || may_rest_on_an_abort(finding)),
      may_stem_from_other_round_(finding.fruitless_runs > 0 && is_abort_of_unsure_cause(finding)) {
  const explaining::Outline outline(finding.history());
  for (OperationIndex index = 0; index < outline.size(); ++index) {
    if (finding.failed && outline[index].call_ns > outline[finding.failed->culprit].return_ns) continue;
    sent_.insert(explaining::identity_name(outline[index].command));
    for (const explaining::Call& call : outline.request(index).calls) {
      if (is_unusual(call)) unusual_.insert(explaining::identity_name(call.command));
    }
  }
}

bool Disguise::may_be_of(std::string_view kind) const {
  if (family_of(kind) == AnomalyFamily::needless_abort) return may_be_needless_abort_;
  return may_be_wrong_state_ &&
         (family_of(kind) == AnomalyFamily::inferred || std::ranges::count(kinds_of_wrong_state, kind) > 0);
}

bool Disguise::may_be(std::string_view kind, std::span<const std::string> commands) const {
  if (!may_be_of(kind) || identity_of(kind, commands) == identity_) return false;
  // A server may abort every watcher for one command, whatever its keys.
  if (family_of(kind) == AnomalyFamily::needless_abort && may_stem_from_other_round_) return true;
  const auto was_sent = [&](const std::string& name) { return sent_.contains(name); };
  const auto stands_out = [&](const std::string& name) {
    return unusual_.contains(name) || std::ranges::count(ubiquitous, name) == 0;
  };
  return std::ranges::all_of(commands, was_sent) && std::ranges::any_of(commands, stands_out);
}

bool Disguise::may_be_any(std::string_view kind) const {
  return may_be_of(kind) && (family_of(kind) == AnomalyFamily::needless_abort || !unusual_.empty());
}

}  // namespace redlin
