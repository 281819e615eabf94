// The edges of a TransitionSystem that let time pass before code reads the date.
#include <algorithm>

#include <fmt/core.h>

#include "explore/stall_lengths.h"
#include "explore/transition_system.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

constexpr std::int64_t unlimited_stall_ms = std::int64_t{400} * 24 * 3600 * 1000;
constexpr std::uint32_t traced_requests_max = 40;  // For each task. One that polls would never end.

// The seconds and microseconds of TIME become one number, which moves with the clock.
void append_to_trace(std::string& trace, const Reply& reply) {
  constexpr std::size_t seconds_size = 10;
  constexpr std::size_t microseconds_size = 6;
  const Array* items = reply.as<Array>();
  const auto digits_at = [&](std::size_t index) {
    const Bulk* text = (*items)[index].as<Bulk>();
    return text != nullptr && parse_integer(text->bytes) ? std::string_view(text->bytes) : "";
  };
  if (items == nullptr) {
    trace += reply.is<Bulk>() ? reply.as<Bulk>()->bytes : show_reply(reply, show_all);
  } else if (items->size() == 2 && digits_at(0).size() == seconds_size && !digits_at(1).empty() &&
             digits_at(1).size() <= microseconds_size) {
    trace += fmt::format("{}{:0>6}", digits_at(0), digits_at(1));
  } else {
    for (const Reply& item : *items) append_to_trace(trace, item);
  }
  trace += ';';
}

}  // namespace

// Runs the tasks one after another, outside the graph, and writes down all that they do.
class TransitionSystem::Tracer {
 public:
  Tracer(TransitionSystem& system, const ScenarioState& state, std::int64_t stall_ms, std::string& trace)
      : system_(system),
        state_(state),
        server_(system.servers_[state.server()]),
        shared_(*system.shared_states_[state.shared()]),
        trace_(trace) {
    pass(stall_ms);
    observe(Observer::invariant, {});
  }

  // From now on, this much time passes before each further reading of the date.
  void repeat_stall(std::int64_t stall_ms) { repeated_stall_ms_ = stall_ms; }

  // False if the task cannot go on.
  bool step(std::uint32_t task) {
    const Node& node = system_.client_states_[state_.node(task)];
    const std::uint32_t connection = system_.connection_of(system_.tasks_[task].client, node.request);
    if (node.ending || system_.is_at_bound(node) || server_.is_blocked(connection) ||
        state_.sleep_left_ms(task) == ScenarioState::blocked)
      return false;
    if (repeated_stall_ms_ > 0 && reads_date(node.request, connection)) pass(repeated_stall_ms_);
    std::optional<Reply> reply = Reply(Status{"OK"});
    if (node.request.is_sleep()) {
      pass(node.request.sleep_ms);
    } else if (node.request.is_local()) {
      reply = shared_.answer(node.request, server_.unix_ms());
    } else {
      model::Choices choices = system_.servers_.new_choices();
      reply = RequestListener(*system_.driver_, node.request, unused_)
                  .execute(server_, connection, choices, &trace_);
    }
    if (!reply) return false;
    append_to_trace(trace_, *reply);
    state_.node(task) = system_.client_states_.after(state_.node(task), system_.client_states_.id_of(*reply));
    return true;
  }

  void run(std::uint32_t task) {
    for (std::uint32_t count = 0; count < traced_requests_max && step(task);) ++count;
  }

  void finish() {
    std::vector<TaskEnd> endings;
    for (std::uint32_t task = 0; task < system_.tasks_.size(); ++task) {
      const auto& ending = system_.client_states_[state_.node(task)].ending;
      if (!ending) continue;
      trace_ += (ending->kind == TaskEnd::Kind::failed ? "|fails" : "|") + ending->result_text;
      if (ending->kind != TaskEnd::Kind::failed) endings.push_back(*ending);
    }
    observe(Observer::invariant, {});
    if (endings.size() == system_.tasks_.size()) observe(Observer::check, endings);
  }

 private:
  bool reads_date(const TaskRequest& request, std::uint32_t connection) {
    if (request.kind != TaskRequest::Kind::command) return request.kind == TaskRequest::Kind::now;
    model::Server copy = server_;
    model::Choices choices = system_.servers_.new_choices();
    RequestListener listener(*system_.driver_, request, unused_);
    listener.execute(copy, connection, choices);
    return listener.reads().reads_date;
  }

  void pass(std::int64_t ms) { server_.advance_to(server_.now_ns() + (ms * ns_per_ms)); }

  void observe(Observer observer, std::span<const TaskEnd> endings) {
    if (!system_.driver_->has(observer)) return;
    model::Choices choices = system_.servers_.new_choices();
    trace_ +=
        system_.observe(observer, server_, shared_, choices, {.is_probe = true}, endings) ? "|fails" : "|";
  }

  TransitionSystem& system_;
  ScenarioState state_;
  model::Server server_;
  SharedState shared_;
  std::string& trace_;
  std::int64_t repeated_stall_ms_ = 0;
  std::set<std::string> unused_;  // The graph itself tells what is incomplete.
};

// What the task has read may be compared with its own next reading, or with another task's.
std::string TransitionSystem::trace_after_stall(const ScenarioState& state, std::uint32_t task,
                                                std::int64_t stall_ms) {
  const auto trace_with = [&](bool goes_first, std::int64_t repeated_stall_ms) {
    std::string trace;
    Tracer tracer(*this, state, stall_ms, trace);
    tracer.step(task);
    tracer.repeat_stall(repeated_stall_ms);
    if (goes_first) tracer.run(task);
    for (std::uint32_t later = 1; later <= tasks_.size(); ++later) tracer.run((task + later) % tasks_.size());
    tracer.finish();
    return trace;
  };
  // Short stalls may add up to a long one. Numbers then move by sums, so only the way that the code takes
  // counts.
  std::string repeated = trace_with(true, stall_ms);
  std::erase_if(repeated, [](char letter) {
    return (letter >= '0' && letter <= '9') || letter == '.' || letter == '-';
  });
  return trace_with(true, 0) + trace_with(false, 0) + repeated;
}

// A timer that starts later also ends later, as a reading of the date may show.
bool TransitionSystem::depends_on_date(const ScenarioState& state, std::uint32_t task) {
  bool depends = false;
  for_each_next_effect(state, task, [&](const ScenarioState& before, const ServerTransition& effect) {
    depends |= effect.reads.reads_date || !effect.reordering_waits_ms.empty() ||
               servers_.next_timer_ms(effect.server) != servers_.next_timer_ms(before.server());
  });
  const Node& node = client_states_[state.node(task)];
  const bool can_go = !node.ending && !is_at_bound(node) && state.sleep_left_ms(task) == 0;
  return can_go && (depends || observed_reads_.reads_date || node.request.kind == TaskRequest::Kind::now);
}

Edge TransitionSystem::stall_edge(const ScenarioState& state, std::uint32_t task, std::int64_t stall_ms) {
  Edge edge = wait_edge(state, stall_ms);
  edge.state.queueing_task() = task;
  return edge;
}

Edge TransitionSystem::stall_edge_between(const ScenarioState& from, const ScenarioState& to) {
  return stall_edge(from, to.queueing_task(),
                    (servers_[to.server()].now_ns() - servers_[from.server()].now_ns()) / ns_per_ms);
}

void TransitionSystem::find_stall_edges(const ScenarioState& state, std::vector<Edge>& edges) {
  edges.clear();
  if (!date_was_read_ || state.queueing_task() != ScenarioState::nobody) return;
  const WaitLimits limits = wait_limits(state);
  const std::int64_t elapsed_ms = (servers_[state.server()].now_ns() - start_ns_) / ns_per_ms;
  StallSearch search{
      .unix_ms = servers_[state.server()].unix_ms(),
      .stall_ms_max = std::min({limits.next_event_ms - 1, limits.wait_ms_max, unlimited_stall_ms})};
  if (search.stall_ms_max <= 0) return;
  if (!written_lengths_ms_) {
    written_lengths_ms_.emplace();
    for (const std::string_view text : driver_->texts()) add_lengths_in(text, *written_lengths_ms_);
  }
  for (const std::int64_t length_ms : *written_lengths_ms_)
    search.hints_ms.insert({length_ms, length_ms - elapsed_ms});

  for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
    if (!depends_on_date(state, task)) continue;
    search.trace_after = [&](std::int64_t stall_ms) { return trace_after_stall(state, task, stall_ms); };
    search.wants_all = !lacks_stalls_;
    const StallLengths found = find_stall_lengths(search);
    if (!found.is_complete && !std::exchange(lacks_stalls_, true)) {
      incompleteness_.insert(fmt::format(
          "what follows the request {} changes with the time in more than {} places, as a rate or a fixed "
          "window does, and only some were tried; set a shorter --stall",
          driver_->place_of(client_states_[state.node(task)].request, std::nullopt), stall_ranges_max));
    }
    for (const std::int64_t stall_ms : found.lengths_ms) edges.push_back(stall_edge(state, task, stall_ms));
  }
}

}  // namespace redlin::scenario
