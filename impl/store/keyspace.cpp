#include "impl/store/keyspace.h"

#include <algorithm>
#include <utility>

namespace redlin::impl {
namespace {

// Past these, one rerun under all locks is cheaper than the copying.
constexpr std::size_t saved_keys_max = 64;
constexpr std::size_t saved_elements_max = 16;
constexpr std::size_t saved_bytes_max = 4096;

bool is_cheap_to_copy(const Entry& entry) {
  const Collection* collection = entry.collection();
  if (collection == nullptr) return entry.string().size() <= saved_bytes_max;
  // The size of a stream says nothing of its groups.
  if (collection->size() > saved_elements_max || collection->kind() == Kind::stream) return false;
  std::size_t bytes = 0;
  collection->for_each(
      [&](std::string_view element, std::string_view value) { bytes += element.size() + value.size(); });
  return bytes <= saved_bytes_max;
}

}  // namespace

KeyHandle::KeyHandle(LockedKeys& keys, std::size_t database, std::string_view name)
    : keys_(&keys), name_(name), hash_(hash_bytes(name)), database_(database) {
  if (!keys.locks.covers(stripe_of(hash_))) throw NeedsAllLocks();
  home_ = &keys.store.database(database);
  shard_ = &home_->shards[stripe_of(hash_)];
  entry_ = shard_->entries.find(name, hash_);
}

Entry& KeyHandle::ensure(std::string_view initial) {
  if (!exists()) {
    entry_ = shard_->entries.insert(Entry::make(name_, initial), hash_);
    home_->count_keys(1);
  }
  return *entry_;
}

void KeyHandle::erase() {
  if (!exists()) return;
  shard_->forget(*entry_);
  shard_->entries.erase(std::exchange(entry_, nullptr), hash_);
  home_->count_keys(-1);
}

void KeyHandle::changed() {
  if (exists() && entry_->collection() != nullptr && element_count() == 0 && entry_->kind() != Kind::stream) {
    erase();
    if (keys_->store.has(Bug::watch_misses_write)) return;
  }
  wake_waiters();
  alert_watchers();
}

void KeyHandle::wake_waiters() {
  if (keys_->store.stripes[stripe_of(hash_)].awaited.find(name_, hash_) != nullptr)
    keys_->ready.push_back({database_, std::string(name_)});
}

void KeyHandle::alert_watchers() {
  if (LockedKeys::Saved* saved = keys_->tentative_ ? keys_->find_saved(database_, name_) : nullptr) {
    saved->alert_due = true;
  } else {
    keys_->alert_watchers(database_, name_, hash_);
  }
}

void KeyHandle::changed_if(bool did_change) {
  if (did_change || keys_->store.has(Bug::watch_aborts_on_noop)) changed();
}

void KeyHandle::store(std::unique_ptr<Collection> value) {
  const bool existed = exists();
  erase();
  if (value->size() > 0) ensure().assign(std::move(value));
  changed_if(existed || exists());
}

LockedKeys::LockedKeys(StripedStore& shared_store, std::uint64_t client_id)
    : store(shared_store),
      locks(shared_store),
      random(Random(shared_store.options.seed).next() ^ Random(client_id).next()) {}

KeyHandle LockedKeys::open(std::size_t database, std::string_view name) {
  KeyHandle key(*this, database, name);
  if (key.exists() && key.entry_->deadline_slot() != 0 && key.shard_->due_ms(*key.entry_) < now_ms())
    expire(key);
  return key;
}

// The key's name may be its entry's own, so the erasing comes last.
void LockedKeys::expire(KeyHandle& key) {
  if (const auto deadline_ms = key.deadline_ms(); deadline_ms && *deadline_ms < now_ms()) {
    if (store.has(Bug::expired_key_served) && !writing) return;
    if (!store.has(Bug::watch_misses_expiry)) alert_watchers(key.database_, key.name_, key.hash_);
    key.wake_waiters();
    return key.erase();
  }
  if (store.has(Bug::expired_field_served) && !writing) return;
  Collection* fields = key.entry_->collection();
  const bool erased = fields != nullptr && fields->erase_expired(now_ms());
  if (erased && !store.has(Bug::watch_misses_field_expiry))
    alert_watchers(key.database_, key.name_, key.hash_);
  erased && fields->size() == 0 ? key.erase() : key.note_field_deadlines();
}

void LockedKeys::alert_watchers(std::size_t database, std::string_view name, std::uint64_t hash) {
  if (WatchedName* watched = store.stripes[stripe_of(hash)].watched.find(name, hash))
    ++watched->writes[database];
}

std::size_t LockedKeys::erase_expired(std::size_t stripe) {
  std::size_t erased = 0;
  for (std::size_t database = 0; database < database_count; ++database) {
    if (!store.in_use(database)) continue;
    DatabaseShard& shard = store.database(database).shards[stripe];
    if (!shard.has_deadlines()) continue;
    const std::vector<const Entry*> expired = shard.collect_expired(now_ms());
    for (const Entry* entry : expired) open(database, entry->key());
    erased += expired.size();
  }
  return erased;
}

const Database& LockedKeys::whole(std::size_t database) {
  if (!locks.covers_all()) throw NeedsAllLocks();
  return store.database(database);
}

// A watched key changes unless it is absent both from its database and from the one that replaces it.
void LockedKeys::alert_database(std::size_t database, std::size_t replacement) {
  if (store.has(Bug::watch_misses_flush)) return;
  for (const Stripe* stripe : store.tracking_stripes()) {
    stripe->watched.for_each([&](const WatchedName& topic) {
      if (open(database, topic.name).exists() || open(replacement, topic.name).exists()) {
        alert_watchers(database, topic.name, topic.hash);
      }
    });
  }
}

void LockedKeys::wake_database(std::size_t database) {
  for (const Stripe* stripe : store.tracking_stripes())
    stripe->awaited.for_each([&](const AwaitedName& topic) { ready.push_back({database, topic.name}); });
}

void LockedKeys::flush(std::size_t database, bool free_later) {
  if (!locks.covers_all()) throw NeedsAllLocks();
  if (!store.in_use(database) || store.database(database).key_count() == 0) return;
  alert_database(database, database);
  wake_database(database);
  std::unique_ptr<Database> flushed = store.take_database(database);
  if (free_later) store.discard(std::move(flushed));
}

void LockedKeys::swap(std::size_t first, std::size_t second) {
  if (!locks.covers_all()) throw NeedsAllLocks();
  if (first == second) return;
  alert_database(first, second);
  alert_database(second, first);
  store.swap_databases(first, second);
  wake_database(first);
  wake_database(second);
}

void LockedKeys::let_others_in() {
  locks.release();
  store.race_window();
  locks.acquire();
}

LockedKeys::Saved* LockedKeys::find_saved(std::size_t database, std::string_view name) {
  const auto found = std::ranges::find_if(
      saved_, [&](const Saved& saved) { return saved.database == database && saved.entry->key() == name; });
  return found == saved_.end() ? nullptr : &*found;
}

void LockedKeys::save(std::size_t database, std::string_view name) {
  if (find_saved(database, name) != nullptr) return;
  const KeyHandle key = open(database, name);
  const bool cheap = saved_.size() < saved_keys_max && (!key.exists() || is_cheap_to_copy(key.entry()));
  if (!cheap && !locks.covers_all()) throw NeedsAllLocks();
  auto copy = Entry::make(name);
  if (key.exists()) copy->copy_value(key.entry());
  saved_.push_back({database, std::move(copy), key.exists(), key.deadline_ms(), false});
}

void LockedKeys::commit() {
  for (const Saved& saved : saved_) {
    if (saved.alert_due) alert_watchers(saved.database, saved.entry->key(), hash_bytes(saved.entry->key()));
  }
  saved_.clear();
  tentative_ = false;
}

void LockedKeys::roll_back() {
  for (const Saved& saved : saved_) {
    KeyHandle key(*this, saved.database, saved.entry->key());
    key.erase();
    if (!saved.existed) continue;
    key.ensure().move_value(*saved.entry);
    key.set_deadline(saved.deadline_ms);
  }
  saved_.clear();
  tentative_ = false;
}

}  // namespace redlin::impl
