#include "model/stream/stream_call.h"

#include <algorithm>
#include <limits>

#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin::model {
namespace {

// Until it is filled, a blank is a status that holds this and its index.
constexpr char blank_mark = '?';

template <class Part>
void collect_leaves(Part& reply, std::vector<Part*>& leaves) {
  if (!reply.template is<Array>()) return leaves.push_back(&reply);
  for (Part& item : std::get<Array>(reply)) collect_leaves(item, leaves);
}

}  // namespace

std::optional<StreamId> id_of_row(const Reply& row) {
  const auto* items = row.as<Array>();
  const auto* text = (items != nullptr && !items->empty() ? items->front() : row).as<Bulk>();
  return text != nullptr ? parse_shown_id(text->bytes) : std::nullopt;
}

StreamCall::StreamCall(Context& step, Args args) : context(step) {
  const CommandSpec& spec = *find_command(args);
  only_reads_ = !spec.has(CommandSpec::writes) && !spec.has(CommandSpec::blocking);
  recorded_ = context.choose.observed_;
  is_used_ = context.environment.reply_is_used;
  if (context.caller != Caller::script) return;
  ReplyUse use = context.reply_use;
  if (use == ReplyUse::ignored_or_returned && !context.environment.clock_is_exact && context.affords(2))
    use = context.choices.pick(2) == 0 ? ReplyUse::returned : ReplyUse::ignored;
  // Lua reorders the maps of RESP3, and cuts its arrays at a null.
  if (use == ReplyUse::returned && context.protocol == Protocol::resp2) {
    recorded_ = context.choose.script_reply_;
  } else {
    // With no reply of the script, nothing shows what it passed on.
    const bool is_lost = context.passes_reply_on && context.choose.script_reply_ == nullptr && !is_used_;
    is_used_ = use != ReplyUse::ignored && !is_lost;
  }
}

OpenStream* StreamCall::open(std::string_view key) {
  const auto known = std::ranges::find(streams_, key, &OpenStream::key);
  if (known != streams_.end()) return &*known;
  const auto found = context.keys.find<Stream>(key);
  return found.wrong_type ? nullptr : &streams_.emplace_back(*this, key, *found, found.exists);
}

Reply StreamCall::finish(Reply reply) {
  if (!blanks_.empty()) fill_blanks(reply);
  if (only_reads_ && !reply_matters()) return reply;
  for (OpenStream& stream : streams_) stream.save();
  return reply;
}

ShownRows StreamCall::recorded_rows(std::initializer_list<std::size_t> path) const {
  if (recorded_ == nullptr) return std::nullopt;
  const Array* rows = recorded_->as<Array>();
  for (const std::size_t index : path)
    rows = rows != nullptr && index < rows->size() ? (*rows)[index].as<Array>() : nullptr;
  return rows != nullptr ? std::span<const Reply>(*rows) : std::span<const Reply>();
}

std::size_t StreamCall::way(std::size_t count) {
  if (count < 2 || (only_reads_ && !reply_matters())) return 0;
  if (context.affords(static_cast<double>(count))) return context.choices.pick(count);
  context.choices.note_sampled("it depends on many IDs, trimmed entries or idle times that no reply shows");
  return 0;
}

std::size_t StreamCall::count_between(std::size_t least, std::size_t most) {
  if (recorded_ == nullptr) return most - way(most - least + 1);
  const auto* shown = recorded_->as<Integer>();
  return shown != nullptr ? std::clamp(static_cast<std::size_t>(shown->value), least, most) : most;
}

Reply StreamCall::id(OpenStream& stream, IdRef ref) {
  const IdBounds bounds = stream.state.unseen.bounds(ref);
  return bounds.is_exact() ? Bulk{format_id(bounds.least)} : leave_blank({.stream = &stream, .id = ref});
}

Reply StreamCall::entry(OpenStream& stream, std::size_t index) {
  const StreamEntry& held = stream.state.entries[index];
  Array fields;
  fields.reserve(held.fields.words().size());
  for (const std::string& word : held.fields.words()) fields.emplace_back(Bulk{word});
  Array row;
  row.reserve(2);
  row.push_back(id(stream, held.id));
  row.push_back(context.memory.held(std::move(fields)));
  return row;
}

Reply StreamCall::number(TimeWindow bounds) {
  return bounds.earliest_ms == bounds.latest_ms ? Integer{bounds.earliest_ms}
                                                : leave_blank({.bounds = bounds});
}

Reply StreamCall::count(EntryCount count) {
  constexpr std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  if (count.is_open) return leave_blank({.bounds = {-limit, limit}, .may_be_null = true});
  return count.value ? Reply(Integer{*count.value}) : null_string;
}

Reply StreamCall::idle_since(TimeWindow then, std::int64_t least_ms) {
  if (context.environment.clock_is_exact && is_used_)
    context.choices.note_sampled(
        "a reply shows an idle time, and the clock does not stop at each millisecond");
  const TimeWindow idle = now() - then;
  return number(
      {std::max({idle.earliest_ms, least_ms, std::int64_t{0}}), std::max<std::int64_t>(idle.latest_ms, 0)});
}

bool StreamCall::Blank::allows(const Reply& value) const {
  if (value.type != ReplyType::plain) return false;
  if (stream != nullptr) {
    const auto shown = id_of_row(value);
    return shown && stream->state.unseen.allows(id, *shown);
  }
  const auto* integer = value.as<Integer>();
  if (integer == nullptr) return may_be_null && value.is<Null>();
  return integer->value >= bounds.earliest_ms && integer->value <= bounds.latest_ms;
}

Reply StreamCall::Blank::example() const {
  if (stream != nullptr) return Bulk{format_id(stream->state.unseen.example(id))};
  return may_be_null ? Reply(null_string) : Integer{bounds.earliest_ms};
}

Reply StreamCall::leave_blank(const Blank& blank) {
  blanks_.push_back(blank);
  return Status{blank_mark + std::to_string(blanks_.size() - 1)};
}

const StreamCall::Blank* StreamCall::blank_at(const Reply& leaf) const {
  const auto* status = leaf.as<Status>();
  return status != nullptr && status->text[0] == blank_mark ? &blanks_[std::stoul(status->text.substr(1))]
                                                            : nullptr;
}

void StreamCall::fill_blanks(Reply& reply) {
  std::vector<Reply*> own;
  collect_leaves(reply, own);
  // What a script returns is only a hint of what its calls gave.
  const bool guesses = recorded_ == nullptr && is_used_ && context.caller == Caller::script;
  Leaves known;
  if (const Reply* source = guesses ? context.choose.script_reply_ : recorded_)
    collect_leaves(*source, known);
  // If the script only passes the reply on, then its own shows each blank, or else nothing depends on that.
  const bool is_shown_or_dropped =
      guesses && context.passes_reply_on && context.choose.script_reply_ != nullptr;
  if (guesses && !is_shown_or_dropped)
    context.choices.note_sampled("a script uses a stream's IDs or times, which are known only roughly");
  const auto shown = guesses ? find_copy(own, known) : std::span<const Reply* const>(known);

  for (std::size_t at = 0; at < own.size(); ++at) {
    const Blank* blank = blank_at(*own[at]);
    if (blank == nullptr) continue;
    const Reply* value = at < shown.size() ? shown[at] : guesses ? find_value(*blank, known) : nullptr;
    const bool fits = value != nullptr && blank->allows(*value);
    if (!fits && is_shown_or_dropped) continue;  // Its mark then matches no recorded reply.
    *own[at] = !fits ? blank->example() : value->is<Null>() ? null_string : *value;
    if (blank->stream != nullptr && reply_matters())
      blank->stream->state.unseen.learn(blank->id, id_of_row(*own[at]).value_or(0));
  }
}

// A run of the script's reply that may be this call's whole reply. Empty if it is none of them.
std::span<const Reply* const> StreamCall::find_copy(std::span<Reply* const> own, const Leaves& returned) {
  const auto matches = [&](const Reply* leaf, const Reply* value) {
    const Blank* blank = blank_at(*leaf);
    return blank != nullptr ? blank->allows(*value) : leaf->is<Null>() ? value->is<Null>() : *leaf == *value;
  };
  std::vector<std::span<const Reply* const>> copies;
  for (auto rest = std::span<const Reply* const>(returned); rest.size() >= own.size();
       rest = rest.subspan(1)) {
    if (std::ranges::equal(own, rest.first(own.size()), matches)) copies.push_back(rest.first(own.size()));
  }
  copies.emplace_back();
  return copies[way(copies.size())];
}

// Some part of the script's reply that fits the blank, or null.
const Reply* StreamCall::find_value(const Blank& blank, const Leaves& returned) {
  Leaves values;
  std::ranges::copy_if(returned, std::back_inserter(values),
                       [&](const Reply* each) { return blank.allows(*each); });
  values.push_back(nullptr);
  return values[way(values.size())];
}

}  // namespace redlin::model
