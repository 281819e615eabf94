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
  Gate& gate = store_.gate;
  inside_ = gate.try_enter();
  if (inside_ == nullptr) {
    take(gate.lock);
    inside_ = gate.try_enter();
    gate.lock.unlock();
  }
  if (stripes_.size() == 2) {
    // The common case, where a branch would be mispredicted half the time.
    const std::size_t lower = std::min(stripes_[0], stripes_[1]);
    stripes_[1] ^= stripes_[0] ^ lower;
    stripes_[0] = lower;
  } else if (stripes_.size() > 2) {
    std::ranges::sort(stripes_);
  }
  for (std::size_t i = 0; i < stripes_.size(); ++i) {
    if (i > 0) yield(Yield::boundary);
    take(store_.stripes[stripes_[i]].lock);
  }
}

void LockSet::acquire_all() {
  Gate& gate = store_.gate;
  take(gate.lock);
  gate.closed = true;
  for (const auto& steps : gate.steps_inside) {
    for (Backoff backoff; steps != 0;) {
      met_contention_ = true;
      store_.options.yield ? yield(Yield::contended) : backoff.wait();
    }
  }
}

void LockSet::release() {
  held_ = false;
  if (all_) {
    store_.gate.closed.store(false, std::memory_order_release);
    store_.gate.lock.unlock();
  } else {
    for (const std::size_t stripe : stripes_) store_.stripes[stripe].lock.unlock();
    --*inside_;
  }
}

void LockSet::trade_for_all() {
  release();
  add_all();
  acquire();
}

void LockSet::extend_to_mail() {
  if (covers(mail_stripe)) return;
  add(mail_stripe);
  take(store_.stripes[mail_stripe].lock);
}

bool LockSet::has_waiters() const {
  return std::ranges::any_of(stripes_,
                             [&](std::size_t stripe) { return !store_.stripes[stripe].awaited.empty(); });
}

void LockSet::reset() {
  if (held_) release();
  for (const std::size_t stripe : stripes_) members_[stripe] = false;
  stripes_.clear();
  all_ = met_contention_ = false;
}

}  // namespace redlin::impl
