#include "impl/store/lock_set.h"

#include <algorithm>

namespace redlin::impl {

void LockSet::take(Lock& lock) {
  if (lock.try_lock()) return;
  met_contention_ = true;
  if (!store_.options.yield) return lock.lock();
  while (!lock.try_lock()) yield(Yield::contended);
}

void LockSet::acquire() {
  yield(Yield::boundary);
  all_ ? acquire_all() : acquire_stripes();
  held_ = true;
}

void LockSet::acquire_stripes() {
  if (stripes_.empty()) add(home_);
  if (stripes_.size() > 1) std::ranges::sort(stripes_);

  Lock& first = store_.stripes[stripes_.front()].lock;
  take(first);
  if (store_.gate_closed) {
    first.unlock();
    take(store_.gate);
    take(first);
    store_.gate.unlock();
  }
  for (std::size_t i = 1; i < stripes_.size(); ++i) {
    yield(Yield::boundary);
    take(store_.stripes[stripes_[i]].lock);
  }
}

void LockSet::acquire_all() {
  take(store_.gate);
  store_.gate_closed = true;
  // Whoever got past the gate holds their first stripe until they have finished.
  for (Stripe& stripe : store_.stripes) {
    if (!stripe.lock.held()) continue;
    take(stripe.lock);
    stripe.lock.unlock();
  }
}

void LockSet::release() {
  held_ = false;
  if (all_) {
    store_.gate_closed = false;
    store_.gate.unlock();
  } else {
    for (const std::size_t stripe : stripes_) store_.stripes[stripe].lock.unlock();
  }
}

void LockSet::trade_for_all() {
  release();
  add_all();
  acquire();
}

bool LockSet::has_waiters() const {
  return std::ranges::any_of(
      stripes_, [&](std::size_t stripe) { return !store_.stripes[stripe].waiters.topics().empty(); });
}

void LockSet::reset() {
  if (held_) release();
  for (const std::size_t stripe : stripes_) members_[stripe] = false;
  stripes_.clear();
  all_ = met_contention_ = false;
}

}  // namespace redlin::impl
