#include "checker/explain/plain_commands.h"

#include "protocol/text.h"

namespace redlin::explaining {
namespace {

bool has_plain_form(const CommandCall& call) {
  const Command& command = call.command;
  if (call.is("LPOP") || call.is("RPOP")) return command.size() == 2;
  if (call.is("EXPIRE") || call.is("PEXPIRE")) return command.size() == 3;
  if (call.is("ZADD")) return parse_double(command[2]).has_value();
  if (call.is("KEYS")) return command[1] == "*";
  if (call.is("LRANGE") || call.is("ZRANGE")) {
    const bool bare = command.size() == 4 || (command.size() == 5 && is_word(command[4], "WITHSCORES"));
    return bare && command[2] == "0" && command[3] == "-1";
  }
  return call.has(CommandSpec::basic);
}

}  // namespace

bool is_plain(const CommandCall& call) {
  if (!has_plain_form(call)) return false;
  std::vector<std::string_view> keys;
  for (const KeyUse& use : call.keys()) keys.push_back(call.command[use.position]);
  const std::size_t named = keys.size();
  make_set(keys);
  return keys.size() == named || call.is("MGET");
}

bool is_trivial(const Reply& reply) {
  if (const Array* items = reply.as<Array>()) return std::ranges::all_of(*items, is_trivial);
  if (const Integer* integer = reply.as<Integer>()) return integer->value >= -2 && integer->value <= 1;
  return !reply.is<Bulk>() || reply.as<Bulk>()->bytes.empty();
}

}  // namespace redlin::explaining
