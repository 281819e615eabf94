#include "protocol/command_arguments.h"

#include <algorithm>
#include <utility>

#include "protocol/text.h"

namespace redlin {

std::optional<TimeUnit> expiry_option_unit(std::string_view word) {
  if (is_word(word, "EX")) return time_unit::seconds;
  if (is_word(word, "PX")) return time_unit::milliseconds;
  if (is_word(word, "EXAT")) return time_unit::unix_seconds;
  if (is_word(word, "PXAT")) return time_unit::unix_milliseconds;
  return std::nullopt;
}

boost::container::small_vector<ExpiryArgument, 1> expiry_arguments(const CommandSpec& spec, Args args) {
  const ArgumentLayout& layout = spec.arguments;
  boost::container::small_vector<ExpiryArgument, 1> found;
  if (layout.expiry_at != 0) found.push_back({args[layout.expiry_at], layout.unit});
  for (std::size_t i = layout.expiry_option_from; i != 0 && i + 1 < args.size(); ++i) {
    if (const auto unit = expiry_option_unit(args[i])) found.push_back({args[i + 1], *unit});
  }
  return found;
}

bool waits(const CommandSpec& spec, Args args) {
  return spec.arguments.has_block_option ? find_stream_option(args, "BLOCK") != 0
                                         : spec.has(CommandSpec::blocking);
}

std::string_view timeout_argument(const CommandSpec& spec, Args args) {
  if (spec.arguments.has_block_option) return args[find_stream_option(args, "BLOCK") + 1];
  return spec.arguments.timeout_at < 0 ? args.back() : args[spec.arguments.timeout_at];
}

std::optional<double> timeout_seconds(const CommandSpec& spec, Args args) {
  const auto amount = parse_double(timeout_argument(spec, args));
  return amount && spec.arguments.has_block_option ? *amount / 1000 : amount;
}

Args listed_fields(Args options, std::size_t width) {
  const Args list(std::ranges::find_if(options, [](auto word) { return is_word(word, "FIELDS"); }),
                  options.end());
  const std::int64_t count = list.size() > 2 ? parse_integer(list[1]).value_or(0) : 0;
  if (count < 1 || std::cmp_greater(count, (list.size() - 2) / width)) return {};
  return list.subspan(2, static_cast<std::size_t>(count) * width);
}

std::optional<Protocol> protocol_chosen_by(Args args) {
  if (args.size() == 1 && is_word(args[0], "RESET")) return Protocol::resp2;
  if (args.size() < 2 || !is_word(args[0], "HELLO") || (args[1] != "2" && args[1] != "3"))
    return std::nullopt;
  return args[1] == "2" ? Protocol::resp2 : Protocol::resp3;
}

ArgumentValues database_arguments(const CommandSpec& spec, Args args) {
  const ArgumentLayout& layout = spec.arguments;
  ArgumentValues found;
  for (std::size_t i = layout.databases_from; i != 0 && i < args.size(); ++i) found.push_back(args[i]);
  for (std::size_t i = layout.database_option_from; i != 0 && i + 1 < args.size(); ++i) {
    if (is_word(args[i], "DB")) found.push_back(args[i + 1]);
  }
  return found;
}

ArgumentValues key_patterns(const CommandSpec& spec, Args args) {
  ArgumentValues found;
  for (std::size_t i = spec.arguments.patterns_from; i != 0 && i + 1 < args.size(); ++i) {
    const bool is_pattern = is_word(args[i], "BY") || is_word(args[i], "GET");
    if (is_pattern && args[i + 1].find('*') != std::string_view::npos) found.push_back(args[i + 1]);
  }
  return found;
}

}  // namespace redlin
