#include "model/memory_store.h"

#include <algorithm>

namespace redlin::model {
namespace {

std::uint64_t hash_of_entry(Key key, const KeyState& key_state) {
  if (key_state.empty()) return 0;
  return mix(mix(ItemHash{}(key.name), static_cast<std::uint64_t>(key.database)), hash(key_state));
}

}  // namespace

const KeyState& MemoryStore::at(Key key) const {
  static const KeyState never_written;
  const auto found = key_states_.find(key);
  return found == key_states_.end() ? never_written : found->second;
}

void MemoryStore::write(Key key, KeyState key_state) {
  auto place = key_states_.lower_bound(key);
  if (place == key_states_.end() || Key(place->first) != key) {
    place = key_states_.emplace_hint(place, Name{key.database, std::string(key.name)}, KeyState{});
    ++empty_key_states_;
  }
  hash_ += hash_of_entry(key, key_state) - hash_of_entry(key, place->second);
  if (place->second.empty()) --empty_key_states_;
  if (key_state.empty()) ++empty_key_states_;
  place->second = std::move(key_state);
}

std::vector<Key> MemoryStore::keys() const {
  std::vector<Key> keys;
  for (const auto& [name, key_state] : key_states_) {
    if (!key_state.empty()) keys.push_back(name);
  }
  return keys;
}

void MemoryStore::sweep() {
  if (2 * empty_key_states_ <= key_states_.size()) return;
  std::erase_if(key_states_, [](const auto& entry) { return entry.second.empty(); });
  empty_key_states_ = 0;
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
  return hash_ == other.hash_ &&
         key_states_.size() - empty_key_states_ == other.key_states_.size() - other.empty_key_states_ &&
         std::ranges::all_of(key_states_,
                             [&](const auto& entry) { return entry.second == other.at(entry.first); });
}

}  // namespace redlin::model
