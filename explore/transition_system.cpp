#include "explore/transition_system.h"

#include <algorithm>

#include <fmt/core.h>

#include "histories/format/files.h"
#include "lua/sandbox.h"
#include "protocol/text.h"

namespace redlin::scenario {

World::World(Source source, const Bounds& bounds) : bounds_(bounds), interpreter_(std::move(source)) {}

State World::start(const Listener& listener) {
  model::Server server(*bounds_.dialect);
  model::Choices choices;
  observe(Observer::setup, server, choices, listener);
  if (choices.next() || !choices.sampled().empty())
    doubts_.insert("setup can go several ways, and one was tried");
  start_ns_ = server.now_ns();
  State state(tasks_.size());
  state.server() = servers_.id_of(std::move(server));
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) arrive(state, task, behaviours_.start(task));
  return state;
}

void World::note_readings(const Request& request) {
  const auto& [ttl_step_ms, date, made_up] = request.readings;
  if (!date.empty()) {
    untested_.insert(
        fmt::format("the {} at line {} depends on the date, and clients stall only until keys expire and "
                    "waits end; let a key's TTL measure the time, as with SET ... PX",
                    date, request.line));
  }
  if (!made_up.empty()) {
    doubts_.insert(
        fmt::format("the {} at line {} was tried with one of the many replies that a server may give; read "
                    "keys by name, and use redlin.client() for an ID",
                    made_up, request.line));
  }
}

std::optional<Objection> World::observe(Observer observer, model::Server& server, model::Choices& choices,
                                        const Listener& listener, std::span<const Ending> endings) {
  constexpr auto observer_client = static_cast<std::uint32_t>(tasks_max);
  const auto respond = [&](const Request& request) -> std::optional<Reply> {
    if (may_go_on_ && !may_go_on_())
      throw ScriptLimitReached("it was still running at the end of the budget");
    if (request.is_sleep()) {
      server.advance_to(server.now_ns() + (request.sleep_ms * ns_per_ms));
      return Reply();
    }
    note_readings(request);
    if (observer != Observer::setup)
      observed_ttl_step_ms_ =
          std::min(observed_ttl_step_ms_, request.readings.ttl_step_ms.value_or(INT64_MAX));
    auto reply = server.execute(observer_client, request.command, choices);
    if (!reply)
      throw InputError(interpreter_.source().path(), static_cast<std::uint64_t>(request.line),
                       "only a client can wait in a blocking pop");
    if (listener) listener(observer, request.command, *reply, server.now_ns());
    return reply;
  };
  auto objection = interpreter_.observe(observer, respond, endings);
  server.disconnect(observer_client);
  return objection;
}

std::optional<Objection> World::observe_every_way(Observer observer, ServerId id, const Listener& listener,
                                                  std::span<const Ending> endings) {
  constexpr std::size_t ways_max = 1000;
  model::Choices choices;
  const auto follow_path = [&](const Listener& hearer) {
    auto server = servers_[id];
    return observe(observer, server, choices, hearer, endings);
  };
  std::size_t ways = 0;
  do {
    if (auto objection = follow_path({})) {
      choices.rewind();
      return listener ? follow_path(listener) : objection;
    }
  } while (choices.next() && ++ways < ways_max);
  if (ways == ways_max || !choices.sampled().empty())
    doubts_.insert(fmt::format("the {} can go too many ways to try them all", field_of(observer)));
  return std::nullopt;
}

bool World::is_final(const State& state) const {
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (!behaviours_[state.node(task)].ending) return false;
  }
  return true;
}

std::optional<Objection> World::judge(const State& state, const Listener& listener) {
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    const auto& ending = behaviours_[state.node(task)].ending;
    if (ending && ending->kind == Ending::Kind::failed) return ending->objection;
  }
  invariant_holds_.resize(servers_.size());
  if (interpreter_.has(Observer::invariant) && !invariant_holds_[state.server()]) {
    if (auto objection = observe_every_way(Observer::invariant, state.server(), listener)) return objection;
    invariant_holds_[state.server()] = true;
  }
  if (!interpreter_.has(Observer::check) || !is_final(state)) return std::nullopt;
  std::vector<Ending> endings;
  for (std::size_t task = 0; task < tasks_.size(); ++task)
    endings.push_back(behaviours_[state.node(task)].ending.value());
  return observe_every_way(Observer::check, state.server(), listener, endings);
}

void World::arrive(State& state, std::uint32_t task, NodeId node) {
  const Node& next = behaviours_[node];
  state.node(task) = node;
  state.sleep_left_ms(task) = 0;
  if (!next.ending && is_at_bound(next)) {
    met_endless_task_ = true;
    doubts_.insert(fmt::format(
        "a client was still going after {} commands and sleeps; bound its loop, or raise --commands",
        bounds_.requests_max));
  } else if (!next.ending) {
    state.sleep_left_ms(task) = static_cast<std::uint32_t>(next.request.sleep_ms);
  } else if (!tasks_[task].shares_connection) {
    state.server() = servers_.after_disconnect(state.server(), tasks_[task].client);
  }
}

void World::apply(State& state, const Effect& effect) {
  state.server() = effect.server;
  deliver(state, effect);
}

void World::deliver(State& state, const Effect& effect) {
  for (const auto [client, reply] : effect.deliveries) {
    for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
      if (tasks_[task].client != client || state.sleep_left_ms(task) != State::blocked) continue;
      arrive(state, task, behaviours_.after(state.node(task), reply));
    }
  }
}

bool World::is_blocked(const State& state, std::uint32_t client) const {
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    if (tasks_[task].client == client && state.sleep_left_ms(task) == State::blocked) return true;
  }
  return false;
}

void World::find_edges(const State& state, std::vector<Edge>& edges) {
  edges.clear();
  if (state.queueing_task() != State::nobody) return add_task_edges(state, state.queueing_task(), edges);
  if (is_final(state)) return;
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) add_task_edges(state, task, edges);
  add_wait_edges(state, edges);
  const auto goes_on = [](const Edge& edge) { return edge.move.kind != Move::Kind::die; };
  if (std::ranges::any_of(edges, goes_on) || met_endless_task_) return;
  for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
    if (state.sleep_left_ms(task) != State::blocked) continue;
    doubts_.insert(fmt::format("the blocking pop at line {} may wait for ever; give it a timeout",
                               behaviours_[state.node(task)].request.line));
  }
}

bool World::only_queues(const State& state, std::uint32_t task, const Effect& effect) const {
  if (!bounds_.fuse_queueing || tasks_[task].shares_connection) return false;
  if (state.queueing_task() == task) return effect.reply == queued_;
  return effect.reply == ok_ && is_word(behaviours_[state.node(task)].request.command[0], "MULTI");
}

void World::add_task_edges(const State& state, std::uint32_t task, std::vector<Edge>& edges) {
  const Node& node = behaviours_[state.node(task)];
  if (node.ending || is_at_bound(node)) return;
  std::span<const Effect> effects;
  const bool waits = state.sleep_left_ms(task) != 0 ||
                     (tasks_[task].shares_connection && is_blocked(state, tasks_[task].client));
  if (!waits) effects = servers_.after_command(state.server(), tasks_[task].client, node);
  note_readings(node.request);
  for (const Effect& effect : effects) {
    a_client_wrote_ |= effect.changes_keys;
    State& next = edges.emplace_back(Edge{{.task = task, .effect = &effect}, state}).state;
    next.sleep_left_ms(task) = State::blocked;
    apply(next, effect);
    if (effect.reply) arrive(next, task, behaviours_.after(state.node(task), *effect.reply));
    const Node& then = behaviours_[next.node(task)];
    const bool sends_on = !then.ending && !is_at_bound(then) && next.sleep_left_ms(task) == 0;
    next.queueing_task() = sends_on && only_queues(state, task, effect) ? task : State::nobody;
  }
  if (state.crashes() < bounds_.crashes) add_crash_edges(state, task, effects, edges);
}

void World::add_crash_edges(const State& state, std::uint32_t task, std::span<const Effect> effects,
                            std::vector<Edge>& edges) {
  const auto client = tasks_[task].client;
  const auto crash = [&](Move::Kind kind, const Effect* effect) -> State& {
    State& next = edges.emplace_back(Edge{{.kind = kind, .task = task, .effect = effect}, state}).state;
    ++next.crashes();
    next.queueing_task() = State::nobody;
    if (effect != nullptr) apply(next, *effect);
    next.server() = servers_.after_disconnect(next.server(), client);
    return next;
  };
  if (behaviours_[state.node(task)].requests_made > 0) {
    State& next = crash(Move::Kind::die, nullptr);
    for (std::uint32_t each = 0; each < tasks_.size(); ++each) {
      if (tasks_[each].client == client && !behaviours_[next.node(each)].ending)
        arrive(next, each, Behaviours::dead);
    }
  }
  if (effects.empty()) return;
  const auto after_loss = behaviours_.after(state.node(task), lost_);
  for (const Effect& effect : effects) arrive(crash(Move::Kind::lose_reply, &effect), task, after_loss);
  arrive(crash(Move::Kind::lose_request, nullptr), task, after_loss);
}

// No time passes while a task queues, so the waits that its EXEC calls for come before its MULTI.
void World::add_telling_waits(const State& state, const Edge& edge, std::set<std::int64_t>& waits_ms,
                              std::int64_t& ttl_step_ms) {
  if (edge.move.kind != Move::Kind::send) return;
  const Request& request = behaviours_[state.node(edge.move.task)].request;
  ttl_step_ms = std::min(ttl_step_ms, request.readings.ttl_step_ms.value_or(INT64_MAX));
  waits_ms.insert(edge.move.effect->telling_waits_ms.begin(), edge.move.effect->telling_waits_ms.end());
  if (edge.state.queueing_task() == State::nobody) return;
  std::vector<Edge> further;
  add_task_edges(edge.state, edge.move.task, further);
  for (const Edge& each : further) add_telling_waits(edge.state, each, waits_ms, ttl_step_ms);
}

void World::add_wait_edges(const State& state, std::vector<Edge>& edges) {
  const auto& server = servers_[state.server()];
  auto next_event_ms = servers_.next_timer_ms(state.server()).value_or(INT64_MAX);
  bool awaited = server.next_timeout_ns().has_value();
  for (std::size_t task = 0; task < tasks_.size(); ++task) {
    const auto left_ms = state.sleep_left_ms(task);
    if (left_ms == 0 || left_ms == State::blocked) continue;
    next_event_ms = std::min<std::int64_t>(next_event_ms, left_ms);
    awaited = true;
  }
  if (next_event_ms == INT64_MAX) return;

  std::set<std::int64_t> waits_ms{next_event_ms};
  auto ttl_step_ms = observed_ttl_step_ms_;
  for (const Edge& edge : edges) add_telling_waits(state, edge, waits_ms, ttl_step_ms);
  const auto stall_left_ms =
      bounds_.horizon_ms.value_or(INT64_MAX) - ((server.now_ns() - start_ns_) / ns_per_ms);
  const auto wait_ms_max = awaited ? next_event_ms : std::min(next_event_ms, stall_left_ms);
  // Code that reads a time to live may do something else for each value, so the clock stops at each.
  if (ttl_step_ms != INT64_MAX && wait_ms_max > 0) {
    constexpr std::int64_t ttl_values_max = 120;
    waits_ms.insert(std::clamp<std::int64_t>(next_event_ms - 1, 1, wait_ms_max));
    if (wait_ms_max / ttl_step_ms <= ttl_values_max) {
      waits_ms.insert(ttl_step_ms);
    } else {
      doubts_.insert(
          fmt::format("TTL or PTTL may give more than {} values, and only the first and the last were tried; "
                      "shorten the key's life, or set --stall",
                      ttl_values_max));
    }
  }
  for (const auto wait_ms : waits_ms) {
    if (wait_ms > wait_ms_max) return;
    time_has_passed_ = true;
    const Effect& effect = servers_.after_wait(state.server(), wait_ms);
    State& next =
        edges.emplace_back(Edge{{.kind = Move::Kind::wait, .wait_ms = wait_ms, .effect = &effect}, state})
            .state;
    next.server() = effect.server;
    for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
      auto& left_ms = next.sleep_left_ms(task);
      if (left_ms == 0 || left_ms == State::blocked) continue;
      left_ms -= static_cast<std::uint32_t>(wait_ms);
      if (left_ms == 0) arrive(next, task, behaviours_.after(next.node(task), ok_));
    }
    deliver(next, effect);
  }
}

std::set<std::string> World::untested(bool is_complete) const {
  auto all = untested_;
  // One client that reads what setup wrote is a plain test of that read.
  const bool has_nothing_to_race = tasks_.size() == 1 && interpreter_.has(Observer::setup);
  if (is_complete && !a_client_wrote_ && !has_nothing_to_race) {
    all.insert(
        "no client ever changes a key, so no race was tested; check the conditions before each write, and "
        "note that a null reply is `false`, not `nil`");
  }
  return all;
}

std::set<std::string> World::doubts() const {
  auto all = doubts_;
  all.insert(servers_.doubts().begin(), servers_.doubts().end());
  if (interpreter_.used_chance())
    all.insert("math.random gave only one sequence of numbers; use redlin.client() for unique values");
  return all;
}

}  // namespace redlin::scenario
