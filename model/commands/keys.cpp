// The commands that work on named keys of any type.
#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

constexpr ErrorText same_key{"ERR the source and the destination are the same"};

Reply del(Context& context, Args args) {
  return Integer{std::ranges::count_if(args.subspan(1), [&](auto name) { return context.keys.erase(name); })};
}

Reply exists(Context& context, Args args) {
  return Integer{
      std::ranges::count_if(args.subspan(1), [&](auto name) { return context.keys.exists(name); })};
}

Reply type(Context& context, Args args) {
  const auto& value = context.keys.key_state(args[1]).value;
  return Status{std::string(value ? type_name(*value) : "none")};
}

template <bool KeepsDestination>
Reply rename_key(Context& context, Args args) {
  if (!context.keys.exists(args[1])) return errors::no_such_key;
  if (KeepsDestination && context.keys.exists(args[2])) return Integer{0};
  if (args[1] != args[2]) {
    context.keys.copy(args[1], {context.keys.database(), args[2]});
    context.keys.erase(args[1]);
  }
  return KeepsDestination ? Integer{1} : ok();
}

Reply copy(Context& context, Args args) {
  Key destination{context.keys.database(), args[2]};
  bool replaces = false;
  for (OptionReader options(args, 3); !options.done();) {
    if (options.take("REPLACE")) {
      replaces = true;
      continue;
    }
    if (!options.take("DB", 1)) return errors::syntax;
    const auto database = database_on_server(context, options.next());
    if (!database) return errors::no_such_database;
    destination.database = *database;
  }
  if (destination == Key{context.keys.database(), args[1]}) return same_key;
  if (!context.keys.exists(args[1]) || (!replaces && context.keys.key_state(destination).value))
    return Integer{0};
  if (const auto& value = context.keys.key_state(args[1]).value) context.memory.keep(content_bytes(*value));
  context.keys.copy(args[1], destination);
  return Integer{1};
}

Reply move_key(Context& context, Args args) {
  const auto database = database_on_server(context, args[2]);
  if (!database) return errors::no_such_database;
  if (*database == context.keys.database()) return same_key;
  const Key destination{*database, args[1]};
  if (!context.keys.exists(args[1]) || context.keys.key_state(destination).value) return Integer{0};
  context.keys.copy(args[1], destination);
  context.keys.erase(args[1]);
  return Integer{1};
}

}  // namespace

Definitions key_commands() {
  return {
      {"DEL", del},
      {"UNLINK", del},
      {"EXISTS", exists},
      {"TOUCH", exists},
      {"TYPE", type},
      {"RENAME", rename_key<false>},
      {"RENAMENX", rename_key<true>},
      {"COPY", copy},
      {"MOVE", move_key},
  };
}

}  // namespace redlin::model
