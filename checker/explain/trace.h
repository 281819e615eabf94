// Runs requests on the model one command at a time, to see what each did to each key.
//
// Watches play no part, since a request's fate already says whether it ran.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "checker/explain/outline.h"
#include "model/memory_store.h"
#include "model/step.h"

namespace redlin::explaining {

// What one command did with one key that it used.
struct Effect {
  KeyName key;
  std::size_t call = 0;  // An index into Request::calls.
  model::Slot before;
  model::Slot after;
  std::vector<model::Slot> passed;  // The states in between, as a script has.
  bool touched = false;             // It is a write that aborts the key's watchers.
};

struct Step {
  Request request;
  std::vector<Effect> effects;
  std::vector<Reply> replies;  // The model's, for each call.
  bool fits = true;            // They are the recorded ones.

  // The first effect that writes one of the keys, or null.
  [[nodiscard]] const Effect* touch_of(std::span<const KeyName> keys) const;
  [[nodiscard]] bool uses(std::span<const KeyName> keys) const;
};
using Steps = std::vector<Step>;

// Shows a request another version of a key than the present one, or gives nothing. It may fork. It is asked
// at the first read of each key and, for a script or a transaction, at later reads until it has answered one.
using Substitute = std::function<std::optional<model::Slot>(const KeyName& key, const model::Slot& present,
                                                            bool first_read, model::Choices& choices)>;

// A keyspace, which starts empty. Where the model leaves a choice, it takes the first that fits the reply.
class Tracer {
 public:
  Tracer(const History& history, const CheckOptions& options);

  // Changes nothing for a request that did not run.
  Step run(Request request);
  // What run() would give, without changing the keyspace.
  [[nodiscard]] Step attempt(Request request, const Substitute& substitute = {}) const;

  [[nodiscard]] const model::Slot& at(const KeyName& key) const {
    return store_.at({key.database, key.name});
  }
  [[nodiscard]] const model::MemoryStore& store() const { return store_; }

 private:
  model::MemoryStore store_;
  model::Situation situation_;
};

// The requests of `order` that must run to get `keys` right at its end, cut down to the commands that matter.
// It goes on to include the `writes_wanted` latest writes of each key, even if they were overwritten.
std::vector<Request> slice(const Outline& outline, std::span<const OperationIndex> order,
                           const KeyNames& keys, std::size_t writes_wanted = 0);

// Each request of a witness once, by its last operation.
std::vector<OperationIndex> requests_in(const Outline& outline, std::span<const OperationIndex> order);

}  // namespace redlin::explaining
