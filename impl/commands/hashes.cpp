// Hashes.
#include <cmath>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/collections.h"
#include "impl/store/dictionary.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

template <bool answers_count>
void hset(const HandlerCall& call) {
  if (call.args.size() % 2 != 0) return call.fail_arity();
  auto key = call.open(1, Kind::hash);
  if (!key) return;
  FieldTable& hash = key->ensure<FieldTable>();
  const std::size_t before = hash.size();
  const bool keeps_deadlines = call.keys.store.has(Bug::field_deadline_survives_write);
  for (std::size_t i = 2; i < call.args.size(); i += 2)
    keeps_deadlines ? void(hash.update(call.args[i], call.args[i + 1]))
                    : hash.set(call.args[i], call.args[i + 1]);
  if (call.keys.store.has(Bug::conversion_loses_element) && before <= packed_elements_max &&
      hash.size() > packed_elements_max)
    hash.erase(call.args[call.args.size() - 2]);
  key->changed();
  answers_count ? call.out.count(hash.size() - before) : call.out.ok();
}

void hsetnx(const HandlerCall& call) {
  auto key = call.open(1, Kind::hash);
  if (!key) return;
  FieldTable& hash = key->ensure<FieldTable>();
  const bool absent = hash.find(call.args[2]) == nullptr;
  if (absent) hash.set(call.args[2], call.args[3]);
  key->changed_if(absent);
  call.out.boolean(absent);
}

void answer_value(Output& out, const Entry* field) {
  field != nullptr ? out.bulk(field->string()) : out.null();
}

void answer_length(Output& out, const Entry* field) {
  out.count(field != nullptr ? field->string().size() : 0);
}

template <bool names, bool values>
void whole_hash(const HandlerCall& call) {
  const auto key = call.open(1, Kind::hash);
  if (!key) return;
  (names && values) ? call.out.map(key->element_count()) : call.out.array(key->element_count());
  if (!key->exists()) return;
  key->as<FieldTable>()->table().for_each([&](const Entry& field) {
    if (names) call.out.bulk(field.key());
    if (values) call.out.bulk(field.string());
  });
}

std::string_view field_or_zero(const KeyHandle& key, std::string_view name) {
  const Entry* field = key.exists() ? key.as<FieldTable>()->find(name) : nullptr;
  return field != nullptr ? field->string() : "0";
}

void hincrby(const HandlerCall& call) {
  const auto delta = call.integer(3);
  auto key = delta ? call.open(1, Kind::hash) : std::nullopt;
  if (!key) return;
  const auto sum =
      add_integer(call, field_or_zero(*key, call.args[2]), *delta, "ERR hash value is not an integer");
  if (!sum) return;
  key->ensure<FieldTable>().update(call.args[2], Digits(*sum).view());
  key->changed();
  call.out.integer(*sum);
}

void hincrbyfloat(const HandlerCall& call) {
  const auto delta = parse_long_double(call.args[3]);
  if (!delta) return call.out.error(errors::not_float);
  if (!std::isfinite(*delta)) return call.out.error("ERR value is NaN or Infinity");
  auto key = call.open(1, Kind::hash);
  if (!key) return;
  const auto sum =
      add_float(call, field_or_zero(*key, call.args[2]), *delta, "ERR hash value is not a float");
  if (!sum) return;
  key->ensure<FieldTable>().update(call.args[2], *sum);
  key->changed();
  call.out.bulk(*sum);
}

}  // namespace

Bindings hash_commands() {
  return {
      {"HSET", hset<true>},
      {"HMSET", hset<false>},
      {"HSETNX", hsetnx},
      {"HGET", look_up_elements<Kind::hash, answer_value>},
      {"HMGET", look_up_elements<Kind::hash, answer_value>},
      {"HEXISTS", look_up_elements<Kind::hash, answer_presence>},
      {"HSTRLEN", look_up_elements<Kind::hash, answer_length>},
      {"HDEL", remove_elements<FieldTable, Kind::hash>},
      {"HLEN", count_elements<Kind::hash>},
      {"HKEYS", whole_hash<true, false>},
      {"HVALS", whole_hash<false, true>},
      {"HGETALL", whole_hash<true, true>},
      {"HINCRBY", hincrby},
      {"HINCRBYFLOAT", hincrbyfloat},
  };
}

}  // namespace redlin::impl
