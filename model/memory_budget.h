// The memory that one step may take beyond its own arguments and its recorded reply. A few bytes of a history
// can ask for terabytes, as MGET does by naming one big key many times. So whatever repeats or invents bytes
// counts them here, and a step that passes the limit is Unjudgeable.
#pragma once

#include <cstddef>
#include <utility>

#include "model/choices.h"
#include "model/nondeterminism/recorded_reply.h"

namespace redlin::model {

class MemoryBudget {
 public:
  explicit MemoryBudget(RecordedReply recorded) : uncredited_(recorded.reply_) {}

  // For what goes into keys.
  void keep(std::size_t bytes) {
    kept_bytes_ += bytes;
    check();
  }

  // For a reply, or a command's working copies.
  void hold(std::size_t bytes) {
    held_bytes_ += bytes;
    check();
  }
  Reply held(Reply reply) {
    hold(memory_bytes(reply));
    return reply;
  }

  // What `work` holds is free again when it returns.
  template <class Work>
  auto briefly(Work work) {
    const std::size_t before = held_bytes_;
    auto result = work();
    held_bytes_ = before;
    return result;
  }

 private:
  void check() {
    if (kept_bytes_ + held_bytes_ <= bytes_max_) return;
    if (uncredited_ != nullptr) bytes_max_ += memory_bytes(*std::exchange(uncredited_, nullptr));
    if (kept_bytes_ + held_bytes_ > bytes_max_)
      throw Unjudgeable{
          "it builds more than 128 MB of replies and values, the most that the model does in a step"};
  }

  const Reply* uncredited_;  // Its size is added to the limit, but only once the step needs that.
  std::size_t bytes_max_ = std::size_t{128} << 20U;
  std::size_t kept_bytes_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace redlin::model
