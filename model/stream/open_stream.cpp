#include "model/stream/open_stream.h"

#include <algorithm>

#include "model/stream/stream_call.h"

namespace redlin::model {

void OpenStream::save() {
  for (; surely_trimmed_ > 0; --surely_trimmed_, --state.maybe_trimmed) state.entries.erase(0);
  if (is_touched_) {
    call_->context.keys.update(key, Stream(std::move(state)));
  } else if (exists && state != before_.state()) {
    call_->context.keys.update_unnoticed(key, Stream(std::move(state)));
  }
}

bool OpenStream::is_less(IdRef left, IdRef right) {
  if (left.number == 0 && right.number == 0) return left.id < right.id;
  if (state.is_surely_less(left, right)) return true;
  if (!state.may_be_less(left, right)) return false;
  // Just one of the two is unseen. Learning about the other does nothing.
  const bool less = call_->way(2) == 0;
  if (less) {
    state.unseen.learn_at_most(left, right.id - 1);
    state.unseen.learn_at_least(right, left.id + 1);
  } else {
    state.unseen.learn_at_least(left, right.id);
    state.unseen.learn_at_most(right, left.id);
  }
  return less;
}

bool OpenStream::is_equal(IdRef left, IdRef right) {
  if ((left.number == 0) == (right.number == 0)) return left == right;
  if (left.number == 0) std::swap(left, right);
  if (!state.unseen.allows(left, right.id)) return false;
  const UnseenIds before = state.unseen;
  if (is_less(left, right) || is_less(right, left)) return false;
  state.unseen = before;
  state.unseen.learn(left, right.id);
  return true;
}

IdRef OpenStream::add_unseen(IdBounds bounds) {
  // After XSETID has lowered the last ID, the numbers would no longer give the order.
  if (state.unseen.size() > 0 && is_less(state.last_id, {.number = state.unseen.size()})) give_up_numbers();
  return state.unseen.add(state.last_id, bounds);
}

void OpenStream::give_up_numbers() {
  const auto settle = [&](IdRef& ref) {
    if (!state.unseen.bounds(ref).is_exact())
      call_->context.choices.note_sampled("XSETID went back past IDs that no reply has shown");
    state.unseen.learn(ref, state.unseen.example(ref));
    ref = {state.unseen.bounds(ref).least};
  };
  const auto settle_each = [&](auto& items) {
    for (std::size_t index = 0; index < items.size(); ++index) {
      auto item = items[index];
      settle(item.id);
      items.replace(index, std::move(item));
    }
  };
  settle_each(state.entries);
  settle(state.greatest_deleted);
  for (ConsumerGroup& group : state.groups.in_order().items()) {
    settle(group.last_delivered);
    settle_each(group.pending);
    state.groups.put(std::move(group));
  }
  for (StreamProducer& producer : state.idempotence.producers.in_order().items()) {
    settle_each(producer.messages);
    state.idempotence.producers.put(std::move(producer));
  }
  state.unseen = {};
}

bool OpenStream::holds(std::size_t index) {
  if (index < surely_trimmed_ || index >= maybe_trimmed()) return index >= surely_trimmed_;
  const bool is_left = call_->way(2) == 0;
  set_trimmed(is_left ? surely_trimmed_ : index + 1, is_left ? index : maybe_trimmed());
  return is_left;
}

std::optional<std::size_t> OpenStream::find(IdRef id) {
  const auto index = index_in(state.entries, id);
  return index && holds(*index) ? index : std::nullopt;
}

std::size_t OpenStream::length(const Reply* shown) {
  const std::size_t least = end() - maybe_trimmed();
  const std::size_t most = end() - surely_trimmed_;
  const auto* integer = shown != nullptr ? shown->as<Integer>() : nullptr;
  const std::size_t length = integer != nullptr
                                 ? std::clamp(static_cast<std::size_t>(integer->value), least, most)
                                 : most - call_->way(most - least + 1);
  set_trimmed(end() - length, end() - length);
  return length;
}

IndexSpan OpenStream::listed(IndexSpan range, std::size_t count, bool reversed, ShownRows shown) {
  std::size_t first = std::min(std::max(range.begin, surely_trimmed_), range.end);
  if (reversed && range.end - first > count) first = range.end - count;
  if (first < std::min(maybe_trimmed(), range.end)) {
    const std::size_t least = first;
    const std::size_t most = std::min(maybe_trimmed(), range.end);
    if (!shown) {
      first += call_->way(most - least + 1);
    } else if (reversed || shown->size() < count) {
      first = std::clamp(range.end - std::min(shown->size(), range.end), least, most);
    } else {
      first = index_of_row({least, std::min(most + 1, range.end)}, shown->front());
    }
    set_trimmed(first > least ? first : surely_trimmed_, first < range.end ? first : maybe_trimmed());
  }
  return {first, first + std::min(range.end - first, count)};
}

// One of the possible entries that the recorded row may be. The first, if it can be none of them.
std::size_t OpenStream::index_of_row(IndexSpan possible, const Reply& row) {
  const IdRef id{id_of_row(row).value_or(0)};
  const auto* parts = row.as<Array>();
  const auto& entries = state.entries;
  std::vector<std::size_t> matches;
  const std::size_t below =
      entries.count_before([&](const StreamEntry& each) { return state.is_surely_less(each.id, id); });
  for (std::size_t at = std::max(possible.begin, below);
       at < possible.end && !state.is_surely_less(id, entries[at].id); ++at) {
    if (state.unseen.allows(entries[at].id, id.id) && parts != nullptr && parts->size() > 1 &&
        (*parts)[1] == Reply(bulks(entries[at].fields.words())))
      matches.push_back(at);
  }
  return matches.empty() ? possible.begin : matches[call_->way(matches.size())];
}

void OpenStream::remove(std::size_t index) {
  const IdRef id = state.entries[index].id;
  if (is_less(state.greatest_deleted, id)) state.greatest_deleted = id;
  state.entries.erase(index);
  touch();
}

}  // namespace redlin::model
