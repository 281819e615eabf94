#include "impl/client/waiter.h"

#include <algorithm>
#include <set>

#include <boost/container/small_vector.hpp>

namespace redlin::impl {

std::optional<std::int64_t> Waiter::deadline_ms() const {
  const std::int64_t next_ms = std::min(deadline_ms_, retry_ms_.load());
  return waiting() && next_ms != never ? std::optional(next_ms) : std::nullopt;
}

bool Waiter::due(const StripedStore& store) const {
  return served_ || (deadline_ms_ != never && deadline_ms_ < store.clock_ms());
}

void Waiter::begin(const HandlerCall& call, const WaitRequest& request) {
  spec_ = &call.spec;
  command_ = request.rewritten ? *request.rewritten : Command(call.args);
  kind_ = request.kind;
  needs_keys_ = request.needs_keys;
  timeout_reply_ = request.timeout_reply;
  deadline_ms_ = request.deadline_ms.value_or(never);
  retry_ms_ = request.retry_ms.value_or(never);
  reply_.resp3 = call.out.resp3;
  for (const std::string_view name : request.keys) {
    const std::uint64_t hash = hash_bytes(name);
    AwaitedName& awaited = find_or_add(call.keys.store.stripe_for_tracking(hash).awaited, name, hash);
    if (!awaited.queue.empty() && awaited.queue.back().waiter == this) continue;  // The key is named twice.
    stripes_.push_back(stripe_of(hash));
    places_.push_back({&awaited, awaited.queue.insert(awaited.queue.end(), {this, call.keys.selected})});
  }
}

void Waiter::retry_if_due(LockedKeys& keys) {
  if (retry_ms_ == never || retry_ms_ >= keys.store.clock_ms() || due(keys.store)) return;
  const LockSet::Scope scope(keys.locks);
  keys.locks.add_all();
  keys.locks.acquire();
  keys.begin_step();
  for (const QueuePlace& place : places_) keys.ready.push_back({keys.selected, place.awaited->name});
  serve_ready(keys);
}

void Waiter::end(LockedKeys& keys, Output& out) {
  const LockSet::Scope scope(keys.locks);
  for (const std::size_t stripe : stripes_) keys.locks.add(stripe);
  keys.locks.acquire();
  withdraw(keys.store);
  const auto answer_timeout = [&] { timeout_reply_.empty() ? out.null_array() : out.raw(timeout_reply_); };
  served_.exchange(false) ? out.raw(reply_.bytes()) : answer_timeout();
  reply_.clear();
  stripes_.clear();
  command_ = {};
  spec_ = nullptr;
}

void Waiter::withdraw(StripedStore& store) {
  for (const auto& [awaited, place] : places_) {
    awaited->queue.erase(place);
    if (awaited->queue.empty()) store.stripes[stripe_of(awaited->hash)].awaited.erase(awaited, awaited->hash);
  }
  places_.clear();
}

// As in Redis 7.2 and later, the command runs afresh, so a pop takes from the first of its keys that has
// anything. A reader that still finds nothing keeps its timeout, and goes to the back of its queues.
void Waiter::run_again(LockedKeys& keys) {
  std::optional<WaitRequest> wait;
  bindings_by_row()[command_index(*spec_)].handler({*spec_, command_.args(), keys, reply_, owner_, &wait});
  if (wait) {
    for (const auto& [awaited, place] : places_)
      awaited->queue.splice(awaited->queue.end(), awaited->queue, place);
    const std::int64_t retry_ms = wait->retry_ms.value_or(never);
    if (retry_ms_.exchange(retry_ms) <= retry_ms) return;
  } else {
    withdraw(keys.store);
    reply_.end_reply();
    served_ = true;
  }
  on_served_();
}

void Waiter::serve_key(LockedKeys& keys, const DatabaseKey& key) {
  const std::uint64_t hash = hash_bytes(key.name);
  const AwaitedName* awaited = keys.store.stripes[stripe_of(hash)].awaited.find(key.name, hash);
  if (awaited == nullptr) return;
  boost::container::small_vector<Waiter*, 16> waiters;
  for (const auto& [waiter, database] : awaited->queue) {
    if (database == key.database) waiters.push_back(waiter);
  }
  if (keys.store.has(Bug::newest_waiter_first)) std::ranges::reverse(waiters);
  keys.selected = key.database;
  KeyHandle value = keys.open(key.name);
  for (Waiter* waiter : waiters) {
    if (!waiter->needs_keys_ && (!value.exists() || value.holds_other_than(waiter->kind_))) continue;
    waiter->run_again(keys);
    value = keys.open(key.name);
  }
}

void Waiter::serve_ready(LockedKeys& keys) {
  if (keys.ready.empty()) return;
  // A step that does not write can still have met an expired key.
  if (!keys.locks.covers_all()) {
    keys.locks.trade_for_all();
    keys.begin_step();
  }
  if (keys.ready.size() > 1) {
    std::set<DatabaseKey> seen;
    std::erase_if(keys.ready, [&](const DatabaseKey& key) { return !seen.insert(key).second; });
  }
  const std::size_t selected = keys.selected;
  // Serving a BLMOVE can make another key ready.
  for (std::size_t i = 0; i < keys.ready.size(); ++i) serve_key(keys, DatabaseKey(keys.ready[i]));
  keys.ready.clear();
  keys.selected = selected;
}

}  // namespace redlin::impl
