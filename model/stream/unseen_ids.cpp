#include "model/stream/unseen_ids.h"

#include <algorithm>

namespace redlin::model {

std::size_t UnseenIds::count_up_to(const Bounds& bounds, std::uint64_t number) {
  return bounds.count_before([&](const Bound& bound) { return bound.number <= number; });
}

IdRef UnseenIds::add(IdRef previous, IdBounds bounds) {
  if (size_ == 0) origin_ = mix_id(mix_id(0, bounds.least), bounds.most);
  const IdRef added{.number = ++size_};
  if (previous.number == 0) runs_.push_back({previous.id + 1 - added.number, added.number});
  learn_at_least(added, bounds.least);
  learn_at_most(added, bounds.most);
  return added;
}

IdBounds UnseenIds::bounds(IdRef ref) const {
  if (ref.number == 0) return {ref.id, ref.id};
  return {floors_[count_up_to(floors_, ref.number) - 1].offset + ref.number,
          ceilings_[count_up_to(ceilings_, ref.number - 1)].offset + ref.number};
}

std::uint64_t UnseenIds::first_of_millisecond(IdRef ref, StreamId id) const {
  const Bound& run = runs_[count_up_to(runs_, ref.number) - 1];
  if (sequence_of(id) <= ref.number - run.number) return ref.number - sequence_of(id);
  return id == run.offset + ref.number ? run.number : 0;
}

bool UnseenIds::allows(IdRef ref, StreamId id) const {
  const IdBounds own = bounds(ref);
  if (id < own.least || id > own.most) return false;
  if (own.is_exact()) return true;
  const std::uint64_t first = first_of_millisecond(ref, id);
  return first != 0 && id - (ref.number - first) <= bounds({.number = first}).most;
}

StreamId UnseenIds::example(IdRef ref) const {
  const StreamId least = bounds(ref).least;
  const StreamId next_ms = stream_id(ms_of(least) + 1, 0);
  return !allows(ref, least) && allows(ref, next_ms) ? next_ms : least;
}

void UnseenIds::learn(IdRef ref, StreamId id) {
  if (bounds(ref).is_exact()) return;
  const std::uint64_t found = first_of_millisecond(ref, id);
  const std::uint64_t first = found != 0 ? found : ref.number;
  learn_at_least({.number = first}, id - (ref.number - first));
  learn_at_most(ref, id);
}

void UnseenIds::learn_at_least(IdRef ref, StreamId id) {
  if (ref.number == 0) return;
  const Bound floor{id - ref.number, ref.number};
  const std::size_t holding = count_up_to(floors_, ref.number);
  if (holding > 0 && floors_[holding - 1].offset >= floor.offset) return;
  const std::size_t at = count_up_to(floors_, ref.number - 1);
  while (at < floors_.size() && floors_[at].offset <= floor.offset) floors_.erase(at);
  floors_.insert(at, floor);
}

void UnseenIds::learn_at_most(IdRef ref, StreamId id) {
  if (ref.number == 0) return;
  const Bound ceiling{id - ref.number, ref.number};
  const std::size_t holding = count_up_to(ceilings_, ref.number - 1);
  if (holding < ceilings_.size() && ceilings_[holding].offset <= ceiling.offset) return;
  std::size_t at = count_up_to(ceilings_, ref.number);
  while (at > 0 && ceilings_[at - 1].offset >= ceiling.offset) ceilings_.erase(--at);
  ceilings_.insert(at, ceiling);
}

std::uint64_t UnseenIds::hash() const { return mix(mix(floors_.hash(), ceilings_.hash()), size_); }

}  // namespace redlin::model
