// Commands on named keys of any kind.
#include <utility>

#include "impl/commands/call.h"

namespace redlin::impl {
namespace {

constexpr std::string_view same_object = "ERR source and destination objects are the same";

void discard_if_large(StripedStore& store, const KeyHandle& key) {
  constexpr std::size_t small_elements_max = 1024;
  if (!key.holds_other_than(Kind::string) || key.element_count() <= small_elements_max) return;
  auto remains = Entry::make({});
  remains->move_value(key.entry());
  store.discard(std::move(remains));
}

template <bool free_later>
void del(const HandlerCall& call) {
  std::size_t erased = 0;
  for (const std::string_view name : call.args.subspan(1)) {
    KeyHandle key = call.keys.open(name);
    const bool existed = key.exists();
    if (free_later) discard_if_large(call.keys.store, key);
    key.erase();
    key.changed_if(existed);
    erased += existed ? 1 : 0;
  }
  call.out.count(erased);
}

void exists(const HandlerCall& call) {
  std::size_t found = 0;
  for (const std::string_view name : call.args.subspan(1)) found += call.keys.open(name).exists() ? 1 : 0;
  call.out.count(found);
}

void type(const HandlerCall& call) {
  const KeyHandle key = call.keys.open(call.args[1]);
  call.out.status(key.exists() ? kind_name(key.entry().kind()) : "none");
}

void move_key(KeyHandle& source, KeyHandle& destination) {
  destination.ensure().move_value(source.entry());
  destination.set_deadline(source.deadline_ms());
  source.erase();
  source.changed();
  destination.changed();
}

template <bool replace>
void rename_key(const HandlerCall& call) {
  KeyHandle source = call.keys.open(call.args[1]);
  if (!source.exists()) return call.out.error(errors::no_such_key);
  KeyHandle destination = call.keys.open(call.args[2]);
  const bool moves = call.args[1] != call.args[2] && (replace || !destination.exists());
  if (moves) move_key(source, destination);
  replace ? call.out.ok() : call.out.boolean(moves);
}

// The command table knows the key only in the selected database.
KeyHandle open_for_writing(const HandlerCall& call, std::size_t database, std::string_view name) {
  if (call.keys.tentative()) call.keys.save(database, name);
  return call.keys.open(database, name);
}

void move_to_database(const HandlerCall& call) {
  const auto database = call.database(2);
  if (!database) return;
  if (*database == call.keys.selected) return call.out.error(same_object);
  KeyHandle source = call.keys.open(call.args[1]);
  KeyHandle destination = open_for_writing(call, *database, call.args[1]);
  const bool moves = source.exists() && !destination.exists();
  if (moves) move_key(source, destination);
  call.out.boolean(moves);
}

void copy_key(const HandlerCall& call) {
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
  const KeyHandle source = call.keys.open(call.args[1]);
  KeyHandle destination = open_for_writing(call, *database, call.args[2]);
  if (!source.exists() || (destination.exists() && !replace)) return call.out.boolean(false);
  destination.ensure().copy_value(source.entry());
  destination.set_deadline(source.deadline_ms());
  destination.changed();
  call.out.boolean(true);
}

}  // namespace

Bindings key_commands() {
  return {
      {"DEL", del<false>},
      {"UNLINK", del<true>},
      {"EXISTS", exists},
      {"TOUCH", exists},
      {"TYPE", type},
      {"RENAME", rename_key<true>},
      {"RENAMENX", rename_key<false>},
      {"MOVE", move_to_database},
      {"COPY", copy_key},
  };
}

}  // namespace redlin::impl
