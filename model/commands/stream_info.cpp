// XINFO.
#include "model/commands/streams.h"
#include "model/stream/group_progress.h"

namespace redlin::model {
namespace {

class NamedValues {
 public:
  NamedValues& add(std::string_view name, Reply value) {
    items_.push_back(bulk(name));
    items_.push_back(std::move(value));
    return *this;
  }
  Reply take() { return {ReplyType::map, std::move(items_)}; }

 private:
  Array items_;
};

class StreamDescriber {
 public:
  StreamDescriber(StreamCall& call, OpenStream& stream)
      : call_(call), stream_(stream), state_(stream.state) {}

  Reply summary() {
    NamedValues info = counts();
    const bool is_empty = stream_.surely_trimmed() == stream_.end();
    info.add("groups", count_reply(state_.groups.size()));
    info.add("first-entry", is_empty ? null_string : call_.entry(stream_, stream_.surely_trimmed()));
    return info.add("last-entry", is_empty ? null_string : call_.entry(stream_, stream_.end() - 1)).take();
  }

  // Each list has at most `count` items.
  Reply in_full(std::size_t count) {
    NamedValues info = counts();
    Array entries;
    for (std::size_t at = stream_.surely_trimmed(); at < stream_.end() && entries.size() < count; ++at)
      entries.push_back(call_.entry(stream_, at));
    Array groups;
    for (const ConsumerGroup& group : state_.groups.in_order().items())
      groups.push_back(group_in_full(as_seen(group), count));
    return info.add("entries", std::move(entries)).add("groups", std::move(groups)).take();
  }

  Reply groups() {
    Array rows;
    for (const ConsumerGroup& group : state_.groups.in_order().items()) {
      NamedValues info;
      info.add("name", bulk(group.name)).add("consumers", count_reply(as_seen(group).consumers.size()));
      info.add("pending", count_reply(group.pending.size()));
      add_progress(info, group);
      rows.push_back(info.take());
    }
    return rows;
  }

  Reply consumers(const ConsumerGroup& group) {
    Array rows;
    for (const StreamConsumer& consumer : as_seen(group).consumers.in_order().items()) {
      NamedValues info;
      info.add("name", bulk(consumer.name)).add("pending", count_reply(consumer.pending));
      info.add("idle", call_.idle_since(consumer.seen));
      if (call_.context.holds(quirk::attempts_count_as_seen)) info.add("inactive", activity(consumer, false));
      rows.push_back(info.take());
    }
    return rows;
  }

 private:
  ConsumerGroup as_seen(ConsumerGroup group) {
    for (const std::string_view consumer : waiting_consumers(call_, stream_.key, group.name))
      allow_for_retries(call_, group, consumer);
    return group;
  }

  Reply unix_time(TimeWindow time) { return call_.number(time + call_.context.clock.epoch()); }

  Reply activity(const StreamConsumer& consumer, bool as_date) {
    if (!consumer.active) return Integer{-1};
    return as_date ? unix_time(*consumer.active) : call_.idle_since(*consumer.active);
  }

  NamedValues counts() {
    const auto shown = call_.recorded_rows();
    const std::size_t length = stream_.length(shown && shown->size() > 1 ? &(*shown)[1] : nullptr);
    NamedValues info;
    info.add("length", count_reply(length));
    // How a server stores the entries is its own affair.
    info.add("radix-tree-keys", call_.number({length > 0 ? 1 : 0, INT64_MAX}));
    info.add("radix-tree-nodes", call_.number({0, INT64_MAX}));
    info.add("last-generated-id", call_.id(stream_, state_.last_id));
    if (call_.context.holds(quirk::streams_count_entries)) {
      info.add("max-deleted-entry-id", call_.id(stream_, state_.greatest_deleted));
      info.add("entries-added", Integer{state_.entries_added});
      info.add("recorded-first-entry-id",
               call_.id(stream_, length > 0 ? state_.entries[stream_.surely_trimmed()].id : IdRef()));
    }
    if (call_.context.holds(quirk::xadd_takes_producer)) add_producers(info);
    return info;
  }

  void add_producers(NamedValues& info) {
    const Idempotence& own = state_.idempotence;
    TimeWindow producers{0, std::ssize(own.producers)};
    TimeWindow messages;
    for (const StreamProducer& producer : own.producers.in_order().items()) {
      const auto all = producer.messages.items();
      const auto kept = all.end() - std::ranges::find_if_not(all, [&](const ProducedMessage& each) {
                          return may_be_forgotten(call_, state_, each);
                        });
      messages = messages + TimeWindow{kept, std::ssize(all)};
      if (kept > 0) ++producers.earliest_ms;
    }
    info.add("idmp-duration", Integer{own.duration_s}).add("idmp-maxsize", Integer{own.messages_max});
    info.add("pids-tracked", call_.number(producers)).add("iids-tracked", call_.number(messages));
    info.add("iids-added", Integer{own.added}).add("iids-duplicates", Integer{own.duplicates});
  }

  void add_progress(NamedValues& info, const ConsumerGroup& group) {
    info.add("last-delivered-id", call_.id(stream_, group.last_delivered));
    if (!call_.context.holds(quirk::streams_count_entries)) return;
    info.add("entries-read", call_.count(group.entries_read));
    info.add("lag", call_.count(lag_of(call_.context.dialect, stream_, group)));
  }

  // Of one consumer, or else of all, with their owners.
  Array pending_rows(std::span<const PendingEntry> pending, const StreamConsumer* consumer,
                     std::size_t count) {
    Array rows;
    for (const PendingEntry& entry : pending) {
      if (rows.size() == count) break;
      if (consumer != nullptr && entry.owner != consumer->name) continue;
      Array row{call_.id(stream_, entry.id)};
      if (consumer == nullptr) row.push_back(bulk(entry.owner.value_or("")));
      row.push_back(entry.delivered.unix_ms ? Integer{*entry.delivered.unix_ms}
                                            : unix_time(entry.delivered.window));
      row.emplace_back(Integer{entry.deliveries});
      rows.emplace_back(std::move(row));
    }
    return rows;
  }

  Reply group_in_full(const ConsumerGroup& group, std::size_t count) {
    const auto pending = group.pending.items();
    NamedValues info;
    add_progress(info.add("name", bulk(group.name)), group);
    info.add("pel-count", count_reply(pending.size()));
    if (call_.context.holds(quirk::xinfo_counts_released))
      info.add("nacked-count",
               Integer{std::ranges::count_if(pending, [](const PendingEntry& each) { return !each.owner; })});
    info.add("pending", pending_rows(pending, nullptr, count));
    Array consumers;
    for (const StreamConsumer& consumer : group.consumers.in_order().items()) {
      NamedValues own;
      own.add("name", bulk(consumer.name)).add("seen-time", unix_time(consumer.seen));
      if (call_.context.holds(quirk::attempts_count_as_seen))
        own.add("active-time", activity(consumer, true));
      own.add("pel-count", count_reply(consumer.pending))
          .add("pending", pending_rows(pending, &consumer, count));
      consumers.push_back(own.take());
    }
    return info.add("consumers", std::move(consumers)).take();
  }

  StreamCall& call_;
  OpenStream& stream_;
  const StreamState& state_;
};

Reply xinfo(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[2]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->exists) return errors::no_such_key;
  StreamDescriber describer(call, *stream);
  if (is_word(args[1], "GROUPS")) return describer.groups();
  if (is_word(args[1], "CONSUMERS")) {
    const ConsumerGroup* group = stream->state.groups.find(args[3]);
    return group != nullptr ? describer.consumers(*group) : errors::no_such_group;
  }
  OptionReader options(args, 3);
  if (options.done()) return describer.summary();
  constexpr std::int64_t default_count = 10;
  if (!options.take("FULL")) return errors::syntax;
  const auto count = options.take("COUNT", 1) ? parse_integer(options.next()) : default_count;
  if (!count || !options.done()) return errors::syntax;
  return describer.in_full(*count == 0 ? no_limit : *count < 0 ? default_count : *count);
}

}  // namespace

Definitions stream_info_commands() {
  return {
      {"XINFO STREAM", on_streams<xinfo>},
      {"XINFO GROUPS", on_streams<xinfo>},
      {"XINFO CONSUMERS", on_streams<xinfo>},
  };
}

}  // namespace redlin::model
