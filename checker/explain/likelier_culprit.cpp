#include "checker/explain/likelier_culprit.h"

#include <algorithm>

namespace redlin::explaining {
namespace {

constexpr std::size_t requests_max = 96;

using PendingRequests = std::vector<const AtomicRequest*>;

// Runs the requests, each as soon as it fits, and `excused` when no other does. Returns how many it ran, or 0
// unless it got past both that one and the culprit.
std::size_t run_all_but(const ViolationContext& context, PendingRequests pending,
                        const AtomicRequest* excused) {
  Tracer tracer = context.tracer;
  const auto total = pending.size();
  const auto is_next = [&](const AtomicRequest* request) {
    return std::ranges::none_of(
        pending, [&](const auto* other) { return other != request && other->precedes(*request); });
  };
  for (;;) {
    auto next = std::ranges::find_if(pending, [&](const AtomicRequest* request) {
      return request != excused && is_next(request) && tracer.preview(*request).fits;
    });
    if (next == pending.end()) next = std::ranges::find(pending, excused);
    if (next == pending.end() || !is_next(*next)) break;
    tracer.run(**next);
    pending.erase(next);
  }
  const auto past_ns = std::max(excused->return_ns, context.culprit.return_ns);
  const auto is_overdue = [&](const AtomicRequest* request) { return request->return_ns <= past_ns; };
  return std::ranges::any_of(pending, is_overdue) ? 0 : total - pending.size();
}

bool have_same_replies(const AtomicRequest& left, const AtomicRequest& right) {
  return std::ranges::equal(left.calls, right.calls, [](const CommandCall& one, const CommandCall& other) {
    return one.spec == other.spec && one.reply != nullptr && other.reply != nullptr &&
           *one.reply == *other.reply;
  });
}

}  // namespace

void add_likelier_culprit(ViolationContext& context, Diagnosis& diagnosis) {
  const auto is_rival = [&](const AtomicRequest& request) {
    return request.overlaps(context.culprit) && context.may_affect(request);
  };
  const auto concurrent = std::span(context.steps).subspan(context.placed);
  if (std::ranges::none_of(concurrent, is_rival, &TracedRequest::request)) return;
  const Subhistory& requests = context.counterfactuals().subhistory();
  const auto shares_key = [&](const AtomicRequest& request) {
    const auto keys = request.keys();
    return std::ranges::find_first_of(keys, context.keys) != keys.end();
  };
  PendingRequests pending;
  for (const AtomicRequest& request : requests) {
    if (!context.in_order[request.index] && !request.lost && request.ran() && shares_key(request))
      pending.push_back(&request);
  }
  const auto culprit = std::ranges::find(pending, context.culprit.index, &AtomicRequest::index);
  if (culprit == pending.end() || pending.size() > requests_max) return;
  const AtomicRequest* likeliest = *culprit;
  std::ranges::stable_sort(pending, {}, &AtomicRequest::call_ns);
  auto most = run_all_but(context, pending, likeliest);
  for (const AtomicRequest* request : pending) {
    const auto count =
        most < pending.size() && is_rival(*request) ? run_all_but(context, pending, request) : 0;
    if (count > most) std::tie(most, likeliest) = std::pair(count, request);
  }
  if (likeliest->index == context.culprit.index) return;

  diagnosis.evidence.push_back(likeliest->index);
  diagnosis.sentence +=
      context.say(" The reply to {} may be the wrong one: without it, the others fit.", likeliest->index);
  // Of two writes that got the same reply, either may be the wrong one.
  const auto twin = std::ranges::find_if(requests, [&](const AtomicRequest& other) {
    return &other != likeliest && shares_key(other) && have_same_replies(other, *likeliest);
  });
  if (twin != requests.end()) diagnosis.evidence.push_back(twin->index);
}

}  // namespace redlin::explaining
