// One command as its handler sees it. The count of arguments is already checked, and the locks are held.
//
// A handler writes exactly one reply. A helper that returns nothing, or false, has written the error.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "impl/commands/output.h"
#include "impl/store/keyspace.h"
#include "protocol/command.h"
#include "protocol/command_table.h"

namespace redlin::impl {

namespace errors {
inline constexpr std::string_view wrong_type =
    "WRONGTYPE Operation against a key holding the wrong kind of value";
inline constexpr std::string_view syntax = "ERR syntax error";
inline constexpr std::string_view not_integer = "ERR value is not an integer or out of range";
inline constexpr std::string_view not_positive = "ERR value is out of range, must be positive";
inline constexpr std::string_view not_float = "ERR value is not a valid float";
inline constexpr std::string_view no_such_key = "ERR no such key";
inline constexpr std::string_view overflow = "ERR increment or decrement would overflow";
inline constexpr std::string_view not_finite = "ERR increment would produce NaN or Infinity";
inline constexpr std::string_view bad_client_name =
    "ERR Client names cannot contain spaces, newlines or special characters.";
}  // namespace errors

inline constexpr std::int64_t integer_min = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t integer_max = std::numeric_limits<std::int64_t>::max();

// What a blocking command that found nothing is waiting for.
struct WaitRequest {
  Args keys;
  Kind kind = Kind::list;
  std::optional<std::int64_t> deadline_ms;
  bool needs_keys = false;               // So it also runs again when one is deleted or replaced.
  std::optional<std::int64_t> retry_ms;  // When to run it again though nobody has written.
  std::optional<Command> rewritten;      // What to run again, if not the command as it was sent.
  std::string_view timeout_reply;        // Its bytes, which must be a constant. Empty: a null array.
};

class Client;

struct HandlerCall {
  const CommandSpec& spec;
  Args args;
  LockedKeys& keys;
  Output& out;
  Client& client;
  // Where a blocking command leaves its request instead of a reply. Null inside a transaction or a script.
  std::optional<WaitRequest>* wait = nullptr;
  bool in_script = false;

  [[nodiscard]] bool is(std::size_t index, std::string_view upper_case) const {
    return is_word(args[index], upper_case);
  }

  [[nodiscard]] bool is_any(std::size_t index, std::initializer_list<std::string_view> upper_case) const {
    return std::ranges::any_of(upper_case, [&](std::string_view word) { return is(index, word); });
  }

  std::nullopt_t fail(std::string_view error) const {
    out.error(error);
    return std::nullopt;
  }
  void fail_arity() const;

  // The key that an argument names, unless it holds another kind of value.
  [[nodiscard]] std::optional<KeyHandle> open(std::size_t index, Kind kind) const {
    const KeyHandle key = keys.open(args[index]);
    if (key.holds_other_than(kind)) return fail(errors::wrong_type);
    return key;
  }

  [[nodiscard]] std::optional<std::int64_t> integer(std::size_t index, std::int64_t min = integer_min,
                                                    std::string_view error = errors::not_integer) const;
  [[nodiscard]] std::optional<std::size_t> count(std::size_t index, std::int64_t min = 0,
                                                 std::string_view error = errors::not_positive) const;
  [[nodiscard]] std::optional<std::size_t> database(std::size_t index) const;
};

using Handler = void (*)(const HandlerCall&);

struct Binding {
  std::string_view name;  // As in the command table.
  Handler handler = nullptr;
  bool controls_connection = false;  // So it is not queued, and takes its own locks.
};
using Bindings = std::vector<Binding>;

Bindings bit_commands();
Bindings bitfield_commands();
Bindings client_commands();
Bindings conditional_string_commands();
Bindings command_description_commands();
Bindings connection_commands();
Bindings database_commands();
Bindings expiry_commands();
Bindings field_expiry_commands();
Bindings function_commands();
Bindings hash_commands();
Bindings increx_commands();
Bindings key_commands();
Bindings key_detail_commands();
Bindings lcs_commands();
Bindings list_commands();
Bindings pop_commands();
Bindings pubsub_commands();
Bindings sampling_commands();
Bindings scan_commands();
Bindings script_commands();
Bindings server_commands();
Bindings set_commands();
Bindings sort_commands();
Bindings sorted_set_commands();
Bindings sorted_set_algebra_commands();
Bindings sorted_set_range_commands();
Bindings standalone_commands();
Bindings stream_append_commands();
Bindings stream_claim_commands();
Bindings stream_commands();
Bindings stream_group_commands();
Bindings stream_info_commands();
Bindings stream_pending_commands();
Bindings stream_read_commands();
Bindings string_commands();
Bindings transaction_commands();

// One for each row of the command table. A mere container, such as SCRIPT, has no handler, and nor has a
// command that only Valkey has.
std::span<const Binding> bindings_by_row();

// Whether the release that the engine follows has this command.
inline bool is_served(const CommandSpec& spec) { return (spec.releases & release::redis_8_8) != 0; }

// The start of an argument, for an error message.
std::string excerpt(std::string_view argument);

// The message for a command with the wrong count of arguments.
std::string arity_error(const CommandSpec& spec);

}  // namespace redlin::impl
