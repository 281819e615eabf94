#include "model/keyspace.h"

#include <algorithm>
#include <set>

#include "protocol/text.h"

namespace redlin::model {
namespace {

bool is_empty_collection(const Value& value) {
  if (const auto* fields = std::get_if<Hash>(&value)) return !fields->holds_any();
  return !std::holds_alternative<String>(value) && !std::holds_alternative<Stream>(value) &&
         std::visit([](const auto& contents) { return contents.empty(); }, value);
}

KeyState dead_key_state() {
  KeyState key_state;
  key_state.lingers = true;
  return key_state;
}

}  // namespace

const KeyState& Keyspace::key_state(Key key) {
  const KeyState& found = store_->read(key);
  if (!found.deadline && found.expiring_fields() == nullptr) return found;
  remove_if_expired(key);
  remove_if_fields_expired(key);
  return store_->read(key);
}

void Keyspace::remove_if_expired(Key key) {
  const auto deadline = store_->read(key).deadline;
  if (!deadline || clock_->is_past(deadline->window) == Tristate::no) return;
  Name name(key.database, key.name);
  if (alive_.contains(name)) return;
  if (clock_->has_passed(deadline->window)) {
    store_->write(key, dead_key_state());
  } else {
    alive_.emplace(std::move(name), std::nullopt);
  }
}

bool Keyspace::exists_preferring(std::string_view name, bool alive) {
  const Key key{database_, name};
  const auto deadline = store_->read(key).deadline;
  if (deadline && !alive_.contains(Name(database_, name))) {
    if (alive && clock_->now().earliest_ms <= deadline->window.latest_ms) {
      alive_.emplace(Name(database_, name), std::nullopt);
    } else if (!alive && clock_->now().latest_ms > deadline->window.earliest_ms) {
      store_->write(key, dead_key_state());
    }
  }
  remove_if_fields_expired(key, !alive);
  return exists(name);
}

bool Keyspace::may_exist(std::string_view name) {
  const KeyState& found = store_->read({database_, name});
  return found.value && (!found.deadline || clock_->now().earliest_ms <= found.deadline->window.latest_ms);
}

void Keyspace::update(std::string_view name, Value value) {
  const Key key{database_, name};
  if (is_empty_collection(value)) return store_->write(key, {});
  const KeyState& old = store_->read(key);
  if (old.expiring_fields() != nullptr) fields_seen_[Name(database_, name)].is_held = false;
  store_->write(key, {.value = std::move(value), .deadline = old.deadline, .wakes_nobody = old.wakes_nobody});
}

void Keyspace::update_unnoticed(std::string_view name, Value value) {
  KeyState changed = key_state(name);
  changed.value = std::move(value);
  changed.lingers = false;
  store_->write({database_, name}, std::move(changed));
}

void Keyspace::replace(Key key, Value value, std::optional<Deadline> deadline) {
  if (deadline) alive_[Name(key.database, key.name)] = std::nullopt;
  store_->write(key, {std::move(value), deadline});
}

void Keyspace::copy(std::string_view source, Key destination) {
  const KeyState copied = key_state(source);
  if (!copied.value) return;
  replace(destination, *copied.value, copied.deadline);
  if (copied.expiring_fields() != nullptr)
    fields_seen_[Name(destination.database, destination.name)] =
        FieldsSeen(fields_seen_[Name(database_, source)]);
}

void Keyspace::store_result(std::string_view name, Value value) {
  if (is_empty_collection(value)) {
    erase(name);
    return;
  }
  const Key key{database_, name};
  const bool can_be_awaited = std::holds_alternative<List>(value) || std::holds_alternative<SortedSet>(value);
  const KeyState* old = can_be_awaited ? &store_->read(key) : nullptr;
  const bool wakes_nobody =
      old != nullptr && old->value && (old->wakes_nobody || old->value->index() != value.index());
  store_->write(key, {.value = std::move(value), .wakes_nobody = wakes_nobody});
}

bool Keyspace::erase(std::string_view name) {
  if (!exists(name)) return false;
  store_->write({database_, name}, {});
  return true;
}

void Keyspace::replace_by_dead(std::string_view name) { store_->write({database_, name}, dead_key_state()); }

void Keyspace::flush(std::optional<int> database) {
  for (const Key key : store_->keys()) {
    if (key.database < 0 || key.database != database.value_or(key.database)) continue;
    // A key that may have expired needs no choice: its watchers are tripped either way.
    const KeyState& old = store_->read(key);
    if (old.value) {
      store_->write(key, {});
    } else if (old.lingers) {
      store_->write(key, {.watchers = old.watchers});
    }
  }
}

void Keyspace::swap(int first, int second) {
  std::set<std::string_view> in_either;
  for (const Key key : store_->keys()) {
    if (key.database == first || key.database == second) in_either.insert(key.name);
  }
  for (const std::string_view name : in_either) {
    const Key left_key{first, name};
    const Key right_key{second, name};
    // Whether a key is still alive matters only to those who watch its place in the other database.
    KeyState left = store_->read(right_key).watchers.empty() ? store_->read(left_key) : key_state(left_key);
    KeyState right = left.watchers.empty() ? store_->read(right_key) : key_state(right_key);
    std::swap(left.watchers, right.watchers);  // Watches stay with their database.
    left.wakes_nobody = right.wakes_nobody = false;
    if (left.value || right.value) left.watchers = right.watchers = {};
    if (store_->read(right_key) != left) store_->write(right_key, std::move(left));
    if (store_->read(left_key) != right) store_->write(left_key, std::move(right));
  }
  const auto swap_names = [&](auto& by_name) {
    for (auto& [name, seen] : std::exchange(by_name, {})) {
      const int other = name.first == first ? second : first;
      by_name.emplace(Name(name.first == first || name.first == second ? other : name.first, name.second),
                      seen);
    }
  };
  swap_names(alive_);
  swap_names(fields_seen_);
}

void Keyspace::watch(Key key, WatchId watch) {
  // A key that is already dead is removed first, so that its expiry trips nothing.
  KeyState watched = key_state(key);
  watched.watches_in_doubt =
      (watched.watches_in_doubt && !watched.watchers.empty()) || may_lose_fields(watched);
  watched.watchers.insert(std::ranges::lower_bound(watched.watchers, watch), watch);
  store_->write(key, std::move(watched));
}

void Keyspace::unwatch(Key key, WatchId watch) {
  const KeyState& watched = store_->read(key);
  if (!std::ranges::binary_search(watched.watchers, watch)) return;
  KeyState released = watched;
  released.watchers.erase(std::ranges::lower_bound(released.watchers, watch));
  if (released.watchers.empty()) released.watches_in_doubt = false;
  store_->write(key, std::move(released));
}

bool Keyspace::is_untouched(Key key, WatchId watch) {
  const KeyState& watched = store_->read(key);
  if (!std::ranges::binary_search(watched.watchers, watch)) return false;
  if ((watched.watches_in_doubt || may_lose_fields(watched)) && choices_->pick(2) == 0) return false;
  return !watched.deadline || key_state(key).value;
}

std::optional<TimeWindow>& Keyspace::time_left(std::string_view name) {
  return alive_[Name(database_, name)];
}

void Keyspace::learn_deadline(std::string_view name, const Deadline& deadline) {
  const Key key{database_, name};
  if (store_->read(key).deadline == deadline) return;
  KeyState narrowed = store_->read(key);
  narrowed.deadline = deadline;
  store_->write(key, std::move(narrowed));
}

std::vector<std::string_view> Keyspace::names(std::string_view pattern) {
  std::vector<std::string_view> names = store_->live_unlisted(database_, pattern);
  for (const Key key : store_->keys()) {
    if (key.database == database_ && (pattern == "*" || glob_matches(pattern, key.name)) &&
        store_->read(key).value)
      names.push_back(key.name);
  }
  if (!std::ranges::is_sorted(names)) std::ranges::sort(names);
  return names;
}

KeyCount Keyspace::count() {
  KeyCount count = store_->count_unlisted(database_);
  for (const Key key : store_->keys()) {
    if (key.database != database_) continue;
    const KeyState& held = store_->read(key);
    const bool may_have_passed =
        (held.deadline && clock_->later().latest_ms > held.deadline->window.earliest_ms) ||
        may_have_no_fields(held);
    if (held.value || held.lingers) ++(held.lingers || may_have_passed ? count.expired : count.alive);
  }
  return count;
}

}  // namespace redlin::model
