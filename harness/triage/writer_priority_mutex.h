// A shared mutex that prefers writers. Under std::shared_mutex, overlapping readers would starve them.
#pragma once

#include <pthread.h>

namespace redlin {

class WriterPriorityMutex {
 public:
  void lock() { pthread_rwlock_wrlock(&lock_); }
  void lock_shared() { pthread_rwlock_rdlock(&lock_); }
  void unlock() { pthread_rwlock_unlock(&lock_); }
  void unlock_shared() { unlock(); }

 private:
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace redlin
