#include "histories/workload/command_generator.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "protocol/text.h"

namespace redlin::workload {
namespace {

using namespace std::string_view_literals;

// Every byte, and more of them than one byte can count.
constexpr auto all_bytes = [] {
  std::array<char, 300> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes.at(i) = static_cast<char>(i);
  return bytes;
}();

// It makes Redis leave its compact encodings.
constexpr std::string_view long_member = "a-member-that-is-longer-than-the-64-bytes-of-any-compact-encoding";

// By Swarm::Alphabet. The last row's numbers need integers of three widths.
constexpr std::array<std::array<std::string_view, 4>, 5> alphabets = {{
    {"1", "2", "3", "0"},
    {"a", "b", "c", "1"},
    {"", "\xff\r\n"sv, long_member, "-0"},
    {"a\0b"sv, {all_bytes.data(), all_bytes.size()}, "a\0c"sv, "a"},
    {"2147483648", "32767", "-32769", "9223372036854775807"},
}};

std::string_view small_number(std::uint32_t number) {
  static const auto numbers = [] {
    std::vector<std::string> all;
    for (int i = 0; i < 1024; ++i) all.push_back(std::to_string(i));
    return all;
  }();
  return numbers.at(number);
}

std::string_view unique_value(std::uint32_t serial) {
  // Far enough apart that increments seldom turn one into another.
  static const auto values = [] {
    std::vector<std::string> numbers;
    for (int i = 1; i <= 4096; ++i) numbers.push_back(std::to_string(i * 100));
    return numbers;
  }();
  return values[serial % values.size()];
}

}  // namespace

void extend(Commands& commands, Commands more) { std::ranges::move(more, std::back_inserter(commands)); }

void CommandGenerator::focus(Types types, std::uint32_t count) {
  types_ = types;
  key_count_ = std::min(count, keys_per_type_max);
}

std::vector<TypedKey> CommandGenerator::keys_in_focus() const {
  std::vector<TypedKey> keys;
  for (unsigned index = 0; index < type_count; ++index) {
    const auto type = static_cast<Type>(index);
    for (std::uint32_t i = 0; i < key_count_ && (types_ & bit_of(type)) != 0; ++i) keys.push_back({type, i});
  }
  return keys;
}

Type CommandGenerator::some_type(Types among) {
  unsigned bits = among == 0 ? all_types : among;
  if ((bits & swarm_.types) != 0) bits &= swarm_.types;
  if (!std::has_single_bit(bits)) {
    for (auto skipped = random_.below(static_cast<std::size_t>(std::popcount(bits))); skipped > 0; --skipped)
      bits &= bits - 1;
  }
  return static_cast<Type>(std::countr_zero(bits));
}

TypedKey CommandGenerator::some_key() { return {some_type(types_), random_.below(key_count_)}; }

std::string_view CommandGenerator::name(TypedKey key) {
  auto& known = state(key);
  if (known.name.empty()) {
    known.name.append(key_prefix_)
        .append(1, "slhuzx"[static_cast<int>(key.type)])
        .append(std::to_string(key.number));
    known.may_hold = bit_of(key.type);
  }
  return known.name;
}

std::string_view CommandGenerator::value() {
  return swarm_.unique_values ? unique_value(values_drawn_++) : member();
}

std::string_view CommandGenerator::member() {
  if (extent_ > 0 && random_.percent(60)) return small_number(random_.below(extent_));
  if (swarm_.width > 0 && random_.percent(85)) return unique_value(random_.below(swarm_.width));
  return alphabets.at(static_cast<std::size_t>(swarm_.alphabet)).at(random_.below(swarm_.letters));
}

TypedKey CommandGenerator::next_key(const Placeholder& placeholder) {
  if (!plainly_ && random_.percent(swarm_.wrong_type_percent)) return some_key();
  const Types fitting = (placeholder.types & types_) != 0 ? placeholder.types & types_ : placeholder.types;
  if (named_.empty() || (fitting & bit_of(named_.back().type)) == 0)
    return {some_type(fitting), random_.below(key_count_)};
  // Mostly a different key, but a command must also cope with naming one key twice.
  const std::uint32_t step = !plainly_ && random_.percent(10) ? 0 : 1;
  return {named_.back().type, (named_.back().number + step) % key_count_};
}

std::string_view CommandGenerator::fill_placeholder(const Form& form, const Placeholder& placeholder) {
  switch (placeholder.kind) {
    case Placeholder::Kind::key:
      return name(named_.emplace_back(next_key(placeholder)));
    case Placeholder::Kind::value:
      return value();
    case Placeholder::Kind::member:
      return member();
    case Placeholder::Kind::source:
      return form.stock_script->source;
    case Placeholder::Kind::prefixed:
      return prefixed_.assign(key_prefix_).append(random_.pick(placeholder.usual));
    case Placeholder::Kind::score:
      if (swarm_.equal_scores) return "0";
      break;
    case Placeholder::Kind::new_id:
      if (plainly_ || random_.percent(70)) return generated_id();
      break;
    case Placeholder::Kind::place:
      if (extent_ > 0 && random_.percent(50)) return small_number(random_.below(extent_));
      break;
    case Placeholder::Kind::listed:
      break;
  }
  if (plainly_) return placeholder.usual.front();
  return random_.pick(!placeholder.odd.empty() && random_.percent(swarm_.odd_argument_percent)
                          ? placeholder.odd
                          : placeholder.usual);
}

void CommandGenerator::note_writes(const Form& form) {
  // A command for any type, such as RENAME, can carry a value or a deadline from one key to another.
  Types carried = form.types == all_types ? 0 : form.types;
  bool may_expire = form.has(Form::deadline);
  for (const auto key : named_) {
    if (form.types == all_types) carried |= state(key).may_hold;
    may_expire = may_expire || state(key).may_expire;
  }
  for (const auto key : named_) {
    state(key).may_hold |= carried;
    state(key).may_expire = may_expire;
  }
}

Command CommandGenerator::generate(const Form& form) {
  // Forms have many variants with options and few without, and the plain ones matter as much.
  const auto count =
      random_.percent(30) ? std::min<std::size_t>(form.variants.size(), 2) : form.variants.size();
  return generate(form, form.variants[random_.below(count)]);
}

Command CommandGenerator::generate(const Form& form, const Variant& variant) {
  named_.clear();
  args_.clear();
  for (const auto& token : variant)
    args_.push_back(token.placeholder != nullptr ? fill_placeholder(form, *token.placeholder) : token.word);
  if (form.has(Form::writes)) note_writes(form);
  if (!plainly_ && random_.percent(swarm_.odd_argument_percent)) {
    const auto position = random_.below(variant.size());
    const bool is_name = position == 0 || (position == 1 && form.spec->name != variant[0].word);
    if (!is_name && !form.has(Form::side) && variant[position].is_keyword() &&
        variant[position].word != "STRING")
      args_[position] = "BOGUS";
  }
  std::string lower_case;
  if (swarm_.lower_case) args_[0] = lower_case = to_lower(args_[0]);
  return Command(Args(args_));
}

Command CommandGenerator::generate_plainly(const Form& form, const Variant& variant) {
  plainly_ = true;
  auto command = generate(form, variant);
  plainly_ = false;
  return command;
}

Commands CommandGenerator::give_wrong_type(TypedKey key) {
  const auto type = some_type(all_types & ~bit_of(key.type));
  Commands commands = {remove({key}), fill_as(key, type)};
  state(key).may_hold |= bit_of(type);
  return commands;
}

Command CommandGenerator::fill_as(TypedKey key, Type type) {
  static constexpr std::array commands{"SET"sv, "RPUSH"sv, "HSET"sv, "SADD"sv, "ZADD"sv, "XADD"sv};
  static_assert(commands.size() == type_count);
  args_.assign({commands.at(static_cast<std::size_t>(type)), name(key)});
  if (type == Type::stream) args_.push_back(generated_id());
  const std::uint32_t elements =
      type == Type::string || type == Type::stream ? 1 : random_.between(1, std::max(3U, swarm_.width / 4));
  for (std::uint32_t i = 0; i < elements; ++i) {
    if (type == Type::sorted_set) args_.push_back(swarm_.equal_scores ? "0" : random_.one_of({"1"sv, "2"sv}));
    args_.push_back(member());
    if (type == Type::hash || type == Type::stream) args_.push_back(member());
  }
  return Command(Args(args_));
}

Commands CommandGenerator::populate(TypedKey key) {
  if (key.type != Type::stream) return {fill(key)};
  const auto chance = [&](std::uint32_t percent) { return plainly_ || random_.percent(percent); };
  Commands commands;
  for (const std::string_view id : {"1-0", "2-0", "2-1", "3-0"}) {
    if (chance(75)) commands.push_back({"XADD", name(key), id, member(), value()});
  }
  if (!chance(85)) return commands;
  commands.push_back({"XGROUP", "CREATE", name(key), "g1", "0", "MKSTREAM"});
  if (chance(75))
    commands.push_back({"XREADGROUP", "GROUP", "g1", "ann", "COUNT", "2", "STREAMS", name(key), ">"});
  if (!chance(80)) commands.push_back({"XGROUP", "CREATE", name(key), "g2", "1-0"});
  // States that take several of the right commands to reach: an entry delivered twice, and one that is
  // deleted while it is pending.
  if (!chance(75)) commands.push_back({"XCLAIM", name(key), "g1", "bob", "0", "2-0"});
  if (!chance(60))
    commands.push_back({"XDEL", name(key), random_.one_of({"1-0"sv, "1-0"sv, "2-0"sv, "3-0"sv})});
  return commands;
}

Commands CommandGenerator::populate_plainly(TypedKey key) {
  plainly_ = true;
  auto commands = populate(key);
  plainly_ = false;
  return commands;
}

Commands CommandGenerator::outgrow(TypedKey key) {
  if (!swarm_.outgrown) return {};
  if (key.type == Type::hash)
    return {{"HSET", name(key), long_member, "1"}, {"HDEL", name(key), long_member}};
  if (key.type == Type::sorted_set)
    return {{"ZADD", name(key), "0", long_member}, {"ZREM", name(key), long_member}};
  if (key.type != Type::set) return {};
  // A set of integers has a third encoding, which any word ends.
  const auto odd_one = random_.one_of({long_member, "pear"sv});
  return {{"SADD", name(key), odd_one}, {"SREM", name(key), odd_one}};
}

// Ends the command with the first `count` members of the alphabet, as its fields.
Command CommandGenerator::on_fields(std::vector<std::string_view> start, std::uint32_t count) {
  const auto& alphabet = alphabets.at(static_cast<std::size_t>(swarm_.alphabet));
  start.insert(start.end(), {"FIELDS", small_number(count)});
  start.insert(start.end(), alphabet.begin(), alphabet.begin() + count);
  return Command(Args(start));
}

Command CommandGenerator::expire_fields(TypedKey key, std::string_view after_ms) {
  state(key).may_expire = true;
  return on_fields({"HPEXPIRE", name(key), after_ms}, random_.between(1, swarm_.letters));
}

Command CommandGenerator::change(TypedKey key) {
  const auto fresh = unique_value(values_drawn_++);
  switch (key.type) {
    case Type::string:
      return {"SET", name(key), fresh};
    case Type::list:
      return {"RPUSH", name(key), fresh};
    case Type::hash:
      return {"HSET", name(key), member(), fresh};
    case Type::set:
      return {"SADD", name(key), fresh};
    case Type::sorted_set:
      return {"ZADD", name(key), "0", fresh};
    case Type::stream:
      return {"XADD", name(key), generated_id(), member(), fresh};
  }
  std::abort();
}

Command CommandGenerator::read_as(TypedKey key, Type type) {
  switch (type) {
    case Type::string:
      return {"GET", name(key)};
    case Type::list:
      return {"LRANGE", name(key), "0", "-1"};
    case Type::hash:
      return {"HGETALL", name(key)};
    case Type::set:
      return {"SMEMBERS", name(key)};
    case Type::sorted_set:
      return {"ZRANGE", name(key), "0", "-1", "WITHSCORES"};
    case Type::stream:
      return {"XRANGE", name(key), "-", "+"};
  }
  std::abort();
}

Commands CommandGenerator::inspect_as(TypedKey key, Type type) {
  Commands reads = {read_as(key, type)};
  if (type == Type::hash && state(key).may_expire)
    reads.push_back(on_fields({"HTTL", name(key)}, swarm_.letters));
  if (type != Type::stream) return reads;
  reads.push_back({"XPENDING", name(key), "g1", "-", "+", "1000"});
  reads.push_back({"XINFO", random_.percent(70) ? "GROUPS" : "STREAM", name(key)});
  return reads;
}

Command CommandGenerator::remove(const std::vector<TypedKey>& keys) {
  args_.assign({"DEL"});
  for (const auto key : keys) args_.push_back(name(key));
  return Command(Args(args_));
}

Commands CommandGenerator::read_everything() {
  Commands reads;
  for (std::uint32_t index = 0; index < type_count * keys_per_type_max; ++index) {
    const TypedKey key{static_cast<Type>(index / keys_per_type_max), index % keys_per_type_max};
    for (unsigned types = state(key).may_hold; types != 0; types &= types - 1) {
      extend(reads, inspect_as(key, static_cast<Type>(std::countr_zero(types))));
    }
    if (state(key).may_expire) reads.push_back({"TTL", name(key)});
  }
  return reads;
}

}  // namespace redlin::workload
