// A long history does not fit the processor's caches, and its commands lie all over the heap. So each pass
// asks for them a little ahead of their use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "checker/redis/fold.h"

namespace redlin {

inline void prefetch(const void* first, std::size_t bytes) {
  constexpr std::size_t line_bytes = 64;
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  for (std::size_t offset = 0; offset < bytes + line_bytes; offset += line_bytes)
    __builtin_prefetch(reinterpret_cast<const void*>(address + offset));  // NOLINT(performance-no-int-to-ptr)
}

// The first bytes follow the views.
inline void prefetch(const Command& command) { prefetch(command.args().data(), 64); }

// For a pass over the operations that has come to this one.
inline void prefetch_after(const History& history, std::size_t index) {
  constexpr std::size_t lead = 16;
  if (index + (2 * lead) >= history.operations.size()) return;
  prefetch(&history.operations[index + (2 * lead)], sizeof(Operation));
  prefetch(history.operations[index + lead].command);
}

// For a pass over the folded steps. Each stage follows the pointers that the one before it has fetched.
inline void prefetch_after(const History& history, const Folded& folded, std::size_t index) {
  constexpr std::size_t lead = 6;
  if (index + (3 * lead) >= folded.steps.size()) return;
  const auto action_of = [&](const FoldedStep& step) {
    const bool has_action = step.detail != FoldedStep::none && step.has_action();
    return has_action ? &folded.actions[step.detail] : nullptr;
  };
  const auto& far = folded.steps[index + (3 * lead)];
  prefetch(&history.operations[far.operation], sizeof(Operation));
  if (const auto* action = action_of(far)) prefetch(action, sizeof(model::Action));

  const auto& middle = folded.steps[index + (2 * lead)];
  const auto& operation = history.operations[middle.operation];
  if (const auto* items = operation.reply ? operation.reply->as<Array>() : nullptr)
    prefetch(items->data(), 64);
  if (const auto* action = action_of(middle)) {
    prefetch(action->queue.data(), 1);
    prefetch(action->watched.data(), 1);
  } else {
    prefetch(operation.command);
  }

  if (const auto* action = action_of(folded.steps[index + lead])) {
    for (std::size_t i = 0; i < action->queue.size() && i < lead; ++i) prefetch(action->queue[i]);
  }
}

}  // namespace redlin
