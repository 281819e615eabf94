// FUNCTION and FCALL.
#include <algorithm>

#include "model/commands/common.h"
#include "model/commands/scripting.h"

namespace redlin::model {
namespace {

Hash loaded_libraries(Context& context) {
  const auto& value = context.keys.store().read(libraries_key).value;
  return value ? std::get<Hash>(*value) : Hash();
}

void keep_libraries(Context& context, const Hash& libraries) {
  if (libraries == loaded_libraries(context)) return;
  context.keys.store().write(libraries_key, libraries.empty() ? KeyState{} : KeyState{libraries});
}

// Valid until the sandbox next loads a library. Null if there is none.
const Library* library_with(const Hash& libraries, std::string_view function) {
  for (const Field& entry : libraries.in_order().items()) {
    const Library& library = sandbox().load(entry.value);
    if (library.find(function) != nullptr) return &library;
  }
  return nullptr;
}

// A shared server may hold libraries that the history never loads, and give a reply that is due to one.
void note_unknown_libraries(const Context& context) {
  if (context.environment.script_cache_unknown)
    context.choices.note_sampled("the server may hold functions that the history does not load");
}

Reply function_load(Context& context, Args args) {
  OptionReader options(args.first(args.size() - 1), 2);
  bool replaces = false;
  while (options.take("REPLACE")) replaces = true;
  if (!options.done()) return errors::syntax;
  const Library library = sandbox().load(args.back());
  if (library.error) return *library.error;
  if (!context.holds(library.portability.compiles_on(context.dialect), args.back().data()))
    return ErrorText{"ERR the library does not compile"};
  Hash libraries = loaded_libraries(context);
  if (libraries.erase(library.name) && !replaces) return ErrorText{"ERR the library already exists"};
  for (const LibraryFunction& function : library.functions) {
    if (library_with(libraries, function.name) != nullptr)
      return ErrorText{"ERR the function already exists"};
  }
  if (context.choose.gives(is_error)) note_unknown_libraries(context);
  libraries.put({library.name, std::string(args.back())});
  keep_libraries(context, libraries);
  return bulk(library.name);
}

Reply function_delete(Context& context, Args args) {
  Hash libraries = loaded_libraries(context);
  if (!libraries.erase(args[2])) {
    // It may remove a library from before the history.
    if (context.environment.script_cache_unknown && context.choose.gives(like(ok()))) return ok();
    return ErrorText{"ERR no such library"};
  }
  keep_libraries(context, libraries);
  return ok();
}

Reply function_flush(Context& context, Args args) {
  if (!is_flush_mode(args.subspan(2))) return errors::syntax;
  keep_libraries(context, {});
  return ok();
}

// Sorts the libraries of a listing, and each one's functions and flags, since all three come in any order.
void normalize_listing(Reply& reply, int depth = 0) {
  auto* array = std::get_if<Array>(&reply);
  if (array == nullptr) return;
  for (Reply& element : *array) normalize_listing(element, depth + 1);
  if (depth % 2 == 0)
    std::ranges::sort(*array, {}, [](const Reply& item) { return show_reply(item, show_all); });
}

Reply describe_library(const Library& library, bool with_code) {
  Array functions;
  for (const LibraryFunction& function : library.functions) {
    Array flags;
    for (const std::string& flag : function.flags.names) flags.emplace_back(Status{flag});
    const Reply description = function.description ? bulk(*function.description) : null_string;
    functions.emplace_back(ReplyType::map, Array{bulk("name"), bulk(function.name), bulk("description"),
                                                 description, bulk("flags"), Reply(ReplyType::set, flags)});
  }
  Array row{bulk("library_name"), bulk(library.name), bulk("engine"),
            bulk("LUA"),          bulk("functions"),  functions};
  if (with_code) row.insert(row.end(), {bulk("library_code"), bulk(library.source)});
  return {ReplyType::map, std::move(row)};
}

Reply function_list(Context& context, Args args) {
  bool with_code = false;
  std::optional<std::string> pattern;
  for (OptionReader options(args, 2); !options.done();) {
    if (!with_code && options.take("WITHCODE")) {
      with_code = true;
    } else if (!pattern && options.take("LIBRARYNAME", 1)) {
      pattern = to_lower(options.next());
    } else {
      return errors::syntax;
    }
  }
  Reply listing = Array{};
  for (const Field& entry : loaded_libraries(context).in_order().items()) {
    if (!glob_matches(pattern.value_or("*"), to_lower(entry.name))) continue;
    std::get<Array>(listing).push_back(describe_library(sandbox().load(entry.value), with_code));
  }
  listing = in_protocol(std::move(listing), context.protocol);
  const auto is_same_listing = [&](Reply reply) {
    if (!reply.is<Array>()) return false;
    normalize_listing(reply);
    normalize_listing(listing);
    // A shared server may list other libraries beside those of the history.
    const Hash known = loaded_libraries(context);
    std::erase_if(std::get<Array>(reply), [&](const Reply& row) {
      const auto* fields = row.as<Array>();
      const Bulk* name = fields != nullptr && fields->size() >= 6 ? (*fields)[1].as<Bulk>() : nullptr;
      return context.environment.script_cache_unknown && name != nullptr && !known.contains(name->bytes);
    });
    return equivalent(reply, listing);
  };
  return context.choose.any_reply(is_same_listing).value_or(listing);
}

Reply fcall(Context& context, Args args) {
  const Library* library = library_with(loaded_libraries(context), args[1]);
  if (library == nullptr) {
    // Any other error may be the function's own, after it has written.
    const auto is_not_found = [](const Reply& reply) {
      return reply.is<Error>() && reply.as<Error>()->text.starts_with("ERR Function not found");
    };
    if (!context.choose.gives(is_not_found)) note_unknown_libraries(context);
    return ErrorText{"ERR no such function"};
  }
  const auto invocation = parse_invocation(context, args);
  if (!invocation) return ErrorText{"ERR the number of keys is invalid"};
  const LibraryFunction& function = *library->find(args[1]);
  return run_hosted(context, library->features, library->footprint, &function.flags, *invocation,
                    [&](ScriptHost& host) { return sandbox().run(*library, function, *invocation, host); });
}

}  // namespace

Definitions function_commands() {
  return {
      {"FUNCTION LOAD", function_load},
      {"FUNCTION DELETE", function_delete},
      {"FUNCTION FLUSH", function_flush},
      {"FUNCTION LIST", function_list},
      {"FCALL", fcall},
      {"FCALL_RO", fcall},
  };
}

}  // namespace redlin::model
