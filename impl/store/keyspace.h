// One client's view of the store during an atomic step. Everything here needs the client's locks held.
//
// Time stands still within a step. An expired key or field is erased when the key is first reached, which
// alerts its watchers like any other write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "impl/store/lock_set.h"
#include "impl/store/random.h"
#include "impl/store/store.h"

namespace redlin::impl {

// A step reached beyond its locks. Only a tentative step may: it is undone, and run again under all locks.
class NeedsAllLocks : public std::logic_error {
 public:
  NeedsAllLocks() : logic_error("the engine reached a key without holding its lock") {}
};

class LockedKeys;

// A key that may or may not exist. Erasing or creating it invalidates any other KeyHandle of the same name.
class KeyHandle {
 public:
  [[nodiscard]] bool exists() const { return entry_ != nullptr; }
  [[nodiscard]] bool holds_other_than(Kind kind) const { return exists() && entry_->kind() != kind; }
  [[nodiscard]] Entry& entry() const { return *entry_; }

  // These expect the key to be absent or of that kind. An absent key gives an empty string, null or 0.
  [[nodiscard]] std::string_view string() const { return exists() ? entry_->string() : std::string_view(); }
  template <class Value>
  [[nodiscard]] Value* as() const {
    return exists() ? static_cast<Value*>(entry_->collection()) : nullptr;
  }
  [[nodiscard]] std::size_t element_count() const { return exists() ? entry_->collection()->size() : 0; }

  [[nodiscard]] std::optional<std::int64_t> deadline_ms() const {
    return exists() ? shard_->deadline_ms(*entry_) : std::nullopt;
  }

  // None of the changes below alerts anyone: whether a write counts is a rule of each command.

  Entry& ensure(std::string_view initial = {});
  template <class Value>
  Value& ensure() {
    if (!exists()) ensure().assign(std::make_unique<Value>());
    return *as<Value>();
  }
  // Keeps the deadline.
  void set_string(std::string_view value) { exists() ? entry_->assign(value) : void(ensure(value)); }
  // The key must exist. Empty: no deadline.
  void set_deadline(std::optional<std::int64_t> unix_ms) { shard_->set_deadline(*entry_, unix_ms); }
  // Must follow the setting of a field's deadline.
  void note_field_deadlines() { set_deadline(deadline_ms()); }
  void erase();

  // Ends a write: erases an emptied collection other than a stream, and then does both of the things below.
  void changed();
  void changed_if(bool did_change);
  void alert_watchers();
  void wake_waiters();  // Their commands run again when the step ends.

  // What a STORE command does with its result, the alert included.
  void store(std::unique_ptr<Collection> value);

 private:
  friend class LockedKeys;
  KeyHandle(LockedKeys& keys, std::size_t database, std::string_view name);

  LockedKeys* keys_;
  std::string_view name_;
  std::uint64_t hash_;
  std::size_t database_;
  Database* home_ = nullptr;
  DatabaseShard* shard_ = nullptr;
  Entry* entry_ = nullptr;
};

struct DatabaseKey {
  std::size_t database = 0;
  std::string name;
  auto operator<=>(const DatabaseKey&) const = default;
};

class LockedKeys {
 public:
  LockedKeys(StripedStore& shared_store, std::uint64_t client_id);

  // Call with the locks taken.
  void begin_step() { now_ms_.reset(); }
  std::int64_t now_ms() {
    if (!now_ms_) now_ms_ = store.clock_ms();
    return *now_ms_;
  }

  // `name` must outlive the key. Throws NeedsAllLocks.
  KeyHandle open(std::string_view name) { return open(selected, name); }
  KeyHandle open(std::size_t database, std::string_view name);

  // For a key that was found by walking the selected database. False if it has expired, and is now erased.
  bool survives(const Entry& entry) { return entry.deadline_slot() == 0 || open(entry.key()).exists(); }
  // Erases what has expired on a stripe that is held, in every database, and says in how many keys.
  std::size_t erase_expired(std::size_t stripe);

  // Whole databases. These throw NeedsAllLocks.
  const Database& whole(std::size_t database);  // Expired keys may still be in it.
  void flush(std::size_t database, bool free_later);
  void swap(std::size_t first, std::size_t second);

  // A tentative step saves each key before writing it, and holds its alerts back.
  void begin_tentative() { tentative_ = true; }
  [[nodiscard]] bool tentative() const { return tentative_; }
  void save(std::size_t database, std::string_view name);  // Throws NeedsAllLocks rather than copy much.
  void commit();
  void roll_back();

  // For the planted bugs that tear a step: releases the locks and takes them again.
  void let_others_in();

  StripedStore& store;
  LockSet locks;
  Random random;
  std::size_t selected = 0;
  bool writing = true;             // False while a command that only reads is running.
  std::vector<DatabaseKey> ready;  // Written keys that somebody may be waiting on, oldest first.

 private:
  friend class KeyHandle;

  struct Saved {
    std::size_t database;
    std::unique_ptr<Entry> entry;  // Has the name even when the key did not exist.
    bool existed;
    std::optional<std::int64_t> deadline_ms;
    bool alert_due;
  };

  void expire(KeyHandle& key);
  void alert_watchers(std::size_t database, std::string_view name, std::uint64_t hash);
  void alert_database(std::size_t database, std::size_t replacement);
  void wake_database(std::size_t database);
  Saved* find_saved(std::size_t database, std::string_view name);

  std::optional<std::int64_t> now_ms_;
  bool tentative_ = false;
  std::vector<Saved> saved_;
};

}  // namespace redlin::impl
