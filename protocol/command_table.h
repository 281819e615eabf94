// What every side knows of a command without running it: its arity, its flags and where its keys are.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include "protocol/command.h"
#include "protocol/dialect.h"

namespace redlin {

enum class Family : std::uint8_t {
  transaction,
  connection,
  server,
  script,
  key,
  string,
  bit,
  list,
  hash,
  set,
  sorted_set
};

// Where a command's keys are: a range of arguments, then perhaps a list whose length is an argument.
struct KeyLayout {
  enum class Written : std::uint8_t { all, first, last };

  std::uint8_t first = 0;  // Zero for no range.
  std::int8_t last = 0;    // Negative: counted from the end.
  std::uint8_t step = 1;
  std::uint8_t count_at = 0;       // Zero for no list.
  Written written = Written::all;  // If the command writes.
};

struct CommandSpec {
  enum Flag : std::uint32_t {
    writes = 1U << 0U,
    no_script = 1U << 1U,       // Refused inside a script; a blocking pop only before Redis 7.2.
    blocking = 1U << 2U,        // May wait for data.
    runs_script = 1U << 3U,     // EVAL, EVALSHA, FCALL and their _RO forms.
    whole_database = 1U << 4U,  // Reads or writes keys that it does not name.
    server_wide = 1U << 5U,     // Reaches beyond the sender's keys, so never goes to a shared server.
    random = 1U << 6U,          // Its reply is a free choice.
    unordered = 1U << 7U,       // The order of its reply is a free choice.

    // The checker assumes that a command without one of these five does not do what it says.
    sets_deadline = 1U << 8U,       // Given certain arguments, at least.
    moves_deadline = 1U << 9U,      // To another key.
    reveals_deadline = 1U << 10U,   // Its reply narrows what is known of one.
    compares_elements = 1U << 11U,  // Of a list, or duplicates a list that it does not return.
    reaches_further = 1U << 12U,    // Its arguments can name another database, or keys by a pattern.

    // These four only make checking faster.
    idle_if_zero = 1U << 13U,  // A reply of 0 or less proves that it wrote nothing.
    idle_if_null = 1U << 14U,  // So does a null or an empty array.
    names_source = 1U << 15U,  // It writes only the key that its reply starts with.
    overwrites = 1U << 16U,    // In its plain form, it does not look at what its keys held.

    // These three say which refusals it can get, on any release.
    needs_memory = 1U << 17U,       // OOM, outside MULTI.
    runs_without_data = 1U << 18U,  // Never LOADING or MASTERDOWN.
    runs_while_busy = 1U << 19U,    // Never BUSY.
  };

  std::string_view name;  // Upper case. A subcommand is "SCRIPT LOAD".
  int arity = 0;          // Counts the name. Negative: at least that many.
  std::uint32_t flags = 0;
  Family family = Family::key;
  KeyLayout keys;
  Releases releases = release::all;  // Those that have it.

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool accepts_count(std::size_t count) const {
    return arity >= 0 ? count == static_cast<std::size_t>(arity) : count >= static_cast<std::size_t>(-arity);
  }
};

std::span<const CommandSpec> command_table();

// The position of a row in command_table(), for tables that stand beside it.
std::size_t command_index(const CommandSpec& spec);

// The row for a command, or for its subcommand. A container with no subcommand or an unknown one, such as
// SCRIPT NOSUCH, gives the container's own row. Null for a name that is not in the table.
const CommandSpec* find_command(Args args);

// True for a row that has subcommands, such as SCRIPT.
bool is_container(const CommandSpec& spec);

// True for a command or subcommand that some Redis or Valkey has but the table does not, such as XADD.
// Its replies cannot be judged, whereas a name that no server has must be refused.
bool is_unmodelled(Args args);

// A name that is not in the table may belong to a module or a fork, unless it says of itself that it does
// not.
bool may_be_extension(std::string_view name);

struct KeyUse {
  std::uint32_t position = 0;  // An index into the command's arguments.
  bool may_write = false;
};
using KeyUses = boost::container::small_vector<KeyUse, 4>;

// The keys that a command of valid arity names. Malformed arguments give the keys that can be told.
// SORT's BY and GET patterns reach further keys, and MOVE and COPY another database.
KeyUses key_uses(const CommandSpec& spec, Args args);

}  // namespace redlin
