#include "harness/run/sendable.h"

#include <algorithm>

#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// `feature` is a probe's name: a command, perhaps followed by a subcommand or by options.
bool uses_feature(const Command& command, std::string_view feature) {
  for (bool first = true; !feature.empty(); first = false) {
    const std::string_view word = feature.substr(0, feature.find(' '));
    const Args candidates = first ? command.args().first(1) : command.args().subspan(1);
    if (std::none_of(candidates.begin(), candidates.end(),
                     [&](std::string_view each) { return is_word(each, word); })) {
      return false;
    }
    feature.remove_prefix(std::min(word.size() + 1, feature.size()));
  }
  return true;
}

}  // namespace

std::string why_not_sendable(const Command& command, const Capabilities& capabilities) {
  // Nor is it sent to a server of ours: CONFIG, MODULE or MIGRATE could reach files and other hosts.
  if (is_unmodelled(command.args())) return "the model does not know " + show_word(to_upper(command[0]), 40);
  if (uses_feature(command, "HELLO 3")) return "redlin speaks RESP2 only";
  // Even database 0 is another one, if the URL names its own.
  if (!capabilities.has_databases() && (uses_feature(command, "MOVE") || uses_feature(command, "COPY DB")))
    return "only one of the target's databases can be used";
  for (const std::string& feature : capabilities.lacks) {
    if (uses_feature(command, feature)) return "the target lacks " + feature;
  }
  return {};
}

}  // namespace redlin
