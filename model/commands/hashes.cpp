#include <cmath>
#include <set>

#include "model/commands/fields.h"

namespace redlin::model {
namespace {

// Trips WATCH even if the field already has this value.
void put_field(Context& context, std::string_view key, std::string_view name, std::string_view value) {
  Hash fields = *context.keys.find<Hash>(key);
  fields.put({std::string(name), std::string(value)});
  context.keys.update(key, std::move(fields));
}

// Whether HSET or HDEL finds that a field, which has a deadline, is gone.
Tristate is_gone_for_write(Context& context, std::string_view key, std::string_view name) {
  const Tristate expired = context.keys.has_expired(key, name);
  return expired == Tristate::yes && context.holds(quirk::writes_find_expired_fields) ? Tristate::either
                                                                                      : expired;
}

Reply hset(Context& context, Args args) {
  if (args.size() % 2 != 0) return errors::wrong_count;
  const auto found = context.keys.find<Hash>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  Hash fields = *found;
  std::size_t added = 0;
  std::size_t in_doubt = 0;
  for (std::size_t i = 2; i < args.size(); i += 2) {
    const bool has_deadline = fields.deadline_of(args[i]).has_value();
    const Tristate is_gone = has_deadline ? is_gone_for_write(context, args[1], args[i]) : Tristate::no;
    const bool is_new = fields.put({std::string(args[i]), std::string(args[i + 1])});
    if (has_deadline) fields.set_deadline(args[i], std::nullopt);
    if (is_gone == Tristate::either) {
      ++in_doubt;
    } else if (is_new || is_gone == Tristate::yes) {
      ++added;
    }
  }
  context.keys.update(args[1], std::move(fields));
  return count_reply(is_word(args[0], "HSET") ? context.choose.count_between(added, added + in_doubt)
                                              : added);
}

Reply hmset(Context& context, Args args) {
  const Reply reply = hset(context, args);
  return reply.is<Error>() ? reply : ok();
}

Reply hsetnx(Context& context, Args args) {
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  if (look_up_field(context, args[1], args[2]) != nullptr) return Integer{0};
  put_field(context, args[1], args[2], args[3]);
  return Integer{1};
}

Reply hget(Context& context, Args args) {
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  return field_value(context, args[1], args[2]);
}

Reply hmget(Context& context, Args args) {
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  return context.choose.each_element(
      args.size() - 2, [&](std::size_t i) { return field_value(context, args[1], args[2 + i]); });
}

Reply hexists(Context& context, Args args) {
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  return flag_reply(look_up_field(context, args[1], args[2]) != nullptr);
}

Reply hstrlen(Context& context, Args args) {
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  const Field* field = look_up_field(context, args[1], args[2]);
  return count_reply(field != nullptr ? field->value.size() : 0);
}

// Trips WATCH only if it removes something.
Reply hdel(Context& context, Args args) {
  const std::string_view key = args[1];
  const auto found = context.keys.find<Hash>(key);
  if (found.wrong_type) return errors::wrong_type;
  Hash rest = *found;
  std::size_t alive = 0;
  std::set<std::string_view> in_doubt;
  for (const std::string_view name : args.subspan(2)) {
    const Tristate is_gone = rest.deadline_of(name) ? is_gone_for_write(context, key, name) : Tristate::no;
    if (is_gone == Tristate::either) in_doubt.insert(name);
    if (is_gone == Tristate::no && rest.erase(name)) ++alive;
  }
  const std::size_t removed = context.choose.count_between(alive, alive + in_doubt.size());
  for (const std::string_view name : in_doubt) {
    const bool goes = removed == alive + in_doubt.size() || context.holds(quirk::writes_find_expired_fields);
    if (goes) {
      rest.erase(name);
    } else {
      rest.expire(name);  // The reply may not say which had expired, so the server may still hold each.
    }
    if (removed > alive) continue;
    context.keys.settle_field(key, name, true);
    if (goes) context.keys.remove_expired_fields(key, name);
  }
  if (removed > 0) context.keys.update(key, std::move(rest));
  return count_reply(removed);
}

// It counts the expired fields that the server has not yet removed.
Reply hlen(Context& context, Args args) {
  const auto fields = context.keys.find<Hash>(args[1]);
  if (fields.wrong_type) return errors::wrong_type;
  if (!fields->has_deadlines()) return count_reply(fields->size());
  const std::size_t most = fields->size() + fields->expired().size();
  const auto overdue = context.keys.overdue_fields(args[1]);
  const std::size_t least = fields->size() - overdue.size();
  const std::size_t size = context.choose.count_between(std::max<std::size_t>(least, 1), most);
  for (const std::string& name : overdue) {
    if (size == least || context.keys.has_expired(args[1], name) == Tristate::yes)
      context.keys.settle_field(args[1], name, true);
  }
  if (size == least) context.keys.remove_expired_fields(args[1]);
  return count_reply(size);
}

template <bool Names, bool Values>
Reply list_fields(Context& context, Args args) {
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  context.choose.live_fields(args[1], {.width = Names && Values ? 2 : 1, .of_values = !Names});
  Array rows;
  for (const Field& field : context.keys.find<Hash>(args[1])->in_order().items()) {
    if (Names) rows.push_back(bulk(field.name));
    if (Values) rows.push_back(bulk(field.value));
  }
  if (Names && Values) return {ReplyType::map, context.choose.listing(std::move(rows), 2)};
  return context.choose.listing(std::move(rows));
}

Reply hincrby(Context& context, Args args) {
  const auto delta = parse_integer(args[3]);
  if (!delta) return errors::not_an_integer;
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  const Field* field = look_up_field(context, args[1], args[2]);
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
  if (context.keys.find<Hash>(args[1]).wrong_type) return errors::wrong_type;
  const Field* field = look_up_field(context, args[1], args[2]);
  const auto before = field != nullptr ? parse_long_double(field->value) : 0;
  if (!before) return errors::not_a_float;
  const auto after = float_sum(context, *before, *delta);
  if (!after) return errors::not_finite;
  put_field(context, args[1], args[2], *after);
  return Bulk{*after};
}

}  // namespace

const Field* look_up_field(Context& context, std::string_view key, std::string_view name,
                           std::optional<bool> shown) {
  const auto fields = context.keys.find<Hash>(key);
  if (!fields->deadline_of(name)) return fields->find(name);
  if (context.choose.is_alive(key, name, shown)) return context.keys.find<Hash>(key)->find(name);
  if (context.holds(quirk::reads_remove_expired_fields)) context.keys.remove_expired_fields(key, name);
  return nullptr;
}

Reply field_value(Context& context, std::string_view key, std::string_view name) {
  const Field* field = look_up_field(context, key, name, context.choose.shows(std::mem_fn(&Reply::is<Bulk>)));
  return context.memory.held(field != nullptr ? bulk(field->value) : null_string);
}

Definitions hash_commands() {
  return {
      {"HSET", hset},
      {"HMSET", hmset},
      {"HSETNX", hsetnx},
      {"HGET", hget},
      {"HMGET", hmget},
      {"HDEL", hdel},
      {"HEXISTS", hexists},
      {"HLEN", hlen},
      {"HSTRLEN", hstrlen},
      {"HKEYS", list_fields<true, false>},
      {"HVALS", list_fields<false, true>},
      {"HGETALL", list_fields<true, true>},
      {"HINCRBY", hincrby},
      {"HINCRBYFLOAT", hincrbyfloat},
  };
}

}  // namespace redlin::model
