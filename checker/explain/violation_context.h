// What the classifiers know of one violation: the culprit, and what each request before it or concurrent with
// it did to the keys in the model.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "checker/explain/counterfactuals.h"
#include "checker/explain/formatter.h"
#include "checker/explain/key_states.h"
#include "checker/explain/trace.h"

namespace redlin::explaining {

// A classifier's account of a violation.
struct Diagnosis {
  std::string_view kind;
  std::vector<OperationIndex> commands;  // The operations whose names make its identity.
  std::string sentence;
  // Other than the culprit and `commands`. A queued command brings its MULTI and EXEC with it.
  std::vector<OperationIndex> evidence;
  std::vector<std::string_view> not_ruled_out;
};

// How far back a long history is traced.
struct Lookback {
  std::size_t requests = 0;  // The latest, whatever their keys.
  std::size_t writes = 0;    // Before those, the latest of each key.
};

// Borrows its arguments.
struct ViolationContext {
  ViolationContext(const ParsedHistory& parsed_history, const RedisViolation& violation,
                   const CheckOptions& check_options, Lookback lookback);

  const ParsedHistory& parsed;
  const RedisViolation& failed;
  const CheckOptions& options;
  Formatter formatter;
  AtomicRequest culprit;
  std::vector<OperationIndex> order;  // The requests of the valid order.
  std::vector<bool> in_order;         // By operation.
  QualifiedKeys keys;                 // That the culprit uses.
  Tracer tracer;                      // At the end of the order.
  std::shared_ptr<const TraceCheckpoint> checkpoint = std::make_shared<TraceCheckpoint>();
  Trace steps;                     // Along the order, then those that were concurrent with the culprit.
  std::size_t placed = 0;          // How many of `steps` are of the order.
  bool lacks_early_steps = false;  // Of a long order, only the latest are kept.
  TracedRequest modelled;          // The culprit, at the end of the order.
  std::size_t wrong_call = 0;      // The first of its calls whose reply is not the model's, or their count.

  [[nodiscard]] std::span<const TracedRequest> past() const { return std::span(steps).first(placed); }

  // The command whose reply is wrong; null if only the outcome of the whole is.
  [[nodiscard]] const CommandCall* wrong() const {
    return wrong_call < culprit.calls.size() ? &culprit.calls[wrong_call] : nullptr;
  }
  [[nodiscard]] OperationIndex wrong_origin() const {
    return wrong() != nullptr ? wrong()->origin : culprit.index;
  }
  [[nodiscard]] std::vector<const KeyEffect*> wrong_effects() const;
  [[nodiscard]] QualifiedKeys wrong_keys() const;  // That it uses.
  [[nodiscard]] const Reply& observed() const;
  [[nodiscard]] const Reply& expected() const;  // One reply that would be right.
  // What the checker allows in the place of one call's reply.
  [[nodiscard]] std::vector<Reply> allowed_for(std::size_t call) const;
  // Whether the wrong reply is reliable evidence of the state that the server was in. See plain_commands.h.
  [[nodiscard]] bool reveals_state() const;

  // Whether expected() may be only one of several legal replies.
  [[nodiscard]] bool may_allow_others() const;
  // The keys just before one call of the culprit, or of a request of the order. A sentence takes the values
  // that it states from here, as the timeline does: `steps` may start late, or contradict a recorded reply.
  [[nodiscard]] KeyStates states_before(const AtomicRequest& request, std::size_t call) const;

  // client 2's GET stock (line 7) answered "4"
  [[nodiscard]] std::string answer() const;
  // Its sentence is: client 2's GET stock (line 7) answered "4" rather than "5", as if `account`.
  [[nodiscard]] Diagnosis as_if(std::string_view kind, OperationIndex blamed, std::string_view account,
                                std::vector<OperationIndex> evidence = {}) const;
  // Like fmt::format, but an operation's index, a traced effect, a key, a state or a reply is put into words.
  template <class... Parts>
  [[nodiscard]] std::string say(fmt::format_string<std::conditional_t<true, std::string, Parts>...> pattern,
                                const Parts&... parts) const {
    return fmt::format(pattern, in_words(parts)...);
  }

  // Whether the culprit's reply is right if the keys are as `versions` gives them.
  [[nodiscard]] bool fits(const KeyVersions& versions) const;
  // The last write of the order to one of these keys.
  [[nodiscard]] std::optional<TracedEffect> last_write(std::span<const QualifiedKey> written) const;
  // The latest write of the order before which the culprit's reply is right.
  [[nodiscard]] std::optional<TracedEffect> missed_write() const;
  // The other clients' writes to the culprit's keys that were in flight beside a request.
  [[nodiscard]] std::vector<const TracedRequest*> racers_of(const AtomicRequest& request) const;
  // Of the answered writes to these keys that were concurrent with the culprit, the nearest to it in the
  // order.
  [[nodiscard]] std::optional<TracedEffect> nearest_racer(std::span<const QualifiedKey> written) const;
  // Whether the request may write a key that the culprit uses or watches.
  [[nodiscard]] bool may_affect(const AtomicRequest& request) const;

  // Made on first use, which is slow in a long history.
  Counterfactuals& counterfactuals();
  [[nodiscard]] bool are_experiments_cheap() const { return parsed.is_short() || counterfactuals_; }

 private:
  [[nodiscard]] static std::string in_words(std::string_view text) { return std::string(text); }
  [[nodiscard]] std::string in_words(OperationIndex index) const { return formatter.operation(index); }
  [[nodiscard]] std::string in_words(const QualifiedKey& key) const { return formatter.key(key); }
  [[nodiscard]] std::string in_words(const model::KeyState& state) const { return formatter.state(state); }
  [[nodiscard]] std::string in_words(const Reply& reply) const { return formatter.reply(reply); }
  [[nodiscard]] std::string in_words(const TracedEffect& use) const {
    return formatter.call(use.request(), use.effect->call);
  }

  // When the culprit was sent, or its first WATCH.
  [[nodiscard]] std::int64_t since_ns() const;
  void trace_order(Lookback lookback);
  void trace_in_flight(bool all_keys);
  void find_wrong_call();

  QualifiedKeys watched_;
  bool traced_in_full_ = true;
  std::optional<Counterfactuals> counterfactuals_;
};

}  // namespace redlin::explaining
