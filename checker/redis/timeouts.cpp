#include "checker/redis/timeouts.h"

#include <algorithm>

#include "model/step.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {

void Timeouts::survey() {
  const auto mentions_store = [](std::string_view text) {
    return to_upper(text).find("STORE") != std::string::npos;
  };
  for (const Operation& operation : history_.operations) {
    const Args args = operation.command.args();
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || !spec->accepts_count(args.size())) continue;
    const bool has_source = spec->has(CommandSpec::runs_script) || spec->name.ends_with(" LOAD");
    some_script_may_store_ |= has_source && std::ranges::any_of(args, mentions_store);
    writes_unnamed_keys_ |= spec->has(CommandSpec::runs_script) || spec->name == "SWAPDB";
    for (const KeyUse use : key_uses(*spec, args)) {
      if (!use.may_write) continue;
      KeyWrites& writes = writes_[args[use.position]];
      writes.has_store |= spec->name == "SORT" || spec->name.ends_with("STORE");
      ++writes.count;
    }
  }
  surveyed_ = true;
}

// Every release from 6.2 to 8.8, and Valkey, wakes nobody when a STORE form replaces a value of another type.
// That takes a third write beside the pop and the STORE. It may all happen inside one transaction, where no
// state between steps shows it.
bool Timeouts::may_be_overlooked(std::string_view key) const {
  const auto writes = writes_.find(key);
  return some_script_may_store_ || (writes != writes_.end() && writes->second.has_store &&
                                    (writes->second.count > 2 || writes_unnamed_keys_));
}

std::int64_t Timeouts::earliest_end_ns(const Operation& pop) {
  if (!pop.reply || !pop.reply->is<Null>()) return pop.call_ns;
  if (!surveyed_) survey();
  const Args args = pop.command.args();
  for (const KeyUse use : key_uses(*find_command(args), args)) {
    if (may_be_overlooked(args[use.position])) return pop.call_ns;
  }
  // A reply that came too soon is refused by the model.
  const auto lasted_ns = static_cast<std::uint64_t>(pop.return_ns) - static_cast<std::uint64_t>(pop.call_ns);
  const std::int64_t wait_ns = model::least_wait_ns(args);
  return lasted_ns > static_cast<std::uint64_t>(wait_ns) ? pop.call_ns + wait_ns : pop.return_ns;
}

}  // namespace redlin
