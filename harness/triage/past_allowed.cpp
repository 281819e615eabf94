#include "harness/triage/past_allowed.h"

#include <set>

#include <fmt/core.h>

#include "checker/core/shared_deadline.h"
#include "checker/explain/formatter.h"
#include "checker/explain/parsed_history.h"
#include "checker/explain/recheck.h"

namespace redlin {
namespace {

using explaining::AtomicRequest;
using explaining::ParsedHistory;

// The keys and connections on which the server and the model may disagree since an allowed anomaly.
class Taint {
 public:
  explicit Taint(const History& history) : parsed_(history) {}

  // Whether the reply of this operation may depend on them.
  [[nodiscard]] bool reaches(OperationIndex index) const {
    std::set<std::string, std::less<>> keys = keys_;
    // A write that reads a tainted key, as RENAME does, taints its other keys too.
    for (OperationIndex at = 0; at < parsed_.size(); ++at) {
      const Operation& operation = parsed_[at];
      if (operation.return_ns < since_ns_ || operation.call_ns > parsed_[index].return_ns) continue;
      if (at == index || !parsed_.ends_request(at)) continue;
      const AtomicRequest request = parsed_.request(at);
      if (request.may_write() && uses(request, keys)) keys.merge(keys_of(request));
    }
    return uses(parsed_.request(index), keys);
  }

  void add(OperationIndex index) {
    const AtomicRequest request = parsed_.request(index);
    keys_.merge(keys_of(request));
    since_ns_ = std::min(since_ns_, request.call_ns);
    // After a wrong reply to MULTI, a queued command or SELECT, the connection's own state is unknown too.
    const auto selects = [](const explaining::CommandCall& call) { return call.is("SELECT"); };
    if (!parsed_.ends_request(index) || !request.ran() || std::ranges::any_of(request.calls, selects))
      clients_.insert(request.client);
  }

 private:
  // In any database. Any argument of a script may be a key.
  [[nodiscard]] std::set<std::string, std::less<>> keys_of(const AtomicRequest& request) const {
    std::set<std::string, std::less<>> keys;
    for (const auto& names : {request.keys(), parsed_.watched_keys(request)}) {
      for (const explaining::QualifiedKey& key : names) keys.insert(key.name);
    }
    for (const explaining::CommandCall& call : request.calls) {
      if (!call.has(CommandSpec::runs_script)) continue;
      for (const std::string_view argument : call.command.args().subspan(3)) keys.emplace(argument);
    }
    return keys;
  }

  [[nodiscard]] bool uses(const AtomicRequest& request,
                          const std::set<std::string, std::less<>>& keys) const {
    return clients_.contains(request.client) || (request.reaches_far() && !keys.empty()) ||
           std::ranges::any_of(keys_of(request), [&](const std::string& key) { return keys.contains(key); });
  }

  ParsedHistory parsed_;
  std::set<std::string, std::less<>> keys_;
  std::set<std::uint32_t> clients_;
  std::int64_t since_ns_ = never_ns;
};

// Changes `history` so that the culprit's reply no longer counts. Every operation keeps its index. True if
// the reply still tells what the operation did: an EXEC that wrongly aborted or wrongly committed.
bool set_aside(const Explanation& violation, History& history) {
  const AtomicRequest request = ParsedHistory(history).request(violation.culprit);
  const bool had_to_abort = std::ranges::none_of(violation.allowed, &Reply::is<Array>);
  if (request.ran() && !request.watches.empty() && had_to_abort) {
    for (const OperationIndex watch : request.watches) history.operations[watch].command = {"UNWATCH"};
    return true;
  }
  Operation& culprit = history.operations[violation.culprit];
  if (request.multi) {
    explaining::forget_reply(culprit);
  } else {
    culprit.reply.reset();
  }
  return request.fate == AtomicRequest::Fate::aborted;
}

}  // namespace

Violations explain_past_allowed(const History& history, const RedisViolation& failed, const AllowList& allow,
                                const CheckOptions& options, std::size_t violations_max) {
  Explanation violation = explain(history, failed, options);
  if (!allow.allows(violation.kind, violation.commands)) return {.unlisted = std::move(violation)};

  const checker::detail::SharedDeadline budget(options.search);
  History rest{history.header, history.clients, history.operations, history.events};
  Taint taint(history);
  Violations found;
  const auto note = [&](std::string_view reason) {
    if (found.undecided_because.empty()) found.undecided_because = reason;
  };
  bool is_of_messages = failed.message_fault.has_value();
  bool judges_messages = true;
  for (std::size_t count = 1;; ++count) {
    if (allow.allows(violation.kind, violation.commands)) {
      found.allowed.push_back(violation);
    } else if (taint.reaches(violation.culprit)) {
      note(fmt::format("line {} is wrong too ({}), which may follow from an allowed anomaly",
                       explaining::Formatter(history).line(violation.culprit), identity_of(violation)));
    } else {
      found.unlisted = std::move(violation);
      return found;
    }
    if (count >= violations_max || budget.rest().time.count() == 0 ||
        !rest.operations[violation.culprit].reply) {
      note("not all that follows its allowed anomalies could be judged");
      return found;
    }
    if (!set_aside(violation, rest)) taint.add(violation.culprit);
    // After one wrong message, which of the later ones are due is not known.
    judges_messages &= !is_of_messages;
    if (!judges_messages) note("the messages that follow its allowed anomalies could not be judged");
    const RedisVerdict verdict = check_history(
        rest, {.search = budget.rest(), .dialect = options.dialect, .judges_messages = judges_messages});
    const auto* next = std::get_if<RedisViolation>(&verdict);
    is_of_messages = next != nullptr && next->message_fault;
    if (const auto* undecided = std::get_if<checker::Undecided>(&verdict)) note(undecided->reason);
    if (next == nullptr) return found;
    violation = explain(rest, *next, options);
  }
}

}  // namespace redlin
