// The time from a WATCH to its EXEC, and the writes that fall in it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checker/explain/classifiers/classifiers.h"

namespace redlin::explaining {

// Borrows its arguments.
struct WatchInterval {
  using EffectFilter = std::function<bool(const TracedEffect&)>;

  WatchInterval(const ViolationContext& whole, const AtomicRequest& transaction,
                std::span<const TracedRequest> steps_before);

  const ViolationContext& context;
  const AtomicRequest& exec;
  std::span<const TracedRequest> steps;
  QualifiedKeys keys;   // That it watches.
  std::string subject;  // client 1's EXEC (line 7)

  // The first WATCH of a watched key.
  [[nodiscard]] AtomicRequest watch_of(const QualifiedKey& key) const;
  // Whether real time alone puts a write between the WATCH of its key and the EXEC, and whether it allows
  // that.
  [[nodiscard]] bool falls_within(const TracedEffect& use) const;
  [[nodiscard]] bool may_fall_within(const TracedEffect& use) const;

  // The other requests' writes to some keys, in order.
  [[nodiscard]] std::vector<TracedEffect> writes(std::span<const QualifiedKey> written,
                                                 const EffectFilter& is_wanted) const;
  [[nodiscard]] std::optional<TracedEffect> last_write(const QualifiedKey& key,
                                                       const EffectFilter& is_wanted) const;
  // The last write of a key that `limit` does not precede, if it left the key with a deadline.
  [[nodiscard]] std::optional<TracedEffect> deadline_setter(const QualifiedKey& key,
                                                            const AtomicRequest& limit) const;

  // A diagnosis whose evidence is the EXEC, a command, and the earlier write of that command's key.
  [[nodiscard]] Diagnosis diagnosis_on(std::string_view kind, const TracedEffect& use,
                                       std::string sentence) const;
};

// missed_abort.cpp
MaybeDiagnosis sure_missed_abort(
    const WatchInterval& interval);  // Real time alone shows that it had to abort.
MaybeDiagnosis racing_missed_abort(
    const WatchInterval& interval);  // The replies show that the steps ran before it.

// needless_abort.cpp
Diagnosis needless_abort(const WatchInterval& interval);

}  // namespace redlin::explaining
