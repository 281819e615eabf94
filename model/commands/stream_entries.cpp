// Adding, listing and removing the entries of a stream.
#include "model/commands/streams.h"
#include "model/stream/trimming.h"

namespace redlin::model {
namespace {

constexpr ErrorText id_too_small{"ERR the ID is not greater than the stream's last"};

struct NewEntry {
  TrimOptions trim;
  bool needs_stream = false;
  std::optional<StreamId> id;  // None for `*`.
  bool lacks_sequence = false;
  std::optional<MessageName> name;
  Args fields;
};

std::optional<NewEntry> parse_new_entry(Context& context, Args args) {
  NewEntry entry;
  OptionReader options(args, 2);
  while (!options.done()) {
    if (entry.trim.take(context, options) || options.take_flag({{"NOMKSTREAM", &entry.needs_stream}}))
      continue;
    const bool is_named = options.take("IDMP", 2);
    if (!is_named && !options.take("IDMPAUTO", 1)) break;
    if (entry.name || !context.holds(quirk::xadd_takes_producer)) return std::nullopt;
    entry.name = {options.next(), std::string(is_named ? options.next() : "")};
    if (entry.name->producer.empty() || (is_named && entry.name->message.empty())) return std::nullopt;
  }
  if (!entry.trim.is_valid() || options.rest().size() < 3 || options.rest().size() % 2 == 0)
    return std::nullopt;
  std::string_view id = options.next();
  entry.fields = options.rest();
  if (entry.name && entry.name->message.empty()) entry.name->message = name_by_contents(entry.fields);
  if (id == "*") return entry;
  entry.lacks_sequence =
      id.ends_with("-*") && id.find('-') == id.size() - 2 && context.holds(quirk::streams_count_entries);
  entry.id = parse_id(entry.lacks_sequence ? id.substr(0, id.size() - 2) : id);
  if (!entry.id || entry.name || (entry.id == 0 && !entry.lacks_sequence)) return std::nullopt;
  return entry;
}

// It starts the clock's millisecond, unless the last ID has reached that. Then it is one more than the last.
IdRef generate_id(StreamCall& call, OpenStream& stream) {
  const IdBounds last = stream.state.unseen.bounds(stream.state.last_id);
  const TimeWindow now = call.unix_now();
  const auto from = [](std::int64_t ms, StreamId previous) {
    return std::max(stream_id(std::max<std::int64_t>(ms, 0), 0), previous + 1);
  };
  const IdBounds bounds{from(now.earliest_ms, last.least), from(now.latest_ms, last.most)};
  if (bounds.is_exact()) return {bounds.least};
  const auto shown =
      last.is_exact() && call.recorded() != nullptr ? id_of_row(*call.recorded()) : std::nullopt;
  if (shown && *shown >= bounds.least && *shown <= bounds.most &&
      (sequence_of(*shown) == 0 || *shown == last.least + 1))
    return {*shown};
  return stream.add_unseen(bounds);
}

// None if it would not be greater than the last.
std::optional<IdRef> next_id(StreamCall& call, OpenStream& stream, const NewEntry& entry) {
  const IdRef last = stream.state.last_id;
  if (!entry.id)
    return stream.is_less(last, {stream_id_max}) ? std::optional(generate_id(call, stream)) : std::nullopt;
  if (stream.is_less(last, {*entry.id})) return IdRef{*entry.id};
  if (!entry.lacks_sequence || !stream.is_less(last, {*entry.id + sequence_max})) return std::nullopt;
  const IdBounds bounds = stream.state.unseen.bounds(last);
  return bounds.is_exact() ? IdRef{bounds.least + 1} : stream.add_unseen({bounds.least + 1, bounds.most + 1});
}

Reply xadd(StreamCall& call, Args args) {
  const auto entry = parse_new_entry(call.context, args);
  if (!entry) return errors::syntax;
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->exists && entry->needs_stream) return null_string;
  StreamState& state = stream->state;
  if (const auto earlier = entry->name ? recall_message(call, *stream, *entry->name) : std::nullopt) {
    ++state.idempotence.duplicates;
    return call.id(*stream, *earlier);
  }
  const auto id = next_id(call, *stream, *entry);
  if (!id) return id_too_small;

  state.entries.push_back({*id, EntryFields(entry->fields)});
  state.last_id = *id;
  state.entries_added = checked_add(state.entries_added, 1).value_or(INT64_MIN);
  state.wakes_nobody = false;
  if (entry->name) remember_message(*stream, *entry->name, *id);
  trim_uncounted(call, *stream, entry->trim);
  stream->touch();
  return call.id(*stream, *id);
}

Reply xtrim(StreamCall& call, Args args) {
  TrimOptions trim;
  for (OptionReader options(args, 2); !options.done();) {
    if (!trim.take(call.context, options)) return errors::syntax;
  }
  if (!trim.is_valid() || !trim.trims()) return errors::syntax;
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  const std::size_t removed = trim_counted(call, *stream, trim);
  if (removed > 0) stream->touch();
  return count_reply(removed);
}

Reply xlen(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[1]);
  return stream == nullptr ? errors::wrong_type : count_reply(stream->length(call.recorded()));
}

template <bool Reversed>
Reply xrange(StreamCall& call, Args args) {
  const auto first = parse_range_start(args[Reversed ? 3 : 2]);
  const auto last = parse_range_end(args[Reversed ? 2 : 3]);
  if (!first || !last) return errors::bad_id;
  std::size_t count = no_limit;
  for (OptionReader options(args, 4); !options.done();) {
    const auto given = options.take("COUNT", 1) ? parse_integer(options.next()) : std::nullopt;
    if (!given) return errors::syntax;
    count = std::max<std::int64_t>(*given, 0);
  }
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (stream->exists && count == 0) return null_array;
  const IndexSpan span = stream->listed(stream->span_of(stream->state.entries, *first, *last), count,
                                        Reversed, call.recorded_rows());
  Array rows;
  for (std::size_t i = 0; i < span.size(); ++i)
    rows.push_back(call.entry(*stream, Reversed ? span.end - 1 - i : span.begin + i));
  return rows;
}

bool delete_entry(OpenStream& stream, IdRef id) {
  const auto index = stream.find(id);
  if (index) stream.remove(*index);
  return index.has_value();
}

Reply xdel(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->exists) return Integer{0};
  const auto ids = parse_ids(args.subspan(2));
  if (!ids) return errors::bad_id;
  return Integer{std::ranges::count_if(*ids, [&](IdRef id) { return delete_entry(*stream, id); })};
}

// XDELEX and XACKDEL. For each ID: 1 if it is deleted, 2 if a group still refers to it, and -1 if it is not
// there.
template <bool Acknowledges>
Reply delete_with_references(StreamCall& call, Args args) {
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  std::optional<References> references;
  std::optional<Args> texts;
  for (OptionReader options(args, Acknowledges ? 3 : 2); !options.done();) {
    if (take_references(options, references)) continue;
    texts = options.take("IDS", 1) ? take_counted_ids(options) : std::nullopt;
    if (!texts) break;
  }
  if (!texts) return errors::syntax;
  if (Acknowledges ? !stream->state.groups.contains(args[2]) : !stream->exists)
    return Array(texts->size(), Integer{-1});
  const auto ids = parse_ids(*texts);
  if (!ids) return errors::bad_id;

  const auto outcome = [&](IdRef id) {
    if (Acknowledges && !OpenGroup(call, *stream, args[2]).acknowledge(id)) return -1;
    if (references == References::respect && is_referenced(*stream, id)) return 2;
    if (references == References::drop) drop_references(call, *stream, id);
    return delete_entry(*stream, id) || Acknowledges ? 1 : -1;
  };
  Array outcomes;
  for (const IdRef id : *ids) outcomes.emplace_back(Integer{outcome(id)});
  return outcomes;
}

// It trips no watcher.
Reply xsetid(StreamCall& call, Args args) {
  const auto id = parse_id(args[2]);
  if (!id) return errors::bad_id;
  std::optional<std::size_t> added;
  std::optional<StreamId> deleted = 0;
  for (OptionReader options(args, 3); !options.done();) {
    if (!call.context.holds(quirk::streams_count_entries)) return errors::wrong_count;
    if (options.take("ENTRIESADDED", 1)) {
      added = parse_count(options.next());
      if (!added) return errors::not_an_integer;
    } else {
      deleted = options.take("MAXDELETEDID", 1) ? parse_id(options.next()) : std::nullopt;
      if (!deleted || *deleted > *id) return errors::syntax;
    }
  }
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->exists) return errors::no_such_key;
  StreamState& state = stream->state;
  if (stream->is_less({*id}, state.greatest_deleted) && call.context.holds(quirk::xsetid_checks_deleted))
    return id_too_small;
  if (stream->end() > 0 && stream->is_less({*id}, state.entries[stream->end() - 1].id) &&
      stream->has_entries())
    return id_too_small;
  if (added && *added < stream->end() && stream->holds(stream->end() - *added - 1))
    return ErrorText{"ERR the stream holds more entries than that"};
  state.last_id = {*id};
  if (added) state.entries_added = static_cast<std::int64_t>(*added);
  if (*deleted != 0) state.greatest_deleted = {*deleted};
  return ok();
}

}  // namespace

std::optional<std::vector<IdRef>> parse_ids(Args texts) {
  std::vector<IdRef> ids;
  for (const std::string_view text : texts) {
    const auto id = parse_id(text);
    if (!id) return std::nullopt;
    ids.push_back({*id});
  }
  return ids;
}

std::optional<Args> take_counted_ids(OptionReader& options) {
  const auto count = parse_count(options.next(), 1);
  const Args rest = options.rest();
  if (!count || *count > rest.size()) return std::nullopt;
  options = OptionReader(rest, *count);
  return rest.first(*count);
}

Definitions stream_entry_commands() {
  return {
      {"XADD", on_streams<xadd>},
      {"XTRIM", on_streams<xtrim>},
      {"XLEN", on_streams<xlen>},
      {"XRANGE", on_streams<xrange<false>>},
      {"XREVRANGE", on_streams<xrange<true>>},
      {"XDEL", on_streams<xdel>},
      {"XDELEX", on_streams<delete_with_references<false>>},
      {"XACKDEL", on_streams<delete_with_references<true>>},
      {"XSETID", on_streams<xsetid>},
  };
}

}  // namespace redlin::model
