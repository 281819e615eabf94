// Runs requests on the model one command at a time, to see what each did to each key.
//
// Watches play no part, since a request's fate already says whether it ran.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "checker/explain/parsed_history.h"
#include "model/memory_store.h"
#include "model/step.h"

namespace redlin::explaining {

// What one command did with one key that it used.
struct KeyEffect {
  QualifiedKey key;
  std::size_t call = 0;  // An index into AtomicRequest::calls.
  model::KeyState before;
  model::KeyState after;
  std::vector<model::KeyState> passed;  // The states in between, as a script has.
  bool touched = false;                 // It is a write that aborts the key's watchers.

  // It creates the key, removes it, or gives it a value of another type.
  [[nodiscard]] bool changes_type() const {
    return before.value && after.value ? before.value->index() != after.value->index()
                                       : before.value || after.value;
  }
};

struct TracedRequest;

// An effect, with the traced request that it is part of.
struct TracedEffect {
  const TracedRequest* step = nullptr;
  const KeyEffect* effect = nullptr;

  [[nodiscard]] const AtomicRequest& request() const;
  [[nodiscard]] const CommandCall& call() const { return request().calls[effect->call]; }
  [[nodiscard]] OperationIndex origin() const { return call().origin; }
  [[nodiscard]] const QualifiedKey& key() const { return effect->key; }
};

// A request, with what it did in the model.
struct TracedRequest {
  AtomicRequest request;
  std::vector<KeyEffect> effects;
  std::vector<Reply> replies;  // The model's, for each call.
  bool fits = true;            // They are the recorded ones.

  // Its last write to one of the keys.
  [[nodiscard]] std::optional<TracedEffect> write_to(std::span<const QualifiedKey> keys) const;
  [[nodiscard]] bool uses(std::span<const QualifiedKey> keys) const;
  // It writes several keys, or one key several times.
  [[nodiscard]] bool has_several_writes() const;
};
using Trace = std::vector<TracedRequest>;

inline const AtomicRequest& TracedEffect::request() const { return step->request; }

// States to put in the place of some keys' present ones.
using KeyVersions = std::map<QualifiedKey, model::KeyState>;

// Lets a request read another version of a key than the present one; nothing means the present one. It may
// use `choices` to have several tried. It is asked at the first read of each key and, in a script or a
// transaction, at later reads until it has given a version for one.
using Substitute = std::function<std::optional<model::KeyState>(
    const QualifiedKey& key, const model::KeyState& present, bool first_read, model::Choices& choices)>;

// A keyspace, which starts empty. Where the model leaves a choice, it takes the first that fits the reply.
class Tracer {
 public:
  Tracer(const History& history, const CheckOptions& options);

  // Changes nothing for a request that did not run.
  TracedRequest run(AtomicRequest request);
  // What run() would give, without changing the keyspace. In a long history, both take the recorded reply of
  // a KEYS, SCAN, RANDOMKEY or DBSIZE on trust, since each would go through every key.
  [[nodiscard]] TracedRequest preview(AtomicRequest request) const;
  // The same, but it runs every command.
  [[nodiscard]] TracedRequest attempt(AtomicRequest request, const Substitute& substitute = {}) const;
  [[nodiscard]] TracedRequest attempt_on(AtomicRequest request, const KeyVersions& versions) const;

  void start_from(model::MemoryStore store) { store_ = std::move(store); }
  void set(const QualifiedKey& key, model::KeyState state) {
    store_.write({key.database, key.name}, std::move(state));
  }
  [[nodiscard]] const model::KeyState& at(const QualifiedKey& key) const {
    return store_.at({key.database, key.name});
  }
  [[nodiscard]] const model::MemoryStore& store() const { return store_; }

 private:
  [[nodiscard]] TracedRequest trace(AtomicRequest request, const Substitute& substitute,
                                    bool trusts_surveys) const;

  model::MemoryStore store_;
  model::StepEnvironment environment_;
  bool is_long_;
};

}  // namespace redlin::explaining
