// Listing pending entries, and claiming those that have been idle for long enough.
#include <list>

#include "model/commands/streams.h"

namespace redlin::model {
namespace {

std::int64_t one_more(std::int64_t deliveries) { return checked_add(deliveries, 1).value_or(deliveries); }

Reply pending_summary(StreamCall& call, OpenStream& stream, const ConsumerGroup& group) {
  const auto& pending = group.pending;
  if (pending.empty()) return Array{Integer{0}, null_string, null_string, null_array};
  Array owners;
  for (const StreamConsumer& consumer : group.consumers.in_order().items()) {
    if (consumer.pending > 0)
      owners.emplace_back(Array{bulk(consumer.name), bulk(std::to_string(consumer.pending))});
  }
  return Array{count_reply(pending.size()), call.id(stream, pending[0].id),
               call.id(stream, pending[pending.size() - 1].id), std::move(owners)};
}

Reply xpending(StreamCall& call, Args args) {
  constexpr std::size_t words_max = 9;
  OptionReader options(args, 3);
  const bool is_summary = options.done();
  const auto idle_ms = options.take("IDLE", 1) ? parse_integer(options.next()) : 0;
  const Args rest = options.rest();
  if (!is_summary && (!idle_ms || rest.size() < 3 || args.size() > words_max)) return errors::syntax;
  const auto first = is_summary ? 0 : parse_range_start(rest[0]);
  const auto last = is_summary ? 0 : parse_range_end(rest[1]);
  const auto count = is_summary ? 0 : parse_integer(rest[2]);
  if (!idle_ms || !first || !last || !count) return errors::syntax;
  OpenStream* stream = call.open(args[1]);
  if (auto error = refuse_missing_group(stream, args[2])) return *error;
  OpenGroup group(call, *stream, args[2]);
  if (is_summary) return pending_summary(call, *stream, group.state);

  Array rows;
  const IndexSpan span = stream->span_of(group.state.pending, *first, *last);
  for (std::size_t at = span.begin; at < span.end && std::ssize(rows) < *count; ++at) {
    const PendingEntry& entry = group.state.pending[at];
    if ((rest.size() > 3 && entry.owner != rest[3]) ||
        !group.is_idle(entry, *idle_ms, call.recorded_rows(), rows.size()))
      continue;
    rows.emplace_back(Array{call.id(*stream, entry.id), bulk(entry.owner.value_or("")),
                            entry.owner ? call.idle_since(entry.delivered.window, *idle_ms) : Integer{-1},
                            Integer{entry.deliveries}});
  }
  return rows;
}

// What XCLAIM and XAUTOCLAIM do with each entry.
struct Claim {
  std::string_view consumer;
  bool only_ids = false;
  std::optional<DeliveryTime> time;
  std::int64_t deliveries = -1;  // Negative to count this delivery.

  // Gives the entry's row. `index` is its place in the stream.
  Reply take(StreamCall& call, OpenGroup& group, PendingEntry entry, std::optional<std::size_t> index) const {
    group.note_served(consumer);
    group.note_active(consumer);
    const IdRef id = entry.id;
    entry.owner = consumer;
    entry.deliveries = deliveries >= 0 ? deliveries
                       : only_ids      ? entry.deliveries
                                       : one_more(entry.deliveries);
    group.deliver(std::move(entry), time);
    if (only_ids) return call.id(group.stream, id);
    return index ? call.entry(group.stream, *index) : null_string;
  }
};

// XCLAIM's IDLE or TIME. A time before 1970 or in the future means now.
DeliveryTime backdated(const StreamCall& call, std::int64_t amount, bool is_date) {
  const TimeWindow now = call.now();
  const TimeWindow unix_now = call.unix_now();
  if (amount < 0 || amount > unix_now.latest_ms || (amount == 0 && !is_date)) return {now};
  const TimeWindow given = is_date ? exactly(amount) - call.context.clock.epoch() : now - exactly(amount);
  const bool may_be_now = amount > unix_now.earliest_ms;
  return {{std::min(given.earliest_ms, now.earliest_ms),
           may_be_now ? now.latest_ms : std::min(given.latest_ms, now.latest_ms)},
          is_date && !may_be_now ? std::optional(amount) : std::nullopt,
          true};
}

Reply xclaim(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[1]);
  if (auto error = refuse_missing_group(stream, args[2])) return *error;
  const auto idle_ms = parse_integer(args[4]);
  if (!idle_ms) return errors::not_an_integer;
  std::vector<IdRef> ids;
  OptionReader options(args, 5);
  while (!options.done() && parse_id(options.rest()[0]))
    ids.push_back({parse_id(options.next()).value_or(0)});
  Claim claim{args[3]};
  bool forces = false;
  std::optional<StreamId> last_id = 0;
  while (!options.done()) {
    if (options.take_flag({{"FORCE", &forces}, {"JUSTID", &claim.only_ids}})) continue;
    if (options.take("LASTID", 1)) {
      last_id = parse_id(options.next());
      if (!last_id) return errors::bad_id;
      continue;
    }
    const bool is_date = options.take("TIME", 1);
    const bool is_time = is_date || options.take("IDLE", 1);
    const auto amount =
        is_time || options.take("RETRYCOUNT", 1) ? parse_integer(options.next()) : std::nullopt;
    if (!amount) return errors::syntax;
    if (is_time) claim.time = backdated(call, *amount, is_date);
    if (!is_time) claim.deliveries = *amount;
  }

  OpenGroup group(call, *stream, args[2]);
  if (stream->is_less(group.state.last_delivered, {*last_id})) group.state.last_delivered = {*last_id};
  group.note_attempt(claim.consumer);
  Array rows;
  for (const IdRef id : ids) {
    const auto pending = stream->index_in(group.state.pending, id);
    const auto index = pending || forces ? stream->find(id) : std::nullopt;
    if (!pending) {
      if (index) rows.push_back(claim.take(call, group, {.id = id}, index));
    } else if (!index && call.context.holds(quirk::claim_drops_deleted)) {
      group.state.erase_pending(*pending);
    } else if (group.is_idle(group.state.pending[*pending], std::max<std::int64_t>(*idle_ms, 0),
                             call.recorded_rows(), rows.size())) {
      rows.push_back(claim.take(call, group, group.state.pending[*pending], index));
    }
  }
  return rows;
}

Reply xautoclaim(StreamCall& call, Args args) {
  constexpr std::size_t count_max = INT64_MAX / 16;
  constexpr std::size_t attempts_per_entry = 10;
  const auto idle_ms = parse_integer(args[4]);
  const auto first = parse_range_start(args[5]);
  if (!idle_ms || !first) return errors::syntax;
  Claim claim{args[3]};
  std::size_t count = 100;
  for (OptionReader options(args, 6); !options.done();) {
    if (options.take_flag({{"JUSTID", &claim.only_ids}})) continue;
    count = options.take("COUNT", 1) ? parse_count(options.next()).value_or(0) : 0;
    if (count == 0 || count > count_max) return errors::syntax;
  }
  OpenStream* stream = call.open(args[1]);
  if (auto error = refuse_missing_group(stream, args[2])) return *error;
  // The server sets aside memory for that many IDs, and may fail to.
  constexpr std::size_t surely_affordable = std::size_t{1} << 26U;
  if (count > surely_affordable && call.context.choose.fails_with(errors::syntax)) return errors::syntax;

  OpenGroup group(call, *stream, args[2]);
  group.note_attempt(claim.consumer);
  const bool drops_deleted = call.context.holds(quirk::claim_drops_deleted);
  const auto& pending = group.state.pending;
  Array rows;
  Array dropped;
  std::size_t at = stream->count_below(pending, {*first});
  for (auto attempts = count * attempts_per_entry;
       attempts > 0 && rows.size() + dropped.size() < count && at < pending.size(); --attempts) {
    const PendingEntry entry = pending[at];
    const auto index = stream->find(entry.id);
    if (!index && drops_deleted) {
      dropped.push_back(call.id(*stream, entry.id));
      group.state.erase_pending(at);
      continue;
    }
    if (group.is_idle(entry, std::max<std::int64_t>(*idle_ms, 0), call.recorded_rows({1}), rows.size()))
      rows.push_back(claim.take(call, group, entry, index));
    ++at;
  }
  Array reply{call.id(*stream, at < pending.size() ? pending[at].id : IdRef()), std::move(rows)};
  if (drops_deleted) reply.emplace_back(std::move(dropped));
  return reply;
}

// Released entries come first, and then the others by their time of delivery.
bool is_surely_claimed_before(const PendingEntry& left, const PendingEntry& right) {
  if (left.owner.has_value() != right.owner.has_value()) return !left.owner;
  if (!left.delivered.is_backdated && !right.delivered.is_backdated) return left.turn < right.turn;
  if (left.delivered.unix_ms && right.delivered.unix_ms)
    return std::pair(left.delivered.unix_ms, left.turn) < std::pair(right.delivered.unix_ms, right.turn);
  return std::pair(left.delivered.window.latest_ms, left.turn) <
         std::pair(right.delivered.window.earliest_ms, right.turn);
}

// The entry to claim next. `waiting` is in the order of turns, which is the right one unless some are
// backdated.
auto next_to_claim(StreamCall& call, OpenStream& stream, std::list<PendingEntry>& waiting,
                   const Reply* shown) {
  std::vector<std::list<PendingEntry>::iterator> possible;
  bool has_plain = false;
  for (auto each = waiting.begin(); each != waiting.end(); ++each) {
    if (each->delivered.is_backdated || !std::exchange(has_plain, true)) possible.push_back(each);
  }
  auto first = possible;
  std::erase_if(first, [&](auto each) {
    return std::ranges::any_of(possible, [&](auto other) { return is_surely_claimed_before(*other, *each); });
  });
  if (shown == nullptr) return first[call.way(first.size())];
  const IdRef id{id_of_row(*shown).value_or(0)};
  const auto found = std::ranges::find_if(first, [&](auto each) { return stream.is_equal(each->id, id); });
  return found != first.end() ? *found : first.front();
}

}  // namespace

Array claim_longest_idle(StreamCall& call, OpenGroup& group, std::string_view consumer, std::int64_t idle_ms,
                         std::size_t count, ShownRows shown) {
  call.note_idle_limit(idle_ms);
  std::list<PendingEntry> waiting;
  for (PendingEntry& entry : group.state.pending.items()) {
    if ((call.now() - entry.delivered.window).latest_ms >= idle_ms) waiting.push_back(std::move(entry));
  }
  waiting.sort([](const PendingEntry& left, const PendingEntry& right) {
    return std::pair(left.owner.has_value(), left.turn) < std::pair(right.owner.has_value(), right.turn);
  });
  Array rows;
  while (!waiting.empty() && rows.size() < count) {
    const Reply* row = shown && rows.size() < shown->size() ? &(*shown)[rows.size()] : nullptr;
    const auto next = next_to_claim(call, group.stream, waiting, row);
    PendingEntry entry = std::move(*next);
    waiting.erase(next);
    const auto index = group.stream.find(entry.id);
    if (!index || !group.is_idle(entry, idle_ms, shown, rows.size())) continue;
    Reply claimed = Claim{consumer}.take(call, group, entry, index);
    std::get<Array>(claimed).push_back(call.idle_since(entry.delivered.window, idle_ms));
    std::get<Array>(claimed).emplace_back(Integer{entry.deliveries});
    rows.push_back(std::move(claimed));
  }
  return rows;
}

Definitions stream_claim_commands() {
  return {
      {"XPENDING", on_streams<xpending>},
      {"XCLAIM", on_streams<xclaim>},
      {"XAUTOCLAIM", on_streams<xautoclaim>},
  };
}

}  // namespace redlin::model
