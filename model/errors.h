// The errors that several commands give. Only the first word of an error is ever compared.
#pragma once

#include <string>
#include <string_view>

#include "protocol/reply.h"

namespace redlin::model {

struct ErrorText {
  std::string_view text;
  operator Reply() const { return Error{std::string(text)}; }  // NOLINT(google-explicit-constructor)
};

namespace errors {
// As every release words it, since scripts look for it.
inline constexpr ErrorText wrong_type{"WRONGTYPE Operation against a key holding the wrong kind of value"};
inline constexpr ErrorText syntax{"ERR syntax error"};
inline constexpr ErrorText wrong_count{"ERR wrong number of arguments"};
inline constexpr ErrorText unknown_command{"ERR unknown command"};
inline constexpr ErrorText not_an_integer{"ERR not an integer, or out of range"};
inline constexpr ErrorText not_a_float{"ERR not a valid float"};
inline constexpr ErrorText not_finite{"ERR the result would not be a finite number"};
inline constexpr ErrorText overflow{"ERR the result would overflow"};
inline constexpr ErrorText no_such_key{"ERR no such key"};
inline constexpr ErrorText no_such_database{"ERR no such database"};
inline constexpr ErrorText bad_expiry{"ERR invalid expire time"};
inline constexpr ErrorText bad_timeout{"ERR the timeout is negative or not a number"};
inline constexpr ErrorText too_long{"ERR the string would be longer than proto-max-bulk-len"};

// What Redis says where only the text shows that a setting is the cause.
inline constexpr std::string_view database_range_phrase = "DB index is out of range";
inline constexpr std::string_view unknown_in_script_phrase = "command called from";
inline constexpr std::string_view string_limit_phrase = "proto-max-bulk-len";
inline constexpr std::string_view bit_offset_phrase = "bit offset is not an integer or out of range";
}  // namespace errors

inline bool says_unknown(const Error& error) {
  return error.text.starts_with("ERR unknown") || error.text.starts_with("ERR Unknown subcommand");
}

inline bool is_error(const Reply& reply) { return reply.is<Error>(); }

inline Reply ok() { return Status{"OK"}; }

}  // namespace redlin::model
