#include "model/commands/comparisons.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

std::string digest_of(const String& string) {
  const std::string bytes = string.bytes();
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

Reply digest(Context& context, Args args) {
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  return string.exists ? Reply(Bulk{digest_of(*string)}) : null_string;
}

Reply delex(Context& context, Args args) {
  if (args.size() == 2) return flag_reply(context.keys.erase(args[1]));
  if (args.size() != 4) return errors::wrong_count;
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return ErrorText{"ERR only a string can be compared"};
  if (!string.exists) return Integer{0};
  const auto options = GivenOptions::parse(args.subspan(2), {}, {"IFEQ", "IFNE", "IFDEQ", "IFDNE"});
  const GivenOption* comparison = options ? options->last_of({"IFEQ", "IFNE", "IFDEQ", "IFDNE"}) : nullptr;
  const auto holds = comparison != nullptr ? compares(*comparison, *string) : std::nullopt;
  if (!holds) return errors::syntax;
  return flag_reply(*holds && context.keys.erase(args[1]));
}

Reply delifeq(Context& context, Args args) {
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  return flag_reply(string.exists && string->bytes() == args[2] && context.keys.erase(args[1]));
}

}  // namespace

std::optional<bool> compares(const GivenOption& comparison, const String& held) {
  const bool wants_equal = comparison.word.ends_with("EQ");
  if (!comparison.word.starts_with("IFD")) return (held.bytes() == comparison.value) == wants_equal;
  const std::string own = digest_of(held);
  if (comparison.value.size() != own.size()) return std::nullopt;
  return (own == to_lower(comparison.value)) == wants_equal;
}

Definitions comparison_commands() { return {{"DIGEST", digest}, {"DELEX", delex}, {"DELIFEQ", delifeq}}; }

}  // namespace redlin::model
