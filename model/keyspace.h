// The keys as commands see them during one step: dead ones are gone, and each change trips the key's
// watchers. Each command decides whether it counts as a change, by calling a changing method or not.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/clock.h"
#include "model/store.h"

namespace redlin::model {

// A key, looked at as one type. Reads as an empty value when there is none. Valid until the key changes.
template <class Type>
struct Found {
  const Type* value = nullptr;
  bool exists = false;
  bool wrong_type = false;
  const Type& operator*() const { return *value; }
  const Type* operator->() const { return value; }
};

class Keyspace {
 public:
  Keyspace(Store& store, Clock& clock, Choices& choices, int database)
      : store_(&store), clock_(&clock), choices_(&choices), database_(database) {}

  [[nodiscard]] int database() const { return database_; }
  void select(int database) { database_ = database; }

  // Reading. Each of these may find that the key has expired, which trips its watchers.

  const KeyState& key_state(Key key);
  const KeyState& key_state(std::string_view name) { return key_state(Key{database_, name}); }
  bool exists(std::string_view name) { return key_state(name).value.has_value(); }
  // The same, but a key that may be either alive or dead is as `alive` says, so the step does not branch.
  bool exists_preferring(std::string_view name, bool alive);
  // Unlike the others, it leaves open whether the key has expired.
  bool may_exist(std::string_view name);

  template <class Type>
  Found<Type> find(std::string_view name) {
    static const Type none;
    const auto& value = key_state(name).value;
    const Type* typed = value ? std::get_if<Type>(&*value) : nullptr;
    return {typed ? typed : &none, typed != nullptr, value && !typed};
  }

  // Changing. A key whose collection is empty is removed.

  // Keeps the deadline. The key must have been read in this step.
  void update(std::string_view name, Value value);
  // The same, but trips no watcher.
  void update_unnoticed(std::string_view name, Value value);
  // Never looks at what was there.
  void replace(Key key, Value value, std::optional<Deadline> deadline = std::nullopt);
  void replace(std::string_view name, Value value, std::optional<Deadline> deadline = std::nullopt) {
    replace(Key{database_, name}, std::move(value), deadline);
  }
  // The source must exist. Its deadline goes with it.
  void copy(std::string_view source, Key destination);
  // Stores a result. An empty one removes the key, and so changes nothing if there is none.
  void store_result(std::string_view name, Value value);
  // False, and no change, if there is no such key.
  bool erase(std::string_view name);
  // The key is set with a deadline that has already passed.
  void replace_by_dead(std::string_view name);
  void flush(std::optional<int> database);
  void swap(int first, int second);

  // Watching.

  void watch(Key key, WatchId watch);
  void unwatch(Key key, WatchId watch);
  [[nodiscard]] bool is_untouched(Key key, WatchId watch);

  // Time.

  // What this step has learnt of the milliseconds that are left to a key which it found alive with a
  // deadline.
  std::optional<TimeWindow>& time_left(std::string_view name);
  // Narrows what is known of a deadline. That is no change to the key.
  void learn_deadline(std::string_view name, const Deadline& deadline);
  // Runs `work` under a later reading of the clock, so that keys which were alive may die in it.
  template <class Work>
  auto with_fresh_clock(Work work) {
    const Clock earlier = *clock_;
    auto alive_earlier = std::exchange(alive_, {});
    clock_->move_on();
    auto result = work();
    alive_.merge(alive_earlier);
    *clock_ = earlier;
    return result;
  }

  // The fields of a hash: keyspace_fields.cpp. Finding that one has expired trips no watcher, but its removal
  // does.

  // `no` also for a field that is not there, and for one that this step has seen alive.
  Tristate has_expired(std::string_view name, std::string_view field);
  // The fields that may have expired, but are not yet among the hash's expired().
  std::vector<std::string> overdue_fields(std::string_view name);
  // Learns whether a field has expired. has_expired() must allow it.
  void settle_field(std::string_view name, std::string_view field, bool expired);
  // The server has by now removed one of the hash's expired(), or all of them.
  void remove_expired_fields(std::string_view name, std::optional<std::string_view> only = std::nullopt);
  // As for a key. The field is alive for the rest of the step.
  std::optional<TimeWindow>& time_left(std::string_view name, std::string_view field);

  // The matching names in the selected database that may be alive, in order. Some may turn out to be dead.
  std::vector<std::string_view> names(std::string_view pattern);
  // The keys of the selected database that are surely alive, and the others that the server may still hold.
  KeyCount count();
  Store& store() { return *store_; }

 private:
  using Name = std::pair<int, std::string>;

  struct FieldsSeen {
    std::map<std::string, std::optional<TimeWindow>, std::less<>> alive;  // As in `alive_`.
    bool is_held = false;  // The server has not removed the key, though all its fields may have expired.
  };

  void remove_if_expired(Key key);
  void remove_if_fields_expired(Key key, std::optional<bool> preferred = std::nullopt);
  [[nodiscard]] bool may_have_no_fields(const KeyState& key_state) const;
  [[nodiscard]] bool may_lose_fields(const KeyState& key_state) const;

  Store* store_;
  Clock* clock_;
  Choices* choices_;
  int database_;
  // The keys with deadlines that this step has seen alive, which therefore cannot die in it.
  std::map<Name, std::optional<TimeWindow>> alive_;
  std::map<Name, FieldsSeen> fields_seen_;
};

}  // namespace redlin::model
