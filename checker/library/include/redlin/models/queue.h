// An unbounded first-in, first-out queue that starts empty. T needs < and ==.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "redlin/checker.h"
#include "redlin/detail/shortcuts.h"

namespace redlin::checker::models {

template <class T>
struct Queue {
  using State = std::deque<T>;
  struct Input {
    std::optional<T> enqueued{};  // Absent for a dequeue.
    bool operator==(const Input&) const = default;
  };
  using Output = std::optional<T>;  // Absent for an enqueue, and for a dequeue that found nothing.

  static Input enqueue(T element) { return {std::move(element)}; }
  static Input dequeue() { return {}; }
  static Output nothing() { return std::nullopt; }

  static State initial() { return {}; }

  static Output step(State& queue, const Input& input) {
    if (input.enqueued) queue.push_back(*input.enqueued);
    if (input.enqueued || queue.empty()) return nothing();
    Output front = std::move(queue.front());
    queue.pop_front();
    return front;
  }

  static Effect effect(const Input& input, const std::optional<Output>& output) {
    return !input.enqueued && output && !*output ? Effect::reads : Effect::writes;
  }

  static Verdict shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                          const Options& options) {
    using Kind = detail::QueueCall::Kind;
    detail::Elements<T> number;
    std::vector<detail::QueueCall> numbered;
    for (const auto& [input, output] : calls) {
      if (input.enqueued) {
        numbered.push_back({Kind::enqueue, number(*input.enqueued)});
      } else if (output && *output) {
        numbered.push_back({Kind::dequeue, number(**output)});
      } else {
        numbered.push_back({output ? Kind::dequeue_nothing : Kind::dequeue_unknown, 0});
      }
    }
    return detail::search_queue(numbered, number.size(), spans, options);
  }

  static std::string describe_input(const Input& input) {
    return input.enqueued ? "enqueue " + detail::describe(*input.enqueued) : "dequeue";
  }
};

}  // namespace redlin::checker::models
