#include "impl/client/watch_list.h"

#include <algorithm>

namespace redlin::impl {
namespace {

std::uint64_t value_digest(const Key& key) {
  if (!key.exists()) return 0;
  if (key.entry().kind() == Kind::string) return hash_bytes(key.string());
  std::uint64_t digest = 0;
  key.as<Collection>()->for_each([&](std::string_view element, std::string_view value) {
    digest = Random(digest ^ hash_bytes(element)).next() ^ hash_bytes(value);
  });
  return digest;
}

}  // namespace

void WatchList::add_stripes() const {
  for (const Watch& watch : watches_) keys_.locks.add(stripe_of(watch.ticket.topic->hash));
}

void WatchList::add(std::string_view name) {
  Store& store = keys_.store;
  // A key that has already expired goes now, so that its removal cannot count as a later write.
  if (!store.has(Bug::watch_aborts_on_stale_key)) keys_.open(name);

  const std::uint64_t hash = hash_bytes(name);
  Watchers& watchers = store.stripes[stripe_of(hash)].watchers;
  const Watchers::Member member{&tripped_, keys_.selected};
  const Watchers::Topic* topic = watchers.topics().find(name, hash);
  if (topic != nullptr && std::ranges::find(topic->members, member) != topic->members.end()) return;
  const std::uint64_t digest = store.has(Bug::watch_compares_values) ? value_digest(keys_.open(name)) : 0;
  watches_.push_back({watchers.add(name, hash, member), keys_.selected, digest});
}

bool WatchList::intact() {
  bool same_values = true;
  for (const Watch& watch : watches_) {
    // Reaching a key is what expires it.
    const Key key = keys_.open(watch.database, watch.ticket.topic->name);
    if (keys_.store.has(Bug::watch_compares_values) && value_digest(key) != watch.digest) same_values = false;
  }
  return keys_.store.has(Bug::watch_compares_values) ? same_values
                                                     : !tripped_.load(std::memory_order_relaxed);
}

void WatchList::clear() {
  for (const Watch& watch : watches_) {
    keys_.store.stripes[stripe_of(watch.ticket.topic->hash)].watchers.remove(watch.ticket);
  }
  watches_.clear();
  tripped_.store(false, std::memory_order_relaxed);
}

}  // namespace redlin::impl
