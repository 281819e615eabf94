// What is known of one violation, and the theories that may account for it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checker/explain/stage.h"
#include "checker/explain/trace.h"
#include "checker/explain/words.h"

namespace redlin::explaining {

struct Finding {
  std::string_view kind;
  std::vector<OperationIndex> commands;  // The operations whose names make its identity.
  std::string sentence;
  std::vector<OperationIndex> evidence;  // Beside the culprit. An EXEC brings its transaction with it.
  bool needs_state = false;              // The evidence should show how the culprit's keys got their values.
  bool needs_observers = false;          // Other replies may be what rules out an innocent order.
};
using Theory = std::optional<Finding>;

// A history with more operations than this is traced only as far as a Reach says.
inline constexpr std::size_t traced_in_full_max = 2000;

struct Reach {
  std::size_t requests = 0;  // The latest, whatever their keys.
  std::size_t writes = 0;    // Before those, the latest of each key.
};

struct Inquiry {
  Inquiry(const History& history, const Failed& violation, const CheckOptions& check_options, Reach reach);

  const Failed& failed;
  const CheckOptions& options;
  Outline outline;
  Words words;
  Request culprit;
  std::vector<OperationIndex> order;  // The requests of the valid order.
  KeyNames keys;                      // That the culprit uses.
  Tracer tracer;                      // At the end of the order.
  Steps steps;                        // Along the order, then those that were in flight beside the culprit.
  std::size_t placed = 0;             // How many of `steps` are of the order.
  bool traced_in_full = true;
  Step modelled;               // The culprit, at the end of the order.
  std::size_t wrong_call = 0;  // The first of its calls whose reply is not the model's.

  [[nodiscard]] std::span<const Step> past() const { return std::span(steps).first(placed); }
  // The command whose reply is wrong, that reply, and one that would be right.
  [[nodiscard]] OperationIndex wrong_origin() const;
  [[nodiscard]] const Reply& observed() const;
  [[nodiscard]] const Reply& expected() const;
  [[nodiscard]] KeyNames wrong_keys() const;  // That it uses.
  // client 2's GET stock (line 7) answered "4"
  [[nodiscard]] std::string answer() const;

  // Whether the culprit's reply is right if the keys are as `versions` gives them.
  [[nodiscard]] bool fits(const std::map<KeyName, model::Slot>& versions) const;
  // The last step of the order that wrote one of these keys, or null.
  [[nodiscard]] const Step* last_write(std::span<const KeyName> written) const;

  // Another client wrote one of the culprit's keys while it was in flight.
  [[nodiscard]] bool is_contested() const;

  Stage& stage();
  // Tries a change on the few nearest requests that are `suspect`, and gives the first for which it `helps`.
  std::optional<std::size_t> find_suspect(const std::function<bool(const Request&)>& suspect,
                                          const std::function<bool(Cast&, std::size_t)>& helps);
  // It may write a key that the culprit uses.
  [[nodiscard]] bool may_affect(const Request& request) const;

 private:
  // When the culprit was sent, or its first WATCH.
  [[nodiscard]] std::int64_t since_ns() const;
  void trace_order(Reach reach);
  void trace_in_flight(bool all_keys);
  void find_wrong_call();

  std::optional<Stage> stage_;
};

// Each theory gives nothing unless the evidence supports it. explain() lists them in the order of trial.

// connection_faults.cpp
Theory blame_connection_state(Inquiry& inquiry);
Theory blame_script_cache(Inquiry& inquiry);
Theory blame_database(Inquiry& inquiry);
Theory blame_pipeline(Inquiry& inquiry);
Theory blame_routing(Inquiry& inquiry);

// watch_faults.cpp
Theory blame_own_watch(Inquiry& inquiry);
Theory blame_any_watch(Inquiry& inquiry);

// atomicity_faults.cpp
Theory blame_split_transaction(Inquiry& inquiry);
Theory blame_race(Inquiry& inquiry);
Theory blame_interrupted_write(Inquiry& inquiry);
Theory blame_half_done_write(Inquiry& inquiry);
Theory blame_own_writes(Inquiry& inquiry);

// write_faults.cpp
Theory blame_expiry(Inquiry& inquiry);
Theory blame_plain_stale_read(Inquiry& inquiry);
Theory blame_missing_write(Inquiry& inquiry);
Theory blame_repeated_write(Inquiry& inquiry);
Theory blame_failed_write(Inquiry& inquiry);

// reply_faults.cpp
Theory blame_type_check(Inquiry& inquiry);
Theory blame_reply_form(Inquiry& inquiry);
Finding blame_reply(Inquiry& inquiry);  // When no theory holds.

}  // namespace redlin::explaining
