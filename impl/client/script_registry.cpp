#include "impl/client/script_registry.h"

#include <utility>

#include "protocol/text.h"

namespace redlin::impl {
namespace {

// Like Redis, which keeps 500, the cache forgets scripts that only EVAL has sent.
constexpr std::size_t evictable_scripts_max = 10'000;

template <class Map>
Map::mapped_type find_in_any_case(const Map& lower_case, std::string_view name) {
  auto found = lower_case.find(name);
  if (found == lower_case.end()) found = lower_case.find(to_lower(name));
  return found == lower_case.end() ? nullptr : found->second;
}

}  // namespace

const CachedScript* ScriptRegistry::by_source(std::string_view source) const {
  return scripts_.find(source, hash_bytes(source));
}

const CachedScript* ScriptRegistry::by_sha1(std::string_view sha1) const {
  return find_in_any_case(by_sha1_, sha1);
}

const LoadedLibrary* ScriptRegistry::by_function(std::string_view function) const {
  return find_in_any_case(by_function_, function);
}

std::atomic<ScriptReach>* ScriptRegistry::reach_of(const CommandSpec& spec, Args args) const {
  if (spec.name.starts_with("FCALL")) {
    const LoadedLibrary* library = by_function(args[1]);
    return library != nullptr ? &library->reach : nullptr;
  }
  const CachedScript* script = spec.name.starts_with("EVALSHA") ? by_sha1(args[1]) : by_source(args[1]);
  return script != nullptr ? &script->reach : nullptr;
}

void ScriptRegistry::add(const Script& script, bool pinned) {
  const auto [place, added] = by_sha1_.try_emplace(script.sha1);
  CachedScript*& cached = place->second;
  if (added) {
    auto fresh = std::make_unique<CachedScript>();
    fresh->source = script.source;
    cached = scripts_.insert(std::move(fresh), hash_bytes(script.source));
    cached->sha1 = script.sha1;
    cached->reach = script.footprint.only_declared_keys ? ScriptReach::declared_keys : ScriptReach::unknown;
    if (!pinned) evictable_.push_back(cached);
  }
  cached->pinned = cached->pinned || pinned;
  if (evictable_.size() > evictable_scripts_max) evict_oldest();
}

void ScriptRegistry::evict_oldest() {
  const CachedScript* oldest = evictable_.front();
  evictable_.pop_front();
  if (oldest->pinned) return;
  by_sha1_.erase(oldest->sha1);
  scripts_.erase(oldest, hash_bytes(oldest->source));
}

void ScriptRegistry::clear_scripts() {
  evictable_.clear();
  by_sha1_.clear();
  scripts_.clear();
}

void ScriptRegistry::add(const Library& library) {
  LoadedLibrary& loaded = libraries_[library.name];
  loaded.library = library;
  for (const LibraryFunction& function : library.functions) by_function_[to_lower(function.name)] = &loaded;
}

bool ScriptRegistry::erase_library(std::string_view name) {
  const auto found = libraries_.find(name);
  if (found == libraries_.end()) return false;
  for (const LibraryFunction& function : found->second.library.functions)
    by_function_.erase(to_lower(function.name));
  libraries_.erase(found);
  return true;
}

void ScriptRegistry::clear_libraries() {
  by_function_.clear();
  libraries_.clear();
}

}  // namespace redlin::impl
