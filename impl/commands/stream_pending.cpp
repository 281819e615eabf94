// A group's pending entries: listing, acknowledging and releasing them.
#include <algorithm>

#include "impl/commands/arguments.h"
#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

void xack(const HandlerCall& call) {
  const auto key = call.open(1, Kind::stream);
  if (!key) return;
  ReaderGroup* group = key->exists() ? key->as<LogStream>()->find_group(call.args[2]) : nullptr;
  if (group == nullptr) return call.out.count(0);
  const auto ids = id_arguments(call, call.args.subspan(3));
  if (ids) call.out.integer(std::ranges::count_if(*ids, [&](EntryId id) { return group->acknowledge(id); }));
}

struct ReleaseOptions {
  bool uncounts = false;  // The last delivery.
  bool force = false;
  std::optional<std::int64_t> deliveries;
  std::optional<Args> ids;
};

std::optional<ReleaseOptions> release_options(const HandlerCall& call) {
  ReleaseOptions options{.uncounts = call.is(3, "SILENT")};
  if (call.is(3, "FATAL")) options.deliveries = Unacknowledged::deliveries_max;
  if (!options.uncounts && !options.deliveries && !call.is(3, "FAIL"))
    return call.fail("ERR mode must be SILENT, FAIL, or FATAL");
  for (std::size_t i = 4; i < call.args.size(); ++i) {
    const bool has_value = i + 1 < call.args.size();
    if (call.is(i, "FORCE")) {
      options.force = true;
    } else if (has_value && call.is(i, "RETRYCOUNT")) {
      options.deliveries = call.integer(++i, 0, "ERR Invalid RETRYCOUNT value, must be >= 0");
      if (!options.deliveries) return std::nullopt;
    } else {
      options.ids = has_value && call.is(i, "IDS") ? counted_ids(call, i) : call.fail(errors::syntax);
      if (!options.ids) return std::nullopt;
    }
  }
  if (!options.ids) return call.fail("ERR syntax error, expected IDS keyword");
  return options;
}

void xnack(const HandlerCall& call) {
  const auto opened = open_group(call, 1, call.args[2]);
  const auto options = opened ? release_options(call) : std::nullopt;
  const auto ids = options ? id_arguments(call, *options->ids) : std::nullopt;
  if (!ids) return;
  std::size_t released = 0;
  for (const EntryId id : *ids) {
    if (opened->group.find(id) == nullptr && !(options->force && opened->stream.log.find(id))) continue;
    std::int64_t& deliveries = opened->group.assign(id, nullptr, 0).deliveries;
    deliveries = options->deliveries.value_or(deliveries - (options->uncounts && deliveries > 0 ? 1 : 0));
    ++released;
  }
  if (released > 0) call.keys.open(call.args[1]).wake_waiters();
  call.out.count(released);
}

void summarize_pending(Output& out, const ReaderGroup& group) {
  out.array(4);
  out.count(group.pending().size());
  if (group.pending().empty()) {
    out.null();
    out.null();
    return out.null_array();
  }
  reply_id(out, group.pending().begin()->first);
  reply_id(out, group.pending().rbegin()->first);
  const auto holds_any = [](const auto& named) { return !named.second.pending.empty(); };
  out.array(static_cast<std::size_t>(std::ranges::count_if(group.readers(), holds_any)));
  for (const auto& [name, reader] : group.readers()) {
    if (reader.pending.empty()) continue;
    out.array(2);
    out.bulk(name);
    out.bulk(Digits(static_cast<std::int64_t>(reader.pending.size())).view());
  }
}

void list_pending(const HandlerCall& call) {
  constexpr std::size_t args_max = 9;
  const std::size_t start_at = call.is(3, "IDLE") ? 5 : 3;
  if (call.args.size() < start_at + 3 || call.args.size() > args_max) return call.out.error(errors::syntax);
  const auto idle_ms = start_at == 3 ? 0 : call.integer(4);
  const auto count = idle_ms ? call.integer(start_at + 2) : std::nullopt;
  const auto range = count ? id_range(call, start_at, start_at + 1) : std::nullopt;
  const auto opened = range ? open_group(call, 1, call.args[2]) : std::nullopt;
  if (!opened) return;
  const bool names_reader = start_at + 3 < call.args.size();
  const GroupMember* reader = names_reader ? opened->group.find_reader(call.args[start_at + 3]) : nullptr;
  if (*count <= 0 || (names_reader && reader == nullptr)) return call.out.array(0);
  const std::int64_t now_ms = call.keys.now_ms();
  const auto found =
      select_pending(opened->group, reader, *range, static_cast<std::size_t>(*count),
                     [&](const Unacknowledged& entry) { return entry.idle_for(*idle_ms, now_ms); });
  call.out.array(found.size());
  for (const Unacknowledged* entry : found) {
    const bool owned = entry->owner != nullptr;
    call.out.array(4);
    reply_id(call.out, entry->id);
    call.out.bulk(owned ? entry->owner->name : "");
    call.out.integer(owned ? std::max<std::int64_t>(now_ms - entry->delivered_ms, 0) : -1);
    call.out.integer(entry->deliveries);
  }
}

void xpending(const HandlerCall& call) {
  if (call.args.size() > 3) return list_pending(call);
  if (const auto opened = open_group(call, 1, call.args[2])) summarize_pending(call.out, opened->group);
}

}  // namespace

Bindings stream_pending_commands() { return {{"XACK", xack}, {"XNACK", xnack}, {"XPENDING", xpending}}; }

}  // namespace redlin::impl
