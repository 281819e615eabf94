#include "checker/redis/unreplicated.h"

#include <algorithm>

#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

bool mentions(const Command& command, std::string_view word) {
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || (spec->family != Family::stream && spec->family != Family::script)) return false;
  return std::ranges::any_of(command.args(), [&](std::string_view argument) {
    return spec->family == Family::script ? to_upper(argument).find(word) != std::string::npos
                                          : is_word(argument, word);
  });
}

// A read of any ID but ">" delivers pending entries again.
bool may_read_pending(const Command& command) {
  if (!is_word(command[0], "XREADGROUP")) return mentions(command, "XREADGROUP");
  const Args args = command.args();
  const Args streams(
      std::ranges::find_if(args, [](std::string_view word) { return is_word(word, "STREAMS"); }), args.end());
  return std::ranges::any_of(streams.last(streams.size() / 2), [](std::string_view id) { return id != ">"; });
}

}  // namespace

UnreplicatedDetails::UnreplicatedDetails(const History& history, const Dialect& dialect) {
  const bool replicates_reads = dialect.holds_on(release::redis_8_8) == Tristate::yes;
  const auto add = [&](const Command& command) {
    const bool reads = mentions(command, "XREADGROUP");
    const bool claims = mentions(command, "XCLAIM") || mentions(command, "XAUTOCLAIM");
    has_groups_ |= reads || claims || mentions(command, "XGROUP");
    loses_counts_ |= claims || (reads && !replicates_reads);
    loses_deliveries_ |= reads && may_read_pending(command);
  };
  for (const Operation& operation : history.operations) add(operation.command);
  for (const std::string& source : history.header.scripts) add({"SCRIPT", "LOAD", source});
}

bool UnreplicatedDetails::may_show_in(const Command& command) const {
  if (!has_groups_) return false;
  // When a consumer was last seen is never replicated.
  if (mentions(command, "XINFO"))
    return loses_counts_ || mentions(command, "CONSUMERS") || mentions(command, "FULL");
  const bool is_summary = is_word(command[0], "XPENDING") && command.size() == 3;
  return (loses_counts_ && mentions(command, "CREATECONSUMER")) ||
         (loses_deliveries_ &&
          ((mentions(command, "XPENDING") && !is_summary) || mentions(command, "CLAIM")));
}

}  // namespace redlin
