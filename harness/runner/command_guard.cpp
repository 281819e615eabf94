#include "harness/runner/command_guard.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// About what a server allocates for one element of a reply.
constexpr double element_bytes = 64;

double number_in(std::string_view text) { return static_cast<double>(parse_integer(text).value_or(0)); }

// How long a string grows for an offset in its arguments.
double string_extent_bytes(Args args) {
  if (args.size() < 3) return 0;
  if (is_word(args[0], "SETRANGE")) return number_in(args[2]);
  if (is_word(args[0], "SETBIT")) return number_in(args[2]) / 8;
  double bytes = 0;
  for (std::size_t i = 2; is_word(args[0], "BITFIELD") && i + 2 < args.size(); ++i) {
    if (!is_word(args[i], "SET") && !is_word(args[i], "INCRBY")) continue;
    // "#3" counts in fields, which have up to 8 bytes.
    const std::string_view offset = args[i + 2];
    bytes =
        std::max(bytes, offset.starts_with('#') ? number_in(offset.substr(1)) * 8 : number_in(offset) / 8);
  }
  return bytes;
}

// About what the server allocates for a command's arguments, and for the sizes that they ask for.
double requested_bytes(const Command& command, const TargetInfo& target) {
  double bytes = 0;
  for (const std::string_view arg : command.args()) bytes += static_cast<double>(arg.size());
  const double extent_bytes = string_extent_bytes(command.args());
  const auto limit = target.settings.proto_max_bulk_len;
  if (extent_bytes > 0 && (!limit || extent_bytes < static_cast<double>(*limit))) bytes += extent_bytes;
  const CommandSpec* spec = find_command(command.args());
  // A negative count asks for that many elements, however few the key holds.
  if (spec != nullptr && spec->has(CommandSpec::random) && command.size() > 2)
    bytes += std::max(-number_in(command[2]), 0.0) * element_bytes;
  if (const auto script = workload::PassThroughScript::from(command)) {
    for (const Command& inner : script->commands) bytes += requested_bytes(inner, target);
  }
  return bytes;
}

std::string why_too_large(double bytes, const TargetInfo& target) {
  if (!target.request_bytes_max || bytes <= static_cast<double>(*target.request_bytes_max)) return {};
  return fmt::format("it may take {:.0f} MB of the server's memory, and redlin allows itself {} MB there",
                     std::ceil(bytes / (1U << 20U)), *target.request_bytes_max >> 20U);
}

}  // namespace

std::string why_not_sendable(const Command& command, const TargetInfo& target) {
  // Not even to a spawned server: CONFIG, MODULE or MIGRATE could reach files and other hosts.
  if (is_unmodelled(command.args())) return "the model does not know " + show_word(to_upper(command[0]), 40);
  // If the URL names a database, even a move to database 0 leaves the run's own.
  if (!target.capabilities.has_databases() &&
      (uses_feature(command.args(), "MOVE") || uses_feature(command.args(), "COPY DB"))) {
    return "only one of the target's databases can be used";
  }
  if (const std::string_view feature = target.capabilities.lacked_by(command); !feature.empty()) {
    const bool is_skipped = target.capabilities.why_lacked(feature).cause == Lack::Cause::skipped;
    return fmt::format("{} {}", is_skipped ? "--skip rules out" : "the target lacks", feature);
  }
  if (const auto script = workload::PassThroughScript::from(command)) {
    for (const Command& inner : script->commands) {
      if (std::string reason = why_not_sendable(inner, target); !reason.empty()) return reason;
    }
  }
  // The server would close the connection.
  const auto is_too_long = [&](std::string_view arg) {
    return std::ssize(arg) > target.settings.proto_max_bulk_len.value_or(INT64_MAX);
  };
  if (std::ranges::any_of(command.args(), is_too_long))
    return "an argument is longer than the target's proto-max-bulk-len";
  return why_too_large(requested_bytes(command, target), target);
}

std::string why_not_sendable(const Program& program, const TargetInfo& target) {
  if (program.clients.size() > target.capabilities.clients_max)
    return fmt::format("the target can spare only {} connections", target.capabilities.clients_max);
  double bytes = 0;
  for (const auto& pipelines : program.clients) {
    for (const Pipeline& pipeline : pipelines) {
      for (const Command& command : pipeline.commands) {
        if (std::string reason = why_not_sendable(command, target); !reason.empty()) return reason;
        bytes += requested_bytes(command, target);
      }
    }
  }
  return why_too_large(bytes, target);
}

}  // namespace redlin
