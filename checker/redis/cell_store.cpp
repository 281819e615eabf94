#include "checker/redis/cell_store.h"

#include <algorithm>
#include <string>

namespace redlin {
namespace {

// A snapshot keeps its copy of database N as database N + this.
constexpr int snapshot_offset = 1000;

}  // namespace

void CellStore::begin(checker::Cells& state, checker::OperationId step) {
  constexpr std::size_t likely_cells_max = 4;
  const auto accesses = plan_.footprint(step).accesses;
  likely_cells_ = accesses.first(std::min(accesses.size(), likely_cells_max));
  state_ = &state;
  span_ = plan_.spans[step];
  overtook_waiter_ = false;
  fills_symbols_ = symbols_.any() && !plan_.steps[step].ignores_elements;
  ++run_;
  written_.clear();
}

void CellStore::flush() {
  for (const auto cell : written_)
    state_->write(cell, plan_.waiters.empty() ? seen_[cell].value : with_taken_by(cell, seen_[cell]));
}

// Updates the key's annotation, a time that the waiters which timed out on it prove: every command that finds
// this value was sent by then. It lasts while the key holds a value of one type. A step that leaves the value
// alone, as WATCH does, must not change it, or the step would no longer commute with reads.
checker::ValueId CellStore::with_taken_by(checker::Cell cell, const Seen& entry) {
  const model::KeyState& before = key_states_[entry.before];
  const model::KeyState& after = key_states_[entry.value];
  const bool goes_on = before.value && after.value && before.value->index() == after.value->index();
  std::int64_t taken_by_ns = goes_on && !after.wakes_nobody ? before.annotation : checker::never;
  if (!goes_on || before.value != after.value)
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
    auto value = cell < plan_.unseen.size() && plan_.unseen[cell] ? 0 : state_->read(cell);
    if (fills_symbols_) {
      if (auto filled = symbols_.fill(key_states_[value], *state_))
        value = key_states_.intern(std::move(*filled));
    }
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
  return keys_in(model::function_database, model::database_count - 1);
}

std::vector<model::Key> CellStore::keys_in(int first_database, int last_database) {
  std::vector<model::Key> keys;
  const auto add = [&](checker::Cell cell) {
    const auto key = cells_.key(cell);
    if (key.database >= first_database && key.database <= last_database && !read_cell(cell).empty())
      keys.push_back(key);
  };
  for (checker::Cell cell = 0; cell < directory_; ++cell) add(cell);
  if (const auto& names = read_cell(directory_).value) {
    for (const auto& name : std::get<model::MemberSet>(*names).in_order().items())
      add(static_cast<checker::Cell>(std::stoul(name)));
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
