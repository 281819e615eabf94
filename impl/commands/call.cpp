#include "impl/commands/call.h"

#include <algorithm>

#include "protocol/text.h"

namespace redlin::impl {

std::string excerpt(std::string_view argument) {
  constexpr std::size_t bytes_max = 128;
  return std::string(argument.substr(0, bytes_max));
}

std::string arity_error(const CommandSpec& spec) {
  std::string name = to_lower(spec.name);
  std::ranges::replace(name, ' ', '|');
  return "ERR wrong number of arguments for '" + name + "' command";
}

void HandlerCall::fail_arity() const { out.error(arity_error(spec)); }

std::optional<std::int64_t> HandlerCall::integer(std::size_t index, std::int64_t min,
                                                 std::string_view error) const {
  const auto value = parse_integer(args[index]);
  if (!value || *value < min) return fail(error);
  return value;
}

std::optional<std::size_t> HandlerCall::count(std::size_t index, std::int64_t min,
                                              std::string_view error) const {
  return integer(index, min, error);
}

std::optional<std::size_t> HandlerCall::database(std::size_t index) const {
  const auto value = integer(index);
  if (value && static_cast<std::size_t>(*value) >= database_count)
    return fail("ERR DB index is out of range");
  return value;
}

std::span<const Binding> bindings_by_row() {
  static const std::vector<Binding> by_row = [] {
    const auto table = command_table();
    std::vector<Binding> result(table.size());
    for (const auto family : {bit_commands,
                              bitfield_commands,
                              client_commands,
                              conditional_string_commands,
                              command_description_commands,
                              connection_commands,
                              database_commands,
                              expiry_commands,
                              field_expiry_commands,
                              function_commands,
                              hash_commands,
                              increx_commands,
                              key_commands,
                              key_detail_commands,
                              lcs_commands,
                              list_commands,
                              pop_commands,
                              pubsub_commands,
                              sampling_commands,
                              scan_commands,
                              script_commands,
                              server_commands,
                              set_commands,
                              sort_commands,
                              sorted_set_commands,
                              sorted_set_algebra_commands,
                              sorted_set_range_commands,
                              standalone_commands,
                              stream_append_commands,
                              stream_claim_commands,
                              stream_commands,
                              stream_group_commands,
                              stream_info_commands,
                              stream_pending_commands,
                              stream_read_commands,
                              string_commands,
                              transaction_commands}) {
      for (const Binding& binding : family()) {
        const auto row = std::ranges::find(table, binding.name, &CommandSpec::name);
        result.at(static_cast<std::size_t>(row - table.begin())) = binding;
      }
    }
    return result;
  }();
  return by_row;
}

}  // namespace redlin::impl
