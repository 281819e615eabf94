// A scenario on the model, as a graph: its states, the moves between them, and which states are wrong.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "explore/client_state_tree.h"
#include "explore/interpreter.h"
#include "explore/server_states.h"
#include "protocol/dialect.h"

namespace redlin::scenario {

struct Bounds {
  const Dialect* dialect = find_dialect("redis-7.0");
  std::uint32_t crashes = 0;         // Deaths and lost replies, in all.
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
  std::uint32_t& queueing_task() { return words_[2]; }  // See Bounds::fuse_queueing.
  std::uint32_t& last_task() { return words_[3]; }      // See Bounds::fewest_switches.
  NodeId& node(std::size_t task) { return words_[task_words + (2 * task)]; }
  // Or `blocked`.
  std::uint32_t& sleep_left_ms(std::size_t task) { return words_[task_words + (2 * task) + 1]; }

  [[nodiscard]] ServerId server() const { return words_[0]; }
  [[nodiscard]] std::uint32_t crashes() const { return words_[1]; }
  [[nodiscard]] std::uint32_t queueing_task() const { return words_[2]; }
  [[nodiscard]] std::uint32_t last_task() const { return words_[3]; }
  [[nodiscard]] NodeId node(std::size_t task) const { return words_[task_words + (2 * task)]; }
  [[nodiscard]] std::uint32_t sleep_left_ms(std::size_t task) const {
    return words_[task_words + (2 * task) + 1];
  }

 private:
  static constexpr std::size_t task_words = 4;
  boost::container::small_vector<std::uint32_t, task_words + 16> words_;
};

struct Edge {
  ScenarioMove move;
  ScenarioState state;
};

// Called with each command of setup, the invariant or the check, with its reply and the time.
using Listener = std::function<void(Observer, const Command&, const Reply&, std::int64_t now_ns)>;

// Its functions throw what a Driver throws, and model::Unjudgeable. Not thread-safe.
class TransitionSystem {
 public:
  TransitionSystem(std::unique_ptr<Driver> driver, const Bounds& bounds);
  TransitionSystem(ScenarioFile source, const Bounds& bounds)
      : TransitionSystem(std::make_unique<Interpreter>(std::move(source)), bounds) {}

  // Observers have no bound on their commands, so this is asked before each one. False stops them with
  // ScriptLimitReached. It may be empty.
  void guard_observers(std::function<bool()> may_go_on) { may_go_on_ = std::move(may_go_on); }

  // Runs setup.
  ScenarioState start(const Listener& listener = {});
  // Replaces `edges`. The order is the same each time.
  void find_edges(const ScenarioState& state, std::vector<Edge>& edges);

  [[nodiscard]] bool is_final(const ScenarioState& state) const;
  // The failure of a task, of the invariant or, in a final state, of the check. The listener gets the
  // commands of the observer that fails.
  std::optional<AssertionFailure> judge(const ScenarioState& state, const Listener& listener = {});

  [[nodiscard]] const Bounds& bounds() const { return bounds_; }
  [[nodiscard]] const Driver& driver() const { return *driver_; }
  [[nodiscard]] const ClientStateTree& client_states() const { return client_states_; }
  [[nodiscard]] const ServerStates& servers() const { return servers_; }

  // Why the graph, as far as it has been seen, may lack behaviours of a real server.
  [[nodiscard]] std::set<std::string> incompleteness() const;
  // Why even a run on a real server would test too little. `is_complete` says that the whole graph has been
  // seen.
  [[nodiscard]] std::set<std::string> untested(bool is_complete) const;
  // Changes when states gain wait edges: an observer has read a finer TTL, or a command a new idle limit.
  [[nodiscard]] auto wait_rules() const {
    return std::pair(observed_ttl_step_ms_, servers_.idle_limit_count());
  }
  [[nodiscard]] bool met_endless_task() const { return met_endless_task_; }
  [[nodiscard]] bool time_has_passed() const { return time_has_passed_; }

 private:
  void add_task_edges(const ScenarioState& state, std::uint32_t task, std::vector<Edge>& edges);
  void add_crash_edges(const ScenarioState& state, std::uint32_t task,
                       std::span<const ServerTransition> effects, std::vector<Edge>& edges);
  void note_reads(const TaskRequest& request);
  void add_reordering_waits(const ScenarioState& state, const Edge& edge, std::set<std::int64_t>& waits_ms,
                            std::int64_t& ttl_step_ms);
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
  std::optional<AssertionFailure> observe(Observer observer, model::Server& server, model::Choices& choices,
                                          const Listener& listener, std::span<const TaskEnd> endings = {});
  // On copies of the server, once for each nondeterministic choice, as of SRANDMEMBER.
  std::optional<AssertionFailure> observe_all_choices(Observer observer, ServerId id,
                                                      const Listener& listener,
                                                      std::span<const TaskEnd> endings = {});

  Bounds bounds_;
  std::unique_ptr<Driver> driver_;
  std::span<const Task> tasks_ = driver_->tasks();
  ClientStateTree client_states_{*driver_};
  ServerStates servers_{client_states_, bounds_.every_order};
  ReplyId lost_ = client_states_.id_of(lost_reply());
  ReplyId ok_ = client_states_.id_of(Status{"OK"});
  ReplyId queued_ = client_states_.id_of(Status{"QUEUED"});

  std::function<bool()> may_go_on_;
  std::uint32_t connections_max_ = 1;  // Of one client.
  std::int64_t start_ns_ = 0;
  std::vector<bool> invariant_holds_;  // By server.
  std::set<std::string> incompleteness_;
  std::set<std::string> untested_;
  std::int64_t observed_ttl_step_ms_ = INT64_MAX;
  bool a_client_wrote_ = false;
  bool met_endless_task_ = false;
  bool time_has_passed_ = false;
};

}  // namespace redlin::scenario
