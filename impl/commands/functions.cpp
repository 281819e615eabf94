// FCALL and the function libraries.
#include <vector>

#include "impl/client/client.h"
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/scripting.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

void fcall(const HandlerCall& call) {
  const LoadedLibrary* loaded = call.client.shared.scripts.by_function(call.args[1]);
  if (loaded == nullptr) return call.out.error("ERR Function not found");
  const auto invocation = script_invocation(call);
  if (!invocation) return;
  ScriptRun run(call);
  const Library* library = run.load(loaded->library.source);
  if (library == nullptr) return;
  // A library that registers different names each time it is loaded can lack the function on this thread.
  const LibraryFunction* function = library->find(call.args[1]);
  function != nullptr ? run.run(*library, *function, *invocation) : call.out.error("ERR Function not found");
}

void function_load(const HandlerCall& call) {
  for (const std::string_view option : call.args.subspan(2, call.args.size() - 3)) {
    if (!is_word(option, "REPLACE")) return call.out.error("ERR Unknown option given: " + excerpt(option));
  }
  ScriptRun run(call);
  const Library* library = run.load(call.args.back());
  if (library == nullptr) return;
  ScriptRegistry& registry = call.client.shared.scripts;
  const bool replace = call.args.size() > 3;
  if (!replace && registry.libraries().contains(library->name)) {
    return call.out.error("ERR Library '" + excerpt(library->name) + "' already exists");
  }
  for (const LibraryFunction& function : library->functions) {
    const LoadedLibrary* owner = registry.by_function(function.name);
    if (owner != nullptr && owner->library.name != library->name) {
      return call.out.error("ERR Function " + excerpt(function.name) + " already exists");
    }
  }
  registry.erase_library(library->name);
  registry.add(*library);
  call.out.bulk(library->name);
}

void function_delete(const HandlerCall& call) {
  call.client.shared.scripts.erase_library(call.args[2]) ? call.out.ok()
                                                         : call.out.error("ERR Library not found");
}

void function_flush(const HandlerCall& call) {
  if (!has_flush_mode(call, 2)) return call.out.error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  call.client.shared.scripts.clear_libraries();
  call.out.ok();
}

void describe_library(Output& out, const Library& library, bool with_code) {
  out.map(with_code ? 4 : 3);
  out.bulk("library_name");
  out.bulk(library.name);
  out.bulk("engine");
  out.bulk("LUA");
  out.bulk("functions");
  out.array(library.functions.size());
  for (const LibraryFunction& function : library.functions) {
    out.map(3);
    out.bulk("name");
    out.bulk(function.name);
    out.bulk("description");
    function.description ? out.bulk(*function.description) : out.null();
    out.bulk("flags");
    out.set(function.flags.names.size());
    for (const std::string& flag : function.flags.names) out.status(flag);
  }
  if (!with_code) return;
  out.bulk("library_code");
  out.bulk(library.source);
}

void function_list(const HandlerCall& call) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  for (std::size_t i = 2; i < call.args.size(); ++i) {
    if (!with_code && call.is(i, "WITHCODE")) {
      with_code = true;
    } else if (!pattern && i + 1 < call.args.size() && call.is(i, "LIBRARYNAME")) {
      pattern = call.args[++i];
    } else {
      return call.out.error("ERR Unknown argument " + excerpt(call.args[i]));
    }
  }
  std::vector<const Library*> listed;
  for (const auto& [name, loaded] : call.client.shared.scripts.libraries()) {
    if (!pattern || glob_matches(to_lower(*pattern), to_lower(name))) listed.push_back(&loaded.library);
  }
  call.out.array(listed.size());
  for (const Library* library : listed) describe_library(call.out, *library, with_code);
}

}  // namespace

Bindings function_commands() {
  return {
      {"FCALL", fcall},
      {"FCALL_RO", fcall},
      {"FUNCTION LOAD", function_load},
      {"FUNCTION DELETE", function_delete},
      {"FUNCTION FLUSH", function_flush},
      {"FUNCTION LIST", function_list},
  };
}

}  // namespace redlin::impl
