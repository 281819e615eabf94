// The model reaches state only through this per-key interface, so its caller sees what was read and
// written, and can supply any version of a key.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/key_state.h"

namespace redlin::model {

// Cached scripts, named by their SHA1 in lower case, and function libraries are keys of these databases.
inline constexpr int script_database = -1;
inline constexpr int function_database = -2;

// Borrows its name.
struct Key {
  int database = 0;
  std::string_view name;
  auto operator<=>(const Key&) const = default;
};

// The one key of function_database. It holds a hash from each library's name to its source.
inline constexpr Key libraries_key{function_database, "libraries"};

struct KeyCount {
  std::int64_t alive = 0;
  std::int64_t expired = 0;  // The server may not have removed them yet.
};

class Store {
 public:
  // An empty state for a key that was never written. Valid until that key is next written.
  virtual const KeyState& read(Key key) = 0;
  virtual void write(Key key, KeyState key_state) = 0;
  // Every key whose state is not empty, in all databases, in order. The names outlive the step.
  virtual std::vector<Key> keys() = 0;
  // keys() may leave out a key that the step cannot change, and that is alive or expired throughout it. These
  // two then answer for such keys. The step may read a name that it is given, but only to see that it exists.
  virtual KeyCount count_unlisted(int /*database*/) { return {}; }
  virtual std::vector<std::string_view> live_unlisted(int /*database*/, std::string_view /*pattern*/) {
    return {};
  }
  // The text of a script that was sent at some time, cached now or not.
  virtual std::optional<std::string_view> script_source(std::string_view sha1) = 0;
  virtual void remember_script(std::string_view sha1, std::string_view source) = 0;

 protected:
  ~Store() = default;
};

}  // namespace redlin::model
