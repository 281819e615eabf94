// A scenario on the model, as a graph: its states, the moves between them, and which states are wrong.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "explore/client_state_tree.h"
#include "explore/interpreter.h"
#include "explore/server_states.h"
#include "explore/shared_state.h"
#include "protocol/dialect.h"

namespace redlin::scenario {

struct Bounds {
  const Dialect* dialect = find_dialect("redis-7.0");
  std::uint32_t crashes = 0;         // Deaths and lost replies, in all.
  bool cuts_connections = true;      // Otherwise a crash is only ever a death.
  std::uint32_t requests_max = 200;  // Commands and sleeps, for each task.
  // Time passes beyond this only while a task sleeps or is blocked with a timeout.
  std::optional<std::int64_t> horizon_ms;
  // A partial-order reduction: nothing else moves between MULTI, the commands that it queues, and the command
  // after them. They touch only their own connection, so no other client or invariant can tell.
  bool fuse_queueing = true;
  bool every_order = true;  // Of an unordered reply. Otherwise one order and its reverse.
  // States also differ by the task that went last, and a failure is found by the fewest switches and faults,
  // not by the fewest steps.
  bool fewest_switches = false;
};

struct ScenarioMove {
  enum class Kind : std::uint8_t {
    send,
    lose_reply,    // The command runs, and the connection closes.
    lose_request,  // The connection closes, and the command does not run.
    die,           // All the tasks of the client end.
    wait,
    ask_locally,  // A request that is_local().
  };
  Kind kind = Kind::send;
  std::uint32_t task = 0;
  std::int64_t wait_ms = 0;
  const ServerTransition* effect = nullptr;  // Owned by ServerStates. Null if the server ran nothing.
};

// Plain numbers, so that millions can be stored and compared as bytes.
class ScenarioState {
 public:
  static constexpr std::uint32_t nobody = UINT32_MAX;
  static constexpr std::uint32_t blocked = UINT32_MAX;

  explicit ScenarioState(std::size_t tasks) : words_(task_words + (2 * tasks)) {
    queueing_task() = last_task() = nobody;
  }
  explicit ScenarioState(std::span<const std::uint32_t> words) : words_(words.begin(), words.end()) {}
  [[nodiscard]] std::span<const std::uint32_t> words() const { return {words_.data(), words_.size()}; }

  ServerId& server() { return words_[0]; }
  std::uint32_t& crashes() { return words_[1]; }
  std::uint32_t& queueing_task() {
    return words_[2];
  }  // It alone goes next: see Bounds::fuse_queueing and find_stall_edges().
  std::uint32_t& last_task() { return words_[3]; }  // See Bounds::fewest_switches.
  std::uint32_t& shared() { return words_[4]; }     // The number of its SharedState.
  NodeId& node(std::size_t task) { return words_[task_words + (2 * task)]; }
  // Or `blocked`.
  std::uint32_t& sleep_left_ms(std::size_t task) { return words_[task_words + (2 * task) + 1]; }

  [[nodiscard]] ServerId server() const { return words_[0]; }
  [[nodiscard]] std::uint32_t crashes() const { return words_[1]; }
  [[nodiscard]] std::uint32_t queueing_task() const { return words_[2]; }
  [[nodiscard]] std::uint32_t last_task() const { return words_[3]; }
  [[nodiscard]] std::uint32_t shared() const { return words_[4]; }
  [[nodiscard]] NodeId node(std::size_t task) const { return words_[task_words + (2 * task)]; }
  [[nodiscard]] std::uint32_t sleep_left_ms(std::size_t task) const {
    return words_[task_words + (2 * task) + 1];
  }

 private:
  static constexpr std::size_t task_words = 5;
  boost::container::small_vector<std::uint32_t, task_words + 16> words_;
};

struct Edge {
  ScenarioMove move;
  ScenarioState state;
};

// Called with each command of setup, the invariant or the check, with its reply and the time.
using ObserverListener = std::function<void(Observer, const Command&, const Reply&, std::int64_t now_ns)>;

// Its functions throw what a Driver throws, and model::Unjudgeable. Not thread-safe.
class TransitionSystem {
 public:
  TransitionSystem(std::shared_ptr<Driver> driver, const Bounds& bounds);
  TransitionSystem(ScenarioFile source, const Bounds& bounds)
      : TransitionSystem(std::make_shared<Interpreter>(std::move(source)), bounds) {}

  // Observers have no bound on their commands, so this is asked before each one. False stops them with
  // ScriptLimitReached. It may be empty.
  void guard_observers(std::function<bool()> may_go_on) { may_go_on_ = std::move(may_go_on); }

  // Runs setup.
  ScenarioState start(const ObserverListener& listener = {});
  // Replaces `edges`. The order is the same each time.
  void find_edges(const ScenarioState& state, std::vector<Edge>& edges);

  // The same for the stalls after which a task that reads the date may act otherwise. They are costly to
  // find.
  void find_stall_edges(const ScenarioState& state, std::vector<Edge>& edges);
  Edge stall_edge_between(const ScenarioState& from, const ScenarioState& to);

  [[nodiscard]] bool is_final(const ScenarioState& state) const;
  // The failure of a task, of the invariant or, in a final state, of the check. The listener gets the
  // commands of the observer that fails.
  std::optional<AssertionFailure> judge(const ScenarioState& state, const ObserverListener& listener = {});

  [[nodiscard]] const Bounds& bounds() const { return bounds_; }
  [[nodiscard]] const Driver& driver() const { return *driver_; }
  [[nodiscard]] const ClientStateTree& client_states() const { return client_states_; }
  [[nodiscard]] const ServerStates& servers() const { return servers_; }

  // Why the graph, as far as it has been seen, may lack behaviours of a real server.
  [[nodiscard]] std::set<std::string> incompleteness() const;
  // Why even a run on a real server would test too little. `is_complete` says that the whole graph has been
  // seen.
  [[nodiscard]] std::set<std::string> untested(bool is_complete) const;
  // The points that the code must reach, and has not on any edge found so far.
  [[nodiscard]] std::vector<std::string> unreached() const;
  // Changes when states gain edges: an observer has read more of the clock, a command has a new idle limit,
  // or the order of a reply has been read.
  [[nodiscard]] auto edge_rules() const {
    return std::tuple(observed_reads_.ttl_step_ms, observed_reads_.reads_date, servers_.idle_limit_count(),
                      driver_->order_reader_count());
  }
  [[nodiscard]] bool met_endless_task() const { return met_endless_task_; }
  // No proof is possible, and the graph may be far too large to finish.
  [[nodiscard]] bool is_unbounded() const { return met_endless_task_ || lacks_stalls_; }
  [[nodiscard]] bool date_was_read() const { return date_was_read_; }
  [[nodiscard]] bool time_has_passed() const { return time_has_passed_; }

 private:
  class Tracer;
  struct WaitLimits {
    std::int64_t next_event_ms = INT64_MAX;  // Until a timer or a sleep ends.
    std::int64_t wait_ms_max = INT64_MAX;
  };
  struct Observation {
    ObserverListener listener;
    bool is_probe = false;  // It is on no path of the graph.
  };
  using EffectVisitor = std::function<void(const ScenarioState& before, const ServerTransition&)>;

  void add_task_edges(const ScenarioState& state, std::uint32_t task, std::vector<Edge>& edges);
  Edge local_edge(const ScenarioState& state, std::uint32_t task);
  std::uint32_t number_of(SharedState shared);
  void add_crash_edges(const ScenarioState& state, std::uint32_t task,
                       std::span<const ServerTransition> effects, std::vector<Edge>& edges);
  void for_each_effect(const ScenarioState& state, const Edge& edge, const EffectVisitor& visit);
  void for_each_next_effect(const ScenarioState& state, std::uint32_t task, const EffectVisitor& visit);
  [[nodiscard]] WaitLimits wait_limits(const ScenarioState& state) const;
  Edge wait_edge(const ScenarioState& state, std::int64_t wait_ms);
  Edge stall_edge(const ScenarioState& state, std::uint32_t task, std::int64_t stall_ms);
  bool depends_on_date(const ScenarioState& state, std::uint32_t task);
  std::string trace_after_stall(const ScenarioState& state, std::uint32_t task, std::int64_t stall_ms);
  void add_wait_edges(const ScenarioState& state, std::vector<Edge>& edges);
  [[nodiscard]] bool only_queues(const ScenarioState& state, std::uint32_t task,
                                 const ServerTransition& effect) const;
  [[nodiscard]] bool is_blocked(const ScenarioState& state, std::uint32_t client) const;
  [[nodiscard]] bool is_at_bound(const Node& node) const {
    return node.requests_made >= bounds_.requests_max || node.request.is_polling;
  }
  std::uint32_t connection_of(std::uint32_t client, const TaskRequest& request);
  void disconnect_all(ScenarioState& state, std::uint32_t client);
  void apply(ScenarioState& state, const ServerTransition& effect);
  void deliver(ScenarioState& state, const ServerTransition& effect);
  void arrive(ScenarioState& state, std::uint32_t task, NodeId node);
  std::optional<AssertionFailure> observe(Observer observer, model::Server& server, SharedState& shared,
                                          model::Choices& choices, const Observation& observation,
                                          std::span<const TaskEnd> endings = {});
  // On copies of the state, once for each nondeterministic choice, as of SRANDMEMBER.
  std::optional<AssertionFailure> observe_all_choices(Observer observer, const ScenarioState& state,
                                                      const ObserverListener& listener,
                                                      std::span<const TaskEnd> endings = {});

  Bounds bounds_;
  std::shared_ptr<Driver> driver_;
  std::span<const Task> tasks_ = driver_->tasks();
  ClientStateTree client_states_{*driver_};
  ServerStates servers_{*driver_, client_states_, bounds_.every_order};
  ReplyId lost_ = client_states_.id_of(lost_reply());
  ReplyId ok_ = client_states_.id_of(Status{"OK"});
  ReplyId queued_ = client_states_.id_of(Status{"QUEUED"});

  std::function<bool()> may_go_on_;
  std::uint32_t connections_max_ = 1;  // Of one client.
  std::int64_t start_ns_ = 0;
  std::map<SharedState, std::uint32_t> shared_numbers_;
  std::vector<const SharedState*> shared_states_;
  boost::unordered_flat_set<std::pair<ServerId, std::uint32_t>> invariant_holds_;  // With the shared state.
  std::set<std::string> incompleteness_;
  std::set<std::string, std::less<>> reached_;
  ClockReads observed_reads_;                                 // By the invariant and the check.
  std::optional<std::set<std::int64_t>> written_lengths_ms_;  // The numbers in the code.
  bool date_was_read_ = false;
  bool lacks_stalls_ = false;
  bool a_client_wrote_ = false;
  bool met_endless_task_ = false;
  bool time_has_passed_ = false;
};

}  // namespace redlin::scenario
