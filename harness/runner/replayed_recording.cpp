#include "harness/runner/replayed_recording.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "harness/runner/command_guard.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/command_table.h"
#include "protocol/passwords.h"
#include "protocol/script_commands.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Without it, a client's other commands mean what they did.
bool is_side_command(const CommandSpec& spec) {
  return (spec.family == Family::connection || spec.family == Family::server) &&
         !spec.has(CommandSpec::whole_database) && !spec.has(CommandSpec::writes) && spec.name != "SELECT" &&
         spec.name != "RESET" && spec.name != "HELLO";
}

std::set<std::string> remove_unsendable(History& recording, const TargetInfo& target) {
  std::set<std::string> names;
  std::erase_if(recording.operations, [&](const Operation& operation) {
    const Args args = operation.command.args();
    if (operation.is_start) return is_word(args[0], "RESTORE");
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || !is_side_command(*spec)) return false;
    const bool goes = has_password(args) ||
                      (spec->has(CommandSpec::server_wide) && !target.capabilities.exclusive) ||
                      !why_not_sendable(operation.command, target).empty();
    if (goes) names.emplace(spec->name);
    return goes;
  });
  return names;
}

bool may_have_run_by_digest(const Operation& operation) {
  if (!runs_by_digest(operation.command.args()) || !operation.reply) return false;
  const Error* error = operation.reply->as<Error>();
  return operation.command[1] != workload::scripts::unknown_sha1 &&
         (error == nullptr || error->code() != "NOSCRIPT");
}

// Returns the digest of one whose text is missing, if there is any.
std::string add_held_scripts(History& recording) {
  std::map<std::string_view, std::int64_t> first_sent_ns;
  std::map<std::string, std::int64_t> first_run_ns;
  const auto keep_earliest = [](auto& times, const auto& name, std::int64_t time_ns) {
    std::int64_t& earliest_ns = times.try_emplace(name, time_ns).first->second;
    earliest_ns = std::min(earliest_ns, time_ns);
  };
  for (const Operation& operation : recording.operations) {
    if (const auto source = script_sent_by(operation.command.args()))
      keep_earliest(first_sent_ns, *source, operation.return_ns);
    if (may_have_run_by_digest(operation))
      keep_earliest(first_run_ns, to_lower(operation.command[1]), operation.call_ns);
  }
  for (const std::string& source : recording.header.scripts) first_run_ns.erase(sha1_hex(source));
  for (const auto& [source, sent_ns] : first_sent_ns) {
    const auto run = first_run_ns.extract(sha1_hex(source));
    if (!run.empty() && run.mapped() <= sent_ns) recording.header.scripts.emplace_back(source);
  }
  return first_run_ns.empty() ? "" : first_run_ns.begin()->first;
}

// A replaying client reads only while it awaits a reply. So it needs a command after its last message, and
// before so many have piled up that the server drops it.
void add_reads_of_messages(History& recording) {
  constexpr std::size_t unread_bytes_max = std::size_t{1} << 20U;
  struct Reader {
    std::int64_t next_call_ns = never_ns;
    std::size_t unread_bytes = unread_bytes_max;
  };
  std::map<std::uint32_t, Reader> readers;
  for (Operation& operation : std::views::reverse(recording.operations)) {
    Reader& reader = readers[operation.client];
    if (operation.is_push) {
      reader.unread_bytes += operation.reply ? memory_bytes(*operation.reply) : 0;
      if (reader.unread_bytes < unread_bytes_max || operation.return_ns >= reader.next_call_ns) continue;
      operation = {.client = operation.client,
                   .call_ns = operation.return_ns,
                   .return_ns = operation.return_ns,
                   .command = {"PING"}};
    }
    // A command that is cut off reads nothing.
    reader = {operation.call_ns, operation.lost ? unread_bytes_max : 0};
  }
}

}  // namespace

RecordingChanges adapt_for_replay(History& recording, const TargetInfo& target) {
  RecordingChanges changes{.left_out = remove_unsendable(recording, target)};
  if (recording.header.script_cache_unknown) changes.lacking_digest = add_held_scripts(recording);
  add_reads_of_messages(recording);
  return changes;
}

}  // namespace redlin
