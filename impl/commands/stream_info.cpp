// XINFO: what a stream, its groups and their consumers report of themselves.
#include <algorithm>

#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

// Writes the name of a map's item, and returns the output for its value.
Output& item(Output& out, std::string_view name) {
  out.bulk(name);
  return out;
}

void reply_progress(Output& out, const LogStream& stream, const ReaderGroup& group) {
  const auto reply_count = [&](std::string_view name, std::optional<std::int64_t> count) {
    count ? item(out, name).integer(*count) : item(out, name).null();
  };
  reply_id(item(out, "last-delivered-id"), group.last_delivered);
  reply_count("entries-read", group.entries_read);
  reply_count("lag", stream.lag(group));
}

// One consumer's, or with a null one the whole group's.
void reply_deliveries(Output& out, const ReaderGroup& group, const GroupMember* reader, std::size_t count) {
  const auto found = select_pending(group, reader, {}, count, any_pending);
  item(out, "pending").array(found.size());
  for (const Unacknowledged* entry : found) {
    out.array(reader == nullptr ? 4 : 3);
    reply_id(out, entry->id);
    if (reader == nullptr) out.bulk(entry->owner == nullptr ? "" : entry->owner->name);
    out.integer(entry->delivered_ms);
    out.integer(entry->deliveries);
  }
}

void reply_groups_in_full(Output& out, const LogStream& stream, std::size_t count) {
  item(out, "groups").array(stream.groups.size());
  for (const auto& [name, group] : stream.groups) {
    std::size_t released = group.pending().size();
    for (const auto& [reader_name, reader] : group.readers()) released -= reader.pending.size();
    out.map(8);
    item(out, "name").bulk(name);
    reply_progress(out, stream, group);
    item(out, "pel-count").count(group.pending().size());
    item(out, "nacked-count").count(released);
    reply_deliveries(out, group, nullptr, count);
    item(out, "consumers").array(group.readers().size());
    for (const auto& [reader_name, reader] : group.readers()) {
      out.map(5);
      item(out, "name").bulk(reader_name);
      item(out, "seen-time").integer(reader.seen_ms);
      item(out, "active-time").integer(reader.active_ms);
      item(out, "pel-count").count(reader.pending.size());
      reply_deliveries(out, group, &reader, count);
    }
  }
}

constexpr std::size_t stream_counter_count = 13;

// There is no radix tree: its two figures are the count of blocks, and that count with a root.
void reply_stream_counters(Output& out, const LogStream& stream) {
  item(out, "length").count(stream.size());
  item(out, "radix-tree-keys").count(stream.log.block_count());
  item(out, "radix-tree-nodes").count(stream.log.block_count() + 1);
  reply_id(item(out, "last-generated-id"), stream.last_id);
  reply_id(item(out, "max-deleted-entry-id"), stream.max_deleted);
  item(out, "entries-added").integer(stream.entries_added);
  reply_id(item(out, "recorded-first-entry-id"), stream.log.first_id());
  item(out, "idmp-duration").integer(stream.producers.retention().seconds);
  item(out, "idmp-maxsize").integer(stream.producers.retention().messages);
  item(out, "pids-tracked").count(stream.producers.producer_count());
  item(out, "iids-tracked").count(stream.producers.message_count());
  item(out, "iids-added").integer(stream.producers.added);
  item(out, "iids-duplicates").integer(stream.producers.duplicates);
}

// How many items of each list FULL shows.
std::optional<std::size_t> full_count(const HandlerCall& call) {
  constexpr std::size_t usual = 10;
  const bool counted = call.args.size() == 6 && call.is(4, "COUNT");
  if (!call.is(3, "FULL") || (!counted && call.args.size() != 4)) return call.fail(errors::syntax);
  const auto count = counted ? call.integer(5) : -1;
  if (!count) return std::nullopt;
  if (*count == 0) return any_count;
  return *count < 0 ? usual : static_cast<std::size_t>(*count);
}

void xinfo_stream(const HandlerCall& call) {
  LogStream* stream = existing_stream(call, 2);
  if (stream == nullptr) return;
  const bool full = call.args.size() > 3;
  const auto count = full ? full_count(call) : 0;
  if (!count) return;
  stream->producers.forget_old(call.keys.now_ms());
  Output& out = call.out;
  out.map(stream_counter_count + (full ? 2 : 3));
  reply_stream_counters(out, *stream);
  if (full) {
    reply_entries(item(out, "entries"), stream->log.read({}, *count));
    return reply_groups_in_full(out, *stream, *count);
  }
  item(out, "groups").count(stream->groups.size());
  for (const bool last : {false, true}) {
    const LoggedEntries edge = stream->log.read({}, 1, last);
    out.bulk(last ? "last-entry" : "first-entry");
    edge.empty() ? out.null() : reply_entry(out, edge.front());
  }
}

void xinfo_groups(const HandlerCall& call) {
  const LogStream* stream = existing_stream(call, 2);
  if (stream == nullptr) return;
  call.out.array(stream->groups.size());
  for (const auto& [name, group] : stream->groups) {
    call.out.map(6);
    item(call.out, "name").bulk(name);
    item(call.out, "consumers").count(group.readers().size());
    item(call.out, "pending").count(group.pending().size());
    reply_progress(call.out, *stream, group);
  }
}

void xinfo_consumers(const HandlerCall& call) {
  const auto opened = existing_stream(call, 2) != nullptr ? open_group(call, 2, call.args[3]) : std::nullopt;
  if (!opened) return;
  const std::int64_t now_ms = call.keys.now_ms();
  call.out.array(opened->group.readers().size());
  for (const auto& [name, reader] : opened->group.readers()) {
    call.out.map(4);
    item(call.out, "name").bulk(name);
    item(call.out, "pending").count(reader.pending.size());
    item(call.out, "idle").integer(std::max<std::int64_t>(now_ms - reader.seen_ms, 0));
    item(call.out, "inactive").integer(reader.active_ms < 0 ? -1 : now_ms - reader.active_ms);
  }
}

}  // namespace

Bindings stream_info_commands() {
  return {
      {"XINFO STREAM", xinfo_stream}, {"XINFO GROUPS", xinfo_groups}, {"XINFO CONSUMERS", xinfo_consumers}};
}

}  // namespace redlin::impl
