// A file descriptor that closes itself.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace redlin::impl {

// Gives a system call's result, or throws std::system_error for its errno.
inline int checked(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

// Wakes a thread that polls it, from any other thread.
class WakeEvent : public Descriptor {
 public:
  WakeEvent() : Descriptor(checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd")) {}

  void notify() const { eventfd_write(get(), 1); }
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(get(), &count);
  }
};

}  // namespace redlin::impl
