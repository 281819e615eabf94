#include "impl/commands/stream_arguments.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "protocol/text.h"

namespace redlin::impl {
namespace {

// Redis takes whatever strtoull() does, such as " 7" and "+7", unless it is a plain negative number.
std::optional<std::uint64_t> parse_id_part(std::string_view text) {
  std::uint64_t value = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && rest == text.data() + text.size()) return value;
  if (text.empty() || parse_integer(text)) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  value = std::strtoull(terminated.c_str(), &end, 10);
  return errno == 0 && *end == '\0' ? std::optional(value) : std::nullopt;
}

std::optional<EntryId> range_end(const HandlerCall& call, std::size_t index, bool is_start) {
  const std::string_view text = call.args[index];
  const std::uint64_t sequence = is_start ? 0 : EntryId::part_max;
  const bool excluded = text.starts_with('(');
  const auto id = excluded ? parse_entry_id(text.substr(1), sequence) : parse_id_or_extreme(text, sequence);
  if (!id) return call.fail(errors::bad_entry_id);
  if (!excluded) return id;
  if (const auto inner = is_start ? id->next() : id->previous()) return inner;
  return call.fail(is_start ? "ERR invalid start ID for the interval"
                            : "ERR invalid end ID for the interval");
}

constexpr std::size_t id_part_digits_max = 20;
using IdBuffer = std::array<char, (2 * id_part_digits_max) + 1>;

std::string_view print_id(EntryId id, IdBuffer& buffer) {
  char* end = std::to_chars(buffer.data(), buffer.data() + id_part_digits_max, id.ms).ptr;
  *end++ = '-';
  return {buffer.data(), std::to_chars(end, end + id_part_digits_max, id.sequence).ptr};
}

}  // namespace

std::optional<EntryId> parse_entry_id(std::string_view text, std::uint64_t sequence) {
  constexpr std::size_t bytes_max = 127;
  if (text.size() > bytes_max) return std::nullopt;
  text = text.substr(0, text.find('\0'));
  const std::size_t dash = text.find('-');
  const auto ms = parse_id_part(text.substr(0, dash));
  const auto given = dash == std::string_view::npos ? sequence : parse_id_part(text.substr(dash + 1));
  return ms && given ? std::optional(EntryId{*ms, *given}) : std::nullopt;
}

std::optional<EntryId> parse_id_or_extreme(std::string_view text, std::uint64_t sequence) {
  if (text == "-") return zero_id;
  if (text == "+") return greatest_id;
  return parse_entry_id(text, sequence);
}

std::optional<EntryId> id_argument(const HandlerCall& call, std::size_t index) {
  const auto id = parse_entry_id(call.args[index]);
  return id ? id : call.fail(errors::bad_entry_id);
}

std::optional<EntryIds> id_arguments(const HandlerCall& call, Args texts) {
  EntryIds ids;
  for (const std::string_view text : texts) {
    const auto id = parse_entry_id(text);
    if (!id) return call.fail(errors::bad_entry_id);
    ids.push_back(*id);
  }
  return ids;
}

std::optional<EntryId> range_start(const HandlerCall& call, std::size_t index) {
  return range_end(call, index, /*is_start=*/true);
}

std::optional<EntryIdRange> id_range(const HandlerCall& call, std::size_t start_index,
                                     std::size_t end_index) {
  const auto first = range_start(call, start_index);
  const auto last = first ? range_end(call, end_index, /*is_start=*/false) : std::nullopt;
  return last ? std::optional(EntryIdRange{*first, *last}) : std::nullopt;
}

std::optional<Args> counted_ids(const HandlerCall& call, std::size_t& index) {
  const auto count = call.count(++index, 1, "ERR Number of IDs must be a positive integer");
  if (!count) return std::nullopt;
  if (*count >= call.args.size() - index)
    return call.fail("ERR The `numids` parameter must match the number of arguments");
  const Args ids = call.args.subspan(index + 1, *count);
  index += *count;
  return ids;
}

std::optional<GroupPolicy> parse_group_policy(std::string_view word) {
  if (is_word(word, "KEEPREF")) return GroupPolicy::keep_pending;
  if (is_word(word, "DELREF")) return GroupPolicy::drop_pending;
  if (is_word(word, "ACKED")) return GroupPolicy::spare_entry;
  return std::nullopt;
}

LogStream* existing_stream(const HandlerCall& call, std::size_t index) {
  const auto key = call.open(index, Kind::stream);
  if (key && !key->exists()) call.out.error(errors::no_such_key);
  return key ? key->as<LogStream>() : nullptr;
}

std::optional<FoundGroup> open_group(const HandlerCall& call, std::size_t key_index, std::string_view name) {
  const auto key = call.open(key_index, Kind::stream);
  if (!key) return std::nullopt;
  auto* stream = key->as<LogStream>();
  if (ReaderGroup* group = stream == nullptr ? nullptr : stream->find_group(name))
    return FoundGroup{*stream, *group};
  return call.fail("NOGROUP No such key '" + excerpt(call.args[key_index]) + "' or consumer group '" +
                   excerpt(name) + "'");
}

std::string id_text(EntryId id) {
  IdBuffer buffer;
  return std::string(print_id(id, buffer));
}

void reply_id(Output& out, EntryId id) {
  IdBuffer buffer;
  out.bulk(print_id(id, buffer));
}

void reply_ids(Output& out, const EntryIds& ids) {
  out.array(ids.size());
  for (const EntryId id : ids) reply_id(out, id);
}

void reply_entry(Output& out, const LoggedEntry& entry, std::size_t extra_items) {
  out.array(2 + extra_items);
  reply_id(out, entry.id);
  if (entry.words == nullptr) return out.null_array();
  out.array(entry.word_count);
  entry.for_each_word([&](std::string_view word) { out.bulk(word); });
}

void reply_entries(Output& out, const LoggedEntries& entries) {
  out.array(entries.size());
  for (const LoggedEntry& entry : entries) reply_entry(out, entry);
}

}  // namespace redlin::impl
