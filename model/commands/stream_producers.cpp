// Idempotent producers: a stream remembers their latest messages for a while, and adds none of those again.
#include <array>

#include <fmt/format.h>

#include "model/commands/streams.h"

namespace redlin::model {
namespace {

Reply xcfgset(StreamCall& call, Args args) {
  constexpr std::size_t duration_s_max = 86'400;
  constexpr std::size_t messages_max = 10'000;
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->exists) return errors::no_such_key;
  std::optional<std::size_t> duration_s;
  std::optional<std::size_t> messages;
  OptionReader options(args, 2);
  const auto take = [&](std::string_view word, std::optional<std::size_t>& value, std::size_t most) {
    if (value || !options.take(word, 1)) return false;
    value = parse_count(options.next(), 1).value_or(most + 1);
    return *value <= most;
  };
  do {
    const bool is_duration = !options.done() && is_word(options.rest()[0], "IDMP-DURATION");
    if (is_duration ? !take("IDMP-DURATION", duration_s, duration_s_max)
                    : !take("IDMP-MAXSIZE", messages, messages_max))
      return errors::syntax;
  } while (!options.done());

  Idempotence& own = stream->state.idempotence;
  const Idempotence before = own;
  own.duration_s = static_cast<std::int64_t>(duration_s.value_or(own.duration_s));
  own.messages_max = static_cast<std::int64_t>(messages.value_or(own.messages_max));
  if (own != before) own.producers = {};
  return ok();
}

Reply xidmprecord(StreamCall& call, Args args) {
  const auto id = parse_id(args[4]);
  if (!id) return errors::bad_id;
  if (args[2].empty() || args[3].empty()) return errors::syntax;
  OpenStream* stream = call.open(args[1]);
  if (stream == nullptr) return errors::wrong_type;
  if (!stream->find({*id})) return ErrorText{"ERR no such key or entry"};
  const MessageName name{args[2], std::string(args[3])};
  if (const auto earlier = recall_message(call, *stream, name))
    return stream->is_equal(*earlier, {*id}) ? ok() : ErrorText{"ERR the message has another ID"};
  remember_message(*stream, name, {*id});
  return ok();
}

}  // namespace

std::string name_by_contents(Args fields) {
  std::vector<std::array<std::string_view, 2>> pairs;
  for (std::size_t at = 0; at < fields.size(); at += 2) pairs.push_back({fields[at], fields[at + 1]});
  std::ranges::sort(pairs);
  std::string text;
  for (const auto& [field, value] : pairs)
    text += fmt::format("{} {} {}{}", field.size(), value.size(), field, value);
  return sha1_hex(text);
}

bool may_be_forgotten(const StreamCall& call, const StreamState& state, const ProducedMessage& message) {
  const std::int64_t cutoff_ms = call.unix_now().latest_ms - (state.idempotence.duration_s * 1000);
  return std::cmp_less_equal(ms_of(state.unseen.bounds(message.id).least), cutoff_ms);
}

std::optional<IdRef> recall_message(StreamCall& call, OpenStream& stream, const MessageName& name) {
  Dictionary<StreamProducer>& producers = stream.state.idempotence.producers;
  if (!producers.contains(name.producer)) return std::nullopt;
  StreamProducer producer = *producers.find(name.producer);
  const auto messages = producer.messages.items();
  const auto found = std::ranges::find(messages, name.message, &ProducedMessage::name);
  if (found == messages.end()) return std::nullopt;
  // Messages are forgotten in the order of their coming.
  const auto is_old = [&](const ProducedMessage& each) { return may_be_forgotten(call, stream.state, each); };
  if (!std::all_of(messages.begin(), found + 1, is_old) || call.way(2) == 0) return found->id;
  for (auto each = messages.begin(); each <= found; ++each) producer.messages.erase(0);
  producers.put(std::move(producer));
  return std::nullopt;
}

void remember_message(OpenStream& stream, const MessageName& name, IdRef id) {
  Idempotence& own = stream.state.idempotence;
  const StreamProducer* known = own.producers.find(name.producer);
  StreamProducer producer = known != nullptr ? *known : StreamProducer{.name = std::string(name.producer)};
  producer.messages.push_back({name.message, id});
  if (std::cmp_greater(producer.messages.size(), own.messages_max)) producer.messages.erase(0);
  own.producers.put(std::move(producer));
  ++own.added;
}

Definitions stream_producer_commands() {
  return {
      {"XCFGSET", on_streams<xcfgset>},
      {"XIDMPRECORD", on_streams<xidmprecord>},
  };
}

}  // namespace redlin::model
