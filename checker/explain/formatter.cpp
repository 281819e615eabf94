#include "checker/explain/formatter.h"

#include <fmt/format.h>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/split.hpp>

#include "protocol/text.h"

namespace redlin::explaining {
namespace {

constexpr std::size_t whole_width = std::size_t{1} << 24U;

std::size_t first_mismatch(std::string_view one, std::string_view other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

// At most about `width_max` characters of printable text, from the character that holds byte `from`.
std::string excerpt(std::string_view text, std::size_t from, std::size_t width_max) {
  const auto continues_character = [](char byte) { return (static_cast<unsigned char>(byte) >> 6U) == 2; };
  while (from > 0 && from < text.size() && continues_character(text[from])) --from;
  return printable(text.substr(from), width_max);
}

std::size_t common_length(const model::String& one, const model::String& other) {
  return first_mismatch(one.bytes(), other.bytes());
}
template <class Item>
std::size_t common_length(const model::Sequence<Item, model::ItemHash>& one,
                          const model::Sequence<Item, model::ItemHash>& other) {
  return one.common_length(other);
}

// The start of a string or a sequence, and what surrounds its first difference from `other`.
template <class Items>
auto around_difference(const Items& items, const Items& other) {
  constexpr std::size_t margin = 100;
  const std::size_t at = common_length(items, other);
  const std::size_t from = std::max(at, margin) - margin;
  auto kept = items.slice(0, std::min(from, margin));
  std::ranges::move(items.slice(from, std::min(at + margin, items.size())), std::back_inserter(kept));
  return kept;
}

void add_to_reply(Array& reply, const std::string& item) { reply.emplace_back(Bulk{item}); }
void add_to_reply(Array& reply, const model::Field& field) {
  reply.insert(reply.end(), {Bulk{field.name}, Bulk{field.value}});
}
void add_to_reply(Array& reply, const model::Scored& member) {
  reply.insert(reply.end(), {Bulk{member.name}, Status{format_double(member.score, true)}});
}

model::List lines_of(const model::Stream& stream) {
  model::List lines;
  for (std::string& line : stream.details()) lines.push_back(std::move(line));
  return lines;
}

// A value as the reply of a command that reads it whole, but only as much as shows how it differs from
// `other`.
template <class Type>
Reply contents_beside(const Type& value, const Type& other) {
  if constexpr (std::is_same_v<Type, model::String>) {
    return Bulk{around_difference(value, other)};
  } else if constexpr (std::is_same_v<Type, model::Stream>) {
    return contents_beside(lines_of(value), lines_of(other));
  } else if constexpr (requires { value.in_order(); }) {
    return contents_beside(value.in_order(), other.in_order());
  } else {
    Array reply;
    for (const auto& item : around_difference(value, other)) add_to_reply(reply, item);
    return reply;
  }
}

}  // namespace

std::uint32_t Formatter::line(OperationIndex index) const {
  const std::uint32_t line = history_->operations[index].line;
  return line > 0 ? line : index + 2;
}

std::string Formatter::client(std::uint32_t number) const {
  return "client " + show_word(history_->clients[number], 24);
}

std::string Formatter::unprefixed(std::string_view text) const {
  const std::string& prefix = history_->header.key_prefix;
  return prefix.empty() || text == prefix ? std::string(text)
                                          : boost::erase_all_copy(std::string(text), prefix);
}

Reply Formatter::unprefixed(const Reply& reply) const {
  if (const Bulk* bulk = reply.as<Bulk>()) return {reply.type, Bulk{unprefixed(bulk->bytes)}};
  // A server that does not know a command repeats its arguments, which may be a password.
  if (const Error* error = reply.as<Error>())
    return Error{error->text.substr(0, error->text.find(", with args"))};
  if (!reply.is<Array>()) return reply;
  Array items;
  for (const Reply& item : *reply.as<Array>()) items.push_back(unprefixed(item));
  return {reply.type, std::move(items)};
}

std::string Formatter::key(const QualifiedKey& key) const {
  const std::string name = show_word(unprefixed(key.name), 40);
  return key.database == 0 ? name : fmt::format("{} (database {})", name, key.database);
}

std::string Formatter::command(const Command& command, std::size_t width_max) const {
  std::vector<std::string> words;
  for (const std::string_view argument : command.args()) words.push_back(unprefixed(argument));
  return show_command(Command(std::span<const std::string>(words)).args(), width_max);
}

std::string Formatter::reply(const Reply& reply, std::size_t width_max) const {
  if (const Integer* integer = reply.as<Integer>(); integer != nullptr && reply.type == ReplyType::plain)
    return std::to_string(integer->value);
  return show_reply(unprefixed(reply), width_max);
}

// An error tends to give its cause last.
std::string Formatter::reply(const Reply& reply) const {
  return this->reply(reply, reply.is<Error>() ? 180 : 56);
}

std::string Formatter::reply_beside(const Reply& reply, const Reply& other, std::size_t width_max) const {
  constexpr std::size_t lead_width = 12;  // Kept at the start, and before the difference.
  const std::string whole = this->reply(reply, whole_width);
  const std::string other_whole = this->reply(other, whole_width);
  const std::size_t at = first_mismatch(whole, other_whole);
  if (at < 3 * lead_width || whole == other_whole ||
      std::max(whole.size(), other_whole.size()) <= width_max / 2)
    return this->reply(reply, width_max);
  return printable(whole, lead_width) + excerpt(whole, at - lead_width, width_max / 2);
}

std::string Formatter::difference(const Reply& got, const Reply& right) const {
  // Two replies may differ only in their quotes, or be cut short before they differ.
  if (got.is<Bulk>() && right == Reply(Status{got.as<Bulk>()->bytes}))
    return " That is a bulk string rather than a simple string.";
  constexpr std::size_t excerpt_max = 24;
  const std::string ours = reply(got, whole_width);
  const std::string theirs = reply(right, whole_width);
  if (ours == theirs || reply(got) != reply(right)) return "";
  const std::size_t at = first_mismatch(ours, theirs);
  return fmt::format(" They first differ at ...{} rather than ...{}", excerpt(ours, at, excerpt_max),
                     excerpt(theirs, at, excerpt_max));
}

std::string Formatter::state_beside(const model::KeyState& key_state, const model::KeyState& other) const {
  std::string text = state(key_state);
  if (!key_state.value || !other.value || key_state.value->index() != other.value->index() ||
      key_state.value == other.value || text != state(other))
    return text;
  const auto difference = [&]<class Type>(const Type& ours) {
    const Type& theirs = std::get<Type>(*other.value);
    return std::pair(contents_beside(ours, theirs), contents_beside(theirs, ours));
  };
  const auto [ours, theirs] = std::visit(difference, *key_state.value);
  if (ours == theirs) return text;  // They differ only in times.
  return fmt::format("{}\nwhere they differ: {}", text, reply_beside(ours, theirs, show_width / 2));
}

std::string Formatter::state(const model::KeyState& key_state) const {
  return unprefixed(model::describe(key_state));
}

std::string Formatter::holding(const QualifiedKey& name, const model::KeyState& key_state) const {
  return fmt::format("{} {}{}", key(name), key_state.value ? "= " : "", state(key_state));
}

std::string Formatter::source(std::string_view script) const {
  constexpr std::size_t source_bytes_max = 1500;
  std::vector<std::string> lines;
  boost::split(lines, unprefixed(script.substr(0, source_bytes_max)), [](char each) { return each == '\n'; });
  for (std::string& line : lines) line = printable(line);
  return fmt::format("{}{}", fmt::join(lines, "\n"), script.size() > source_bytes_max ? "..." : "");
}

std::string Formatter::gist(const Command& whole) const {
  return identity_name(whole) == "EVAL" ? to_upper(whole[0]) : command(whole, 48);
}

std::string Formatter::brief(OperationIndex index) const {
  return fmt::format("{} (line {})", gist(history_->operations[index].command), line(index));
}

std::string Formatter::operation(OperationIndex index) const {
  return fmt::format("{}'s {}", client(history_->operations[index].client), brief(index));
}

std::string Formatter::call(const AtomicRequest& request, std::size_t call) const {
  if (!request.multi || call >= request.calls.size()) return operation(request.index);
  return fmt::format("{} in {}", gist(history_->operations[request.calls[call].origin].command),
                     operation(request.index));
}

std::string identity_name(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr) return "UNKNOWN";
  return std::string(spec->has(CommandSpec::runs_script) ? "EVAL" : spec->name);
}

std::string show_duration(double milliseconds) {
  if (milliseconds >= 1000) return fmt::format("{:.1f} s", milliseconds / 1000);
  return fmt::format("{:.3g} ms", milliseconds);
}

}  // namespace redlin::explaining
