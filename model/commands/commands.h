// The commands, one function each: refusals first, in the order that Redis makes them, then the change, then
// the reply. A function is called only with a count of arguments that the command table accepts, and a
// blocking one only with a valid timeout. Where Redis is free, a command states its choices to
// `context.choose`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/context.h"
#include "model/errors.h"
#include "protocol/command_table.h"

namespace redlin::model {

struct Definition {
  std::string_view name;
  Reply (*run)(Context& context, Args args) = nullptr;
};
using Definitions = std::vector<Definition>;

Definitions string_commands();
Definitions lcs_commands();
Definitions bit_commands();
Definitions bitfield_commands();
Definitions list_commands();
Definitions hash_commands();
Definitions set_commands();
Definitions sorted_set_commands();
Definitions sorted_range_commands();
Definitions sorted_algebra_commands();
Definitions stream_entry_commands();
Definitions stream_producer_commands();
Definitions stream_read_commands();
Definitions stream_group_commands();
Definitions stream_claim_commands();
Definitions stream_info_commands();
Definitions key_commands();
Definitions expiry_commands();
Definitions database_commands();
Definitions random_member_commands();
Definitions scan_commands();
Definitions sort_commands();
Definitions script_commands();
Definitions function_commands();
Definitions server_commands();
Definitions channel_commands();
Definitions client_commands();
Definitions key_detail_commands();
Definitions field_expiry_commands();
Definitions comparison_commands();
Definitions increx_commands();

// Whether the dialect has the command in this form. One that it lacks is refused even before it is queued.
Tristate has_command(const Dialect& dialect, const CommandSpec& spec, Args args);

// Whether the server's configuration may have taken the command away.
bool may_be_missing(const Settings& settings, const CommandSpec& spec);

// A blocking command that finds nothing answers as it would at its timeout.
Reply run_command(Context& context, const CommandSpec& spec, Args args);

// The timeout of a blocking command, with 0 for never. None if it is invalid.
std::optional<std::int64_t> timeout_ms(Args args);

// It needs no keyspace, so a connection can answer it by itself.
Reply ping(Args args, bool in_subscribed_mode);

// None if the server has no such database. Where the settings do not say, `is_refused` decides.
std::optional<int> find_database(std::string_view text, const Settings& settings,
                                 const std::function<bool(std::int64_t index)>& is_refused);
std::optional<int> database_on_server(Context& context, std::string_view text);

}  // namespace redlin::model
