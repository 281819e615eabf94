// XREAD and XREADGROUP, at once or after a wait.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

struct ReadRequest {
  std::size_t count = any_count;
  std::size_t count_at = 0;  // These are positions among the arguments, with zero for none.
  std::size_t noack_at = 0;
  std::size_t group_at = 0;  // The consumer follows it.
  std::size_t keys_at = 0;
  std::size_t key_count = 0;
  std::optional<std::int64_t> block_ms;
  std::optional<std::int64_t> claim_idle_ms;
};

std::optional<std::int64_t> block_argument(const HandlerCall& call, std::size_t index) {
  const auto ms = call.integer(index, integer_min, "ERR timeout is not an integer or out of range");
  if (ms && *ms < 0) return call.fail("ERR timeout is negative");
  if (ms && *ms > integer_max - call.keys.now_ms()) return call.fail("ERR timeout is out of range");
  return ms;
}

std::optional<ReadRequest> read_options(const HandlerCall& call, bool in_group) {
  ReadRequest options;
  for (std::size_t i = 1; i < call.args.size(); ++i) {
    const std::size_t left = call.args.size() - i - 1;
    if (left > 0 && call.is(i, "STREAMS")) {
      if (left % 2 != 0)
        return call.fail("ERR Unbalanced list of streams: for each stream key an ID must be specified.");
      if (in_group && options.group_at == 0) return call.fail("ERR Missing GROUP option for XREADGROUP");
      options.keys_at = i + 1;
      options.key_count = left / 2;
      return options;
    }
    if (left > 0 && call.is(i, "COUNT")) {
      const auto count = call.integer(options.count_at = ++i);
      if (!count) return std::nullopt;
      options.count = *count > 0 ? static_cast<std::size_t>(*count) : any_count;
    } else if (left > 0 && call.is(i, "BLOCK")) {
      options.block_ms = block_argument(call, ++i);
      if (!options.block_ms) return std::nullopt;
    } else if (in_group && left > 1 && call.is(i, "GROUP")) {
      options.group_at = i + 1;
      i += 2;
    } else if (in_group && left > 0 && call.is(i, "CLAIM")) {
      options.claim_idle_ms = call.integer(++i, 0, "ERR min-idle-time must be a positive integer");
      if (!options.claim_idle_ms) return std::nullopt;
    } else if (in_group && call.is(i, "NOACK")) {
      options.noack_at = i;
    } else {
      break;
    }
  }
  return call.fail(errors::syntax);
}

// One stream of a read, and what was read from it.
struct ReadSource {
  std::string_view name;
  LogStream* stream = nullptr;
  ReaderGroup* group = nullptr;
  EntryId after;  // In a group, the greatest ID stands for ">".
  bool answers = false;
  bool may_claim = false;
  LoggedEntries entries;
  std::vector<std::pair<std::int64_t, std::int64_t>>
      claims;  // The idle time and deliveries of the first entries.
};
using ReadSources = boost::container::small_vector<ReadSource, 2>;

bool open_source(const HandlerCall& call, const ReadRequest& options, std::size_t index, ReadSource& source) {
  const std::size_t id_index = index + options.key_count;
  const std::string_view id = call.args[id_index];
  source.name = call.args[index];
  std::optional<EntryId> after;
  if (options.group_at != 0) {
    const auto opened = open_group(call, index, call.args[options.group_at]);
    if (!opened) return false;
    source.stream = &opened->stream;
    source.group = &opened->group;
    after = id == ">" ? greatest_id : id_argument(call, id_index);
  } else if (const auto key = call.open(index, Kind::stream)) {
    source.stream = key->as<LogStream>();
    if (id != "$" && id != "+") {
      after = id_argument(call, id_index);
    } else if (source.stream == nullptr) {
      after = zero_id;
    } else {
      after = id == "$" ? source.stream->last_id : source.stream->log.last_id().previous().value_or(zero_id);
    }
  }
  source.after = after.value_or(zero_id);
  return after.has_value();
}

LoggedEntries entries_after(const LogStream& stream, EntryId id, std::size_t count) {
  return id < stream.log.last_id() ? stream.log.read({*id.next()}, count) : LoggedEntries();
}

// A consumer's own pending entries. One that is no longer in the stream comes without fields.
void read_history(ReadSource& source, GroupMember& reader, std::size_t count, std::int64_t now_ms) {
  source.answers = true;
  for (const Unacknowledged* pending :
       select_pending(*source.group, &reader, {*source.after.next()}, count, any_pending)) {
    const auto entry = source.stream->log.find(pending->id);
    source.entries.push_back(entry.value_or(LoggedEntry{pending->id}));
    if (entry) source.group->assign(entry->id, &reader, now_ms).count_delivery();
  }
}

void claim_while_reading(ReadSource& source, GroupMember& reader, const ReadRequest& options,
                         std::int64_t now_ms) {
  for (const Unacknowledged& pending : source.group->by_time()) {
    if (source.entries.size() == options.count || now_ms - pending.delivered_ms < *options.claim_idle_ms)
      break;
    if (const auto entry = source.stream->log.find(pending.id)) {
      source.entries.push_back(*entry);
      source.claims.emplace_back(now_ms - pending.delivered_ms, pending.deliveries);
    }
  }
  for (const LoggedEntry& entry : source.entries)
    source.group->assign(entry.id, &reader, now_ms).count_delivery();
  if (!source.entries.empty()) reader.active_ms = now_ms;
}

void read_in_group(const HandlerCall& call, const ReadRequest& options, ReadSource& source) {
  const std::int64_t now_ms = call.keys.now_ms();
  ReaderGroup& group = *source.group;
  GroupMember& reader = group.see_reader(call.args[options.group_at + 1], now_ms);
  if (source.after != greatest_id) return read_history(source, reader, options.count, now_ms);
  if (source.may_claim) claim_while_reading(source, reader, options, now_ms);
  for (const LoggedEntry& entry :
       entries_after(*source.stream, group.last_delivered, options.count - source.entries.size())) {
    source.entries.push_back(entry);
    source.stream->advance(group, entry.id);
    if (options.noack_at != 0) continue;
    group.assign(entry.id, &reader, now_ms).deliveries = 1;
    reader.active_ms = now_ms;
  }
}

void reply_source(Output& out, const ReadSource& source) {
  if (!out.resp3) out.array(2);
  out.bulk(source.name);
  if (!source.may_claim) return reply_entries(out, source.entries);
  out.array(source.entries.size());
  for (std::size_t i = 0; i < source.entries.size(); ++i) {
    reply_entry(out, source.entries[i], 2);
    out.integer(i < source.claims.size() ? source.claims[i].first : 0);
    out.integer(i < source.claims.size() ? source.claims[i].second : 0);
  }
}

// When a waiting CLAIM looks again: once the oldest pending entry, or any that is delivered from now on, is
// idle.
std::int64_t next_claim_ms(const ReadSources& sources, std::int64_t idle_ms, std::int64_t now_ms) {
  constexpr std::int64_t pause_ms_min = 100;  // Redis's timer runs as often.
  std::int64_t pause_ms = std::max(idle_ms, pause_ms_min);
  for (const ReadSource& source : sources) {
    for (const Unacknowledged& pending : source.group->by_time()) {
      if (!source.stream->log.find(pending.id)) continue;
      pause_ms = std::min(pause_ms, idle_ms - std::max<std::int64_t>(now_ms - pending.delivered_ms, 0));
      break;
    }
  }
  return now_ms + std::min(pause_ms, integer_max - now_ms);
}

// "$" keeps the meaning that it had when the wait began.
Command command_to_repeat(const HandlerCall& call, const ReadRequest& options, const ReadSources& sources) {
  std::vector<std::string> words(call.args.begin(), call.args.end());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::string& id = words[options.keys_at + options.key_count + i];
    if (id == "$") id = id_text(sources[i].after);
  }
  if (options.count_at != 0 && call.keys.store.has(Bug::woken_reader_forgets_count))
    words[options.count_at] = "0";
  if (options.noack_at != 0 && call.keys.store.has(Bug::woken_reader_forgets_noack))
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(options.noack_at));
  return Command(words);
}

void wait_for_entries(const HandlerCall& call, const ReadRequest& options, const ReadSources& sources) {
  WaitRequest& request = call.wait->emplace();
  request.keys = call.args.subspan(options.keys_at, options.key_count);
  request.kind = Kind::stream;
  request.needs_keys = options.group_at != 0;
  if (*options.block_ms > 0) request.deadline_ms = call.keys.now_ms() + *options.block_ms;
  if (options.claim_idle_ms)
    request.retry_ms = next_claim_ms(sources, *options.claim_idle_ms, call.keys.now_ms());
  request.rewritten = command_to_repeat(call, options, sources);
}

// The planted bug entry-delivered-twice: while others run, the group stands where it did before the read.
void move_group_on_late(const HandlerCall& call, const ReadRequest& options, const ReadSource& source) {
  if (source.after != greatest_id || source.entries.size() == source.claims.size()) return;
  const EntryId reached =
      std::exchange(source.group->last_delivered, *source.entries[source.claims.size()].id.previous());
  call.keys.let_others_in();
  const KeyHandle key = call.keys.open(source.name);
  if (!key.exists() || key.holds_other_than(Kind::stream)) return;
  if (ReaderGroup* group = key.as<LogStream>()->find_group(call.args[options.group_at]))
    group->last_delivered = std::max(group->last_delivered, reached);
}

template <bool in_group>
void xread(const HandlerCall& call) {
  const auto options = read_options(call, in_group);
  if (!options) return;
  ReadSources sources;
  for (std::size_t i = 0; i < options->key_count; ++i) {
    if (!open_source(call, *options, options->keys_at + i, sources.emplace_back())) return;
  }
  std::size_t answering = 0;
  bool may_claim = options->claim_idle_ms.has_value();
  for (ReadSource& source : sources) {
    if (in_group) {
      // As in Redis, a read of history switches CLAIM off for the streams after it too.
      source.may_claim = may_claim = may_claim && source.after == greatest_id;
      read_in_group(call, *options, source);
    } else if (source.stream != nullptr) {
      source.entries = entries_after(*source.stream, source.after, options->count);
    }
    source.answers = source.answers || !source.entries.empty();
    answering += source.answers ? 1 : 0;
  }
  const bool may_wait = options->block_ms && call.wait != nullptr;
  if (answering == 0) return may_wait ? wait_for_entries(call, *options, sources) : call.out.null_array();
  call.out.resp3 ? call.out.map(answering) : call.out.array(answering);
  for (const ReadSource& source : sources) {
    if (source.answers) reply_source(call.out, source);
  }
  if (in_group && call.keys.store.has(Bug::entry_delivered_twice) && call.wait != nullptr && !may_wait)
    move_group_on_late(call, *options, sources.front());
}

}  // namespace

Bindings stream_read_commands() { return {{"XREAD", xread<false>}, {"XREADGROUP", xread<true>}}; }

}  // namespace redlin::impl
