// XGROUP: making and removing groups and their consumers.
#include <algorithm>
#include <string>

#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

struct GroupSettings {
  bool makes_stream = false;
  std::int64_t entries_read = -1;  // For unknown.

  void place(const LogStream& stream, ReaderGroup& group, EntryId id) const {
    group.last_delivered = id;
    group.entries_read =
        entries_read < 0 ? std::nullopt : std::optional(std::min(entries_read, stream.entries_added));
  }
};

std::optional<GroupSettings> group_options(const HandlerCall& call, bool creates) {
  GroupSettings options;
  for (std::size_t i = 5; i < call.args.size(); ++i) {
    if (creates && call.is(i, "MKSTREAM")) {
      options.makes_stream = true;
      continue;
    }
    if (i + 1 == call.args.size() || !call.is(i, "ENTRIESREAD")) return call.fail(errors::syntax);
    const auto read = call.integer(++i, -1, "ERR value for ENTRIESREAD must be positive or -1");
    if (!read) return std::nullopt;
    options.entries_read = *read;
  }
  return options;
}

std::optional<KeyHandle> key_of_group(const HandlerCall& call, bool may_be_absent = false) {
  const auto key = call.open(2, Kind::stream);
  if (key && !key->exists() && !may_be_absent)
    return call.fail(
        "ERR The XGROUP subcommand requires the key to exist. CREATE makes it if given MKSTREAM.");
  return key;
}

std::optional<FoundGroup> named_group(const HandlerCall& call) {
  return key_of_group(call) ? open_group(call, 2, call.args[3]) : std::nullopt;
}

void xgroup_create(const HandlerCall& call) {
  constexpr std::size_t args_max = 8;
  const auto options = group_options(call, /*creates=*/true);
  auto key = options ? key_of_group(call, options->makes_stream) : std::nullopt;
  if (!key) return;
  if (call.args.size() > args_max) return call.out.error(errors::syntax);
  const bool existed = key->exists();
  const EntryId last_id = existed ? key->as<LogStream>()->last_id : zero_id;
  const auto id = call.args[4] == "$" ? last_id : id_argument(call, 4);
  if (!id) return;
  auto& stream = key->ensure<LogStream>();
  if (!existed) key->changed();
  const auto [group, is_new] = stream.groups.try_emplace(std::string(call.args[3]));
  if (!is_new) return call.out.error("BUSYGROUP Consumer Group name already exists");
  options->place(stream, group->second, *id);
  call.out.ok();
}

void xgroup_setid(const HandlerCall& call) {
  constexpr std::size_t args_max = 7;
  const auto options = group_options(call, /*creates=*/false);
  const auto opened = options ? named_group(call) : std::nullopt;
  if (!opened) return;
  if (call.args.size() > args_max) return call.out.error(errors::syntax);
  const auto id = call.args[4] == "$" ? opened->stream.last_id : parse_id_or_extreme(call.args[4]);
  if (!id) return call.out.error(errors::bad_entry_id);
  options->place(opened->stream, opened->group, *id);
  call.out.ok();
}

void xgroup_destroy(const HandlerCall& call) {
  auto key = key_of_group(call);
  if (!key) return;
  const bool erased = key->as<LogStream>()->groups.erase(std::string(call.args[3])) > 0;
  if (erased) key->wake_waiters();
  call.out.boolean(erased);
}

void xgroup_createconsumer(const HandlerCall& call) {
  const auto opened = named_group(call);
  if (!opened) return;
  const std::size_t count_before = opened->group.readers().size();
  opened->group.ensure_reader(call.args[4], call.keys.now_ms());
  call.out.boolean(opened->group.readers().size() > count_before);
}

void xgroup_delconsumer(const HandlerCall& call) {
  if (const auto opened = named_group(call)) call.out.count(opened->group.erase_reader(call.args[4]));
}

}  // namespace

Bindings stream_group_commands() {
  return {
      {"XGROUP CREATE", xgroup_create},           {"XGROUP SETID", xgroup_setid},
      {"XGROUP DESTROY", xgroup_destroy},         {"XGROUP CREATECONSUMER", xgroup_createconsumer},
      {"XGROUP DELCONSUMER", xgroup_delconsumer},
  };
}

}  // namespace redlin::impl
