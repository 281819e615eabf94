#include "impl/store/dictionary.h"

#include <unordered_set>

namespace redlin::impl {

void EntryTable::for_each(const Visitor& visit) const {
  table_.for_each([&](const Entry& entry) { visit(entry.key(), entry.string()); });
}

std::vector<const Entry*> EntryTable::sample(std::size_t count, Random& random) const {
  std::vector<const Entry*> chosen;
  if (count < size() / 4) {
    std::unordered_set<const Entry*> seen;
    while (chosen.size() < count) {
      const Entry* entry = &table_.sample(random);
      if (seen.insert(entry).second) chosen.push_back(entry);
    }
    return chosen;
  }
  table_.for_each([&](const Entry& entry) { chosen.push_back(&entry); });
  count = std::min(count, size());
  for (std::size_t i = 0; i < count; ++i) std::swap(chosen[i], chosen[i + random.below(size() - i)]);
  chosen.resize(count);
  return chosen;
}

std::pair<Entry*, bool> EntryTable::try_emplace(std::string_view name, std::string_view value) {
  const std::uint64_t hash = hash_bytes(name);
  if (Entry* entry = table_.find(name, hash)) return {entry, false};
  return {table_.insert(Entry::make(name, value), hash), true};
}

bool EntryTable::erase(std::string_view name) {
  const std::uint64_t hash = hash_bytes(name);
  const Entry* entry = table_.find(name, hash);
  if (entry == nullptr) return false;
  table_.erase(entry, hash);
  return true;
}

template <class Copy>
std::unique_ptr<Collection> EntryTable::clone_as() const {
  std::unique_ptr<EntryTable> copy = std::make_unique<Copy>();
  copy->reserve(size());
  table_.for_each([&](const Entry& entry) { copy->add_new(entry.key(), entry.string()); });
  return copy;
}

std::unique_ptr<Collection> MemberTable::clone() const { return clone_as<MemberTable>(); }

std::unique_ptr<Collection> FieldTable::clone() const { return clone_as<FieldTable>(); }

Entry& FieldTable::update(std::string_view field, std::string_view value) {
  const auto [entry, added] = try_emplace(field, value);
  if (!added) entry->assign(value);
  return *entry;
}

bool FieldTable::erase(std::string_view name) {
  const std::uint64_t hash = hash_bytes(name);
  Entry* field = table().find(name, hash);
  if (field == nullptr) return false;
  if (field->deadline_slot() != 0) clear_deadline(*field);
  EntryTable::erase(*field, hash);
  return true;
}

}  // namespace redlin::impl
