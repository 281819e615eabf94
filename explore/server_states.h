// Numbers the states of the model server, and caches the transitions between them. There are far fewer of
// these than states of a whole scenario, so each transition is computed once.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "explore/client_state_tree.h"
#include "explore/request_listener.h"
#include "model/server.h"

namespace redlin::scenario {

using ServerId = std::uint32_t;

inline constexpr std::int64_t ns_per_ms = 1'000'000;

// On the model, the Nth connection of a client has the client's number plus N times this.
inline constexpr std::uint32_t connection_stride = 2 * tasks_max;

// One possible outcome of a command, a wait or a disconnect.
struct ServerTransition {
  struct Delivery {
    std::uint32_t client = 0;
    ReplyId reply = 0;
  };
  ServerId server = 0;
  std::optional<ReplyId> reply;      // None if the client is now blocked, or sent nothing.
  std::vector<Delivery> deliveries;  // To clients that were blocked.
  // Waits before the command that end no timer, yet matter: after one of them, a timer that the command
  // starts ends later than some timer that is already running.
  std::vector<std::int64_t> reordering_waits_ms;
  ClockReads reads;
  bool changes_keys = false;
  std::uint32_t outcome = 0;  // Its place among those of the same command.
};

// References stay valid. Throws model::Unjudgeable.
class ServerStates {
 public:
  // `every_order` is as in Bounds.
  ServerStates(Driver& driver, ClientStateTree& client_states, bool every_order)
      : driver_(driver), client_states_(client_states), every_order_(every_order) {}

  [[nodiscard]] model::Choices new_choices() const {
    return every_order_ ? model::Choices() : model::Choices::with_two_orders();
  }

  ServerId id_of(model::Server server);
  const model::Server& operator[](ServerId id) const { return entries_[id].server; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  // Until the next key expires, pending entry becomes idle, or blocked client times out.
  [[nodiscard]] std::optional<std::int64_t> next_timer_ms(ServerId id) const {
    return entries_[id].next_timer_ms;
  }

  // One transition for each nondeterministic choice, as of SPOP.
  const std::vector<ServerTransition>& after_command(ServerId id, std::uint32_t client, const Node& sender);
  const ServerTransition& after_wait(ServerId id, std::int64_t wait_ms);
  ServerId after_disconnect(ServerId id, std::uint32_t client);

  // The idle times that commands have asked about. Each new one adds timers to the states that have pending
  // entries.
  void learn_idle_limits(const model::Choices& choices);
  [[nodiscard]] std::size_t idle_limit_count() const { return idle_limits_ms_.size(); }

  // Why some transitions may be missing.
  [[nodiscard]] const std::set<std::string>& incompleteness() const { return incompleteness_; }

 private:
  struct Entry {
    model::Server server;
    std::optional<std::int64_t> next_timer_ms;
  };
  enum class Cause : std::uint8_t { command, wait, disconnect };

  // Empty if they are not known yet.
  std::vector<ServerTransition>& effects(ServerId id, Cause cause, std::uint32_t client,
                                         std::uint64_t detail);
  ServerTransition effect_of(model::Server server);
  void set_next_timer(Entry& entry) const;

  Driver& driver_;
  ClientStateTree& client_states_;
  bool every_order_;
  std::deque<Entry> entries_;
  std::unordered_multimap<std::uint64_t, ServerId> ids_by_hash_;
  std::deque<std::vector<ServerTransition>> effect_lists_;
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, std::vector<ServerTransition>*>
      known_effects_;
  std::set<std::string> incompleteness_;
  std::set<std::int64_t> idle_limits_ms_;
};

}  // namespace redlin::scenario
