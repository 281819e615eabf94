// The "observer" is one more client, which runs setup, the invariant and the check. Setup has phase 0. Step k
// of the schedule has phase 2k + 2, and the observer tests the invariant and lets time pass in the odd phases
// between. After the last step the clients race to their ends, and then the check runs.
#include "harness/runner/scenario/scenario_round.h"

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "harness/runner/command_guard.h"
#include "harness/runner/scenario/exploration_report.h"
#include "histories/format/files.h"
#include "histories/workload/random_source.h"
#include "lua/sandbox.h"

namespace redlin::scenario {
namespace {

constexpr std::size_t pooled_nodes_max = 20'000;
// Enough for a blocking pop to reach the server, and for the server's clock to pass a deadline.
constexpr std::uint32_t settling_ms = 3;

std::uint32_t phase_of_step(std::size_t step) { return static_cast<std::uint32_t>((2 * step) + 2); }

}  // namespace

class InterpreterPool::ScenarioRound {
 public:
  ScenarioRound(InterpreterPool& interpreters, const ScenarioSchedule& plan, std::uint64_t seed,
                Target& target)
      : interpreters_(interpreters),
        plan_(plan),
        target_(target),
        observer_(interpreters.take()),
        round_{.seed = seed} {
    round_.requirements.databases = {0};
    round_.requirements.timed = true;
    round_.requirements.races = true;
    for (const ScheduleStep& step : plan.steps) round_.requirements.wait_ms += step.wait_ms;
    if (target.info().capabilities.exclusive) {
      round_.requirements.exclusive_because = "a scenario";
    } else {
      round_.key_prefix = target.fresh_prefix();
    }
    for (std::uint32_t client = 0; client <= tasks_.back().client; ++client) {
      round_.clients.emplace_back(
          [this, client](ClientSession& session) { Client(*this, client, session).play(); });
    }
    round_.clients.emplace_back([this](ClientSession& session) { play_observer(session); });
  }

  RoundResult run() && {
    RoundResult result;
    try {
      result.recording = target_.play(round_);
    } catch (const ScriptLimitReached& limit) {
      return {{.void_because = limit.what()}};
    }
    History& history = result.recording.history;
    if (history.clients.size() >= round_.clients.size())
      history.clients[round_.clients.size() - 1] = "observer";
    if (assertion_failure_) {
      result.assertion_failure = anomaly_of(assertion_failure_->kind, sentence(), evidence(history),
                                            failing_client_, &observer_->interpreter.source());
    } else if (result.recording.void_because.empty() && !result.recording.server_failure) {
      result.recording.void_because = void_because_;
    }
    interpreters_.give_back(std::move(observer_));
    return result;
  }

 private:
  // One connection, and the tasks that share it.
  class Client {
   public:
    Client(ScenarioRound& run, std::uint32_t number, ClientSession& session)
        : run_(run), number_(number), session_(session), random_(run.round_.seed, number) {
      for (std::uint32_t task = 0; task < run.tasks_.size(); ++task) {
        if (run.tasks_[task].client == number) nodes_[task] = client_states_.start(task);
      }
    }

    void play() {
      const auto& steps = run_.plan_.steps;
      session_.await_phase(1);
      for (const auto& [task, node] : nodes_) arrive(task, node);
      for (std::size_t step = next_step(0); step < steps.size(); step = next_step(step + 1))
        follow_step(step);
      race();
      run_.interpreters_.give_back(std::move(pooled_));
    }

   private:
    [[nodiscard]] std::size_t next_step(std::size_t from) const {
      const auto& steps = run_.plan_.steps;
      while (from < steps.size() &&
             (steps[from].kind == ScenarioMove::Kind::wait || !nodes_.contains(steps[from].task)))
        ++from;
      return from;
    }

    void arrive(std::uint32_t task, NodeId node) {
      nodes_[task] = node;
      const auto& ending = client_states_[node].ending;
      if (ending) run_.endings_[task] = *ending;
      if (ending && ending->kind == TaskEnd::Kind::failed) run_.fail(ending->assertion_failure, number_);
    }

    void answer(std::uint32_t task, const Reply& reply) {
      arrive(task, client_states_.after(nodes_[task], client_states_.id_of(reply)));
    }

    // Null if the task has ended, or the round has.
    const TaskRequest* request_of(std::uint32_t task) {
      const Node& node = client_states_[nodes_[task]];
      if (node.ending || run_.over_) return nullptr;
      if (node.requests_made < run_.interpreters_.requests_max_) return &node.request;
      run_.give_up(fmt::format("a client was still going after {} commands and sleeps", node.requests_made));
      return nullptr;
    }

    // The observer has already slept for the schedule's waits, so a task's own sleeps return at once.
    void follow_step(std::size_t index) {
      const ScheduleStep& step = run_.plan_.steps[index];
      session_.await_phase(phase_of_step(index));
      if (step.kind == ScenarioMove::Kind::die) return die();
      const TaskRequest* request = request_of(step.task);
      for (; request != nullptr && (request->is_sleep() || request->kind == TaskRequest::Kind::reach);
           request = request_of(step.task))
        answer(step.task, request->is_sleep() ? Reply() : run_.answer_locally(session_, *request));
      if (request == nullptr) return;
      Pipeline pipeline{.phase = phase_of_step(index), .detached = step.blocks};
      if (step.kind == ScenarioMove::Kind::lose_reply) pipeline.cut = Cut::before_reply;
      if (step.kind == ScenarioMove::Kind::lose_request) pipeline.cut = Cut::mid_command;
      const auto reply =
          run_.send(session_, *request, pipeline, *pooled_, phase_of_step(next_step(index + 1)));
      if (reply) answer(step.task, *reply);
    }

    // The connection stays open, but other clients cannot tell that from a closed one.
    void die() {
      for (const auto& [task, node] : nodes_) {
        if (!client_states_[node].ending) arrive(task, ClientStateTree::dead);
      }
    }

    void race() {
      const auto phase = phase_of_step(run_.plan_.steps.size());
      for (std::vector<std::uint32_t> ready;; ready.clear()) {
        for (const auto& entry : nodes_) {
          if (request_of(entry.first) != nullptr) ready.push_back(entry.first);
        }
        if (ready.empty()) return;
        session_.await_phase(phase);
        const auto task = ready[random_.below(ready.size())];
        const TaskRequest& request = client_states_[nodes_[task]].request;
        if (request.is_sleep()) session_.sleep_ms(static_cast<std::uint32_t>(request.sleep_ms));
        const auto reply =
            request.is_sleep() ? Reply() : run_.send(session_, request, {.phase = phase}, *pooled_);
        if (reply) answer(task, *reply);
      }
    }

    ScenarioRound& run_;
    std::uint32_t number_;
    ClientSession& session_;
    RandomSource random_;
    std::unique_ptr<PooledInterpreter> pooled_ = run_.interpreters_.take();
    ClientStateTree& client_states_ = pooled_->client_states;
    std::map<std::uint32_t, NodeId> nodes_;  // By task.
  };

  Reply answer_locally(ClientSession& session, const TaskRequest& request) {
    const std::scoped_lock lock(interpreters_.mutex_);
    if (request.kind == TaskRequest::Kind::reach)
      interpreters_.unreached_.erase(std::string(request.command[0]));
    return shared_.answer(request, session.unix_ms());
  }

  // None if the round is over. The reply to a detached pipeline is awaited until `collect_phase`.
  std::optional<Reply> send(ClientSession& session, const TaskRequest& request, Pipeline pipeline,
                            const PooledInterpreter& pooled, std::uint32_t collect_phase = 0) {
    if (over_) return std::nullopt;
    if (request.is_local()) return answer_locally(session, request);
    const auto& prefix = round_.key_prefix;
    pipeline.commands = {prefix.empty()
                             ? request.command
                             : interpreters_.key_namespace_.confine(request, prefix, pooled.interpreter)};
    if (const auto reason = why_not_sendable(request.command, target_.info()); !reason.empty()) {
      throw InputError(pooled.interpreter.source().path(), static_cast<std::uint64_t>(request.line),
                       "this command cannot be sent: " + reason);
    }
    const auto operations = session.send(pipeline);
    if (pipeline.cut != Cut::none) return lost_reply();
    if (pipeline.detached) session.await_phase(collect_phase);
    const auto sent = std::ranges::find(operations, false, &Operation::is_push);
    if (sent != operations.end() && sent->reply) return without_prefix(*sent->reply, prefix);
    give_up("a command got no reply");
    return std::nullopt;
  }

  std::optional<AssertionFailure> observe(ClientSession& session, Observer observer, std::uint32_t phase) {
    session.await_phase(phase);
    if (over_) return std::nullopt;
    last_observation_ = observer_operations_;
    bool selected = false;
    const auto respond = [&](const TaskRequest& request) -> std::optional<Reply> {
      if (request.is_sleep()) {
        session.sleep_ms(static_cast<std::uint32_t>(request.sleep_ms));
        return Reply();
      }
      if (request.is_local()) return answer_locally(session, request);
      selected = selected || is_word(request.command[0], "SELECT");
      ++observer_operations_;
      return send(session, request, {.phase = phase}, *observer_);
    };
    const auto endings = observer == Observer::check ? std::span(endings_) : std::span<TaskEnd>();
    auto assertion_failure = observer_->interpreter.observe(observer, respond, endings);
    if (selected && !round_.requirements.exclusive_because.empty()) respond({.command = {"SELECT", "0"}});
    return assertion_failure;
  }

  // A key may expire or a blocking pop be served between two reads of the invariant, so it must fail twice.
  void test_invariant(ClientSession& session, std::uint32_t phase) {
    if (!observe(session, Observer::invariant, phase)) return;
    if (const auto assertion_failure = observe(session, Observer::invariant, phase))
      fail(*assertion_failure, observer_number());
  }

  void play_observer(ClientSession& session) {
    observe(session, Observer::setup, 0);
    setup_operations_ = observer_operations_;
    test_invariant(session, 1);
    for (const ScheduleStep& step : plan_.steps) {
      const auto phase = phase_of_step(steps_followed_) + 1;
      session.await_phase(phase);
      if (over_) return;
      ++steps_followed_;
      if (step.wait_ms > 0 || step.blocks || step.kind == ScenarioMove::Kind::lose_reply)
        session.sleep_ms(step.wait_ms + settling_ms);
      test_invariant(session, phase);
    }
    const auto last_phase = phase_of_step(plan_.steps.size()) + 1;
    test_invariant(session, last_phase);
    if (const auto assertion_failure = observe(session, Observer::check, last_phase))
      fail(*assertion_failure, observer_number());
  }

  [[nodiscard]] std::uint32_t observer_number() const {
    return static_cast<std::uint32_t>(round_.clients.size() - 1);
  }
  [[nodiscard]] bool failed_by_observer() const { return failing_client_ == observer_number(); }

  void fail(const AssertionFailure& assertion_failure, std::uint32_t client) {
    if (over_.exchange(true)) return;
    assertion_failure_ = assertion_failure;
    failing_client_ = client;
  }

  void give_up(std::string reason) {
    if (!over_.exchange(true)) void_because_ = std::move(reason);
  }

  // A client that fails at the last step does so before the observer counts that step.
  [[nodiscard]] std::string sentence() const {
    const bool followed_all = steps_followed_ + (failed_by_observer() ? 0 : 1) >= plan_.steps.size();
    return with_full_stop(assertion_failure_.value().sentence) + (followed_all ? plan_.circumstances : "");
  }

  // The history without the reads of those invariant tests that passed.
  [[nodiscard]] History evidence(History history) const {
    for (std::uint32_t line = 2; Operation & operation : history.operations) operation.line = line++;
    std::size_t seen = 0;
    std::erase_if(history.operations, [&](const Operation& operation) {
      if (operation.client != round_.clients.size() - 1) return false;
      const auto position = seen++;
      return position >= setup_operations_ && (!failed_by_observer() || position < last_observation_);
    });
    return history;
  }

  InterpreterPool& interpreters_;
  const ScenarioSchedule& plan_;
  Target& target_;
  std::unique_ptr<PooledInterpreter> observer_;
  std::span<const Task> tasks_ = observer_->interpreter.tasks();
  Round round_;
  SharedState shared_;
  std::vector<TaskEnd> endings_ = std::vector<TaskEnd>(tasks_.size());  // Each is set by its task's client.

  std::atomic<bool> over_ = false;  // Whoever sets it may write the next three.
  std::optional<AssertionFailure> assertion_failure_;
  std::optional<std::uint32_t> failing_client_;
  std::string void_because_;

  // Used only by the observer. The last three count its operations.
  std::size_t steps_followed_ = 0;
  std::size_t observer_operations_ = 0;
  std::size_t setup_operations_ = 0;
  std::size_t last_observation_ = 0;
};

InterpreterPool::InterpreterPool(ScenarioFile source, std::uint32_t requests_max)
    : source_(std::move(source)), requests_max_(requests_max) {
  auto first = take();
  unreached_.insert(first->interpreter.points_to_reach().begin(), first->interpreter.points_to_reach().end());
  give_back(std::move(first));
}

std::set<std::string, std::less<>> InterpreterPool::unreached() {
  const std::scoped_lock lock(mutex_);
  return unreached_;
}

RoundResult InterpreterPool::play(const ScenarioSchedule& plan, std::uint64_t seed, Target& target) {
  return ScenarioRound(*this, plan, seed, target).run();
}

std::unique_ptr<InterpreterPool::PooledInterpreter> InterpreterPool::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<PooledInterpreter>(source_);
  auto pooled = std::move(idle_.back());
  idle_.pop_back();
  return pooled;
}

void InterpreterPool::give_back(std::unique_ptr<PooledInterpreter> pooled) {
  const std::scoped_lock lock(mutex_);
  if (pooled->client_states.size() < pooled_nodes_max) idle_.push_back(std::move(pooled));
}

}  // namespace redlin::scenario
