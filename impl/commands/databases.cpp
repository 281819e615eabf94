// Commands on whole databases, which run under all locks.
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

void matching_keys(const HandlerCall& call) {
  const std::string_view pattern = call.args[1];
  std::vector<std::string_view> names;
  std::vector<const Entry*> due;
  for (const DatabaseShard& shard : call.keys.whole(call.keys.selected).shards) {
    shard.entries.for_each([&](const Entry& entry) {
      if (pattern != "*" && !glob_matches(pattern, entry.key())) return;
      shard.due_ms(entry) < call.keys.now_ms() ? due.push_back(&entry) : names.push_back(entry.key());
    });
  }
  for (const Entry* entry : due) {
    if (call.keys.survives(*entry)) names.push_back(entry->key());
  }
  call.out.array(names.size());
  for (const std::string_view name : names) call.out.bulk(name);
}

// As in Redis, it counts an expired key until that is erased.
void dbsize(const HandlerCall& call) { call.out.count(call.keys.whole(call.keys.selected).key_count()); }

// Each about as often as it has keys. There must be a key.
const DatabaseShard& random_shard(const Database& database, Random& random) {
  const std::size_t total = database.key_count();
  if (total >= stripe_count / 16) {
    const std::size_t fair_size_max = (total / stripe_count * 5 / 4) + 3;
    for (;;) {
      const DatabaseShard& shard = database.shards[random.below(stripe_count)];
      if (!shard.entries.empty() && random.below(fair_size_max) < shard.entries.size()) return shard;
    }
  }
  const DatabaseShard* shard = database.shards.data();
  for (std::size_t rank = random.below(total); rank >= shard->entries.size(); ++shard) {
    rank -= shard->entries.size();
  }
  return *shard;
}

void randomkey(const HandlerCall& call) {
  const Database& database = call.keys.whole(call.keys.selected);
  while (database.key_count() > 0) {
    const Entry& entry = random_shard(database, call.keys.random).entries.sample(call.keys.random);
    if (call.keys.survives(entry)) return call.out.bulk(entry.key());
  }
  call.out.null();
}

template <bool every_database>
void flush(const HandlerCall& call) {
  if (!has_flush_mode(call, 1)) return call.out.error(errors::syntax);
  const bool free_later = call.args.size() > 1 && call.is(1, "ASYNC");
  for (std::size_t database = 0; database < database_count; ++database) {
    if (every_database || database == call.keys.selected) call.keys.flush(database, free_later);
  }
  call.out.ok();
}

void swapdb(const HandlerCall& call) {
  const auto first = call.database(1);
  const auto second = first ? call.database(2) : std::nullopt;
  if (!second) return;
  call.keys.swap(*first, *second);
  call.out.ok();
}

}  // namespace

Bindings database_commands() {
  return {
      {"KEYS", matching_keys},   {"DBSIZE", dbsize},        {"RANDOMKEY", randomkey},
      {"FLUSHDB", flush<false>}, {"FLUSHALL", flush<true>}, {"SWAPDB", swapdb},
  };
}

}  // namespace redlin::impl
