// A history of operations on a model, and a recorder that builds one from calls and replies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker {

// A precedes B if A's end is less than B's call. One client's operations also take effect in the order of
// their calls, even where they overlap, except that nothing waits for a lost one.
template <class Input, class Output>
struct Operation {
  std::optional<std::int64_t> client{};
  Input input{};
  std::int64_t call = 0;
  std::optional<Output> output{};  // Absent when any reply will do.
  std::int64_t end = never;        // `never` when no reply came: it takes effect at any later time, or never.
  bool lost = false;               // No reply came, but it cannot take effect after `end`.

  // For GoogleTest.
  friend void PrintTo(const Operation& operation, std::ostream* out) {
    *out << '[' << operation.call << ", ";
    if (operation.end == never) {
      *out << "never]";
    } else {
      *out << operation.end << ']';
    }
  }
};

template <class M>
using History = std::vector<Operation<typename M::Input, typename M::Output>>;

// Turns events into operations: its clock is the order in which it hears of them. Thread-safe.
template <class M>
class Recorder {
 public:
  // An operation that never gets a reply is lost.
  OperationId call(std::int64_t client, typename M::Input input) {
    const std::scoped_lock lock(mutex_);
    history_.push_back({client, std::move(input), ++clock_});
    return static_cast<OperationId>(history_.size() - 1);
  }

  void reply(OperationId id, std::optional<typename M::Output> output) {
    const std::scoped_lock lock(mutex_);
    auto& operation = history_.at(id);
    if (operation.end != never) throw std::invalid_argument("the operation already has a reply");
    operation.output = std::move(output);
    operation.end = ++clock_;
  }

  // Runs `action` as one operation, which is lost if it throws.
  template <class Action>
  typename M::Output record(std::int64_t client, typename M::Input input, Action&& action) {
    const auto id = call(client, std::move(input));
    typename M::Output output = std::forward<Action>(action)();
    reply(id, output);
    return output;
  }

  [[nodiscard]] History<M> history() const {
    const std::scoped_lock lock(mutex_);
    return history_;
  }

 private:
  mutable std::mutex mutex_;
  std::int64_t clock_ = 0;
  History<M> history_;
};

}  // namespace redlin::checker
