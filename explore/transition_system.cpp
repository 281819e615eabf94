#include "explore/transition_system.h"

#include <algorithm>

#include <fmt/core.h>

#include "histories/format/files.h"
#include "lua/sandbox.h"
#include "protocol/text.h"

namespace redlin::scenario {

TransitionSystem::TransitionSystem(std::shared_ptr<Driver> driver, const Bounds& bounds)
    : bounds_(bounds), driver_(std::move(driver)) {}

std::uint32_t TransitionSystem::connection_of(std::uint32_t client, const TaskRequest& request) {
  connections_max_ = std::max(connections_max_, request.connection + 1);
  return client + (request.connection * connection_stride);
}

void TransitionSystem::disconnect_all(ScenarioState& state, std::uint32_t client) {
  for (std::uint32_t connection = 0; connection < connections_max_; ++connection)
    state.server() = servers_.after_disconnect(state.server(), client + (connection * connection_stride));
}

std::uint32_t TransitionSystem::number_of(SharedState shared) {
  const auto [entry, is_new] = shared_numbers_.try_emplace(std::move(shared), shared_states_.size());
  if (is_new) shared_states_.push_back(&entry->first);
  return entry->second;
}

ScenarioState TransitionSystem::start(const ObserverListener& listener) {
  model::Server server(*bounds_.dialect);
  SharedState shared;
  model::Choices choices = servers_.new_choices();
  const auto rules = edge_rules();
  observe(Observer::setup, server, shared, choices, {listener});
  if (edge_rules() != rules) return start(listener);
  if (choices.next()) incompleteness_.insert("setup can go several ways, and one was tried");
  start_ns_ = server.now_ns();
  ScenarioState state(tasks_.size());
  state.server() = servers_.id_of(std::move(server));
  state.shared() = number_of(std::move(shared));
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) arrive(state, task, client_states_.start(task));
  return state;
}

std::optional<AssertionFailure> TransitionSystem::observe(Observer observer, model::Server& server,
                                                          SharedState& shared, model::Choices& choices,
                                                          const Observation& observation,
                                                          std::span<const TaskEnd> endings) {
  constexpr auto observer_client = static_cast<std::uint32_t>(tasks_max);
  ClockReads reads;
  const auto respond = [&](const TaskRequest& request) -> std::optional<Reply> {
    if (may_go_on_ && !may_go_on_())
      throw ScriptLimitReached("it was still running at the end of the budget");
    if (request.is_sleep()) {
      server.advance_to(server.now_ns() + (request.sleep_ms * ns_per_ms));
      return Reply();
    }
    reads.reads_date |= request.kind == TaskRequest::Kind::now;
    if (request.kind == TaskRequest::Kind::reach && !observation.is_probe)
      reached_.emplace(request.command[0]);
    if (request.is_local()) return shared.answer(request, server.unix_ms());
    RequestListener listener(*driver_, request, incompleteness_);
    auto reply = listener.execute(server, connection_of(observer_client, request), choices);
    reads.add(listener.reads());
    if (!reply)
      throw InputError(driver_->name(), static_cast<std::uint64_t>(request.line),
                       "only a client can wait in a blocking pop");
    if (observation.listener) observation.listener(observer, request.command, *reply, server.now_ns());
    return reply;
  };
  auto assertion_failure = driver_->observe(observer, respond, endings);
  for (std::uint32_t connection = 0; connection < connections_max_; ++connection)
    server.disconnect(observer_client + (connection * connection_stride));
  servers_.learn_idle_limits(choices);
  if (observer != Observer::setup) observed_reads_.add(reads);
  date_was_read_ |= observed_reads_.reads_date;
  return assertion_failure;
}

std::optional<AssertionFailure> TransitionSystem::observe_all_choices(Observer observer,
                                                                      const ScenarioState& state,
                                                                      const ObserverListener& listener,
                                                                      std::span<const TaskEnd> endings) {
  constexpr std::size_t ways_max = 1000;
  const std::size_t order_readers = driver_->order_reader_count();
  model::Choices choices = servers_.new_choices();
  const auto follow_path = [&](const ObserverListener& each_listener) {
    auto server = servers_[state.server()];
    auto shared = *shared_states_[state.shared()];
    return observe(observer, server, shared, choices, {each_listener}, endings);
  };
  std::size_t ways = 0;
  do {
    auto assertion_failure = follow_path({});
    // The same path now has more choices.
    if (driver_->order_reader_count() != order_readers)
      return observe_all_choices(observer, state, listener, endings);
    if (assertion_failure) {
      choices.rewind();
      return listener ? follow_path(listener) : assertion_failure;
    }
  } while (choices.next() && ++ways < ways_max);
  if (ways == ways_max)
    incompleteness_.insert(fmt::format("the {} can go too many ways to try them all", field_of(observer)));
  return std::nullopt;
}

bool TransitionSystem::is_final(const ScenarioState& state) const {
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (!client_states_[state.node(task)].ending) return false;
  }
  return true;
}

std::optional<AssertionFailure> TransitionSystem::judge(const ScenarioState& state,
                                                        const ObserverListener& listener) {
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    const auto& ending = client_states_[state.node(task)].ending;
    if (ending && ending->kind == TaskEnd::Kind::failed) return ending->assertion_failure;
  }
  if (driver_->has(Observer::invariant) && !invariant_holds_.contains({state.server(), state.shared()})) {
    if (auto assertion_failure = observe_all_choices(Observer::invariant, state, listener))
      return assertion_failure;
    invariant_holds_.emplace(state.server(), state.shared());
  }
  if (!driver_->has(Observer::check) || !is_final(state)) return std::nullopt;
  std::vector<TaskEnd> endings;
  for (std::size_t task = 0; task < tasks_.size(); ++task)
    endings.push_back(client_states_[state.node(task)].ending.value());
  return observe_all_choices(Observer::check, state, listener, endings);
}

void TransitionSystem::arrive(ScenarioState& state, std::uint32_t task, NodeId node) {
  const Node& next = client_states_[node];
  if (!next.ending && next.request.kind == TaskRequest::Kind::reach && !is_at_bound(next)) {
    reached_.emplace(next.request.command[0]);
    return arrive(state, task, client_states_.after(node, ok_));
  }
  state.node(task) = node;
  state.sleep_left_ms(task) = 0;
  if (!next.ending && is_at_bound(next)) {
    met_endless_task_ = true;
    incompleteness_.insert(
        next.request.is_polling
            ? fmt::format(
                  "client {} keeps asking {} while the others stall; bound its loop, or give --commands",
                  tasks_[task].client + 1, to_upper(next.request.command[0]))
            : fmt::format("a client was still going after {} commands and sleeps; bound its loop, or raise "
                          "--commands",
                          bounds_.requests_max));
  } else if (!next.ending) {
    state.sleep_left_ms(task) = static_cast<std::uint32_t>(next.request.sleep_ms);
  } else if (!tasks_[task].shares_connection) {
    disconnect_all(state, tasks_[task].client);
  }
}

void TransitionSystem::apply(ScenarioState& state, const ServerTransition& effect) {
  state.server() = effect.server;
  deliver(state, effect);
}

void TransitionSystem::deliver(ScenarioState& state, const ServerTransition& effect) {
  for (const auto [client, reply] : effect.deliveries) {
    for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
      if (tasks_[task].client != client % connection_stride ||
          state.sleep_left_ms(task) != ScenarioState::blocked)
        continue;
      arrive(state, task, client_states_.after(state.node(task), reply));
    }
  }
}

bool TransitionSystem::is_blocked(const ScenarioState& state, std::uint32_t client) const {
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (tasks_[task].client == client && state.sleep_left_ms(task) == ScenarioState::blocked) return true;
  }
  return false;
}

void TransitionSystem::find_edges(const ScenarioState& state, std::vector<Edge>& edges) {
  edges.clear();
  if (state.queueing_task() != ScenarioState::nobody)
    return add_task_edges(state, state.queueing_task(), edges);
  if (is_final(state)) return;
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) add_task_edges(state, task, edges);
  add_wait_edges(state, edges);
  const auto goes_on = [](const Edge& edge) { return edge.move.kind != ScenarioMove::Kind::die; };
  if (std::ranges::any_of(edges, goes_on) || met_endless_task_) return;
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
    if (state.sleep_left_ms(task) != ScenarioState::blocked) continue;
    incompleteness_.insert(
        fmt::format("the blocking pop {} may wait for ever; give it a timeout",
                    driver_->place_of(client_states_[state.node(task)].request, std::nullopt)));
  }
}

bool TransitionSystem::only_queues(const ScenarioState& state, std::uint32_t task,
                                   const ServerTransition& effect) const {
  if (!bounds_.fuse_queueing || tasks_[task].shares_connection) return false;
  if (state.queueing_task() == task && effect.reply == queued_) return true;
  return effect.reply == ok_ && is_word(client_states_[state.node(task)].request.command[0], "MULTI");
}

void TransitionSystem::add_task_edges(const ScenarioState& state, std::uint32_t task,
                                      std::vector<Edge>& edges) {
  const Node& node = client_states_[state.node(task)];
  if (node.ending || is_at_bound(node)) return;
  std::span<const ServerTransition> effects;
  const bool waits = state.sleep_left_ms(task) != 0 ||
                     (tasks_[task].shares_connection && is_blocked(state, tasks_[task].client));
  if (node.request.is_local()) {
    edges.push_back(local_edge(state, task));
  } else if (!waits) {
    effects = servers_.after_command(state.server(), connection_of(tasks_[task].client, node.request), node);
  }
  for (const ServerTransition& effect : effects) {
    date_was_read_ |= effect.reads.reads_date;
    a_client_wrote_ |= effect.changes_keys;
    ScenarioState& next = edges.emplace_back(Edge{{.task = task, .effect = &effect}, state}).state;
    next.sleep_left_ms(task) = ScenarioState::blocked;
    if (bounds_.fewest_switches) next.last_task() = task;
    apply(next, effect);
    if (effect.reply) arrive(next, task, client_states_.after(state.node(task), *effect.reply));
    const Node& then = client_states_[next.node(task)];
    const bool sends_on = !then.ending && !is_at_bound(then) && next.sleep_left_ms(task) == 0;
    next.queueing_task() = sends_on && only_queues(state, task, effect) ? task : ScenarioState::nobody;
  }
  if (state.crashes() < bounds_.crashes) add_crash_edges(state, task, effects, edges);
}

Edge TransitionSystem::local_edge(const ScenarioState& state, std::uint32_t task) {
  const TaskRequest& request = client_states_[state.node(task)].request;
  date_was_read_ |= request.kind == TaskRequest::Kind::now;
  SharedState shared = *shared_states_[state.shared()];
  const Reply reply = shared.answer(request, servers_[state.server()].unix_ms());
  Edge edge{{.kind = ScenarioMove::Kind::ask_locally, .task = task}, state};
  edge.state.shared() = number_of(std::move(shared));
  edge.state.queueing_task() = ScenarioState::nobody;
  arrive(edge.state, task, client_states_.after(state.node(task), client_states_.id_of(reply)));
  return edge;
}

void TransitionSystem::add_crash_edges(const ScenarioState& state, std::uint32_t task,
                                       std::span<const ServerTransition> effects, std::vector<Edge>& edges) {
  const auto client = tasks_[task].client;
  const auto crash = [&](ScenarioMove::Kind kind, const ServerTransition* effect) -> ScenarioState& {
    ScenarioState& next =
        edges.emplace_back(Edge{{.kind = kind, .task = task, .effect = effect}, state}).state;
    ++next.crashes();
    next.queueing_task() = ScenarioState::nobody;
    if (effect != nullptr) apply(next, *effect);
    if (bounds_.fewest_switches) next.last_task() = task;
    next.server() = servers_.after_disconnect(
        next.server(), connection_of(client, client_states_[state.node(task)].request));
    return next;
  };
  if (client_states_[state.node(task)].requests_made > 0) {
    ScenarioState& next = crash(ScenarioMove::Kind::die, nullptr);
    for (std::uint32_t each = 0; each < tasks_.size(); ++each) {
      if (tasks_[each].client == client && !client_states_[next.node(each)].ending)
        arrive(next, each, ClientStateTree::dead);
    }
  }
  if (effects.empty() || !bounds_.cuts_connections) return;
  const auto after_loss = client_states_.after(state.node(task), lost_);
  for (const ServerTransition& effect : effects)
    arrive(crash(ScenarioMove::Kind::lose_reply, &effect), task, after_loss);
  arrive(crash(ScenarioMove::Kind::lose_request, nullptr), task, after_loss);
}

// No time passes while a task queues commands, so the waits that matter to its EXEC are offered before its
// MULTI.
void TransitionSystem::for_each_effect(const ScenarioState& state, const Edge& edge,
                                       const EffectVisitor& visit) {
  if (edge.move.kind != ScenarioMove::Kind::send) return;
  visit(state, *edge.move.effect);
  if (edge.state.queueing_task() != ScenarioState::nobody)
    for_each_next_effect(edge.state, edge.move.task, visit);
}

void TransitionSystem::for_each_next_effect(const ScenarioState& state, std::uint32_t task,
                                            const EffectVisitor& visit) {
  std::vector<Edge> edges;
  add_task_edges(state, task, edges);
  for (const Edge& edge : edges) for_each_effect(state, edge, visit);
}

TransitionSystem::WaitLimits TransitionSystem::wait_limits(const ScenarioState& state) const {
  const auto& server = servers_[state.server()];
  auto next_event_ms = servers_.next_timer_ms(state.server()).value_or(INT64_MAX);
  bool awaited = server.next_timeout_ns().has_value();
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    const auto left_ms = state.sleep_left_ms(task);
    if (left_ms == 0 || left_ms == ScenarioState::blocked) continue;
    next_event_ms = std::min<std::int64_t>(next_event_ms, left_ms);
    awaited = true;
  }
  const auto stall_left_ms =
      bounds_.horizon_ms.value_or(INT64_MAX) - ((server.now_ns() - start_ns_) / ns_per_ms);
  return {next_event_ms, awaited ? next_event_ms : std::min(next_event_ms, stall_left_ms)};
}

Edge TransitionSystem::wait_edge(const ScenarioState& state, std::int64_t wait_ms) {
  const ServerTransition& effect = servers_.after_wait(state.server(), wait_ms);
  Edge edge{{.kind = ScenarioMove::Kind::wait, .wait_ms = wait_ms, .effect = &effect}, state};
  ScenarioState& next = edge.state;
  next.server() = effect.server;
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
    auto& left_ms = next.sleep_left_ms(task);
    if (left_ms == 0 || left_ms == ScenarioState::blocked) continue;
    left_ms -= static_cast<std::uint32_t>(wait_ms);
    if (left_ms == 0) arrive(next, task, client_states_.after(next.node(task), ok_));
  }
  deliver(next, effect);
  return edge;
}

void TransitionSystem::add_wait_edges(const ScenarioState& state, std::vector<Edge>& edges) {
  const auto [next_event_ms, wait_ms_max] = wait_limits(state);
  if (next_event_ms == INT64_MAX) return;

  std::set<std::int64_t> waits_ms{next_event_ms};
  auto ttl_step_ms = observed_reads_.ttl_step_ms;
  const EffectVisitor add_waits = [&](const ScenarioState& /*before*/, const ServerTransition& effect) {
    ttl_step_ms = std::min(ttl_step_ms, effect.reads.ttl_step_ms);
    waits_ms.insert(effect.reordering_waits_ms.begin(), effect.reordering_waits_ms.end());
  };
  for (const Edge& edge : edges) for_each_effect(state, edge, add_waits);
  // Code that reads a time to live may do something else for each value, so the clock stops at each.
  if (ttl_step_ms != INT64_MAX && wait_ms_max > 0) {
    constexpr std::int64_t ttl_values_max = 120;
    waits_ms.insert(std::clamp<std::int64_t>(next_event_ms - 1, 1, wait_ms_max));
    if (wait_ms_max / ttl_step_ms <= ttl_values_max) {
      waits_ms.insert(ttl_step_ms);
    } else {
      incompleteness_.insert(
          fmt::format("TTL or PTTL may give more than {} values, and only the first and the last were tried; "
                      "shorten the key's life, or set --stall",
                      ttl_values_max));
    }
  }
  for (const auto wait_ms : waits_ms) {
    if (wait_ms > wait_ms_max) return;
    time_has_passed_ = true;
    edges.push_back(wait_edge(state, wait_ms));
  }
}

std::vector<std::string> TransitionSystem::unreached() const {
  std::vector<std::string> names;
  std::ranges::copy_if(driver_->points_to_reach(), std::back_inserter(names),
                       [&](const std::string& name) { return !reached_.contains(name); });
  return names;
}

std::set<std::string> TransitionSystem::untested(bool is_complete) const {
  std::set<std::string> all;
  // A lone client that reads what setup wrote is a valid test without any write.
  const bool has_nothing_to_race = tasks_.size() == 1 && driver_->has(Observer::setup);
  if (is_complete && !a_client_wrote_ && !has_nothing_to_race) {
    all.insert(
        "no client ever changes a key, so no race was tested; check the conditions before each write, and "
        "in Lua note that a null reply is `false`, not `nil`");
  }
  return all;
}

std::set<std::string> TransitionSystem::incompleteness() const {
  auto all = incompleteness_;
  all.insert(servers_.incompleteness().begin(), servers_.incompleteness().end());
  all.merge(driver_->incompleteness());
  return all;
}

}  // namespace redlin::scenario
