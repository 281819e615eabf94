#include "checker/redis/cell_store.h"

#include <algorithm>
#include <string>

#include "checker/redis/surveys/presence_index.h"

namespace redlin {
namespace {

// A snapshot keeps its copy of database N as database N + this.
constexpr int snapshot_offset = 1000;

}  // namespace

void CellStore::begin(checker::Cells& state, checker::OperationId step) {
  constexpr std::size_t likely_cells_max = 4;
  accesses_ = plan_.footprint(step).accesses;
  likely_cells_ = accesses_.first(std::min(accesses_.size(), likely_cells_max));
  surveying_ = plan_.surveying_step(step);
  listed_ = surveying_ != nullptr && surveying_->is_narrowed ? std::optional(accesses_) : std::nullopt;
  has_unlisted_ = listed_ && plan_.presence;
  must_keep_to_footprint_ =
      plan_.presence && plan_.traits.has_unproven_script && !plan_.steps[step].everything && !listed_;
  state_ = &state;
  span_ = plan_.spans[step];
  overtook_waiter_ = false;
  ++run_;
  written_.clear();
}

void CellStore::list_only(std::span<const checker::Access> cells) {
  listed_ = cells;
  has_unlisted_ = false;
}

void CellStore::flush() {
  const auto is_unplanned = [&](checker::Cell cell) {
    return cells_.key(cell).database >= 0 && std::ranges::count(accesses_, cell, &checker::Access::cell) == 0;
  };
  if (must_keep_to_footprint_ && std::ranges::any_of(written_, is_unplanned)) throw UnplannedWrite{};
  for (const auto cell : written_)
    state_->write(cell, plan_.waiters.empty() ? seen_[cell].value : with_taken_by(cell, seen_[cell]));
}

// Updates the key's annotation, a time that the waiters which timed out on it prove: every command that finds
// this value was sent by then. It lasts while the key holds something for them. A step that leaves the value
// alone, as WATCH does, must not change it, or the step would no longer commute with reads.
checker::ValueId CellStore::with_taken_by(checker::Cell cell, const Seen& entry) {
  const model::KeyState& before = key_states_[entry.before];
  const model::KeyState& after = key_states_[entry.value];
  std::int64_t taken_by_ns = still_feeds_waiters(before, after) ? before.annotation : checker::never;
  if (before.value != after.value)
    taken_by_ns = std::min(taken_by_ns, plan_.waiters.taken_by_ns(cell, after, span_.end));
  if (taken_by_ns == after.annotation) return entry.value;
  model::KeyState bounded = after;
  bounded.annotation = taken_by_ns;
  return key_states_.intern(std::move(bounded));
}

// Trying the step's own few cells before the hash table saves about 5% of a check.
checker::Cell CellStore::cell_of(model::Key key) {
  const char last = key.name.empty() ? '\0' : key.name.back();
  for (const auto& access : likely_cells_) {
    // Names tend to differ at the end.
    const auto own = cells_.key(access.cell);
    if (own.name.ends_with(last) && own == key) return access.cell;
  }
  return cells_.of(key);
}

CellStore::Seen& CellStore::seen(checker::Cell cell) {
  if (cell >= seen_.size()) seen_.resize(cells_.size());
  return seen_[cell];
}

const model::KeyState& CellStore::read(model::Key key) {
  return is_ignored(key) ? key_states_[0] : read_cell(cell_of(key));
}

const model::KeyState& CellStore::read_cell(checker::Cell cell) {
  if (seen(cell).run != run_) {
    const auto value = cell < plan_.unseen.size() && plan_.unseen[cell] ? 0 : state_->read(cell);
    seen_[cell] = {run_, value, false, value};
    if (!plan_.waiters.empty()) {
      const model::KeyState& found = key_states_[value];
      overtook_waiter_ |=
          span_.call > std::min(found.annotation, plan_.waiters.taken_by_ns(cell, found, span_.end));
    }
  }
  return key_states_[seen_[cell].value];
}

void CellStore::write(model::Key key, model::KeyState key_state) {
  if (is_ignored(key)) return;
  const auto cell = cell_of(key);
  if (cell < plan_.unseen.size() && plan_.unseen[cell]) return;
  if (cell > directory_ && plan_.traits.lists_keys) {
    const auto& before = read_cell(directory_).value;
    auto names = before ? std::get<model::MemberSet>(*before) : model::MemberSet();
    if (key_state.empty() ? names.erase(std::to_string(cell)) : names.put(std::to_string(cell))) {
      write_cell(directory_, names.empty() ? model::KeyState() : model::KeyState{.value = std::move(names)});
    }
  }
  write_cell(cell, std::move(key_state));
}

void CellStore::write_cell(checker::Cell cell, model::KeyState&& key_state) {
  auto& entry = seen(cell);
  if (entry.run != run_ || !entry.written) written_.push_back(cell);
  entry = {run_, key_states_.intern(std::move(key_state)), true, entry.run == run_ ? entry.before : 0};
}

std::vector<model::Key> CellStore::keys() {
  // Only a flush takes an element from a waiter by going through the keys.
  const bool only_looks =
      surveying_ != nullptr && !surveying_->reads_other_keys && !surveying_->has(Survey::Kind::flush);
  const bool overtook_before = overtook_waiter_;
  auto keys = keys_in(model::function_database, model::database_count - 1);
  if (only_looks) overtook_waiter_ = overtook_before;
  return keys;
}

model::KeyCount CellStore::count_unlisted(int database) {
  if (!listed_ || !has_unlisted_) return {};
  std::vector<checker::Cell> listed;
  for (const auto& access : *listed_) listed.push_back(access.cell);
  return plan_.presence->count_without(listed, database, span_.call);
}

std::vector<std::string_view> CellStore::live_unlisted(int database, std::string_view pattern) {
  if (!listed_ || !has_unlisted_) return {};
  const auto lists_them = [&](const Survey& survey) {
    return survey.database == database &&
           (survey.kind == Survey::Kind::in_script ||
            (survey.kind == Survey::Kind::listing && survey.pattern == pattern));
  };
  if (std::ranges::none_of(surveying_->surveys, lists_them)) return {};
  std::vector<checker::Cell> alive;
  plan_.presence->matching(database, pattern).alive.find({span_.call, span_.call}, alive);
  // The run reads this in place of the key's value, so that it does not depend on the cell.
  const auto stand_in = key_states_.intern({.value = model::String()});
  std::vector<std::string_view> names;
  for (const auto cell : alive) {
    if (std::ranges::binary_search(*listed_, cell, {}, &checker::Access::cell)) continue;
    seen(cell) = {run_, stand_in, false, stand_in};
    names.push_back(cells_.key(cell).name);
  }
  return names;
}

std::vector<model::Key> CellStore::keys_in(int first_database, int last_database) {
  std::vector<model::Key> keys;
  const auto add = [&](checker::Cell cell) {
    const auto key = cells_.key(cell);
    if (key.database >= first_database && key.database <= last_database && !read_cell(cell).empty())
      keys.push_back(key);
  };
  if (listed_) {
    for (const auto& access : *listed_) add(access.cell);
  } else {
    for (checker::Cell cell = 0; cell < directory_; ++cell) add(cell);
    if (const auto& names = read_cell(directory_).value) {
      for (const auto& name : std::get<model::MemberSet>(*names).in_order().items())
        add(static_cast<checker::Cell>(std::stoul(name)));
    }
  }
  std::ranges::sort(keys);
  return keys;
}

void CellStore::save_snapshot() { copy_databases(0, snapshot_offset); }

void CellStore::restore_snapshot() {
  copy_databases(snapshot_offset, 0);
  // Drop the copy, so that states which differ only in their used snapshot become equal.
  for (const auto key :
       keys_in(snapshot_offset + model::function_database, snapshot_offset + model::database_count)) {
    write(key, {});
  }
}

void CellStore::copy_databases(int from_offset, int to_offset) {
  const auto keys_at = [&](int offset) {
    return keys_in(offset + model::function_database, offset + model::database_count);
  };
  for (const auto key : keys_at(to_offset)) write(key, {});
  for (const auto key : keys_at(from_offset)) {
    auto key_state = read(key);
    key_state.watchers.clear();
    write({key.database - from_offset + to_offset, key.name}, std::move(key_state));
  }
}

}  // namespace redlin
