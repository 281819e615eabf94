// OBJECT and MEMORY USAGE. How a server stores a value is its own affair, but whether the key exists is not.
#include <algorithm>
#include <array>

#include "model/commands/shapes.h"

namespace redlin::model {
namespace {

struct StoredForm {
  std::string_view type;
  std::string_view name;
};

// Each type's first can hold any value.
constexpr auto encodings = std::to_array<StoredForm>({
    {"string", "raw"},
    {"string", "embstr"},
    {"string", "int"},
    {"list", "quicklist"},
    {"list", "listpack"},
    {"set", "hashtable"},
    {"set", "listpack"},
    {"set", "intset"},
    {"hash", "hashtable"},
    {"hash", "listpack"},
    {"hash", "listpackex"},
    {"hash", "ziplist"},
    {"zset", "skiplist"},
    {"zset", "listpack"},
    {"zset", "ziplist"},
    {"stream", "stream"},
});

bool can_encode(const StoredForm& encoding, const Value& value) {
  const auto is_integer = [](std::string_view text) { return parse_integer(text).has_value(); };
  if (encoding.type != type_name(value)) return false;
  if (encoding.name == "int") return is_integer(std::get<String>(value).bytes());
  return encoding.name != "intset" ||
         std::ranges::all_of(std::get<MemberSet>(value).in_order().items(), is_integer);
}

Reply object_encoding(Context& context, Args args) {
  const auto& value = context.keys.key_state(args[2]).value;
  if (!value) return any_such(context, args, {null_string});
  const auto is_encoding = [&](const Reply& reply) {
    return context.dialect.releases == release::all ||
           std::ranges::any_of(encodings, [&](const StoredForm& each) {
             return reply == bulk(each.name) && can_encode(each, *value);
           });
  };
  const StoredForm& usual = *std::ranges::find(encodings, type_name(*value), &StoredForm::type);
  return any_such(context, args, {bulk(usual.name), is_encoding});
}

Reply object_refcount(Context& context, Args args) {
  if (!context.keys.exists(args[2])) return any_such(context, args, {null_string});
  return any_such(context, args, {Integer{1}, integer_from(1)});
}

// The eviction policy decides which of IDLETIME and FREQ is refused.
Reply object_use(Context& context, Args args) {
  if (!context.keys.exists(args[2])) return any_such(context, args, {null_string});
  return any_such(context, args, {Integer{0}, integer_from(0), error_with_code()});
}

Reply memory_usage(Context& context, Args args) {
  for (OptionReader options(args, 3); !options.done();) {
    if (!options.take("SAMPLES", 1) || !parse_count(options.next())) return errors::syntax;
  }
  // It also measures a key that has expired, until the server removes it.
  const KeyState& key_state = context.keys.key_state(args[2]);
  const bool is_held = key_state.value || (key_state.lingers && context.choices.pick(2) == 1);
  return any_such(context, args, is_held ? ReplyShape{Integer{1}, integer_from(1)} : ReplyShape{null_string});
}

}  // namespace

Definitions key_detail_commands() {
  return {
      {"OBJECT ENCODING", object_encoding}, {"OBJECT REFCOUNT", object_refcount},
      {"OBJECT IDLETIME", object_use},      {"OBJECT FREQ", object_use},
      {"MEMORY USAGE", memory_usage},
  };
}

}  // namespace redlin::model
