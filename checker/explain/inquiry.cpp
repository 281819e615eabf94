#include "checker/explain/inquiry.h"

#include <fmt/core.h>

namespace redlin::explaining {
namespace {

constexpr std::size_t in_flight_max = 256;
constexpr std::size_t suspects_max = 10;

}  // namespace

Inquiry::Inquiry(const History& history, const Failed& violation, const CheckOptions& check_options,
                 Reach reach)
    : failed(violation),
      options(check_options),
      outline(history),
      words(history),
      culprit(outline.request(violation.culprit)),
      order(requests_in(outline, violation.order)),
      keys(culprit.keys()),
      tracer(history, check_options) {
  std::erase(order, culprit.index);  // A blocking pop is there once it has begun to wait.
  trace_order(reach);
  modelled = tracer.attempt(culprit);
  for (const Effect& effect : modelled.effects) {
    if (effect.key.database >= 0) keys.push_back(effect.key);
  }
  make_set(keys);
  trace_in_flight(reach.requests > 0);
  find_wrong_call();
}

std::int64_t Inquiry::since_ns() const {
  return outline[culprit.watches.empty() ? culprit.index : culprit.watches.front()].call_ns;
}

void Inquiry::trace_order(Reach reach) {
  auto whole = order.begin();
  traced_in_full = outline.history().operations.size() <= traced_in_full_max || culprit.reaches_far();
  if (!traced_in_full) {
    whole = order.end() - static_cast<std::ptrdiff_t>(std::min(order.size(), reach.requests));
    // Mere reads matter too while the culprit watches.
    const auto since_watch = [&](OperationIndex index) {
      return !outline[index].lost && outline[index].return_ns >= since_ns();
    };
    if (!culprit.watches.empty()) whole = std::find_if(order.begin(), whole, since_watch);
    KeyNames needed = outline.watched_keys(culprit);
    needed.insert(needed.end(), keys.begin(), keys.end());
    for (const OperationIndex index : std::span(whole, order.end())) {
      std::ranges::move(outline.request(index).keys(), std::back_inserter(needed));
    }
    for (Request& request : slice(outline, {order.begin(), whole}, needed, reach.writes)) {
      Step step = tracer.run(std::move(request));
      if (step.uses(keys) || !culprit.watches.empty()) steps.push_back(std::move(step));
    }
  }
  for (const OperationIndex index : std::span(whole, order.end()))
    steps.push_back(tracer.run(outline.request(index)));
  placed = steps.size();
}

void Inquiry::trace_in_flight(bool all_keys) {
  std::vector<bool> is_placed(outline.history().operations.size());
  for (const OperationIndex index : order) is_placed[index] = true;
  Tracer onwards = tracer;
  for (OperationIndex index = 0; index < is_placed.size() && steps.size() < placed + in_flight_max; ++index) {
    const Operation& operation = outline[index];
    if (is_placed[index] || !outline.ends_request(index) || operation.client == culprit.client) continue;
    const bool abandoned = outline.part(index) == Outline::Part::abandoned;
    if (operation.call_ns > culprit.return_ns || (!abandoned && operation.return_ns < since_ns())) continue;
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
    break;
  }
}

OperationIndex Inquiry::wrong_origin() const {
  return wrong_call < culprit.calls.size() ? culprit.calls[wrong_call].origin : culprit.index;
}

const Reply& Inquiry::observed() const {
  static const Reply none = Status{"nothing"};
  if (wrong_call < culprit.calls.size()) return *culprit.calls[wrong_call].reply;
  return outline[culprit.index].reply ? *outline[culprit.index].reply : none;
}

const Reply& Inquiry::expected() const {
  static const Reply other = Status{"otherwise"};
  if (wrong_call < culprit.calls.size() && (culprit.multi || failed.allowed.empty()))
    return modelled.replies[wrong_call];
  return failed.allowed.empty() ? other : failed.allowed.front();
}

KeyNames Inquiry::wrong_keys() const {
  KeyNames used;
  for (const Effect& effect : modelled.effects) {
    if (effect.call == wrong_call || wrong_call == culprit.calls.size()) used.push_back(effect.key);
  }
  return used;
}

std::string Inquiry::answer() const {
  return fmt::format("{} answered {}", words.call(culprit, wrong_call), words.reply(observed()));
}

bool Inquiry::fits(const std::map<KeyName, model::Slot>& versions) const {
  const auto substitute = [&](const KeyName& key, const model::Slot&, bool first_read, model::Choices&) {
    const auto version = versions.find(key);
    return first_read && version != versions.end() ? std::optional(version->second) : std::nullopt;
  };
  return culprit.ran() && tracer.attempt(culprit, substitute).fits;
}

const Step* Inquiry::last_write(std::span<const KeyName> written) const {
  const auto found = std::find_if(past().rbegin(), past().rend(),
                                  [&](const Step& step) { return step.touch_of(written) != nullptr; });
  return found == past().rend() ? nullptr : &*found;
}

bool Inquiry::is_contested() const {
  return std::ranges::any_of(steps, [&](const Step& step) {
    return !step.request.lost && step.request.overlaps(culprit) && step.touch_of(keys) != nullptr;
  });
}

Stage& Inquiry::stage() {
  if (!stage_) stage_.emplace(outline, culprit, order, options);
  return *stage_;
}

std::optional<std::size_t> Inquiry::find_suspect(const std::function<bool(const Request&)>& suspect,
                                                 const std::function<bool(Cast&, std::size_t)>& helps) {
  std::size_t tried = 0;
  for (const std::size_t position : stage().nearest()) {
    if (!suspect(stage().cast()[position])) continue;
    Cast cast = stage().cast();
    if (helps(cast, position)) return position;
    if (++tried == suspects_max) break;
  }
  return std::nullopt;
}

bool Inquiry::may_affect(const Request& request) const {
  return std::ranges::any_of(request.calls, [&](const Call& call) {
    return call.may_write() &&
           (call.reaches_far() || culprit.reaches_far() ||
            std::ranges::any_of(keys, [&](const KeyName& key) { return call.names(key, true); }));
  });
}

}  // namespace redlin::explaining
