// XGROUP, XACK and XNACK. Nothing that happens to a group trips a watcher.
#include "model/commands/streams.h"

namespace redlin::model {
namespace {

struct GroupOptions {
  bool makes_stream = false;
  std::optional<std::int64_t> entries_read;
};

std::optional<GroupOptions> parse_group_options(Context& context, Args args, bool may_make_stream) {
  GroupOptions given;
  for (OptionReader options(args, 5); !options.done();) {
    if (may_make_stream && options.take_flag({{"MKSTREAM", &given.makes_stream}})) continue;
    const auto read = options.take("ENTRIESREAD", 1) ? parse_integer(options.next()) : std::nullopt;
    if (!read || *read < -1 || !context.holds(quirk::streams_count_entries)) return std::nullopt;
    given.entries_read = *read >= 0 ? read : std::nullopt;
  }
  return given;
}

EntryCount entries_read_as_given(Context& context, const StreamState& state, const GroupOptions& given) {
  const bool is_capped =
      given.entries_read > state.entries_added && context.holds(quirk::entries_read_is_capped);
  return {is_capped ? state.entries_added : given.entries_read};
}

// A missing key gets another error from XGROUP than from other commands.
std::optional<Reply> refuse_xgroup(const OpenStream* stream, std::string_view group) {
  return stream != nullptr && !stream->exists ? errors::no_such_key : refuse_missing_group(stream, group);
}

Reply xgroup_create(StreamCall& call, Args args) {
  constexpr std::size_t words_max = 8;
  const auto given = parse_group_options(call.context, args, true);
  if (!given) return errors::syntax;
  OpenStream* stream = call.open(args[2]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->exists && !given->makes_stream) return errors::no_such_key;
  const auto id = parse_id(args[4]);
  if (args.size() > words_max || (!id && args[4] != "$")) return errors::syntax;
  StreamState& state = stream->state;
  if (state.groups.contains(args[3])) return ErrorText{"BUSYGROUP Consumer Group name already exists"};
  if (!stream->exists) stream->touch();
  state.groups.put({.name = std::string(args[3]),
                    .last_delivered = id ? IdRef{*id} : state.last_id,
                    .entries_read = entries_read_as_given(call.context, state, *given)});
  return ok();
}

Reply xgroup_setid(StreamCall& call, Args args) {
  constexpr std::size_t words_max = 7;
  const auto given = parse_group_options(call.context, args, false);
  if (!given) return errors::syntax;
  OpenStream* stream = call.open(args[2]);
  if (auto error = refuse_xgroup(stream, args[3])) return *error;
  const auto id = parse_id_or_extreme(args[4]);
  if (args.size() > words_max || (!id && args[4] != "$")) return errors::syntax;
  OpenGroup group(call, *stream, args[3]);
  group.state.last_delivered = id ? IdRef{*id} : stream->state.last_id;
  group.state.entries_read = entries_read_as_given(call.context, stream->state, *given);
  stream->state.wakes_nobody = true;
  return ok();
}

Reply xgroup_destroy(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[2]);
  if (stream == nullptr) return errors::wrong_type;
  return stream->exists ? flag_reply(stream->state.groups.erase(args[3])) : errors::no_such_key;
}

Reply xgroup_createconsumer(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[2]);
  if (auto error = refuse_xgroup(stream, args[3])) return *error;
  ConsumerGroup possible = *stream->state.groups.find(args[3]);
  if (std::ranges::count(waiting_consumers(call, args[2], args[3]), args[4]) > 0)
    allow_for_retries(call, possible, args[4]);
  if (possible.consumers.contains(args[4])) return Integer{0};
  OpenGroup(call, *stream, args[3]).note_served(args[4]);
  return Integer{1};
}

Reply xgroup_delconsumer(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[2]);
  if (auto error = refuse_xgroup(stream, args[3])) return *error;
  OpenGroup group(call, *stream, args[3]);
  const StreamConsumer* consumer = group.state.consumers.find(args[4]);
  const std::size_t count = consumer != nullptr ? consumer->pending : 0;
  for (std::size_t at = group.state.pending.size(), left = count; left > 0;) {
    if (group.state.pending[--at].owner != args[4]) continue;
    group.state.pending.erase(at);
    --left;
  }
  group.state.consumers.erase(args[4]);
  return count_reply(count);
}

Reply xack(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->state.groups.contains(args[2])) return Integer{0};
  const auto ids = parse_ids(args.subspan(3));
  if (!ids) return errors::bad_id;
  OpenGroup group(call, *stream, args[2]);
  return Integer{std::ranges::count_if(*ids, [&](IdRef id) { return group.acknowledge(id); })};
}

// A released entry stays pending with no owner, as if it had been delivered at Unix time zero.
Reply xnack(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[1]);
  if (auto error = refuse_missing_group(stream, args[2])) return *error;
  OptionReader options(args, 3);
  bool is_silent = false;
  bool is_failure = false;
  bool is_fatal = false;
  if (!options.take_flag({{"SILENT", &is_silent}, {"FAIL", &is_failure}, {"FATAL", &is_fatal}}))
    return errors::syntax;
  bool forces = false;
  std::optional<std::size_t> retries;
  std::optional<Args> texts;
  while (!options.done()) {
    if (options.take("RETRYCOUNT", 1)) {
      retries = parse_count(options.next());
      if (!retries) return errors::not_an_integer;
    } else if (!options.take_flag({{"FORCE", &forces}})) {
      texts = options.take("IDS", 1) ? take_counted_ids(options) : std::nullopt;
      if (!texts) break;
    }
  }
  const auto ids = texts ? parse_ids(*texts) : std::nullopt;
  if (!ids) return errors::syntax;

  OpenGroup group(call, *stream, args[2]);
  return Integer{std::ranges::count_if(*ids, [&](IdRef id) {
    const auto index = stream->index_in(group.state.pending, id);
    if (!index && !(forces && stream->find(id))) return false;
    std::int64_t deliveries = index ? group.state.pending[*index].deliveries : 0;
    if (is_silent) deliveries = std::max<std::int64_t>(deliveries - 1, 0);
    deliveries = static_cast<std::int64_t>(retries.value_or(is_fatal ? INT64_MAX : deliveries));
    group.deliver({.id = id, .deliveries = deliveries},
                  DeliveryTime{exactly(0) - call.context.clock.epoch(), 0});
    return true;
  })};
}

}  // namespace

std::optional<Reply> refuse_missing_group(const OpenStream* stream, std::string_view group) {
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->state.groups.contains(group)) return errors::no_such_group;
  return std::nullopt;
}

Definitions stream_group_commands() {
  return {
      {"XGROUP CREATE", on_streams<xgroup_create>},
      {"XGROUP SETID", on_streams<xgroup_setid>},
      {"XGROUP DESTROY", on_streams<xgroup_destroy>},
      {"XGROUP CREATECONSUMER", on_streams<xgroup_createconsumer>},
      {"XGROUP DELCONSUMER", on_streams<xgroup_delconsumer>},
      {"XACK", on_streams<xack>},
      {"XNACK", on_streams<xnack>},
  };
}

}  // namespace redlin::model
