#include "impl/store/entry_log.h"

#include <algorithm>
#include <iterator>

namespace redlin::impl {
namespace {

constexpr std::size_t block_bytes_max = 4096;

// The block that would hold an ID, or else the first.
template <class Blocks>
auto block_for(Blocks& blocks, EntryId id) {
  const auto after = blocks.upper_bound(id);
  return after == blocks.begin() ? after : std::prev(after);
}

}  // namespace

EntryId EntryLog::first_id() const { return size_ == 0 ? zero_id : blocks_.begin()->second.slots.front().id; }

EntryId EntryLog::last_id() const { return size_ == 0 ? zero_id : blocks_.rbegin()->second.slots.back().id; }

std::optional<LoggedEntry> EntryLog::find(EntryId id) const {
  if (size_ == 0) return std::nullopt;
  const EntryBlock& block = block_for(blocks_, id)->second;
  const auto slot = std::ranges::lower_bound(block.slots, id, {}, &EntrySlot::id);
  if (slot == block.slots.end() || slot->id != id) return std::nullopt;
  return block.view(*slot);
}

LoggedEntries EntryLog::read(EntryIdRange range, std::size_t count_max, bool backwards) const {
  LoggedEntries found;
  if (size_ == 0 || range.first > range.last) return found;
  for (auto at = block_for(blocks_, backwards ? range.last : range.first); found.size() < count_max;) {
    const EntryBlock& block = at->second;
    auto begin = std::ranges::lower_bound(block.slots, range.first, {}, &EntrySlot::id);
    auto end = std::ranges::upper_bound(block.slots, range.last, {}, &EntrySlot::id);
    while (begin != end && found.size() < count_max)
      found.push_back(block.view(backwards ? *--end : *begin++));
    if (backwards) {
      if (at == blocks_.begin() || at->first <= range.first) break;
      --at;
    } else if (++at == blocks_.end() || at->first > range.last) {
      break;
    }
  }
  return found;
}

void EntryLog::append(EntryId id, Args words) {
  std::size_t bytes = 0;
  for (const std::string_view word : words) bytes += word.size();
  EntryBlock* block = size_ == 0 ? nullptr : &blocks_.rbegin()->second;
  if (block == nullptr || block->appended == block_entries_max ||
      block->bytes.size() + bytes >= block_bytes_max) {
    if (block != nullptr) {
      block->slots.shrink_to_fit();
      block->bytes.shrink_to_fit();
    }
    block = &blocks_.emplace_hint(blocks_.end(), id, EntryBlock())->second;
  }
  block->slots.push_back(
      {id, static_cast<std::uint32_t>(block->bytes.size()), static_cast<std::uint32_t>(words.size())});
  for (const std::string_view word : words) {
    std::size_t size = word.size();
    for (; size >= 0x80; size >>= 7U) block->bytes += static_cast<char>(size | 0x80U);
    block->bytes += static_cast<char>(size);
    block->bytes += word;
  }
  block->last_appended = id;
  ++block->appended;
  ++size_;
}

bool EntryLog::erase(EntryId id) {
  if (size_ == 0) return false;
  const auto block = block_for(blocks_, id);
  std::vector<EntrySlot>& slots = block->second.slots;
  const auto slot = std::ranges::lower_bound(slots, id, {}, &EntrySlot::id);
  if (slot == slots.end() || slot->id != id) return false;
  slots.erase(slot);
  if (slots.empty()) blocks_.erase(block);
  --size_;
  return true;
}

void EntryLog::trim_within(EntryBlock& block, const TrimGoal& goal,
                           const std::function<bool(EntryId)>& may_erase) {
  auto kept = block.slots.begin();
  auto slot = kept;
  for (; slot != block.slots.end() && (goal.size_max ? size_ > *goal.size_max : slot->id < goal.id_min);
       ++slot) {
    if (!may_erase || may_erase(slot->id)) {
      --size_;
    } else {
      *kept++ = *slot;
    }
  }
  block.slots.erase(kept, slot);
}

std::size_t EntryLog::trim(const TrimGoal& goal, const std::function<bool(EntryId)>& may_erase) {
  const std::size_t size_before = size_;
  for (auto at = blocks_.begin(); at != blocks_.end();) {
    EntryBlock& block = at->second;
    if (goal.limit != 0 && size_before - size_ + block.slots.size() > goal.limit) break;
    const bool whole =
        goal.size_max ? size_ - block.slots.size() >= *goal.size_max : block.last_appended < goal.id_min;
    if (whole && !may_erase) {
      size_ -= block.slots.size();
      block.slots.clear();
    } else if (may_erase || !goal.approximate) {
      trim_within(block, goal, may_erase);
    }
    at = block.slots.empty() ? blocks_.erase(at) : std::next(at);
    if (!whole) break;
  }
  return size_before - size_;
}

}  // namespace redlin::impl
