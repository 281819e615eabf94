#include "impl/client/watch_list.h"

#include <algorithm>
#include <utility>

namespace redlin::impl {
namespace {

std::uint64_t value_digest(const KeyHandle& key) {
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
  for (const Watch& watch : watches_) keys_.locks.add(stripe_of(watch.watched->hash));
}

void WatchList::add(std::string_view name) {
  StripedStore& store = keys_.store;
  if (store.has(Bug::watch_forgets_many_keys) && watches_.size() >= 32) return;
  // A key that has already expired goes now, so that its removal cannot count as a later write.
  if (!store.has(Bug::watch_aborts_on_stale_key)) keys_.open(name);

  const std::uint64_t hash = hash_bytes(name);
  WatchedName& watched = find_or_add(store.stripe_for_tracking(hash).watched, name, hash, std::move(spare_));
  const auto is_same = [&](const Watch& watch) {
    return watch.watched == &watched && watch.database == keys_.selected;
  };
  if (watched.watch_count > 0 && std::ranges::any_of(watches_, is_same)) return;
  const std::uint64_t digest = store.has(Bug::watch_compares_values) ? value_digest(keys_.open(name)) : 0;
  watches_.push_back({&watched, keys_.selected, watched.writes[keys_.selected], digest});
  ++watched.watch_count;
}

bool WatchList::intact() {
  bool intact = true;
  for (const Watch& watch : watches_) {
    // Reaching a key is what expires it.
    const KeyHandle key = keys_.open(watch.database, watch.watched->name);
    intact &= keys_.store.has(Bug::watch_compares_values)
                  ? value_digest(key) == watch.digest
                  : watch.watched->writes[watch.database] == watch.writes;
  }
  return intact;
}

void WatchList::clear() {
  for (const Watch& watch : watches_) {
    WatchedName* watched = watch.watched;
    if (--watched->watch_count == 0)
      spare_ = keys_.store.stripes[stripe_of(watched->hash)].watched.erase(watched, watched->hash);
  }
  watches_.clear();
}

}  // namespace redlin::impl
