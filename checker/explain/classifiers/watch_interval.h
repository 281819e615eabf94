// The time from a WATCH to its EXEC, and the writes that fall in it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checker/explain/classifiers/classifiers.h"

namespace redlin::explaining {

// Borrows its arguments.
struct WatchInterval {
  const ViolationContext& context;
  const AtomicRequest& exec;
  std::span<const TracedRequest> steps;  // Those that may come before it.
  QualifiedKeys keys = context.parsed.watched_keys(exec);

  // The first WATCH of a watched key.
  [[nodiscard]] AtomicRequest watch_of(const QualifiedKey& key) const;
  // Whether real time lets a request run between the WATCH of a key and the EXEC.
  [[nodiscard]] bool may_hold(const AtomicRequest& request, const QualifiedKey& key) const {
    return request.index != exec.index && !request.precedes(watch_of(key)) && !exec.precedes(request);
  }
  // The writes to some keys that it may hold, in order.
  [[nodiscard]] std::vector<TracedEffect> writes(std::span<const QualifiedKey> written) const;
  // The last write of a key that `limit` does not precede, if it left the key with a deadline.
  [[nodiscard]] std::optional<TracedEffect> deadline_setter(const QualifiedKey& key,
                                                            const AtomicRequest& limit) const;

  // `rest` follows "client 1's EXEC (line 7) committed" or "aborted". The evidence gains the EXEC, and the
  // last write of a watched key before WATCH.
  [[nodiscard]] Diagnosis blame(std::string_view kind, std::vector<OperationIndex> commands,
                                std::string_view rest, std::vector<OperationIndex> evidence = {}) const;
};

// missed_abort.cpp. The first needs only real time. For the second, the replies must put the steps before
// EXEC.
MaybeDiagnosis sure_missed_abort(const WatchInterval& interval);
MaybeDiagnosis racing_missed_abort(const WatchInterval& interval);

// needless_abort.cpp
Diagnosis needless_abort(const WatchInterval& interval);

}  // namespace redlin::explaining
