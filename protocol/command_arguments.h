// Reads the arguments that a command's row describes, other than its keys. The command may be malformed, but
// for its expiry and its timeout it must have a valid arity.
#pragma once

#include <optional>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include "protocol/command_table.h"
#include "protocol/reply.h"

namespace redlin {

using ArgumentValues = boost::container::small_vector<std::string_view, 2>;

struct ExpiryArgument {
  std::string_view amount;
  TimeUnit unit;
};

// The unit that EX, PX, EXAT or PXAT stands for. None for any other word.
std::optional<TimeUnit> expiry_option_unit(std::string_view word);

// There are several if the option is repeated.
boost::container::small_vector<ExpiryArgument, 1> expiry_arguments(const CommandSpec& spec, Args args);

// Whether the command, sent by itself, waits if it finds no data.
bool waits(const CommandSpec& spec, Args args);

// The timeout of a command that waits: in milliseconds after BLOCK, and otherwise in seconds.
std::string_view timeout_argument(const CommandSpec& spec, Args args);
// The same as a number. None if it is not one.
std::optional<double> timeout_seconds(const CommandSpec& spec, Args args);

// The arguments that "FIELDS count" introduces among `options`, where each field takes `width` of them. Empty
// if there is no such list.
Args listed_fields(Args options, std::size_t width = 1);

// The protocol that a HELLO or a RESET switches to, unless it fails. None for any other command.
std::optional<Protocol> protocol_chosen_by(Args args);

// The indexes of the databases that the command names.
ArgumentValues database_arguments(const CommandSpec& spec, Args args);

// The BY and GET patterns through which the command reads keys that it does not name.
ArgumentValues key_patterns(const CommandSpec& spec, Args args);

}  // namespace redlin
