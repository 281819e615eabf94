// The keys' states along a stretch of a valid order, at a cost that does not grow with what came before it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "checker/explain/slice.h"

namespace redlin::explaining {

// Each state is absent if it is not known.
struct KeyChange {
  QualifiedKey key;
  std::optional<model::KeyState> before;
  std::optional<model::KeyState> after;
};

// After a short past, every key's state is known. After a long one, only the `vital` keys are traced from the
// start. Another becomes known, without its deadline, once a command such as SET or GET reveals its value.
class KeyStates {
 public:
  KeyStates(const ParsedHistory& parsed, std::span<const OperationIndex> past, const QualifiedKeys& vital,
            const TraceCheckpoint& checkpoint, const CheckOptions& options);

  std::vector<KeyChange> run(AtomicRequest request);
  // Absent if it is not known.
  [[nodiscard]] std::optional<model::KeyState> state_of(const QualifiedKey& key) const;

 private:
  [[nodiscard]] bool is_known(const QualifiedKey& key) const;

  Tracer tracer_;
  bool knows_the_rest_ = true;
  std::map<QualifiedKey, bool> known_;
};

}  // namespace redlin::explaining
