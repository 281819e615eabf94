#include <cmath>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

// Trips WATCH even if the field already has this value.
void put_field(Context& context, std::string_view key, std::string_view name, std::string_view value) {
  Hash fields = *context.keys.find<Hash>(key);
  fields.put({std::string(name), std::string(value)});
  context.keys.update(key, std::move(fields));
}

Reply value_or_null(const Field* field) { return field != nullptr ? bulk(field->value) : null_string; }

Reply hset(Context& context, Args args) {
  if (args.size() % 2 != 0) return errors::wrong_count;
  const auto found = context.keys.find<Hash>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  Hash fields = *found;
  std::size_t added = 0;
  for (std::size_t i = 2; i < args.size(); i += 2)
    added += fields.put({std::string(args[i]), std::string(args[i + 1])}) ? 1 : 0;
  context.keys.update(args[1], std::move(fields));
  return count_reply(added);
}

Reply hmset(Context& context, Args args) {
  const Reply reply = hset(context, args);
  return reply.is<Error>() ? reply : ok();
}

Reply hsetnx(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  if (fields->contains(args[2])) return Integer{0};
  put_field(context, args[1], args[2], args[3]);
  return Integer{1};
}

Reply hget(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  return fields.wrong_type ? errors::wrong_type : value_or_null(fields->find(args[2]));
}

Reply hmget(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  Array values;
  for (const std::string_view name : args.subspan(2))
    values.push_back(context.memory.held(value_or_null(fields->find(name))));
  return values;
}

Reply hexists(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  return fields.wrong_type ? errors::wrong_type : flag_reply(fields->contains(args[2]));
}

Reply hstrlen(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  const Field* field = fields->find(args[2]);
  return count_reply(field != nullptr ? field->value.size() : 0);
}

template <bool Names, bool Values>
Reply list_fields(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  Array rows;
  for (const Field& field : fields->in_order().items()) {
    if (Names) rows.push_back(bulk(field.name));
    if (Values) rows.push_back(bulk(field.value));
  }
  if (Names && Values) return {ReplyType::map, context.choose.any_order(std::move(rows), 2)};
  return context.choose.any_order(std::move(rows));
}

Reply hincrby(Context& context, Args args) {
  const auto delta = parse_integer(args[3]);
  if (!delta) return errors::not_an_integer;
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  const Field* field = fields->find(args[2]);
  const auto before = field != nullptr ? parse_integer(field->value) : 0;
  if (!before) return errors::not_an_integer;
  const auto after = checked_add(*before, *delta);
  if (!after) return errors::overflow;
  put_field(context, args[1], args[2], std::to_string(*after));
  return Integer{*after};
}

Reply hincrbyfloat(Context& context, Args args) {
  const auto delta = parse_long_double(args[3]);
  if (!delta) return errors::not_a_float;
  if (!std::isfinite(*delta) && context.holds(quirk::infinity_checked_first)) return errors::not_finite;
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  const Field* field = fields->find(args[2]);
  const auto before = field != nullptr ? parse_long_double(field->value) : 0;
  if (!before) return errors::not_a_float;
  const auto after = float_sum(context, *before, *delta);
  if (!after) return errors::not_finite;
  put_field(context, args[1], args[2], *after);
  return Bulk{*after};
}

}  // namespace

Definitions hash_commands() {
  return {
      {"HSET", hset},
      {"HMSET", hmset},
      {"HSETNX", hsetnx},
      {"HGET", hget},
      {"HMGET", hmget},
      {"HDEL", remove_named<Hash>},
      {"HEXISTS", hexists},
      {"HLEN", size_of<Hash>},
      {"HSTRLEN", hstrlen},
      {"HKEYS", list_fields<true, false>},
      {"HVALS", list_fields<false, true>},
      {"HGETALL", list_fields<true, true>},
      {"HINCRBY", hincrby},
      {"HINCRBYFLOAT", hincrbyfloat},
  };
}

}  // namespace redlin::model
