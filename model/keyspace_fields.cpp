// The part of Keyspace that lets the fields of a hash expire.
#include <algorithm>

#include "model/keyspace.h"

namespace redlin::model {

// A field's deadline alone changes nothing. The server removes the field at any later time, and the key with
// its last one, so a hash with no field that is surely alive may be there or not.
void Keyspace::remove_if_fields_expired(Key key, std::optional<bool> preferred) {
  if (!may_have_no_fields(store_->read(key))) return;
  const Hash* fields = store_->read(key).expiring_fields();
  FieldsSeen& seen = fields_seen_[Name(key.database, key.name)];
  const auto is_alive = [&](const auto& entry) { return fields->contains(entry.first); };
  if (seen.is_held || std::ranges::any_of(seen.alive, is_alive)) return;
  seen.is_held = preferred ? !*preferred : choices_->pick(2) == 1;
  if (seen.is_held) return;
  if (!fields->empty()) clock_->learn(fields->last_window(), true);
  store_->write(key, {});
}

bool Keyspace::may_have_no_fields(const KeyState& key_state) const {
  const Hash* fields = key_state.expiring_fields();
  return fields != nullptr && fields->all_have_deadlines() &&
         (fields->empty() || clock_->is_past(fields->last_window()) != Tristate::no);
}

bool Keyspace::may_lose_fields(const KeyState& key_state) const {
  const Hash* fields = key_state.expiring_fields();
  return fields != nullptr && (!fields->expired().empty() ||
                               clock_->is_past(fields->by_deadline()[0].deadline.window) != Tristate::no);
}

Tristate Keyspace::has_expired(std::string_view name, std::string_view field) {
  const auto fields = find<Hash>(name);
  const auto deadline = fields->deadline_of(field);
  if (!deadline) return Tristate::no;
  if (!fields->contains(field)) return Tristate::yes;
  const Tristate is_past = clock_->is_past(deadline->window);
  return is_past == Tristate::no || fields_seen_[Name(database_, name)].alive.contains(field) ? Tristate::no
                                                                                              : is_past;
}

std::vector<std::string> Keyspace::overdue_fields(std::string_view name) {
  const auto by_deadline = find<Hash>(name)->by_deadline();
  const std::size_t count = by_deadline.count_before(
      [&](const FieldDeadline& field) { return clock_->is_past(field.deadline.window) != Tristate::no; });
  std::vector<std::string> overdue;
  for (FieldDeadline& field : by_deadline.slice(0, count)) {
    if (has_expired(name, field.name) != Tristate::no) overdue.push_back(std::move(field.name));
  }
  return overdue;
}

void Keyspace::settle_field(std::string_view name, std::string_view field, bool expired) {
  Hash fields = *find<Hash>(name);
  const auto deadline = fields.deadline_of(field);
  if (!deadline || !fields.contains(field)) return;
  if (!expired) {
    if (fields_seen_[Name(database_, name)].alive.emplace(field, std::nullopt).second)
      clock_->learn(deadline->window, false);
    return;
  }
  clock_->learn(deadline->window, true);
  fields.expire(field);
  update_unnoticed(name, std::move(fields));
}

void Keyspace::remove_expired_fields(std::string_view name, std::optional<std::string_view> only) {
  Hash fields = *find<Hash>(name);
  if (only ? !fields.expired().contains(*only) : fields.expired().empty()) return;
  if (only) {
    fields.erase(*only);
  } else {
    for (const Field& field : fields.expired().in_order().items()) fields.erase(field.name);
  }
  if (!key_state(name).watches_in_doubt || !fields.holds_any()) return update(name, std::move(fields));
  update_unnoticed(name, std::move(fields));
  fields_seen_[Name(database_, name)].is_held = false;
}

std::optional<TimeWindow>& Keyspace::time_left(std::string_view name, std::string_view field) {
  return fields_seen_[Name(database_, name)].alive[std::string(field)];
}

}  // namespace redlin::model
