#include "checker/explain/inquiry.h"

#include <ranges>

#include <fmt/core.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/slice.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t in_flight_max = 256;
constexpr std::size_t suspects_max = 10;
// A reply such as 0 or nil fits some old state by chance, so it is traced only a little way back.
constexpr std::size_t bland_writes_max = 6;

}  // namespace

Inquiry::Inquiry(const Outline& history_outline, const Failed& violation, const CheckOptions& check_options,
                 Lookback lookback)
    : outline(history_outline),
      failed(violation),
      options(check_options),
      words(outline.history()),
      culprit(outline.request(violation.culprit)),
      order(requests_in(outline, violation.order)),
      keys(culprit.keys()),
      tracer(outline.history(), check_options),
      watched_(outline.watched_keys(culprit)) {
  std::erase(order, culprit.index);  // A blocking pop is there once it has begun to wait.
  trace_order(lookback);
  modelled = tracer.attempt(culprit);
  for (const Effect& effect : modelled.effects) {
    if (effect.key.database >= 0) keys.push_back(effect.key);
  }
  make_set(keys);
  trace_in_flight(lookback.requests > 0);
  find_wrong_call();
}

std::int64_t Inquiry::since_ns() const {
  return outline[culprit.watches.empty() ? culprit.index : culprit.watches.front()].call_ns;
}

void Inquiry::trace_order(Lookback lookback) {
  auto whole = order.begin();
  traced_in_full_ = outline.is_short() || culprit.reaches_far();
  if (!traced_in_full_) {
    whole = order.end() - static_cast<std::ptrdiff_t>(std::min(order.size(), lookback.requests));
    // Mere reads matter too while the culprit watches.
    const auto since_watch = [&](OperationIndex index) {
      return !outline[index].lost && outline[index].return_ns >= since_ns();
    };
    if (!culprit.watches.empty()) whole = std::find_if(order.begin(), whole, since_watch);
    KeyNames needed = watched_;
    needed.insert(needed.end(), keys.begin(), keys.end());
    for (const OperationIndex index : std::span(whole, order.end())) {
      std::ranges::move(outline.request(index).keys(), std::back_inserter(needed));
    }
    for (Request& request : slice(outline, {order.begin(), whole}, needed, lookback.writes)) {
      Step step = tracer.run(std::move(request));
      if (step.uses(keys) || !culprit.watches.empty()) steps.push_back(std::move(step));
    }
  }
  for (const OperationIndex index : std::span(whole, order.end()))
    steps.push_back(tracer.run(outline.request(index)));
  placed = steps.size();
}

void Inquiry::trace_in_flight(bool all_keys) {
  std::vector<bool> in_order(outline.size());
  for (const OperationIndex index : order) in_order[index] = true;
  Tracer onwards = tracer;
  for (OperationIndex index = 0; index < outline.size() && steps.size() < placed + in_flight_max; ++index) {
    if (in_order[index] || !outline.ends_request(index)) continue;
    const Operation& operation = outline[index];
    if (operation.client == culprit.client || operation.call_ns > culprit.return_ns) continue;
    if (outline.part(index) != Outline::Part::abandoned && operation.return_ns < since_ns()) continue;
    Request request = outline.request(index);
    if (all_keys || may_affect(request)) steps.push_back(onwards.run(std::move(request)));
  }
}

void Inquiry::find_wrong_call() {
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
  // The tracer sees no QUEUED, so it may excuse an error as that of a release which lacks the command.
  const Array* right =
      culprit.multi && !failed.allowed.empty() ? failed.allowed.front().as<Array>() : nullptr;
  if (wrong() != nullptr || right == nullptr || right->size() != modelled.replies.size()) return;
  for (std::size_t call = 0; call < right->size() && wrong() == nullptr; ++call) {
    if (!culprit.calls[call].failed() || !never_allowed(call)) continue;
    wrong_call = call;
    modelled.replies[call] = (*right)[call];
  }
}

const Call* Inquiry::wrong() const {
  return wrong_call < culprit.calls.size() ? &culprit.calls[wrong_call] : nullptr;
}

OperationIndex Inquiry::wrong_origin() const { return wrong() != nullptr ? wrong()->origin : culprit.index; }

KeyNames Inquiry::wrong_keys() const {
  KeyNames used;
  for (const Effect& effect : modelled.effects) {
    if (effect.key.database >= 0 && (effect.call == wrong_call || wrong() == nullptr))
      used.push_back(effect.key);
  }
  return used;
}

const Reply& Inquiry::observed() const {
  static const Reply none = Status{"nothing"};
  if (wrong() != nullptr) return *wrong()->reply;
  return outline[culprit.index].reply ? *outline[culprit.index].reply : none;
}

const Reply& Inquiry::expected() const {
  static const Reply other = Status{"otherwise"};
  if (wrong() != nullptr && (culprit.multi || failed.allowed.empty())) return modelled.replies[wrong_call];
  // Only old releases have errors with no code, which say the least.
  const auto usual = std::ranges::find_if(failed.allowed, [](const Reply& reply) {
    return !reply.is<Error>() || !reply.as<Error>()->code().starts_with('@');
  });
  if (usual != failed.allowed.end()) return *usual;
  return failed.allowed.empty() ? other : failed.allowed.front();
}

bool Inquiry::is_telling() const {
  if (observed().is<Error>() || expected().is<Error>()) return false;
  const auto tells = [&](const Call& call) {
    return is_plain(call) || (call.has(CommandSpec::runs_script) && !is_bland(observed()));
  };
  return wrong() != nullptr ? tells(*wrong()) : std::ranges::all_of(culprit.calls, tells);
}

std::string Inquiry::answer() const {
  return fmt::format("{} answered {}", words.call(culprit, wrong_call), words.reply(observed()));
}

std::string Inquiry::as_if(std::string_view account) const {
  if (wrong() == nullptr) return fmt::format("{}, as if {}.", answer(), account);
  return fmt::format("{} rather than {}, as if {}.", answer(), words.reply(expected()), account);
}

bool Inquiry::fits(const Versions& versions) const {
  return culprit.ran() && tracer.attempt_on(culprit, versions).fits;
}

std::optional<Use> Inquiry::last_write(std::span<const KeyName> written) const {
  for (const Step& step : std::views::reverse(past())) {
    if (const auto write = step.write_to(written)) return write;
  }
  return std::nullopt;
}

std::optional<Use> Inquiry::missed_write() const {
  if (modelled.fits) return std::nullopt;
  const bool bland = is_bland(observed());
  const KeyNames concerned = wrong_keys();
  Versions versions;
  std::size_t writes = 0;
  for (const Step& step : std::views::reverse(past())) {
    const auto write = step.write_to(keys);
    if (!write) continue;
    for (const Effect& effect : std::views::reverse(step.effects)) versions[effect.key] = effect.before;
    if (fits(versions)) return step.write_to(concerned).value_or(*write);
    // A restart may undo any number of writes. But before the first that was traced, a key only seems absent.
    const bool unbounded = !bland || (traced_in_full_ && !outline.history().events.empty());
    if (++writes > bland_writes_max && !unbounded) break;
  }
  return std::nullopt;
}

std::vector<const Step*> Inquiry::racers_of(const Request& request) const {
  std::vector<const Step*> racers;
  for (const Step& step : steps) {
    if (step.request.client != request.client && step.request.overlaps(request) && step.write_to(keys))
      racers.push_back(&step);
  }
  return racers;
}

bool Inquiry::is_contested() const {
  return std::ranges::any_of(racers_of(culprit), [](const Step* step) { return !step->request.lost; });
}

bool Inquiry::may_affect(const Request& request) const {
  return std::ranges::any_of(request.calls, [&](const Call& call) {
    // A script may take a key as a plain argument.
    const auto is_written = [&](const KeyName& key) {
      return call.names(key, true) ||
             (call.has(CommandSpec::runs_script) && std::ranges::count(call.command.args(), key.name) > 0);
    };
    return call.may_write() &&
           (call.reaches_far() || culprit.reaches_far() || std::ranges::any_of(keys, is_written) ||
            std::ranges::any_of(watched_, is_written));
  });
}

Stage& Inquiry::stage() {
  if (!stage_) stage_.emplace(outline, culprit, order, options);
  return *stage_;
}

const Request* Inquiry::find_suspect(const std::function<bool(const Request&)>& suspect,
                                     const std::function<bool(Cast&, std::size_t)>& helps) {
  std::size_t tried = 0;
  for (const std::size_t position : stage().nearest()) {
    if (!suspect(stage().cast()[position])) continue;
    Cast cast = stage().cast();
    if (helps(cast, position)) return &stage().cast()[position];
    if (++tried == suspects_max) break;
  }
  return nullptr;
}

}  // namespace redlin::explaining
