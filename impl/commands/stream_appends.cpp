// Adding to a stream, once only if a producer asks for that, and trimming it.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/stream_arguments.h"

namespace redlin::impl {
namespace {

// The options of XADD, of which XTRIM has those about trimming.
struct AppendOptions {
  std::optional<TrimGoal> goal;
  std::optional<GroupPolicy> policy;
  std::optional<std::size_t> limit;
  bool creates = true;
  std::string_view producer;
  std::string_view message;  // Empty where the fields identify it.
  std::size_t end = 2;       // The first argument that is no option.
};

// These two move `at` from the option's name to its last argument.
bool read_trim_goal(const HandlerCall& call, std::size_t& at, AppendOptions& options) {
  if (options.goal) {
    call.fail("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    return false;
  }
  TrimGoal& goal = options.goal.emplace();
  const bool by_size = call.is(at++, "MAXLEN");
  if (at + 1 < call.args.size() && (call.args[at] == "~" || call.args[at] == "="))
    goal.approximate = call.args[at++] == "~";
  if (by_size) {
    goal.size_max = call.count(at, 0, "ERR The MAXLEN argument must be >= 0.");
    return goal.size_max.has_value();
  }
  const auto id = id_argument(call, at);
  goal.id_min = id.value_or(zero_id);
  return id.has_value();
}

bool read_producer(const HandlerCall& call, std::size_t& at, AppendOptions& options) {
  const bool repeated = !options.producer.empty();
  const bool names_message = call.is(at, "IDMP");
  options.producer = call.args[++at];
  if (names_message) options.message = call.args[++at];
  if (!repeated && !options.producer.empty() && !call.args[at].empty()) return true;
  call.fail("ERR syntax error, IDMP or IDMPAUTO may be given once, with IDs that are not empty");
  return false;
}

std::optional<AppendOptions> append_options(const HandlerCall& call, bool adds) {
  AppendOptions options;
  for (std::size_t& at = options.end; at < call.args.size() && call.args[at] != "*"; ++at) {
    const std::size_t left = call.args.size() - at - 1;
    if (left > 0 && (call.is(at, "MAXLEN") || call.is(at, "MINID"))) {
      if (!read_trim_goal(call, at, options)) return std::nullopt;
    } else if (left > 0 && call.is(at, "LIMIT")) {
      options.limit = call.count(++at, 0, "ERR The LIMIT argument must be >= 0.");
      if (!options.limit) return std::nullopt;
    } else if (const auto policy = parse_group_policy(call.args[at]); policy && !options.policy) {
      options.policy = policy;
    } else if (adds && call.is(at, "NOMKSTREAM")) {
      options.creates = false;
    } else if (adds && ((left > 0 && call.is(at, "IDMPAUTO")) || (left > 1 && call.is(at, "IDMP")))) {
      if (!read_producer(call, at, options)) return std::nullopt;
    } else {
      break;
    }
  }
  const bool approximate = options.goal && options.goal->approximate;
  if (options.limit && !approximate)
    return call.fail("ERR syntax error, LIMIT cannot be used without the special ~ option");
  if (approximate) options.goal->limit = options.limit.value_or(100 * EntryLog::block_entries_max);
  return options;
}

std::size_t trim_stream(const HandlerCall& call, LogStream& stream, const AppendOptions& options) {
  if (!options.goal) return 0;
  const std::size_t erased = stream.trim(*options.goal, options.policy.value_or(GroupPolicy::keep_pending));
  if (erased > 0 && call.keys.store.has(Bug::trim_loses_pending)) {
    const EntryId kept_from = stream.size() == 0 ? greatest_id : stream.log.first_id();
    for (auto& [name, group] : stream.groups) {
      while (!group.pending().empty() && group.pending().begin()->first < kept_from)
        group.acknowledge(group.pending().begin()->first);
    }
  }
  return erased;
}

// What IDMPAUTO knows a message by: its pairs of field and value, in whatever order they came.
std::string fingerprint(Args words) {
  boost::container::small_vector<std::pair<std::string_view, std::string_view>, 8> pairs;
  for (std::size_t i = 0; i < words.size(); i += 2) pairs.emplace_back(words[i], words[i + 1]);
  std::ranges::sort(pairs);
  std::string text;
  for (const auto& [field, value] : pairs) {
    for (const std::string_view word : {field, value})
      text.append(1, '\0')
          .append(Digits(static_cast<std::int64_t>(word.size())).view())
          .append(":")
          .append(word);
  }
  return text;
}

// The ID that XADD is given: "5-1", "5-*" or "*".
struct WantedId {
  EntryId id;
  bool any_sequence = false;
  bool any_time = false;

  [[nodiscard]] std::optional<EntryId> after(EntryId last) const {
    if (id > last) return id;
    if (any_time || (any_sequence && id.ms == last.ms && last.sequence < EntryId::part_max))
      return last.next();
    return std::nullopt;
  }
};

std::optional<WantedId> wanted_id(const HandlerCall& call, std::string_view text) {
  if (text == "*") return WantedId{{static_cast<std::uint64_t>(call.keys.now_ms()), 0}, true, true};
  const bool any_sequence = text.ends_with("-*") && text.find('-') == text.size() - 2;
  const auto id = parse_entry_id(any_sequence ? text.substr(0, text.size() - 2) : text);
  if (!id) return call.fail(errors::bad_entry_id);
  if (*id == zero_id && !any_sequence)
    return call.fail("ERR The ID specified in XADD must be greater than 0-0");
  return WantedId{*id, any_sequence};
}

void xadd(const HandlerCall& call) {
  const auto options = append_options(call, /*adds=*/true);
  if (!options) return;
  const std::size_t left = call.args.size() - options->end;
  if (left < 3 || left % 2 == 0) return call.fail_arity();
  const Args words = call.args.last(left - 1);
  const auto wanted = wanted_id(call, call.args[options->end]);
  if (!wanted) return;
  const bool once = !options->producer.empty();
  if (once && !wanted->any_time)
    return call.out.error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
  auto key = call.open(1, Kind::stream);
  if (!key) return;
  const bool existed = key->exists();
  if (!existed && !options->creates) return call.out.null();
  auto& stream = key->ensure<LogStream>();

  std::string message;
  if (once) {
    message = options->message.empty() ? fingerprint(words) : options->message;
    stream.producers.forget_old(call.keys.now_ms());
    if (const auto earlier = stream.producers.recall(options->producer, message)) {
      ++stream.producers.duplicates;
      return reply_id(call.out, *earlier);
    }
  }
  const auto id = wanted->after(stream.last_id);
  if (!id)
    return call.out.error("ERR The ID specified in XADD is equal or smaller than the target stream top item");
  stream.append(*id, words);
  if (once) stream.producers.remember(options->producer, message, *id);
  trim_stream(call, stream, *options);
  existed&& call.keys.store.has(Bug::watch_misses_xadd) ? key->wake_waiters() : key->changed();
  reply_id(call.out, *id);
}

void xtrim(const HandlerCall& call) {
  const auto options = append_options(call, /*adds=*/false);
  if (!options) return;
  if (options->end != call.args.size() || !options->goal) return call.out.error(errors::syntax);
  auto key = call.open(1, Kind::stream);
  if (!key) return;
  const std::size_t erased = key->exists() ? trim_stream(call, *key->as<LogStream>(), *options) : 0;
  if (erased > 0 && !call.keys.store.has(Bug::watch_misses_xtrim)) key->alert_watchers();
  call.out.count(erased);
}

void xcfgset(const HandlerCall& call) {
  LogStream* stream = existing_stream(call, 1);
  if (stream == nullptr) return;
  if (call.args.size() == 2) return call.out.error("ERR At least one parameter must be specified");
  std::optional<std::int64_t> seconds;
  std::optional<std::int64_t> messages;
  for (std::size_t i = 2; i < call.args.size(); i += 2) {
    const bool is_duration = call.is(i, "IDMP-DURATION");
    auto& value = is_duration ? seconds : messages;
    if (value || i + 1 == call.args.size() || (!is_duration && !call.is(i, "IDMP-MAXSIZE")))
      return call.out.error(errors::syntax);
    value = call.integer(i + 1, 1);
    if (!value) return;
    if (*value > (is_duration ? 86'400 : 10'000)) return call.out.error(errors::not_integer);
  }
  const ProducerMemory::Retention& before = stream->producers.retention();
  stream->producers.retain({seconds.value_or(before.seconds), messages.value_or(before.messages)});
  call.out.ok();
}

void xidmprecord(const HandlerCall& call) {
  const auto id = id_argument(call, 4);
  if (!id) return;
  const std::string_view producer = call.args[2];
  const std::string_view message = call.args[3];
  if (producer.empty() || message.empty())
    return call.out.error("ERR the producer ID and the idempotent ID must be non-empty");
  LogStream* stream = existing_stream(call, 1);
  if (stream == nullptr) return;
  if (!stream->log.find(*id)) return call.out.error("ERR No such message in stream");
  stream->producers.forget_old(call.keys.now_ms());
  const auto earlier = stream->producers.recall(producer, message);
  if (earlier && earlier != id)
    return call.out.error("ERR IID already exists for this producer with a different stream ID");
  if (!earlier) stream->producers.remember(producer, message, *id);
  call.out.ok();
}

}  // namespace

Bindings stream_append_commands() {
  return {{"XADD", xadd}, {"XTRIM", xtrim}, {"XCFGSET", xcfgset}, {"XIDMPRECORD", xidmprecord}};
}

}  // namespace redlin::impl
