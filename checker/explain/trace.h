// Runs requests on the model one command at a time, to see what each did to each key.
//
// Watches play no part, since a request's fate already says whether it ran.
#pragma once

#include <functional>
#include <map>
#include <optional>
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

struct Step;

// An effect, with the step that it is part of.
struct Use {
  const Step* step = nullptr;
  const Effect* effect = nullptr;

  [[nodiscard]] const Request& request() const;
  [[nodiscard]] const Call& call() const { return request().calls[effect->call]; }
  [[nodiscard]] OperationIndex origin() const { return call().origin; }
  [[nodiscard]] const KeyName& key() const { return effect->key; }
};

struct Step {
  Request request;
  std::vector<Effect> effects;
  std::vector<Reply> replies;  // The model's, for each call.
  bool fits = true;            // They are the recorded ones.

  // Its last write to one of the keys.
  [[nodiscard]] std::optional<Use> write_to(std::span<const KeyName> keys) const;
  [[nodiscard]] bool uses(std::span<const KeyName> keys) const;
  // It writes several keys, or one key several times.
  [[nodiscard]] bool has_several_writes() const;
};
using Steps = std::vector<Step>;

inline const Request& Use::request() const { return step->request; }

// States to put in the place of some keys' present ones.
using Versions = std::map<KeyName, model::Slot>;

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
  [[nodiscard]] Step attempt_on(Request request, const Versions& versions) const;

  void set(const KeyName& key, model::Slot slot) { store_.write({key.database, key.name}, std::move(slot)); }
  [[nodiscard]] const model::Slot& at(const KeyName& key) const {
    return store_.at({key.database, key.name});
  }
  [[nodiscard]] const model::MemoryStore& store() const { return store_; }

 private:
  model::MemoryStore store_;
  model::Situation situation_;
};

}  // namespace redlin::explaining
