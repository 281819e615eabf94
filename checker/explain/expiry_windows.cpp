#include "checker/explain/expiry_windows.h"

#include <algorithm>
#include <limits>

namespace redlin::explaining {
namespace {

std::optional<ExpiryWindow> expiry_window_of(const QualifiedKey& key,
                                             const std::optional<model::KeyState>& state) {
  constexpr std::int64_t millisecond_ns = 1'000'000;
  constexpr std::int64_t far_ms = std::numeric_limits<std::int64_t>::max() / millisecond_ns / 2;
  if (!state || !state->deadline) return std::nullopt;
  const auto [earliest_ms, latest_ms] = state->deadline->window;
  if (earliest_ms < -far_ms || latest_ms > far_ms) return std::nullopt;
  return ExpiryWindow{key, earliest_ms * millisecond_ns, (latest_ms + 1) * millisecond_ns};
}

}  // namespace

void ExpiryWindows::add(const KeyChange& change, std::int64_t done_ns) {
  if (const auto before = expiry_window_of(change.key, change.before))
    pending_.try_emplace(change.key, *before);
  const auto after = expiry_window_of(change.key, change.after);
  if (const auto known = pending_.find(change.key); known != pending_.end()) {
    const ExpiryWindow& window = known->second;
    // A reply may narrow the window of a deadline, which is still the same one.
    if (after && window.from_ns <= after->from_ns && after->to_ns <= window.to_ns) return;
    if (done_ns >= window.from_ns)
      reached_.push_back({change.key, window.from_ns, std::min(window.to_ns, done_ns)});
    pending_.erase(known);
  }
  if (after && done_ns != never_ns) pending_.emplace(change.key, *after);
}

std::vector<ExpiryWindow> ExpiryWindows::windows() const {
  std::vector<ExpiryWindow> all = reached_;
  for (const auto& [key, window] : pending_) all.push_back(window);
  std::ranges::stable_sort(all, {}, &ExpiryWindow::from_ns);
  return all;
}

}  // namespace redlin::explaining
