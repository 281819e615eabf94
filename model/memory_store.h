// A Store that holds its keys in a map. A regular value.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "model/store.h"

namespace redlin::model {

class MemoryStore final : public Store {
 public:
  const KeyState& read(Key key) override { return at(key); }
  void write(Key key, KeyState key_state) override;
  std::vector<Key> keys() override { return std::as_const(*this).keys(); }
  std::optional<std::string_view> script_source(std::string_view sha1) override;
  void remember_script(std::string_view sha1, std::string_view source) override;

  [[nodiscard]] const KeyState& at(Key key) const;
  // The names are valid until the next sweep().
  [[nodiscard]] std::vector<Key> keys() const;
  // Frees the keys whose states are empty. Call it between steps, when many have gathered.
  void sweep();

  // Compares only the keys, as the texts of scripts follow from their names.
  bool operator==(const MemoryStore& other) const;
  friend std::uint64_t hash(const MemoryStore& store) { return store.hash_; }

 private:
  struct Name {
    int database = 0;
    std::string text;
    operator Key() const { return {database, text}; }  // NOLINT(google-explicit-constructor)
  };
  struct Order {
    using is_transparent = void;
    bool operator()(Key left, Key right) const { return left < right; }
  };

  std::map<Name, KeyState, Order> key_states_;
  std::size_t empty_key_states_ = 0;
  std::uint64_t hash_ = 0;  // A sum over the key states that are not empty.
  std::map<std::string, std::string, std::less<>> scripts_;
};

}  // namespace redlin::model
