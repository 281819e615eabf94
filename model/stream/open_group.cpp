#include "model/stream/open_group.h"

#include "model/stream/quirks.h"

namespace redlin::model {
namespace {

Tristate counts_attempts(const StreamCall& call) {
  return call.context.dialect.holds_on(quirk::attempts_count_as_seen.holding);
}

// The consumer was seen either when its state says, or now.
void may_be_seen(const StreamCall& call, ConsumerGroup& group, StreamConsumer consumer) {
  consumer.seen.latest_ms = std::max(consumer.seen.latest_ms, call.now().latest_ms);
  group.consumers.put(std::move(consumer));
}

}  // namespace

void OpenGroup::note_attempt(std::string_view consumer) {
  const StreamConsumer* known = state.consumers.find(consumer);
  if (known != nullptr && counts_attempts(*call_) == Tristate::either)
    return may_be_seen(*call_, state, *known);
  if (call_->context.holds(quirk::attempts_count_as_seen)) note_served(consumer);
}

void OpenGroup::note_served(std::string_view consumer) {
  const StreamConsumer* known = state.consumers.find(consumer);
  StreamConsumer seen = known != nullptr ? *known : StreamConsumer{.name = std::string(consumer)};
  seen.seen = call_->now();
  state.consumers.put(std::move(seen));
}

void OpenGroup::note_active(std::string_view consumer) {
  if (counts_attempts(*call_) == Tristate::no) return;
  StreamConsumer active = *state.consumers.find(consumer);
  active.active = call_->now();
  state.consumers.put(std::move(active));
}

void OpenGroup::deliver(PendingEntry entry, std::optional<DeliveryTime> time) {
  entry.delivered = time.value_or(DeliveryTime{call_->now()});
  if (call_->context.dialect.holds_on(quirk::xreadgroup_takes_claim.holding) != Tristate::no)
    entry.turn = ++state.turns;
  const std::size_t index = stream.count_below(state.pending, entry.id);
  const bool replaces = index < state.pending.size() && stream.is_equal(state.pending[index].id, entry.id);
  state.put_pending(index, std::move(entry), replaces);
}

bool OpenGroup::acknowledge(IdRef id) {
  const auto index = stream.index_in(state.pending, id);
  if (index) state.erase_pending(*index);
  return index.has_value();
}

bool OpenGroup::is_idle(const PendingEntry& entry, std::int64_t least_ms, ShownRows shown,
                        std::size_t rows_so_far) {
  call_->note_idle_limit(least_ms);
  const TimeWindow idle = call_->now() - entry.delivered.window;
  if (least_ms == 0 || !entry.owner || idle.earliest_ms >= least_ms) return true;
  if (idle.latest_ms < least_ms) return false;
  // Redis 6.2 shows a null for an entry that has left the stream.
  if (!shown || (rows_so_far < shown->size() && (*shown)[rows_so_far].is<Null>())) return call_->way(2) == 0;
  const auto next = rows_so_far < shown->size() ? id_of_row((*shown)[rows_so_far]) : std::nullopt;
  return next && stream.is_equal(entry.id, {*next});
}

void allow_for_retries(StreamCall& call, ConsumerGroup& group, std::string_view consumer) {
  if (counts_attempts(call) == Tristate::no) return;
  if (const StreamConsumer* known = group.consumers.find(consumer)) return may_be_seen(call, group, *known);
  // It came back at some time during the wait.
  if (call.way(2) == 1)
    group.consumers.put({.name = std::string(consumer), .seen = {0, call.now().latest_ms}});
}

std::vector<std::string_view> waiting_consumers(StreamCall& call, std::string_view key,
                                                std::string_view group) {
  const auto& ask = call.context.environment.waiting_consumers;
  return ask ? ask(key, group) : std::vector<std::string_view>();
}

}  // namespace redlin::model
