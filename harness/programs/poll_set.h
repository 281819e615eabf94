// One wait on several descriptors.
#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "harness/client/scheduler.h"

namespace redlin::programs {

class PollSet {
 public:
  void add(int descriptor, short events, std::function<void()> on_ready) {
    descriptors_.push_back({descriptor, events, 0});
    handlers_.push_back(std::move(on_ready));
  }

  // Calls the handlers of those that are ready, in the order in which they were added.
  void wait(std::int64_t timeout_ns) {
    const timespec timeout{timeout_ns / second_ns, timeout_ns % second_ns};
    if (ppoll(descriptors_.data(), descriptors_.size(), &timeout, nullptr) <= 0) return;
    for (std::size_t i = 0; i < descriptors_.size(); ++i) {
      if (descriptors_[i].revents != 0) handlers_[i]();
    }
  }

 private:
  std::vector<pollfd> descriptors_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace redlin::programs
