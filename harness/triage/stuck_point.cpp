#include "harness/triage/stuck_point.h"

#include "checker/explain/formatter.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// The keys that a command names, or for an EXEC those of its transaction.
std::vector<std::string> keys_named_by(const History& history, OperationIndex index) {
  constexpr std::size_t keys_max = 12;
  const Operation& last = history.operations[index];
  std::vector<std::string> keys;
  for (OperationIndex at = index + 1; at-- > 0;) {
    const Command& command = history.operations[at].command;
    if (history.operations[at].client != last.client) continue;
    const CommandSpec* spec = find_command(command.args());
    if (spec != nullptr && spec->accepts_count(command.size())) {
      for (const KeyUse& use : key_uses(*spec, command.args()))
        keys.push_back(explaining::Formatter(history).key({0, std::string(command[use.position])}));
    }
    if (!is_word(last.command[0], "EXEC") || is_word(command[0], "MULTI")) break;
  }
  explaining::make_set(keys);
  keys.resize(std::min(keys.size(), keys_max));
  return keys;
}

}  // namespace

std::optional<StuckPoint> StuckPointFinder::find() {
  constexpr std::size_t command_width = 60;
  const auto furthest = progress_.furthest();
  if (!furthest) return std::nullopt;
  const auto is_ordered = [&](const Operation& each) {
    return each.lost || each.return_ns < furthest->time_ns;
  };
  while (ordered_count_ < furthest->operation && is_ordered(history_.operations[ordered_count_]))
    ++ordered_count_;
  const explaining::Formatter formatter(history_);
  return StuckPoint{
      .line = formatter.line(furthest->operation),
      .command = formatter.command(history_.operations[furthest->operation].command, command_width),
      .keys = keys_named_by(history_, furthest->operation),
      .valid_through_line = ordered_count_ > 0 ? formatter.line(ordered_count_ - 1) : 0};
}

}  // namespace redlin
