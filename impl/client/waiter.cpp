#include "impl/client/waiter.h"

namespace redlin::impl {

bool Waiter::due(const Store& store) const {
  return served_ || (deadline_ms_ && *deadline_ms_ < store.clock_ms());
}

void Waiter::begin(const Call& call, const WaitRequest& request) {
  spec_ = &call.spec;
  command_ = Command(call.args);
  kind_ = request.kind;
  deadline_ms_ = request.deadline_ms;
  reply_.resp3 = call.out.resp3;
  for (const std::string_view name : request.keys) {
    const std::uint64_t hash = hash_bytes(name);
    stripes_.push_back(stripe_of(hash));
    tickets_.push_back(
        call.keys.store.stripes[stripe_of(hash)].waiters.add(name, hash, {this, call.keys.selected}));
  }
}

void Waiter::end(Keyspace& keys, Output& out) {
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

void Waiter::withdraw(Store& store) {
  for (const Waiters::Ticket& ticket : tickets_)
    store.stripes[stripe_of(ticket.topic->hash)].waiters.remove(ticket);
  tickets_.clear();
}

Waiter* Waiter::first_in_line(Keyspace& keys, const KeyName& key) {
  const std::uint64_t hash = hash_bytes(key.name);
  const Waiters::Topic* topic = keys.store.stripes[stripe_of(hash)].waiters.topics().find(key.name, hash);
  const Key value = keys.open(key.database, key.name);
  if (topic == nullptr || !value.exists()) return nullptr;
  for (const Waiters::Member& member : topic->members) {
    if (member.database == key.database && member.subscriber->kind_ == value.entry().kind())
      return member.subscriber;
  }
  return nullptr;
}

// As in Redis 7.2 and later, the pop runs afresh, so it takes from the first of its keys that has anything.
void Waiter::serve(Keyspace& keys, Client& writer) {
  withdraw(keys.store);
  bindings_by_row()[command_index(*spec_)].handler({*spec_, command_.args(), keys, reply_, writer});
  reply_.end_reply();
  served_ = true;
  if (on_served_) on_served_();
}

void Waiter::serve_ready(Keyspace& keys, Client& writer) {
  const std::size_t selected = keys.selected;
  // Serving a BLMOVE can make another key ready.
  for (std::size_t i = 0; i < keys.ready.size() && keys.locks.covers_all(); ++i) {
    const KeyName key = keys.ready[i];
    keys.selected = key.database;
    while (Waiter* waiter = first_in_line(keys, key)) waiter->serve(keys, writer);
  }
  keys.ready.clear();
  keys.selected = selected;
}

}  // namespace redlin::impl
