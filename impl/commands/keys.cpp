// Commands on keys of any kind, and on whole databases.
#include <array>
#include <utility>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::string_view same_object = "ERR source and destination objects are the same";

void discard_if_large(Store& store, const Key& key) {
  constexpr std::size_t small_elements_max = 1024;
  if (!key.holds_other_than(Kind::string) || key.element_count() <= small_elements_max) return;
  auto remains = Entry::make({});
  remains->move_value(key.entry());
  store.discard(std::move(remains));
}

template <bool free_later>
void del(const Call& call) {
  std::size_t erased = 0;
  for (const std::string_view name : call.args.subspan(1)) {
    Key key = call.keys.open(name);
    const bool existed = key.exists();
    if (free_later) discard_if_large(call.keys.store, key);
    key.erase();
    key.changed_if(existed);
    erased += existed ? 1 : 0;
  }
  call.out.count(erased);
}

void exists(const Call& call) {
  std::size_t found = 0;
  for (const std::string_view name : call.args.subspan(1)) found += call.keys.open(name).exists() ? 1 : 0;
  call.out.count(found);
}

void type(const Call& call) {
  const Key key = call.keys.open(call.args[1]);
  call.out.status(key.exists() ? kind_name(key.entry().kind()) : "none");
}

void move_key(Key& source, Key& destination) {
  destination.ensure().move_value(source.entry());
  destination.set_deadline(source.deadline_ms());
  source.erase();
  source.changed();
  destination.changed();
}

template <bool replace>
void rename_key(const Call& call) {
  Key source = call.keys.open(call.args[1]);
  if (!source.exists()) return call.out.error(errors::no_such_key);
  Key destination = call.keys.open(call.args[2]);
  const bool moves = call.args[1] != call.args[2] && (replace || !destination.exists());
  if (moves) move_key(source, destination);
  replace ? call.out.ok() : call.out.boolean(moves);
}

// The command table knows the key only in the selected database.
Key open_for_writing(const Call& call, std::size_t database, std::string_view name) {
  if (call.keys.tentative()) call.keys.save(database, name);
  return call.keys.open(database, name);
}

void move_to_database(const Call& call) {
  const auto database = call.database(2);
  if (!database) return;
  if (*database == call.keys.selected) return call.out.error(same_object);
  Key source = call.keys.open(call.args[1]);
  Key destination = open_for_writing(call, *database, call.args[1]);
  const bool moves = source.exists() && !destination.exists();
  if (moves) move_key(source, destination);
  call.out.boolean(moves);
}

void copy_key(const Call& call) {
  std::optional<std::size_t> database = call.keys.selected;
  bool replace = false;
  for (std::size_t i = 3; i < call.args.size(); ++i) {
    if (call.is(i, "REPLACE")) {
      replace = true;
    } else if (call.is(i, "DB") && i + 1 < call.args.size()) {
      database = call.database(++i);
      if (!database) return;
    } else {
      return call.out.error(errors::syntax);
    }
  }
  if (database == call.keys.selected && call.args[1] == call.args[2]) return call.out.error(same_object);
  const Key source = call.keys.open(call.args[1]);
  Key destination = open_for_writing(call, *database, call.args[2]);
  if (!source.exists() || (destination.exists() && !replace)) return call.out.boolean(false);
  destination.ensure().copy_value(source.entry());
  destination.set_deadline(source.deadline_ms());
  destination.changed();
  call.out.boolean(true);
}

void matching_keys(const Call& call) {
  const std::string_view pattern = call.args[1];
  std::vector<std::string_view> names;
  for (const Shard& shard : call.keys.whole(call.keys.selected).shards) {
    shard.entries.for_each([&](const Entry& entry) {
      const auto deadline_ms = shard.deadline_ms(entry);
      if (deadline_ms && *deadline_ms < call.keys.now_ms()) return;
      if (pattern == "*" || glob_matches(pattern, entry.key())) names.push_back(entry.key());
    });
  }
  call.out.array(names.size());
  for (const std::string_view name : names) call.out.bulk(name);
}

// As in Redis, it counts an expired key until that is erased.
void dbsize(const Call& call) { call.out.count(call.keys.whole(call.keys.selected).key_count()); }

// Each about as often as it has keys. There must be a key.
const Shard& random_shard(const Database& database, Random& random) {
  const std::size_t total = database.key_count();
  if (total >= stripe_count / 16) {
    const std::size_t fair_size_max = (total / stripe_count * 5 / 4) + 3;
    for (;;) {
      const Shard& shard = database.shards[random.below(stripe_count)];
      if (!shard.entries.empty() && random.below(fair_size_max) < shard.entries.size()) return shard;
    }
  }
  const Shard* shard = database.shards.data();
  for (std::size_t rank = random.below(total); rank >= shard->entries.size(); ++shard) {
    rank -= shard->entries.size();
  }
  return *shard;
}

void randomkey(const Call& call) {
  const Database& database = call.keys.whole(call.keys.selected);
  while (database.key_count() > 0) {
    const Entry& entry = random_shard(database, call.keys.random).entries.sample(call.keys.random);
    if (call.keys.survives(entry)) return call.out.bulk(entry.key());
  }
  call.out.null();
}

template <bool every_database>
void flush(const Call& call) {
  if (!has_flush_mode(call, 1)) return call.out.error(errors::syntax);
  const bool free_later = call.args.size() > 1 && call.is(1, "ASYNC");
  for (std::size_t database = 0; database < database_count; ++database) {
    if (every_database || database == call.keys.selected) call.keys.flush(database, free_later);
  }
  call.out.ok();
}

void swapdb(const Call& call) {
  const auto first = call.database(1);
  const auto second = first ? call.database(2) : std::nullopt;
  if (!second) return;
  call.keys.swap(*first, *second);
  call.out.ok();
}

}  // namespace

Bindings key_commands() {
  static constexpr auto bindings = std::to_array<Binding>({
      {"DEL", del<false>},
      {"UNLINK", del<true>},
      {"EXISTS", exists},
      {"TOUCH", exists},
      {"TYPE", type},
      {"RENAME", rename_key<true>},
      {"RENAMENX", rename_key<false>},
      {"MOVE", move_to_database},
      {"COPY", copy_key},
      {"KEYS", matching_keys},
      {"DBSIZE", dbsize},
      {"RANDOMKEY", randomkey},
      {"FLUSHDB", flush<false>},
      {"FLUSHALL", flush<true>},
      {"SWAPDB", swapdb},
  });
  return bindings;
}

}  // namespace redlin::impl
