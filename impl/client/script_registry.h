// The script cache and the function libraries.
//
// Any step may read it, and changing it takes every stripe. So a script enters the cache at the
// same instant as its first run takes effect, and a cached script costs no further lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "impl/store/hash_table.h"
#include "lua/sandbox.h"

namespace redlin::impl {

// How far a script may reach, in ascending order.
enum class ScriptReach : std::uint8_t {
  declared_keys,  // Proved from its source.
  unknown,        // So it runs tentatively.
  everything,     // It has needed every lock before, so from now on it starts with them.
};

struct CachedScript {
  std::string source;
  std::string sha1;
  bool pinned = false;  // By SCRIPT LOAD, against eviction.
  mutable std::atomic<ScriptReach> reach = ScriptReach::unknown;
  CachedScript* next = nullptr;
  [[nodiscard]] std::string_view key() const { return source; }
};

struct LoadedLibrary {
  Library library;
  mutable std::atomic<ScriptReach> reach = ScriptReach::unknown;
};

class ScriptRegistry {
 public:
  using Libraries = std::map<std::string, LoadedLibrary, std::less<>>;

  // Null when absent.
  [[nodiscard]] const CachedScript* by_source(std::string_view source) const;
  [[nodiscard]] const CachedScript* by_sha1(std::string_view sha1) const;
  [[nodiscard]] const LoadedLibrary* by_function(std::string_view function) const;
  // For a command that runs a script. Null when it is not cached.
  [[nodiscard]] std::atomic<ScriptReach>* reach_of(const CommandSpec& spec, Args args) const;

  void add(const Script& script, bool pinned);
  void clear_scripts();
  [[nodiscard]] std::size_t script_count() const { return scripts_.size(); }

  [[nodiscard]] const Libraries& libraries() const { return libraries_; }
  void add(const Library& library);  // No other library may have its name, or a function's.
  bool erase_library(std::string_view name);
  void clear_libraries();

 private:
  void evict_oldest();

  HashTable<CachedScript> scripts_;
  std::map<std::string, CachedScript*, std::less<>> by_sha1_;
  std::deque<CachedScript*> evictable_;  // Oldest first.
  Libraries libraries_;
  std::map<std::string, const LoadedLibrary*, std::less<>> by_function_;  // In lower case.
};

}  // namespace redlin::impl
