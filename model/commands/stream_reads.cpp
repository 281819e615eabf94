// XREAD and XREADGROUP, when they are sent and when they are woken.
#include <cstring>

#include "model/commands/streams.h"
#include "model/stream/group_progress.h"

namespace redlin::model {
namespace {

struct ReadOptions {
  std::optional<std::string_view> group;
  std::string_view consumer;
  std::size_t count = no_limit;
  bool blocks = false;
  bool skips_pending = false;
  std::optional<std::int64_t> claim_idle_ms;
  Args keys;
  Args ids;
};

bool allows_block(StreamCall& call, std::string_view timeout) {
  const auto ms = parse_integer(timeout).value_or(-1);
  if (ms < 0 || (call.context.caller == Caller::script && !call.context.holds(quirk::scripts_take_block)))
    return false;
  return checked_add(ms, call.unix_now().earliest_ms) || !call.context.holds(quirk::block_checks_overflow);
}

std::optional<ReadOptions> parse_read(StreamCall& call, Args args, bool has_group) {
  ReadOptions read;
  OptionReader options(args, 1);
  while (!options.take("STREAMS", 1)) {
    if (options.take("BLOCK", 1)) {
      read.blocks = true;
      if (!allows_block(call, options.next())) return std::nullopt;
    } else if (options.take("COUNT", 1)) {
      const auto count = parse_integer(options.next());
      if (!count) return std::nullopt;
      read.count = *count > 0 ? *count : no_limit;
    } else if (has_group && options.take("GROUP", 2)) {
      read.group = options.next();
      read.consumer = options.next();
    } else if (has_group && options.take("CLAIM", 1)) {
      read.claim_idle_ms = parse_integer(options.next());
      if (read.claim_idle_ms.value_or(-1) < 0 || !call.context.holds(quirk::xreadgroup_takes_claim))
        return std::nullopt;
    } else if (!has_group || !options.take_flag({{"NOACK", &read.skips_pending}})) {
      return std::nullopt;
    }
  }
  const Args rest = options.rest();
  if (rest.size() % 2 != 0 || has_group != read.group.has_value()) return std::nullopt;
  read.keys = rest.first(rest.size() / 2);
  read.ids = rest.last(rest.size() / 2);
  return read;
}

// What `$` meant when a read began to wait. The wait's note holds one for each key.
struct DollarMeaning {
  IdBounds bounds;
  std::uint64_t number = 0;
  std::uint64_t origin = 0;
};

class StreamReader {
 public:
  StreamReader(StreamCall& call, const ReadOptions& read)
      : call_(call),
        context_(call.context),
        read_(read),
        group_(read.group.value_or("")),
        is_woken_(context_.caller == Caller::woken_client) {}

  // A woken read of an older release looks only at the key that woke it.
  Reply run() {
    if (!is_woken_) return read_all();
    std::vector<std::size_t> ready;
    for (std::size_t at = 0; at < read_.keys.size(); ++at) {
      if (is_ready(at)) ready.push_back(at);
    }
    if (ready.empty() && !context_.choose.times_out()) return null_array;
    Reply reply = null_array;
    if (!ready.empty())
      reply = context_.holds(context_.dialect.wakes_in_key_order) ? read_all()
                                                                  : read_one(ready[call_.way(ready.size())]);
    if (read_.group && !reply.is<Array>()) end_wait_unserved();
    return reply;
  }

 private:
  Reply read_all() {
    for (std::size_t at = 0; at < read_.keys.size(); ++at) {
      if (auto error = refusal_at(at)) return *error;
    }
    for (std::size_t at = 0; at < read_.keys.size(); ++at) {
      if (auto rows = rows_at(at, read_.count)) add_to_reply(at, std::move(*rows));
    }
    if (!served_.empty()) return {ReplyType::keyed, std::move(served_)};
    if (read_.blocks && context_.caller == Caller::client) note_dollars();
    return null_array;
  }

  Reply read_one(std::size_t at) {
    constexpr std::size_t default_count = 1000;
    const OpenStream* stream = call_.open(read_.keys[at]);
    if (stream == nullptr || !stream->exists) return ErrorText{"UNBLOCKED the stream key no longer exists"};
    if (auto error = refusal_at(at)) return *error;
    if (read_.group) OpenGroup(call_, *call_.open(read_.keys[at]), group_).note_served(read_.consumer);
    add_to_reply(at, rows_at(at, read_.count == no_limit ? default_count : read_.count).value_or(Array()));
    return {ReplyType::keyed, std::move(served_)};
  }

  std::optional<Reply> refusal_at(std::size_t at) {
    const OpenStream* stream = call_.open(read_.keys[at]);
    if (stream == nullptr) return errors::wrong_type;
    if (read_.group && !stream->state.groups.contains(group_)) return errors::no_such_group;
    const std::string_view id = read_.ids[at];
    const bool is_special =
        read_.group ? id == ">" : id == "$" || (id == "+" && context_.holds(quirk::xread_takes_plus));
    if (!is_special && !parse_id(id)) return errors::bad_id;
    return std::nullopt;
  }

  // Whether this key ends the wait. Some states do so only if the server happens to look, which the recorded
  // reply tells.
  bool is_ready(std::size_t at) {
    const bool has_ended = call_.recorded() != nullptr && !context_.choose.times_out();
    OpenStream* stream = call_.open(read_.keys[at]);
    if (stream == nullptr || !stream->exists) {
      // A key that has expired wakes its readers only once the server removes it.
      return read_.group &&
             !(context_.choose.times_out() && context_.keys.key_state(read_.keys[at]).lingers) &&
             context_.holds(quirk::removal_wakes_group);
    }
    if (read_.group && !stream->state.groups.contains(group_)) return true;
    // An older release also answers, with no entries, if the new ones are gone again.
    if (has_ended)
      return context_.holds(context_.dialect.wakes_in_key_order) ||
             stream->is_less(start_of(at), stream->state.last_id);
    if (read_.group && stream->state.wakes_nobody) return has_idle_entry(*stream);
    return (first_new(at) < stream->end() && stream->has_entries()) || has_idle_entry(*stream);
  }

  // A server looks for these only now and then, so a read may time out beside one.
  bool has_idle_entry(OpenStream& stream) {
    if (!read_.claim_idle_ms || context_.choose.times_out()) return false;
    return std::ranges::any_of(
        stream.state.groups.find(group_)->pending.items(), [&](const PendingEntry& entry) {
          return (call_.now() - entry.delivered.window).latest_ms >= *read_.claim_idle_ms &&
                 stream.find(entry.id);
        });
  }

  void end_wait_unserved() {
    for (const std::string_view key : read_.keys) {
      OpenStream* stream = call_.open(key);
      if (refuse_missing_group(stream, group_)) continue;
      OpenGroup group(call_, *stream, group_);
      allow_for_retries(call_, group.state, read_.consumer);
    }
  }

  // The ID after which entries are new. Not for `+`.
  IdRef start_of(std::size_t at) {
    OpenStream& stream = *call_.open(read_.keys[at]);
    if (read_.group) return stream.state.groups.find(group_)->last_delivered;
    if (read_.ids[at] != "$") return {parse_id(read_.ids[at]).value_or(0)};
    const std::string* note = context_.environment.wait_note;
    if (!is_woken_ || note == nullptr || note->empty()) return stream.state.last_id;
    DollarMeaning dollar;
    std::memcpy(&dollar, &(*note)[at * sizeof(dollar)], sizeof(dollar));
    if (dollar.bounds.is_exact()) return {dollar.bounds.least};
    const UnseenIds& unseen = stream.state.unseen;
    if (dollar.origin == unseen.origin() && dollar.number <= unseen.size()) return {.number = dollar.number};
    context_.choices.note_sampled(
        "it waited after an ID that no reply has shown, and the stream was replaced");
    return {call_.way(2) == 0 ? dollar.bounds.least : dollar.bounds.most};
  }

  void note_dollars() {
    std::string* note = context_.environment.wait_note;
    if (note == nullptr || std::ranges::count(read_.ids, "$") == 0) return;
    note->resize(read_.keys.size() * sizeof(DollarMeaning));
    for (std::size_t at = 0; at < read_.keys.size(); ++at) {
      const StreamState& state = call_.open(read_.keys[at])->state;
      DollarMeaning dollar{state.unseen.bounds(state.last_id)};
      if (!dollar.bounds.is_exact()) dollar = {dollar.bounds, state.last_id.number, state.unseen.origin()};
      std::memcpy(&(*note)[at * sizeof(dollar)], &dollar, sizeof(dollar));
    }
  }

  // The index of the first entry that is new to this read.
  std::size_t first_new(std::size_t at) {
    OpenStream& stream = *call_.open(read_.keys[at]);
    if (read_.ids[at] != "+") return stream.count_up_to(stream.state.entries, start_of(at));
    if (stream.end() == 0) return 0;
    const bool is_last_added =
        stream.is_equal(stream.state.entries[stream.end() - 1].id, stream.state.last_id);
    return stream.end() - (is_last_added || context_.holds(quirk::plus_skips_deleted) ? 1 : 0);
  }

  // None if the key is left out of the reply.
  std::optional<Array> rows_at(std::size_t at, std::size_t count) {
    OpenStream& stream = *call_.open(read_.keys[at]);
    Array rows;
    if (!read_.group) {
      const IndexSpan span = stream.listed({first_new(at), stream.end()}, count, false, shown_for(at));
      for (std::size_t index = span.begin; index < span.end; ++index)
        rows.push_back(call_.entry(stream, index));
    } else {
      OpenGroup group(call_, stream, group_);
      const StreamId after = parse_id(read_.ids[at]).value_or(stream_id_max);
      if (after != stream_id_max) return read_history(group, after, count);
      rows = read_new(group, count, shown_for(at));
      if (rows.empty()) group.note_attempt(read_.consumer);
    }
    return rows.empty() ? std::nullopt : std::optional(std::move(rows));
  }

  Array read_new(OpenGroup& group, std::size_t count, ShownRows shown) {
    OpenStream& stream = group.stream;
    Array rows;
    if (read_.claim_idle_ms)
      rows = claim_longest_idle(call_, group, read_.consumer, *read_.claim_idle_ms, count, shown);
    if (rows.size() == count) return rows;
    if (shown) shown = shown->subspan(std::min(rows.size(), shown->size()));
    const std::size_t first = stream.count_up_to(stream.state.entries, group.state.last_delivered);
    const IndexSpan span = stream.listed({first, stream.end()}, count - rows.size(), false, shown);
    if (span.size() == 0) return rows;
    group.note_served(read_.consumer);
    if (!read_.skips_pending) group.note_active(read_.consumer);
    for (std::size_t index = span.begin; index < span.end; ++index) {
      const IdRef id = stream.state.entries[index].id;
      group.state.entries_read = entries_read_after(context_.dialect, stream, group.state, id);
      group.state.last_delivered = id;
      if (!read_.skips_pending) group.deliver({.id = id, .owner = std::string(read_.consumer)});
      auto& row = std::get<Array>(rows.emplace_back(call_.entry(stream, index)));
      // Its idle time, and its earlier deliveries.
      if (read_.claim_idle_ms) row.insert(row.end(), 2, Integer{0});
    }
    return rows;
  }

  // The consumer's own pending entries. Each that the stream still holds is delivered again.
  Array read_history(OpenGroup& group, StreamId after, std::size_t count) {
    group.note_served(read_.consumer);
    count = std::min(count, group.state.consumers.find(read_.consumer)->pending);
    const auto& pending = group.state.pending;
    Array rows;
    for (std::size_t at = group.stream.count_up_to(pending, {after});
         at < pending.size() && rows.size() < count; ++at) {
      if (pending[at].owner != read_.consumer) continue;
      PendingEntry entry = pending[at];
      const auto index = group.stream.find(entry.id);
      rows.push_back(index ? call_.entry(group.stream, *index)
                           : Array{call_.id(group.stream, entry.id), null_array});
      if (!index) continue;
      entry.deliveries = checked_add(entry.deliveries, 1).value_or(entry.deliveries);
      group.deliver(std::move(entry));
    }
    return rows;
  }

  // The recorded rows of this key, if it is the next in the reply. RESP2 has pairs where RESP3 has a map.
  [[nodiscard]] ShownRows shown_for(std::size_t at) const {
    const std::size_t next = served_.size();
    const bool is_map = call_.recorded() != nullptr && call_.recorded()->type == ReplyType::map;
    const ShownRows outer = is_map ? call_.recorded_rows() : call_.recorded_rows({next / 2});
    if (!outer) return std::nullopt;
    const std::size_t name_at = is_map ? next : 0;
    if (name_at >= outer->size() || (*outer)[name_at] != bulk(read_.keys[at]))
      return std::span<const Reply>();
    // The rows may be those of a later mention of the same key.
    if (std::ranges::count(read_.keys.subspan(at + 1), read_.keys[at]) > 0) return std::nullopt;
    return is_map ? call_.recorded_rows({next + 1}) : call_.recorded_rows({next / 2, 1});
  }

  void add_to_reply(std::size_t at, Array rows) {
    served_.push_back(bulk(read_.keys[at]));
    served_.emplace_back(std::move(rows));
  }

  StreamCall& call_;
  Context& context_;
  const ReadOptions& read_;
  std::string_view group_;
  bool is_woken_;
  Array served_;  // Each key, and then its rows.
};

template <bool HasGroup>
Reply xread(StreamCall& call, Args args) {
  const auto read = parse_read(call, args, HasGroup);
  return read ? StreamReader(call, *read).run() : errors::syntax;
}

}  // namespace

Definitions stream_read_commands() {
  return {
      {"XREAD", on_streams<xread<false>>},
      {"XREADGROUP", on_streams<xread<true>>},
  };
}

}  // namespace redlin::model
