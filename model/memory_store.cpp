#include "model/memory_store.h"

#include <algorithm>

namespace redlin::model {
namespace {

std::uint64_t hash_of_entry(Key key, const Slot& slot) {
  if (slot.empty()) return 0;
  return mix(mix(ItemHash{}(key.name), static_cast<std::uint64_t>(key.database)), hash(slot));
}

}  // namespace

const Slot& MemoryStore::at(Key key) const {
  static const Slot never_written;
  const auto found = slots_.find(key);
  return found == slots_.end() ? never_written : found->second;
}

void MemoryStore::write(Key key, Slot slot) {
  auto place = slots_.lower_bound(key);
  if (place == slots_.end() || Key(place->first) != key) {
    place = slots_.emplace_hint(place, Name{key.database, std::string(key.name)}, Slot{});
    ++empty_slots_;
  }
  hash_ += hash_of_entry(key, slot) - hash_of_entry(key, place->second);
  if (place->second.empty()) --empty_slots_;
  if (slot.empty()) ++empty_slots_;
  place->second = std::move(slot);
}

std::vector<Key> MemoryStore::keys() const {
  std::vector<Key> keys;
  for (const auto& [name, slot] : slots_) {
    if (!slot.empty()) keys.push_back(name);
  }
  return keys;
}

void MemoryStore::sweep() {
  if (2 * empty_slots_ <= slots_.size()) return;
  std::erase_if(slots_, [](const auto& entry) { return entry.second.empty(); });
  empty_slots_ = 0;
}

std::optional<std::string_view> MemoryStore::script_source(std::string_view sha1) {
  const auto found = scripts_.find(sha1);
  if (found == scripts_.end()) return std::nullopt;
  return found->second;
}

void MemoryStore::remember_script(std::string_view sha1, std::string_view source) {
  if (!scripts_.contains(sha1)) scripts_.emplace(sha1, source);
}

bool MemoryStore::operator==(const MemoryStore& other) const {
  return hash_ == other.hash_ && slots_.size() - empty_slots_ == other.slots_.size() - other.empty_slots_ &&
         std::ranges::all_of(slots_,
                             [&](const auto& entry) { return entry.second == other.at(entry.first); });
}

}  // namespace redlin::model
