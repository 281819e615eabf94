// Runs just those requests of a long order that determine some keys, and remembers where that led.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "checker/explain/trace.h"

namespace redlin::explaining {

// Some keys' states a few thousand requests before the end of an order. An explanation and its timeline look
// at that end several times, and with this they run what came before only once.
struct TraceCheckpoint {
  std::size_t length = 0;  // How many requests of the order lie before it.
  model::MemoryStore store;
  std::optional<QualifiedKeys> keys;  // Those that are right in the store, sorted. All, if this is absent.
};

// Runs on an empty tracer the requests of `order` that get `keys` right at its end, cut down to the commands
// that matter. It also runs the `writes_wanted` latest writes of each key, even if they were overwritten.
TraceCheckpoint trace_slice(const ParsedHistory& parsed, std::span<const OperationIndex> order,
                            const QualifiedKeys& keys, std::size_t writes_wanted, Tracer& tracer,
                            const std::function<void(TracedRequest)>& on_step);

// Likewise gets `keys` right, but starts from a checkpoint where it can. `order` must agree with the
// checkpoint's.
void trace_slice_from(const TraceCheckpoint& checkpoint, const ParsedHistory& parsed,
                      std::span<const OperationIndex> order, const QualifiedKeys& keys, Tracer& tracer);

// The requests of an order from the checker, each once, named by its last operation.
std::vector<OperationIndex> requests_in(const ParsedHistory& parsed, std::span<const OperationIndex> order);

}  // namespace redlin::explaining
