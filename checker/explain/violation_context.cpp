#include "checker/explain/violation_context.h"

#include <ranges>

#include <fmt/core.h>

#include "checker/explain/plain_commands.h"
#include "checker/explain/slice.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t in_flight_max = 256;
// Each holds versions of its keys, which for a big collection or a long string take a few kilobytes.
constexpr std::size_t sliced_steps_kept = 2000;
// How much work may go into trying the culprit on old states. See work_of().
constexpr std::size_t retry_work_max = 50'000;
// A reply such as 0 or nil fits some old state by chance, so it is traced only a little way back.
constexpr std::size_t trivial_reply_writes_max = 6;

// About as many microseconds as it takes: that grows with its replies, and with the elements that it adds or
// removes.
std::size_t work_of(const TracedRequest& step) {
  constexpr std::size_t reply_bytes_per_unit = 512;
  const auto elements = [](const model::KeyState& state) -> std::size_t {
    if (!state.value || std::holds_alternative<model::String>(*state.value)) return 0;
    return std::visit([](const auto& contents) { return contents.size(); }, *state.value);
  };
  std::size_t work = 0;
  for (const Reply& reply : step.replies) work += 1 + (memory_bytes(reply) / reply_bytes_per_unit);
  for (const KeyEffect& effect : step.effects)
    work += std::max(elements(effect.before), elements(effect.after)) -
            std::min(elements(effect.before), elements(effect.after));
  return work;
}

}  // namespace

ViolationContext::ViolationContext(const ParsedHistory& parsed_history, const RedisViolation& violation,
                                   const CheckOptions& check_options, Lookback lookback)
    : parsed(parsed_history),
      failed(violation),
      options(check_options),
      formatter(parsed.history()),
      culprit(parsed.request(violation.culprit)),
      order(requests_in(parsed, violation.order)),
      in_order(parsed.size()),
      keys(culprit.keys()),
      tracer(parsed.history(), check_options),
      watched_(parsed.watched_keys(culprit)) {
  std::erase(order, culprit.index);  // A blocking pop is there once it has begun to wait.
  for (const OperationIndex index : order) in_order[index] = true;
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
    const auto kept = static_cast<std::ptrdiff_t>(std::max(lookback.writes, sliced_steps_kept));
    const auto keep = [&](TracedRequest step) {
      if (step.uses(keys) || !culprit.watches.empty()) steps.push_back(std::move(step));
      if (std::ssize(steps) < 2 * kept) return;
      steps.erase(steps.begin(), steps.end() - kept);
      lacks_early_steps = true;
    };
    checkpoint = std::make_shared<TraceCheckpoint>(
        trace_slice(parsed, {order.begin(), whole}, needed, lookback.writes, tracer, keep));
  }
  for (const OperationIndex index : std::span(whole, order.end()))
    steps.push_back(tracer.run(parsed.request(index)));
  placed = steps.size();
}

void ViolationContext::trace_in_flight(bool all_keys) {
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

// The trace follows one order and one set of free choices, so a reply that no allowed EXEC has counts most.
void ViolationContext::find_wrong_call() {
  wrong_call = culprit.calls.size();
  for (std::size_t call = 0; call < modelled.replies.size(); ++call) {
    const Reply* reply = culprit.calls[call].reply;
    if (reply == nullptr) continue;
    const std::vector<Reply> allowed = allowed_for(call);
    const auto is_reply = [&](const Reply& each) { return equivalent(each, *reply); };
    const bool never_allowed = std::ranges::none_of(allowed, is_reply);
    // The tracer does not know that the command was accepted when queued, so it may take its error for that
    // of a release which lacks it.
    if (never_allowed && !allowed.empty() && reply->is<Error>() && is_reply(modelled.replies[call]))
      modelled.replies[call] = allowed.front();
    if (is_reply(modelled.replies[call])) continue;
    // A trace that starts late may give a reply that the checker's exact state rules out.
    const auto is_traced = [&](const Reply& each) { return equivalent(each, modelled.replies[call]); };
    if (never_allowed && !allowed.empty() && std::ranges::none_of(allowed, is_traced))
      modelled.replies[call] = allowed.front();
    wrong_call = never_allowed ? call : std::min(wrong_call, call);
    if (never_allowed) return;
  }
}

std::vector<Reply> ViolationContext::allowed_for(std::size_t call) const {
  if (!culprit.multi) return failed.allowed;
  std::vector<Reply> replies;
  for (const Reply& allowed : failed.allowed) {
    const Array* items = allowed.as<Array>();
    if (items != nullptr && call < items->size()) replies.push_back((*items)[call]);
  }
  return replies;
}

std::vector<const KeyEffect*> ViolationContext::wrong_effects() const {
  std::vector<const KeyEffect*> effects;
  for (const KeyEffect& effect : modelled.effects) {
    if (effect.key.database >= 0 && (effect.call == wrong_call || wrong() == nullptr))
      effects.push_back(&effect);
  }
  return effects;
}

QualifiedKeys ViolationContext::wrong_keys() const {
  QualifiedKeys used;
  for (const KeyEffect* effect : wrong_effects()) used.push_back(effect->key);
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
    return is_plain(call) || (call.is_script() && !is_trivial(observed()));
  };
  return wrong() != nullptr ? tells(*wrong()) : std::ranges::all_of(culprit.calls, tells);
}

bool ViolationContext::may_allow_others() const {
  const auto is_other = [&](const Reply& each) { return !each.is<Error>() && !equivalent(each, expected()); };
  const auto writes_its_keys = [&](const TracedRequest* step) {
    return step->write_to(wrong_keys()).has_value();
  };
  return std::ranges::any_of(wrong() != nullptr ? allowed_for(wrong_call) : failed.allowed, is_other) ||
         std::ranges::any_of(racers_of(culprit), writes_its_keys);
}

KeyStates ViolationContext::states_before(const AtomicRequest& request, std::size_t call) const {
  KeyStates states(parsed, {order.begin(), std::ranges::find(order, request.index)}, keys, *checkpoint,
                   options);
  AtomicRequest earlier = request;
  earlier.calls.erase(earlier.calls.begin() + static_cast<std::ptrdiff_t>(call), earlier.calls.end());
  if (call > 0) states.run(std::move(earlier));
  return states;
}

std::string ViolationContext::answer() const {
  return fmt::format("{} answered {}", formatter.call(culprit, wrong_call), formatter.reply(observed()));
}

Diagnosis ViolationContext::as_if(std::string_view kind, OperationIndex blamed, std::string_view account,
                                  std::vector<OperationIndex> evidence) const {
  if (wrong() == nullptr)
    return {kind, {blamed}, say("{}, as if {}.", answer(), account), std::move(evidence)};
  return {
      kind,
      {blamed},
      say("{} rather than {}{}, as if {}.{}", answer(), may_allow_others() ? "a legal reply such as " : "",
          expected(), account, formatter.difference(observed(), expected())),
      std::move(evidence)};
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
  if (modelled.fits || !culprit.ran()) return std::nullopt;
  const bool trivial = is_trivial(observed());
  const QualifiedKeys concerned = wrong_keys();
  KeyVersions versions;
  std::size_t writes = 0;
  std::size_t work = 0;
  for (const TracedRequest& step : std::views::reverse(past())) {
    const auto write = step.write_to(keys);
    if (!write) continue;
    for (const KeyEffect& effect : std::views::reverse(step.effects)) versions[effect.key] = effect.before;
    const TracedRequest retried = tracer.attempt_on(culprit, versions);
    if (retried.fits) return step.write_to(concerned).value_or(*write);
    // A restart may undo any number of writes, so the search goes further back then. That needs a full trace:
    // before the first traced write, every key seems absent.
    const bool goes_far = !trivial || (traced_in_full_ && !parsed.history().events.empty());
    work += work_of(retried);
    if (++writes > trivial_reply_writes_max && (!goes_far || work > retry_work_max)) break;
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

std::optional<TracedEffect> ViolationContext::nearest_racer(std::span<const QualifiedKey> written) const {
  std::vector<const TracedRequest*> racers = racers_of(culprit);
  std::erase_if(racers,
                [&](const TracedRequest* step) { return step->request.lost || !step->write_to(written); });
  const auto distance = [&](const TracedRequest* step) { return std::abs(step - (steps.data() + placed)); };
  return racers.empty() ? std::nullopt : std::ranges::min(racers, {}, distance)->write_to(written);
}

bool ViolationContext::may_affect(const AtomicRequest& request) const {
  return std::ranges::any_of(request.calls, [&](const CommandCall& call) {
    // A script may take a key as a plain argument.
    const auto is_written = [&](const QualifiedKey& key) {
      return call.names(key, true) ||
             (call.is_script() && std::ranges::count(call.command.args(), key.name) > 0);
    };
    return call.may_write() &&
           (call.reaches_far() || culprit.reaches_far() || std::ranges::any_of(keys, is_written) ||
            std::ranges::any_of(watched_, is_written));
  });
}

Counterfactuals& ViolationContext::counterfactuals() {
  if (!counterfactuals_) counterfactuals_.emplace(parsed, culprit, order, *checkpoint, options);
  return *counterfactuals_;
}

}  // namespace redlin::explaining
