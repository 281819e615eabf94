#include "model/stream/stream_state.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "protocol/text.h"

namespace redlin::model {
namespace {

std::size_t bytes_of_words(const auto& words) {
  return std::accumulate(words.begin(), words.end(), std::size_t{0},
                         [](std::size_t sum, std::string_view word) { return sum + word.size(); });
}

std::uint64_t hash_of_state(const StreamState& state) {
  std::uint64_t hash = mix(mix(state.entries.hash(), state.maybe_trimmed), state.last_id.hash());
  hash = mix(mix(hash, state.greatest_deleted.hash()), static_cast<std::uint64_t>(state.entries_added));
  return mix(mix(mix(hash, state.groups.hash()), state.unseen.hash()), state.idempotence.producers.hash());
}

std::string describe_id(const StreamState& state, IdRef ref) {
  const IdBounds bounds = state.unseen.bounds(ref);
  return bounds.is_exact() ? format_id(bounds.least) : "an ID not yet seen";
}

void count_pending(Dictionary<StreamConsumer>& consumers, const PendingEntry& entry, int change) {
  if (!entry.owner) return;
  StreamConsumer owner = *consumers.find(*entry.owner);
  owner.pending += change;
  consumers.put(std::move(owner));
}

}  // namespace

EntryFields::EntryFields(std::span<const std::string_view> words)
    : shared_(std::make_shared<SharedWords>(
          SharedWords{{words.begin(), words.end()}, LongItemTally(bytes_of_words(words))})) {}

std::uint64_t StreamEntry::hash() const {
  std::uint64_t hash = id.hash();
  for (const std::string& word : fields.words()) hash = mix(hash, ItemHash{}(word));
  return hash;
}

std::uint64_t PendingEntry::hash() const {
  return mix(mix_window(mix(id.hash(), owner ? ItemHash{}(*owner) : 0), delivered.window),
             static_cast<std::uint64_t>(deliveries));
}

std::uint64_t StreamConsumer::hash() const {
  return mix_window(mix_window(mix(ItemHash{}(name), pending), seen), active.value_or(TimeWindow{}));
}

void ConsumerGroup::put_pending(std::size_t index, PendingEntry entry, bool replaces) {
  count_pending(consumers, entry, 1);
  if (!replaces) return pending.insert(index, std::move(entry));
  count_pending(consumers, pending[index], -1);
  pending.replace(index, std::move(entry));
}

void ConsumerGroup::erase_pending(std::size_t index) {
  count_pending(consumers, pending[index], -1);
  pending.erase(index);
}

std::uint64_t ConsumerGroup::hash() const {
  const auto read = static_cast<std::uint64_t>(entries_read.value.value_or(-1));
  return mix(mix(mix(mix(ItemHash{}(name), last_delivered.hash()), read), pending.hash()), consumers.hash());
}

bool StreamState::is_surely_less(IdRef left, IdRef right) const {
  if (left.number != 0 && right.number != 0) return left.number < right.number;
  return unseen.bounds(left).most < unseen.bounds(right).least;
}

bool StreamState::may_be_less(IdRef left, IdRef right) const {
  if (left.number != 0 && right.number != 0) return left.number < right.number;
  return unseen.bounds(left).least < unseen.bounds(right).most;
}

bool StreamState::surely_has_news_for(const ConsumerGroup& group) const {
  return !wakes_nobody && entries.size() > maybe_trimmed &&
         is_surely_less(group.last_delivered, entries[entries.size() - 1].id);
}

Stream::Stream() : Stream(StreamState()) {}

Stream::Stream(StreamState state)
    : state_(std::make_shared<StreamState>(std::move(state))), hash_(hash_of_state(*state_)) {}

std::size_t Stream::size() const { return state_->entries.size(); }

std::size_t Stream::content_bytes() const {
  std::size_t bytes = sizeof(StreamState);
  for (const StreamEntry& entry : state_->entries.items())
    bytes += sizeof(StreamEntry) + bytes_of_words(entry.fields.words());
  return bytes;
}

std::string Stream::summary() const {
  constexpr std::size_t entries_shown_max = 6;
  constexpr std::size_t groups_shown_max = 2;
  std::vector<std::string> ids;
  for (const StreamEntry& entry : state_->entries.slice(0, std::min(size(), entries_shown_max)))
    ids.push_back(describe_id(*state_, entry.id));
  if (size() > ids.size()) ids.push_back(fmt::format("and {} more", size() - ids.size()));
  std::string text = fmt::format("[{}]", fmt::join(ids, ", "));
  if (state_->maybe_trimmed > 0) text += fmt::format(", the first {} perhaps trimmed", state_->maybe_trimmed);
  const auto& groups = state_->groups.in_order();
  for (const ConsumerGroup& group : groups.slice(0, std::min(groups.size(), groups_shown_max))) {
    text += fmt::format(", group {} at {} with {} pending", show_bytes(group.name, 40),
                        describe_id(*state_, group.last_delivered), group.pending.size());
  }
  return text;
}

std::vector<std::string> Stream::details() const {
  std::vector<std::string> lines;
  const auto id = [&](IdRef ref) { return describe_id(*state_, ref); };
  for (const StreamEntry& entry : state_->entries.items())
    lines.push_back(fmt::format("{} {}", id(entry.id), fmt::join(entry.fields.words(), " ")));
  for (const ConsumerGroup& group : state_->groups.in_order().items()) {
    lines.push_back(fmt::format("group {} at {}", group.name, id(group.last_delivered)));
    for (const StreamConsumer& consumer : group.consumers.in_order().items())
      lines.push_back("consumer " + consumer.name);
    for (const PendingEntry& entry : group.pending.items()) {
      lines.push_back(fmt::format("{} pending for {}, delivery {}", id(entry.id),
                                  entry.owner.value_or("nobody"), entry.deliveries));
    }
  }
  lines.push_back("last ID " + id(state_->last_id));
  return lines;
}

bool Stream::operator==(const Stream& other) const {
  return state_ == other.state_ || (hash_ == other.hash_ && *state_ == *other.state_);
}

}  // namespace redlin::model
