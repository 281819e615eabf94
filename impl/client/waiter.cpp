#include "impl/client/waiter.h"

namespace redlin::impl {

bool Waiter::due(const StripedStore& store) const {
  return served_ || (deadline_ms_ && *deadline_ms_ < store.clock_ms());
}

void Waiter::begin(const HandlerCall& call, const WaitRequest& request) {
  spec_ = &call.spec;
  command_ = Command(call.args);
  kind_ = request.kind;
  deadline_ms_ = request.deadline_ms;
  reply_.resp3 = call.out.resp3;
  for (const std::string_view name : request.keys) {
    const std::uint64_t hash = hash_bytes(name);
    stripes_.push_back(stripe_of(hash));
    AwaitedName& awaited = find_or_add(call.keys.store.stripe_for_tracking(hash).awaited, name, hash);
    places_.push_back({&awaited, awaited.queue.insert(awaited.queue.end(), {this, call.keys.selected})});
  }
}

void Waiter::end(LockedKeys& keys, Output& out) {
  const LockSet::Scope scope(keys.locks);
  for (const std::size_t stripe : stripes_) keys.locks.add(stripe);
  keys.locks.acquire();
  withdraw(keys.store);
  served_.exchange(false) ? out.raw(reply_.bytes()) : out.null_array();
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

Waiter* Waiter::first_in_queue(LockedKeys& keys, const DatabaseKey& key) {
  const std::uint64_t hash = hash_bytes(key.name);
  const AwaitedName* awaited = keys.store.stripes[stripe_of(hash)].awaited.find(key.name, hash);
  const KeyHandle value = keys.open(key.database, key.name);
  if (awaited == nullptr || !value.exists()) return nullptr;
  for (const auto& [waiter, database] : awaited->queue) {
    if (database == key.database && waiter->kind_ == value.entry().kind()) return waiter;
  }
  return nullptr;
}

// As in Redis 7.2 and later, the pop runs afresh, so it takes from the first of its keys that has anything.
void Waiter::serve(LockedKeys& keys, Client& writer) {
  withdraw(keys.store);
  bindings_by_row()[command_index(*spec_)].handler({*spec_, command_.args(), keys, reply_, writer});
  reply_.end_reply();
  served_ = true;
  if (on_served_) on_served_();
}

void Waiter::serve_ready(LockedKeys& keys, Client& writer) {
  const std::size_t selected = keys.selected;
  // Serving a BLMOVE can make another key ready.
  for (std::size_t i = 0; i < keys.ready.size() && keys.locks.covers_all(); ++i) {
    const DatabaseKey key = keys.ready[i];
    keys.selected = key.database;
    while (Waiter* waiter = first_in_queue(keys, key)) waiter->serve(keys, writer);
  }
  keys.ready.clear();
  keys.selected = selected;
}

}  // namespace redlin::impl
