#include "checker/explain/violation_context.h"

#include <ranges>

#include <fmt/core.h>

#include "checker/explain/plain_commands.h"
#include "checker/explain/slice.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t in_flight_max = 256;
constexpr std::size_t suspects_max = 10;
// A reply such as 0 or nil fits some old state by chance, so it is traced only a little way back.
constexpr std::size_t trivial_reply_writes_max = 6;

}  // namespace

ViolationContext::ViolationContext(const ParsedHistory& parsed_history, const RedisViolation& violation,
                                   const CheckOptions& check_options, Lookback lookback)
    : parsed(parsed_history),
      failed(violation),
      options(check_options),
      formatter(parsed.history()),
      culprit(parsed.request(violation.culprit)),
      order(requests_in(parsed, violation.order)),
      keys(culprit.keys()),
      tracer(parsed.history(), check_options),
      watched_(parsed.watched_keys(culprit)) {
  std::erase(order, culprit.index);  // A blocking pop is there once it has begun to wait.
  trace_order(lookback);
  modelled = tracer.attempt(culprit);
  for (const KeyEffect& effect : modelled.effects) {
    if (effect.key.database >= 0) keys.push_back(effect.key);
  }
  make_set(keys);
  trace_in_flight(lookback.requests > 0);
  find_wrong_call();
}

std::int64_t ViolationContext::since_ns() const {
  return parsed[culprit.watches.empty() ? culprit.index : culprit.watches.front()].call_ns;
}

void ViolationContext::trace_order(Lookback lookback) {
  auto whole = order.begin();
  traced_in_full_ = parsed.is_short() || culprit.reaches_far();
  if (!traced_in_full_) {
    whole = order.end() - static_cast<std::ptrdiff_t>(std::min(order.size(), lookback.requests));
    // Since a server may abort a watcher for a read, all that follows the culprit's WATCH is traced.
    const auto since_watch = [&](OperationIndex index) {
      return !parsed[index].lost && parsed[index].return_ns >= since_ns();
    };
    if (!culprit.watches.empty()) whole = std::find_if(order.begin(), whole, since_watch);
    QualifiedKeys needed = watched_;
    needed.insert(needed.end(), keys.begin(), keys.end());
    for (const OperationIndex index : std::span(whole, order.end())) {
      std::ranges::move(parsed.request(index).keys(), std::back_inserter(needed));
    }
    for (AtomicRequest& request : slice(parsed, {order.begin(), whole}, needed, lookback.writes)) {
      TracedRequest step = tracer.run(std::move(request));
      if (step.uses(keys) || !culprit.watches.empty()) steps.push_back(std::move(step));
    }
  }
  for (const OperationIndex index : std::span(whole, order.end()))
    steps.push_back(tracer.run(parsed.request(index)));
  placed = steps.size();
}

void ViolationContext::trace_in_flight(bool all_keys) {
  std::vector<bool> in_order(parsed.size());
  for (const OperationIndex index : order) in_order[index] = true;
  Tracer onwards = tracer;
  for (OperationIndex index = 0; index < parsed.size() && steps.size() < placed + in_flight_max; ++index) {
    if (in_order[index] || !parsed.ends_request(index)) continue;
    const Operation& operation = parsed[index];
    if (operation.client == culprit.client || operation.call_ns > culprit.return_ns) continue;
    if (!parsed.is_abandoned(index) && operation.return_ns < since_ns()) continue;
    AtomicRequest request = parsed.request(index);
    if (all_keys || may_affect(request)) steps.push_back(onwards.run(std::move(request)));
  }
}

void ViolationContext::find_wrong_call() {
  const auto differs = [&](std::size_t call) {
    const Reply* reply = culprit.calls[call].reply;
    return reply != nullptr && !equivalent(*reply, modelled.replies[call]);
  };
  const auto never_allowed = [&](std::size_t call) {
    return std::ranges::none_of(failed.allowed, [&](const Reply& allowed) {
      const Array* items = allowed.as<Array>();
      return items != nullptr && call < items->size() &&
             equivalent((*items)[call], *culprit.calls[call].reply);
    });
  };
  wrong_call = culprit.calls.size();
  for (std::size_t call = 0; call < modelled.replies.size(); ++call) {
    if (!differs(call)) continue;
    wrong_call = std::min(wrong_call, call);
    if (!culprit.multi || !never_allowed(call)) continue;
    wrong_call = call;
    return;
  }
  // The tracer does not know that the command was accepted when queued, so it may take an error for that of a
  // release which lacks the command. The checker's own allowed reply shows which call failed wrongly.
  const Array* right =
      culprit.multi && !failed.allowed.empty() ? failed.allowed.front().as<Array>() : nullptr;
  if (wrong() != nullptr || right == nullptr || right->size() != modelled.replies.size()) return;
  for (std::size_t call = 0; call < right->size() && wrong() == nullptr; ++call) {
    if (!culprit.calls[call].failed() || !never_allowed(call)) continue;
    wrong_call = call;
    modelled.replies[call] = (*right)[call];
  }
}

const CommandCall* ViolationContext::wrong() const {
  return wrong_call < culprit.calls.size() ? &culprit.calls[wrong_call] : nullptr;
}

OperationIndex ViolationContext::wrong_origin() const {
  return wrong() != nullptr ? wrong()->origin : culprit.index;
}

QualifiedKeys ViolationContext::wrong_keys() const {
  QualifiedKeys used;
  for (const KeyEffect& effect : modelled.effects) {
    if (effect.key.database >= 0 && (effect.call == wrong_call || wrong() == nullptr))
      used.push_back(effect.key);
  }
  return used;
}

const Reply& ViolationContext::observed() const {
  static const Reply none = Status{"nothing"};
  if (wrong() != nullptr) return *wrong()->reply;
  return parsed[culprit.index].reply ? *parsed[culprit.index].reply : none;
}

const Reply& ViolationContext::expected() const {
  static const Reply other = Status{"otherwise"};
  if (wrong() != nullptr && (culprit.multi || failed.allowed.empty())) return modelled.replies[wrong_call];
  // Only old releases have errors with no code, which say the least.
  const auto usual = std::ranges::find_if(failed.allowed, [](const Reply& reply) {
    return !reply.is<Error>() || !reply.as<Error>()->code().starts_with('@');
  });
  if (usual != failed.allowed.end()) return *usual;
  return failed.allowed.empty() ? other : failed.allowed.front();
}

bool ViolationContext::reveals_state() const {
  if (observed().is<Error>() || expected().is<Error>()) return false;
  const auto tells = [&](const CommandCall& call) {
    return is_plain(call) || (call.has(CommandSpec::runs_script) && !is_trivial(observed()));
  };
  return wrong() != nullptr ? tells(*wrong()) : std::ranges::all_of(culprit.calls, tells);
}

std::string ViolationContext::answer() const {
  return fmt::format("{} answered {}", formatter.call(culprit, wrong_call), formatter.reply(observed()));
}

std::string ViolationContext::as_if(std::string_view account) const {
  if (wrong() == nullptr) return fmt::format("{}, as if {}.", answer(), account);
  return fmt::format("{} rather than {}, as if {}.", answer(), formatter.reply(expected()), account);
}

bool ViolationContext::fits(const KeyVersions& versions) const {
  return culprit.ran() && tracer.attempt_on(culprit, versions).fits;
}

std::optional<TracedEffect> ViolationContext::last_write(std::span<const QualifiedKey> written) const {
  for (const TracedRequest& step : std::views::reverse(past())) {
    if (const auto write = step.write_to(written)) return write;
  }
  return std::nullopt;
}

std::optional<TracedEffect> ViolationContext::missed_write() const {
  if (modelled.fits) return std::nullopt;
  const bool trivial = is_trivial(observed());
  const QualifiedKeys concerned = wrong_keys();
  KeyVersions versions;
  std::size_t writes = 0;
  for (const TracedRequest& step : std::views::reverse(past())) {
    const auto write = step.write_to(keys);
    if (!write) continue;
    for (const KeyEffect& effect : std::views::reverse(step.effects)) versions[effect.key] = effect.before;
    if (fits(versions)) return step.write_to(concerned).value_or(*write);
    // A restart may undo any number of writes, so the search goes further back then. That needs a full trace:
    // before the first traced write, every key seems absent.
    const bool unbounded = !trivial || (traced_in_full_ && !parsed.history().events.empty());
    if (++writes > trivial_reply_writes_max && !unbounded) break;
  }
  return std::nullopt;
}

std::vector<const TracedRequest*> ViolationContext::racers_of(const AtomicRequest& request) const {
  std::vector<const TracedRequest*> racers;
  for (const TracedRequest& step : steps) {
    if (step.request.client != request.client && step.request.overlaps(request) && step.write_to(keys))
      racers.push_back(&step);
  }
  return racers;
}

bool ViolationContext::is_contested() const {
  return std::ranges::any_of(racers_of(culprit),
                             [](const TracedRequest* step) { return !step->request.lost; });
}

bool ViolationContext::may_affect(const AtomicRequest& request) const {
  return std::ranges::any_of(request.calls, [&](const CommandCall& call) {
    // A script may take a key as a plain argument.
    const auto is_written = [&](const QualifiedKey& key) {
      return call.names(key, true) ||
             (call.has(CommandSpec::runs_script) && std::ranges::count(call.command.args(), key.name) > 0);
    };
    return call.may_write() &&
           (call.reaches_far() || culprit.reaches_far() || std::ranges::any_of(keys, is_written) ||
            std::ranges::any_of(watched_, is_written));
  });
}

Counterfactuals& ViolationContext::counterfactuals() {
  if (!counterfactuals_) counterfactuals_.emplace(parsed, culprit, order, options);
  return *counterfactuals_;
}

const AtomicRequest* ViolationContext::find_suspect(
    const std::function<bool(const AtomicRequest&)>& suspect,
    const std::function<bool(Subhistory&, std::size_t)>& helps) {
  std::size_t tried = 0;
  for (const std::size_t position : counterfactuals().nearest()) {
    if (!suspect(counterfactuals().subhistory()[position])) continue;
    Subhistory subhistory = counterfactuals().subhistory();
    if (helps(subhistory, position)) return &counterfactuals().subhistory()[position];
    if (++tried == suspects_max) break;
  }
  return nullptr;
}

}  // namespace redlin::explaining
