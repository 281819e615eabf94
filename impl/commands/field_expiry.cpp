// The deadlines of hash fields, and HGETDEL, HGETEX and HSETEX. Opening a hash erases its expired fields.
#include "impl/commands/call.h"
#include "impl/commands/field_arguments.h"
#include "impl/store/expiring_fields.h"

namespace redlin::impl {
namespace {

enum FieldOutcome : std::int8_t {
  no_such_field = -2,
  no_field_deadline = -1,
  field_refused,
  field_updated,
  field_erased
};

Entry* find_field(const KeyHandle& key, std::string_view name) {
  return key.exists() ? key.as<FieldTable>()->table().find(name, hash_bytes(name)) : nullptr;
}

// False, with an error, if the deadlines that the request sets might not fit.
bool has_room_for_deadlines(const HandlerCall& call, const KeyHandle& key, const FieldRequest& request) {
  if (!request.deadline_ms || key.element_count() + request.fields.size() <= Entry::deadline_slot_max)
    return true;
  call.out.error("ERR the hash has too many fields to give them deadlines");
  return false;
}

FieldOutcome expire_field(const HandlerCall& call, KeyHandle& key, Entry& field, std::int64_t deadline_ms) {
  if (deadline_ms <= call.keys.now_ms()) {
    key.as<FieldTable>()->erase(field.key());
    return field_erased;
  }
  ExpiringFieldTable::of(key.entry()).set_deadline(field, deadline_ms);
  return field_updated;
}

bool persist_field(const KeyHandle& key, Entry& field) {
  if (field.deadline_slot() == 0) return false;
  key.as<FieldTable>()->clear_deadline(field);
  return true;
}

void end_field_write(KeyHandle& key, bool did_change) {
  if (did_change) key.note_field_deadlines();
  key.changed_if(did_change);
}

// Answers with an array, for which `answer` is given each field, or null. It says whether it changed the
// hash.
template <auto read_arguments, bool (*answer)(const HandlerCall&, KeyHandle&, Entry*, const FieldRequest&)>
void for_each_field(const HandlerCall& call) {
  auto key = call.open(1, Kind::hash);
  const auto request = key ? read_arguments(call) : std::nullopt;
  if (!request || !has_room_for_deadlines(call, *key, *request)) return;
  call.out.array(request->fields.size());
  const std::size_t size = key->element_count();
  bool did_change = false;
  for (const std::string_view name : request->fields)
    did_change |= answer(call, *key, find_field(*key, name), *request);
  const StripedStore& store = call.keys.store;
  if (store.has(Bug::watch_misses_field_deadline) && did_change && key->element_count() == size)
    return key->note_field_deadlines();
  if (store.has(Bug::watch_aborts_on_hgetex) && call.spec.name == "HGETEX" && key->exists())
    did_change = true;
  if (call.spec.has(CommandSpec::writes)) end_field_write(*key, did_change);
}

bool hexpire(const HandlerCall& call, KeyHandle& key, Entry* field, const FieldRequest& request) {
  FieldOutcome outcome = field != nullptr ? field_refused : no_such_field;
  if (field != nullptr &&
      request.conditions.allow(key.as<FieldTable>()->deadline_ms(*field), *request.deadline_ms))
    outcome = expire_field(call, key, *field, *request.deadline_ms);
  call.out.integer(outcome);
  return outcome > field_refused;
}

bool hpersist(const HandlerCall& call, KeyHandle& key, Entry* field, const FieldRequest& /*request*/) {
  FieldOutcome outcome = no_such_field;
  if (field != nullptr) outcome = persist_field(key, *field) ? field_updated : no_field_deadline;
  call.out.integer(outcome);
  return outcome == field_updated;
}

// Unlike TTL, it rounds up.
bool httl(const HandlerCall& call, KeyHandle& key, Entry* field, const FieldRequest& /*request*/) {
  const TimeUnit unit = call.spec.arguments.unit;
  if (const auto deadline_ms = field != nullptr ? key.as<FieldTable>()->deadline_ms(*field) : std::nullopt) {
    call.out.integer((*deadline_ms - (unit.is_date ? 0 : call.keys.now_ms()) + unit.ms - 1) / unit.ms);
  } else {
    call.out.integer(field != nullptr ? no_field_deadline : no_such_field);
  }
  return false;
}

bool hgetdel(const HandlerCall& call, KeyHandle& key, Entry* field, const FieldRequest& /*request*/) {
  field != nullptr ? call.out.bulk(field->string()) : call.out.null();
  return field != nullptr && key.as<FieldTable>()->erase(field->key());
}

bool hgetex(const HandlerCall& call, KeyHandle& key, Entry* field, const FieldRequest& request) {
  field != nullptr ? call.out.bulk(field->string()) : call.out.null();
  if (field == nullptr) return false;
  if (request.deadline_ms) expire_field(call, key, *field, *request.deadline_ms);
  return request.deadline_ms || (request.persist && persist_field(key, *field));
}

void hsetex(const HandlerCall& call) {
  const auto request = hsetex_arguments(call);
  auto key = request ? call.open(1, Kind::hash) : std::nullopt;
  if (!key || !has_room_for_deadlines(call, *key, *request)) return;
  const Args pairs = request->fields;
  bool allowed = true;
  for (std::size_t i = 0; allowed && request->conditions.count() > 0 && i < pairs.size(); i += 2)
    allowed = (find_field(*key, pairs[i]) != nullptr) == request->conditions.xx;
  if (allowed && request->deadline_ms && !key->exists()) key->ensure<ExpiringFieldTable>();
  for (std::size_t i = 0; allowed && i < pairs.size(); i += 2) {
    Entry& field = key->ensure<FieldTable>().update(pairs[i], pairs[i + 1]);
    if (request->deadline_ms) {
      expire_field(call, *key, field, *request->deadline_ms);
    } else if (!request->keepttl) {
      persist_field(*key, field);
    }
  }
  end_field_write(*key, allowed);
  call.out.boolean(allowed);
}

}  // namespace

Bindings field_expiry_commands() {
  constexpr Handler expire = for_each_field<hexpire_arguments, hexpire>;
  constexpr Handler time_to_live = for_each_field<plain_field_arguments, httl>;
  return {
      {"HEXPIRE", expire},
      {"HPEXPIRE", expire},
      {"HEXPIREAT", expire},
      {"HPEXPIREAT", expire},
      {"HTTL", time_to_live},
      {"HPTTL", time_to_live},
      {"HEXPIRETIME", time_to_live},
      {"HPEXPIRETIME", time_to_live},
      {"HPERSIST", for_each_field<plain_field_arguments, hpersist>},
      {"HGETDEL", for_each_field<plain_field_arguments, hgetdel>},
      {"HGETEX", for_each_field<hgetex_arguments, hgetex>},
      {"HSETEX", hsetex},
  };
}

}  // namespace redlin::impl
