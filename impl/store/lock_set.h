// The stripes that one client needs for one atomic step, taken in ascending order so that none deadlock.
// Taking every stripe is closing the store's Gate. A step that names no key only passes that gate.
#pragma once

#include <atomic>
#include <bitset>
#include <cstddef>
#include <vector>

#include "impl/store/store.h"

namespace redlin::impl {

class LockSet {
 public:
  // Releases and empties the set at the end of a scope.
  class [[nodiscard]] Scope {
   public:
    explicit Scope(LockSet& locks) : locks_(locks) {}
    ~Scope() { locks_.reset(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    LockSet& locks_;
  };

  explicit LockSet(StripedStore& store) : store_(store) {}

  // Before acquire().
  void add(std::size_t stripe) {
    if (members_[stripe]) return;
    members_[stripe] = true;
    stripes_.push_back(stripe);
  }
  void add_all() { all_ = true; }

  void acquire();
  void release();
  // Others may run in between.
  void trade_for_all();
  // Takes `mail_stripe` too, and lets nothing go.
  void extend_to_mail();

  [[nodiscard]] bool covers(std::size_t stripe) const { return members_[stripe] || all_; }
  [[nodiscard]] bool covers_all() const { return all_; }
  [[nodiscard]] bool has_waiters() const;
  [[nodiscard]] bool met_contention() const { return met_contention_; }

 private:
  void reset();
  void take(Lock& lock);
  void acquire_stripes();
  void acquire_all();
  void yield(Yield why) const {
    if (store_.options.yield) store_.options.yield(why);
  }

  StripedStore& store_;
  std::atomic<int>* inside_ = nullptr;  // From the gate.
  std::vector<std::size_t> stripes_;
  std::bitset<mail_stripe + 1> members_;
  bool all_ = false;
  bool held_ = false;
  bool met_contention_ = false;
};

}  // namespace redlin::impl
