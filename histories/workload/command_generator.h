// Turns forms into commands on a round's keys, and remembers which keys they may have written.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "histories/workload/catalogue.h"
#include "histories/workload/random_source.h"
#include "histories/workload/swarm_settings.h"

namespace redlin::workload {

using Commands = std::vector<Command>;
void extend(Commands& commands, Commands more);

// Each key has a type of its own, though commands of other types may be aimed at it.
struct TypedKey {
  Type type = Type::string;
  std::uint32_t number = 0;
  bool operator==(const TypedKey&) const = default;
};

class CommandGenerator {
 public:
  static constexpr std::uint32_t keys_per_type_max = 32;

  CommandGenerator(RandomSource& random, const Swarm& swarm, std::string_view key_prefix)
      : random_(random), swarm_(swarm), key_prefix_(key_prefix) {}

  // Later commands draw on the first `count` keys of each of these types.
  void focus(Types types, std::uint32_t count);
  [[nodiscard]] Types types() const { return types_; }
  [[nodiscard]] std::vector<TypedKey> keys_in_focus() const;
  Type some_type(Types among);
  TypedKey some_key();
  // Valid for as long as this generator is.
  std::string_view name(TypedKey key);

  // A name under the key prefix that is no typed key, as for a channel.
  [[nodiscard]] std::string prefixed(std::string_view name) const {
    return std::string(key_prefix_).append(name);
  }
  // Later commands reach into values of this many elements, which are the numbers from 0.
  void set_extent(std::uint32_t elements) { extent_ = elements; }

  std::string_view value();
  std::string_view member();

  Command generate(const Form& form);
  Command generate(const Form& form, const Variant& variant);
  // The keys that the latest generate() named, in order.
  [[nodiscard]] const std::vector<TypedKey>& named_keys() const { return named_; }
  // With no odd argument, so that it succeeds on keys that fill() has just made.
  Command generate_plainly(const Form& form, const Variant& variant);

  // Gives the key a value of its type, or adds to the one that it has.
  Command fill(TypedKey key) { return fill_as(key, key.type); }
  // The same for an absent key. A stream gets several entries, and mostly a group that has read some.
  Commands populate(TypedKey key);
  Commands populate_plainly(TypedKey key);
  // In a round of outgrown collections, adds a member that no compact encoding takes, and removes it again.
  Commands outgrow(TypedKey key);
  // Gives some fields of a hash a deadline.
  Command expire_fields(TypedKey key, std::string_view after_ms);
  // Replaces its value with one of another type.
  Commands give_wrong_type(TypedKey key);
  // Changes the key unless it holds another type.
  Command change(TypedKey key);
  Command read(TypedKey key) { return read_as(key, key.type); }
  // That read, and those of what it leaves out: a stream's groups, and the deadlines of a hash's fields.
  Commands inspect(TypedKey key) { return inspect_as(key, key.type); }
  Command remove(const std::vector<TypedKey>& keys);
  // Reads of every key named so far, as each type that it may hold.
  Commands read_everything();

 private:
  struct KeyState {
    std::string name;  // Empty until it is used.
    Types may_hold = 0;
    bool may_expire = false;
  };

  KeyState& state(TypedKey key) { return keys_.at(static_cast<std::size_t>(key.type)).at(key.number); }
  TypedKey next_key(const Placeholder& placeholder);
  std::string_view fill_placeholder(const Form& form, const Placeholder& placeholder);
  void note_writes(const Form& form);
  Command fill_as(TypedKey key, Type type);
  Command read_as(TypedKey key, Type type);
  Commands inspect_as(TypedKey key, Type type);
  Command on_fields(std::vector<std::string_view> start, std::uint32_t count);
  [[nodiscard]] std::string_view generated_id() const { return swarm_.clock_ids ? "*" : "900-*"; }

  RandomSource& random_;
  const Swarm& swarm_;
  std::string_view key_prefix_;
  Types types_ = bit_of(Type::string);
  std::uint32_t key_count_ = 2;
  std::array<std::array<KeyState, keys_per_type_max>, type_count> keys_;
  std::uint32_t values_drawn_ = 0;
  std::uint32_t extent_ = 0;
  bool plainly_ = false;
  std::vector<TypedKey> named_;
  std::vector<std::string_view> args_;
  std::string prefixed_;
};

}  // namespace redlin::workload
