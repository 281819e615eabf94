// The keys that a script may touch and what it does there, as far as its source tells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lua/value_scope.h"
#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

struct NamePart {
  enum class Kind : std::uint8_t {
    unknown,
    nil,  // A command or a concatenation that is given it fails.
    text,
    key,       // An element of KEYS.
    argument,  // An element of ARGV.
    returned,  // A value that the script goes on to return, alone or as an element of a list.
  };
  Kind kind = Kind::unknown;
  std::string text;
  std::size_t index = 0;       // From 1. Zero for any key, any argument, or the whole reply.
  bool is_from_redis = false;  // It is the reply of a command, so as a number it has no fraction.
  bool is_spelt = false;       // It went through tostring(), which also has a text for nil.
  bool operator==(const NamePart&) const = default;
};
// The concatenation of its parts.
using NameTemplate = std::vector<NamePart>;

// What a script may do with each key whose name fits a template.
struct KeyTemplate {
  NameTemplate name;
  bool may_write = false;
  ValueScope sees;
  ValueScope stamps;  // Where it may store a value that depends on TIME.

  // Whether every name that fits is in KEYS.
  [[nodiscard]] bool is_declared() const;
};

enum class ClockUse : std::uint8_t {
  none,
  stamps,   // TIME affects nothing but KeyTemplate::stamps.
  decides,  // It may affect anything.
};

struct ProvenReach {
  // Every key that it touches fits one of these. Nothing if it may reach keys without naming them, but as
  // `lists_keys` says, or call a command that the source does not show. Then `clock` is only a guess.
  std::optional<std::vector<KeyTemplate>> keys;
  ClockUse clock = ClockUse::none;
  bool lists_keys = false;     // It may list or count the keys of its database.
  bool uses_channels = true;   // It may publish, or ask who has subscribed.
  bool sees_key_order = true;  // False if it takes nothing from KEYS replies but their length.
  // In place of `keys`, if all that hides them is a call of a command that the model lacks, such as PFADD. It
  // leaves out what those commands only read.
  std::optional<std::vector<KeyTemplate>> keys_with_unmodelled;
};

ProvenReach reach_of(std::string_view source);

struct KeyBound {
  std::string name;
  bool is_prefix = false;  // It stands for every key that starts so.
};

// The names that a template may give in a run that ends with this reply, which is null if it is not known.
std::vector<KeyBound> fill_in(const NameTemplate& name, Args keys, Args arguments, const Reply* reply);

}  // namespace redlin
