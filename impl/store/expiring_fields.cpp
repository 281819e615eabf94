#include "impl/store/expiring_fields.h"

#include <utility>

namespace redlin::impl {

ExpiringFieldTable& ExpiringFieldTable::of(Entry& key) {
  auto& hash = *static_cast<FieldTable*>(key.collection());
  if (!hash.allows_deadlines()) {
    auto expiring = std::make_unique<ExpiringFieldTable>();
    expiring->swap_entries(hash);
    key.assign(std::move(expiring));
  }
  return *static_cast<ExpiringFieldTable*>(key.collection());
}

std::unique_ptr<Collection> ExpiringFieldTable::clone() const {
  auto copy = std::make_unique<ExpiringFieldTable>();
  copy->reserve(size());
  copy->heap_ = heap_;
  table().for_each([&](const Entry& field) {
    Entry& twin = copy->add_new(field.key(), field.string());
    twin.set_deadline_slot(field.deadline_slot());
    if (field.deadline_slot() != 0) copy->heap_[field.deadline_slot() - 1].field = &twin;
  });
  return copy;
}

std::optional<std::int64_t> ExpiringFieldTable::deadline_ms(const Entry& field) const {
  if (field.deadline_slot() == 0) return std::nullopt;
  return heap_[field.deadline_slot() - 1].unix_ms;
}

bool ExpiringFieldTable::erase_expired(std::int64_t now_ms) {
  const std::size_t before = size();
  while (earliest_deadline_ms() < now_ms) erase(heap_.front().field->key());
  return size() < before;
}

void ExpiringFieldTable::set_deadline(Entry& field, std::int64_t unix_ms) {
  if (field.deadline_slot() == 0) {
    heap_.emplace_back();
    field.set_deadline_slot(heap_.size());
  }
  settle(field.deadline_slot() - 1, {unix_ms, &field});
}

void ExpiringFieldTable::clear_deadline(Entry& field) {
  constexpr std::size_t kept_deadlines_max = 16;
  const std::size_t slot = field.deadline_slot();
  if (slot == 0) return;
  field.set_deadline_slot(0);
  const FieldDeadline last = heap_.back();
  heap_.pop_back();
  if (slot <= heap_.size()) settle(slot - 1, last);
  if (heap_.capacity() > kept_deadlines_max && heap_.size() < heap_.capacity() / 8) heap_.shrink_to_fit();
}

// Fills the gap at `index`, by moving it up or down to where `moved` belongs.
void ExpiringFieldTable::settle(std::size_t index, FieldDeadline moved) {
  const auto fill = [&](FieldDeadline deadline) {
    heap_[index] = deadline;
    deadline.field->set_deadline_slot(index + 1);
  };
  for (; index > 0 && moved.unix_ms < heap_[(index - 1) / 2].unix_ms; index = (index - 1) / 2)
    fill(heap_[(index - 1) / 2]);
  for (std::size_t child = (2 * index) + 1; child < heap_.size(); child = (2 * index) + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].unix_ms < heap_[child].unix_ms) ++child;
    if (moved.unix_ms <= heap_[child].unix_ms) break;
    fill(heap_[child]);
    index = child;
  }
  fill(moved);
}

}  // namespace redlin::impl
