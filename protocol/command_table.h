// The one table of command traits: arity, flags, and where the keys and other arguments are. Code that treats
// some commands differently asks their rows, and keeps no list of names.
//
// protocol/ holds what all other folders share: commands, replies, RESP and the differences between servers.
// It depends on none of them, and knows what a command looks like but not what it does.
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
  sorted_set,
  stream,
  pubsub
};

// Where a command's keys are: a range of arguments, then perhaps a list whose length is an argument.
struct KeyLayout {
  enum class Written : std::uint8_t { all, first, last };

  std::uint8_t first = 0;          // Zero for no range.
  std::int8_t last = 0;            // Negative: counted from the end.
  std::uint8_t step = 1;           // Of the range and of the list.
  std::uint8_t count_at = 0;       // Zero for no list.
  Written written = Written::all;  // If the command writes.
  bool follows_streams = false;    // They are the first half of what follows the option STREAMS.

  [[nodiscard]] constexpr bool has_any() const { return first != 0 || count_at != 0 || follows_streams; }
};

struct TimeUnit {
  std::int16_t ms = 0;   // Zero for no unit.
  bool is_date = false;  // Counts from 1970, and not from now.
  bool operator==(const TimeUnit&) const = default;
};

namespace time_unit {
inline constexpr TimeUnit seconds{1000, false};
inline constexpr TimeUnit milliseconds{1, false};
inline constexpr TimeUnit unix_seconds{1000, true};
inline constexpr TimeUnit unix_milliseconds{1, true};
}  // namespace time_unit

// The positions of a command's other arguments, with zero for none. command_arguments.h reads them.
struct ArgumentLayout {
  TimeUnit unit;  // Of the argument at `expiry_at`. Without one, of the expiry that the command returns.
  std::uint8_t expiry_at = 0;
  std::uint8_t expiry_option_from = 0;    // EX, PX, EXAT or PXAT may stand here or later.
  std::int8_t timeout_at = 0;             // -1 for the last argument.
  bool has_block_option = false;          // It waits only if given BLOCK.
  std::uint8_t databases_from = 0;        // Each argument from here on is a database.
  std::uint8_t database_option_from = 0;  // DB may stand here or later.
  std::uint8_t patterns_from = 0;         // BY and GET may stand here or later.
};

struct CommandSpec {
  enum Flag : std::uint32_t {
    writes = 1U << 0U,
    no_script = 1U << 1U,       // Refused inside a script; a blocking pop only before Redis 7.2.
    runs_script = 1U << 2U,     // EVAL, EVALSHA, FCALL and their _RO forms.
    whole_database = 1U << 3U,  // Reads or writes keys that it does not name.
    server_wide = 1U << 4U,     // Reaches beyond the sender's keys, so never goes to a shared server.
    random = 1U << 5U,          // Its reply is a free choice.
    unordered = 1U << 6U,       // The order of its reply is a free choice.
    unspecified = 1U << 7U,     // The model cannot list all the replies that a server may give.
    basic = 1U << 8U,           // So simple in every form that a report does not suspect it of a wrong reply.

    // These three follow from the row's ArgumentLayout, and are not written in the row.
    blocking = 1U << 9U,          // May wait for data: see waits().
    sets_deadline = 1U << 10U,    // Given certain arguments, at least. A hash command's is of fields.
    reaches_further = 1U << 11U,  // Its arguments can name another database, or keys by a pattern.

    // The checker is unsound for a command that does one of these two things and lacks the flag.
    moves_deadline = 1U << 12U,    // To another key.
    reveals_deadline = 1U << 13U,  // Its reply narrows what is known of one.

    // These four only make checking faster.
    idle_if_zero = 1U << 14U,  // A reply of 0 or less proves that it wrote nothing.
    idle_if_null = 1U << 15U,  // So does a null or an empty array.
    names_source = 1U << 16U,  // It writes only the key that its reply starts with.
    overwrites = 1U << 17U,    // In its plain form, it does not look at what its keys held.

    // These three say which refusals it can get, on any release.
    needs_memory = 1U << 18U,       // OOM, outside MULTI.
    runs_without_data = 1U << 19U,  // Never LOADING or MASTERDOWN.
    runs_while_busy = 1U << 20U,    // Never BUSY.

    publishes = 1U << 21U,
    changes_subscriptions = 1U << 22U,  // It answers once for each channel or pattern.
    uses_clock = 1U << 23U,             // It may store or return the time, apart from any deadline.
  };

  std::string_view name;  // Upper case. A subcommand is "SCRIPT LOAD".
  int arity = 0;          // Counts the name. Negative: at least that many.
  std::uint32_t flags = 0;
  Family family = Family::key;
  KeyLayout keys;
  Releases releases = release::all;  // Those that have it.
  ArgumentLayout arguments;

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

// True for a command or subcommand that some Redis or Valkey has but the table does not, such as GEOADD.
// Its replies cannot be judged, whereas a name that no server has must be refused.
bool is_unmodelled(Args args);

// A name that is not in the table may belong to a module or a fork, unless it starts with NOSUCH.
bool may_be_extension(std::string_view name);

struct KeyUse {
  std::uint32_t position = 0;  // An index into the command's arguments.
  bool may_write = false;
};
using KeyUses = boost::container::small_vector<KeyUse, 4>;

// The keys that a command of valid arity names. Malformed arguments give the keys that can be told.
// A command that reaches_further may use other keys too.
KeyUses key_uses(const CommandSpec& spec, Args args);

// The position of an option, such as BLOCK or STREAMS, in a command whose keys follow STREAMS. Zero for none.
std::size_t find_stream_option(Args args, std::string_view option);

}  // namespace redlin
