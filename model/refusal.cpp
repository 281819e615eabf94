#include "model/refusal.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include "protocol/command_arguments.h"

namespace redlin::model {
namespace {

struct Wording {
  std::string_view text;
  Refusal refusal;
};

constexpr auto codes = std::to_array<Wording>({
    {"OOM", Refusal::out_of_memory},
    {"READONLY", Refusal::read_only},
    {"NOREPLICAS", Refusal::read_only},
    {"MISCONF", Refusal::disk_error},
    {"MASTERDOWN", Refusal::stale_replica},
    {"LOADING", Refusal::loading},
    {"BUSY", Refusal::busy},
    {"NOPERM", Refusal::no_permission},
    {"NOAUTH", Refusal::not_logged_in},
    {"MOVED", Refusal::slot_unavailable},
    {"ASK", Refusal::slot_unavailable},
    {"TRYAGAIN", Refusal::slot_unavailable},
    {"CLUSTERDOWN", Refusal::slot_unavailable},
    {"CROSSSLOT", Refusal::cross_slot},
    {"UNBLOCKED", Refusal::unblocked},
});

constexpr auto phrases = std::to_array<Wording>({
    {"max number of clients", Refusal::too_many_clients},
    {"luster mode", Refusal::not_in_cluster},
    {"'no-cluster' flag", Refusal::not_in_cluster},
    {"insufficient ACL", Refusal::no_pattern_access},
});

// Redis 6.2 wraps the error of a call in one of its own, and every release rewords those of ACLs and
// clusters.
constexpr auto call_phrases = std::to_array<Wording>({
    {"-OOM", Refusal::out_of_memory},
    {"-READONLY", Refusal::read_only},
    {"-NOREPLICAS", Refusal::read_only},
    {"-MISCONF", Refusal::disk_error},
    {"on a stale replica", Refusal::stale_replica},
    {"ACL failure", Refusal::no_permission},
    {"user executing the script", Refusal::no_permission},
    {"non local key", Refusal::slot_unavailable},
    {"cluster is down", Refusal::slot_unavailable},
    {"same slot", Refusal::slot_unavailable},
    {"during rehashing of slot", Refusal::slot_unavailable},
    {"slot not served", Refusal::slot_unavailable},
});

std::optional<Refusal> by_code(std::string_view text) {
  const auto* found = std::ranges::find(codes, text.substr(0, text.find(' ')), &Wording::text);
  return found != codes.end() ? std::optional(found->refusal) : std::nullopt;
}

std::optional<Refusal> by_phrase(std::string_view text, std::span<const Wording> wordings) {
  for (const auto& [phrase, refusal] : wordings) {
    if (text.find(phrase) != std::string_view::npos) return refusal;
  }
  return std::nullopt;
}

std::optional<Refusal> refusal_of_error(const Error& error) {
  if (error.code() == "ERR") return by_phrase(error.text, phrases);
  if (error.code() != "EXECABORT") return by_code(error.text);
  const auto cause = error.text.find(": ");
  return cause != std::string::npos ? by_code(std::string_view(error.text).substr(cause + 2)) : std::nullopt;
}

// The part of a key that decides its slot in a cluster.
std::string_view hash_tag(std::string_view key) {
  const auto open = key.find('{');
  const auto close = key.find('}', open);
  return close == std::string_view::npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

void add_hash_tags(const CommandSpec& spec, Args args, std::set<std::string_view>& tags) {
  if (!spec.accepts_count(args.size())) return;
  for (const KeyUse use : key_uses(spec, args)) tags.insert(hash_tag(args[use.position]));
}

std::size_t count_hash_tags(const CommandSpec& spec, Args args) {
  std::set<std::string_view> tags;
  add_hash_tags(spec, args, tags);
  return tags.size();
}

// Whether a server in this state refuses the command. A script is judged by its flags and its calls instead.
bool is_stopped_by(Refusal refusal, const CommandSpec& spec) {
  if (refusal == Refusal::stale_replica) return !spec.has(CommandSpec::runs_without_data);
  if (spec.has(CommandSpec::runs_script)) return false;
  return spec.has(refusal == Refusal::out_of_memory ? CommandSpec::needs_memory : CommandSpec::writes);
}

// Such a script may be refused as early as any write.
bool may_declare_flags(const CommandSpec& spec, Args args) {
  if (!spec.has(CommandSpec::runs_script) || args.size() < 2) return false;
  return (spec.name != "EVAL" && spec.name != "EVAL_RO") || args[1].starts_with("#!");
}

// The refusals that a command makes itself, once it runs.
bool may_refuse_itself(Refusal refusal, const CommandSpec& spec) {
  if (refusal == Refusal::no_pattern_access) return spec.arguments.patterns_from != 0;
  return refusal == Refusal::not_in_cluster && spec.has(CommandSpec::reaches_further);
}

bool may_refuse_on_receipt(Refusal refusal, bool in_multi, const CommandSpec& spec, Args args,
                           const Dialect& dialect) {
  // Releases before 6.2, and other servers, answer next to nothing while they are unavailable.
  const bool is_any_server = dialect.releases == release::all;
  const bool is_queued_script = in_multi && may_declare_flags(spec, args);
  switch (refusal) {
    case Refusal::out_of_memory:  // The queue itself takes memory.
      return in_multi ? spec.name != "DISCARD" && spec.name != "RESET" && spec.name != "QUIT"
                      : is_stopped_by(refusal, spec);
    case Refusal::read_only:
      return is_stopped_by(refusal, spec) || is_queued_script;
    case Refusal::disk_error:
      return is_stopped_by(refusal, spec) || is_queued_script || spec.name == "PING";
    case Refusal::stale_replica:
    case Refusal::loading:
      return is_any_server || !spec.has(CommandSpec::runs_without_data);
    case Refusal::busy:
      return is_any_server || !spec.has(CommandSpec::runs_while_busy);
    case Refusal::no_permission:
    case Refusal::not_logged_in:
      return spec.name != "AUTH" && spec.name != "QUIT";
    case Refusal::slot_unavailable:
      return count_hash_tags(spec, args) > 0;
    case Refusal::cross_slot:  // Some releases compare a queued command with those before it.
      return count_hash_tags(spec, args) > (in_multi ? 0 : 1);
    case Refusal::unblocked:
      return !in_multi && waits(spec, args);
    case Refusal::too_many_clients:
      return !in_multi;
    case Refusal::not_in_cluster:
    case Refusal::no_pattern_access:
      return !in_multi && may_refuse_itself(refusal, spec);
  }
  return false;
}

bool has_flag(const ScriptFlags* flags, std::string_view name) {
  return flags != nullptr && std::ranges::find(flags->names, name) != flags->names.end();
}

}  // namespace

std::optional<Refusal> refusal_of(const Reply& reply) {
  return reply.is<Error>() ? refusal_of_error(*reply.as<Error>()) : std::nullopt;
}

std::optional<Refusal> call_refusal_of(const Error& error) {
  const auto refusal = refusal_of_error(error);
  return refusal ? refusal : by_phrase(error.text, call_phrases);
}

const Error* find_error(const Reply* reply, const std::function<bool(const Error&)>& test) {
  if (reply == nullptr) return nullptr;
  if (const auto* error = reply->as<Error>()) return test(*error) ? error : nullptr;
  if (const auto* array = reply->as<Array>()) {
    for (const Reply& element : *array) {
      if (const Error* found = find_error(&element, test)) return found;
    }
  }
  return nullptr;
}

bool may_refuse(const Reply& reply, CheckedAt when, const CommandSpec* spec, Args args,
                const Dialect& dialect) {
  const auto refusal = refusal_of(reply);
  if (!refusal || reply.as<Error>()->code() == "EXECABORT") return false;
  if (spec == nullptr || is_container(*spec)) return when != CheckedAt::exec;
  // EXEC checks each command's permission again, in case the ACL has changed.
  if (when == CheckedAt::exec) return refusal == Refusal::no_permission || may_refuse_itself(*refusal, *spec);
  return may_refuse_on_receipt(*refusal, when == CheckedAt::queueing, *spec, args, dialect);
}

bool may_refuse_exec(const Reply& reply, std::span<const Command> queue, bool is_watching,
                     const Dialect& dialect) {
  const auto refusal = refusal_of(reply);
  if (!refusal) return false;
  std::set<std::string_view> tags;
  for (const Command& command : queue) {
    const CommandSpec& spec = *find_command(command.args());
    add_hash_tags(spec, command.args(), tags);
    if (lasts_for_step(*refusal) &&
        (is_stopped_by(*refusal, spec) || may_declare_flags(spec, command.args())))
      return true;
    if (refusal == Refusal::loading && !spec.has(CommandSpec::runs_without_data)) return true;
  }
  if (refusal == Refusal::slot_unavailable) return !tags.empty() || is_watching;
  if (refusal == Refusal::cross_slot) return tags.size() > 1 || is_watching;
  const Command exec{"EXEC"};
  return may_refuse_on_receipt(*refusal, false, *find_command(exec.args()), exec.args(), dialect);
}

bool must_refuse_exec(Refusal refusal, std::span<const Command> queue) {
  return std::ranges::any_of(queue, [&](const Command& command) {
    const CommandSpec& spec = *find_command(command.args());
    return spec.family != Family::script && is_stopped_by(refusal, spec);
  });
}

bool refuses_script(Refusal refusal, const ScriptFlags* flags) {
  if (refusal == Refusal::stale_replica) return !has_flag(flags, "allow-stale");
  if (refusal == Refusal::not_in_cluster) return has_flag(flags, "no-cluster");
  if (flags == nullptr || flags->no_writes || !lasts_for_step(refusal)) return false;
  return refusal != Refusal::out_of_memory || !has_flag(flags, "allow-oom");
}

bool refuses_call(Refusal refusal, const CommandSpec& spec, const ScriptFlags* flags, bool has_written) {
  if (refusal == Refusal::stale_replica) return is_stopped_by(refusal, spec);
  if (lasts_for_step(refusal)) return flags == nullptr && !has_written && is_stopped_by(refusal, spec);
  // Valkey 9.1 refuses even a call with no key while its cluster is down.
  return refusal == Refusal::slot_unavailable || refusal == Refusal::no_permission ||
         may_refuse_itself(refusal, spec);
}

}  // namespace redlin::model
