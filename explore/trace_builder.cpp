#include "explore/trace_builder.h"

#include <algorithm>

#include <fmt/core.h>

#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

constexpr std::size_t quoted_command_width = 50;

class TraceBuilder : ScenarioTrace {
 public:
  TraceBuilder(TransitionSystem& system, const EdgePath& path) : system_(system) {
    constexpr std::int64_t model_epoch_ns = 1'700'000'000'000'000'000;
    history.header.epoch_ns = model_epoch_ns;
    const auto listener = [&](Observer observer, const Command& command, const Reply& reply,
                              std::int64_t now_ns) {
      now_ns_ = now_ns;
      answer(send(client_named(field_of(observer)), command), reply);
    };
    ScenarioState state = system.start(listener);
    for (const Task& task : system.driver().tasks()) connection_of(task.client);
    for (const Edge& edge : path) {
      add(state, edge.move);
      state = edge.state;
    }
    assertion_failure = system.judge(state, listener).value_or(AssertionFailure());
  }

  ScenarioTrace finish() && { return std::move(*this); }

 private:
  struct Connection {
    std::uint32_t losses = 0;
    std::size_t last_operation = 0;
  };

  std::uint32_t client_named(const std::string& name) {
    const auto found = std::ranges::find(history.clients, name);
    if (found != history.clients.end()) return static_cast<std::uint32_t>(found - history.clients.begin());
    history.clients.push_back(name);
    return static_cast<std::uint32_t>(history.clients.size() - 1);
  }

  // A reconnect is a new client of the history.
  std::uint32_t connection_of(std::uint32_t client) {
    const auto losses = connections_[client].losses;
    return client_named(losses == 0 ? std::to_string(client + 1)
                                    : fmt::format("{}.{}", client + 1, losses + 1));
  }

  // No time passes on the model between waits, so each event gets a few nanoseconds to keep the order.
  std::int64_t tick() { return now_ns_ + (10 * ++ticks_); }

  std::size_t send(std::uint32_t client, const Command& command) {
    const auto index = history.operations.size();
    follows_local_request_ = false;
    history.operations.push_back({.client = client,
                                  .line = static_cast<std::uint32_t>(index + 2),
                                  .call_ns = tick(),
                                  .command = command,
                                  .lost = true});
    return index;
  }

  void answer(std::size_t index, const Reply& reply) {
    Operation& operation = history.operations[index];
    operation.return_ns = tick();
    operation.reply = reply;
    operation.lost = false;
  }

  void note(Event::Kind kind, std::optional<std::uint32_t> client, std::int64_t from_ns,
            const std::string& sentence) {
    history.events.push_back({kind, from_ns, tick(), client, sentence});
    circumstances += ' ' + sentence;
  }

  void cut(std::uint32_t client, const std::string& sentence) {
    note(Event::Kind::cut, connection_of(client), tick(), sentence);
    Connection& connection = connections_[client];
    Operation* last = history.operations.empty() ? nullptr : &history.operations[connection.last_operation];
    if (last != nullptr && last->lost && last->client == connection_of(client)) last->return_ns = tick();
    ++connection.losses;
  }

  [[nodiscard]] std::string quote(std::size_t operation) const {
    const Args args = history.operations[operation].command.args();
    const CommandSpec* spec = find_command(args);
    // A script's text or digest would fill the sentence.
    return spec != nullptr && spec->has(CommandSpec::runs_script)
               ? fmt::format("the {} of line {}", spec->name, history.operations[operation].line)
               : show_command(args, quoted_command_width);
  }

  void add_wait(std::int64_t wait_ms) {
    // Consecutive waits are merged into one sentence.
    if (wait_start_ && wait_start_->operations == history.operations.size() &&
        history.events.back().kind == Event::Kind::note) {
      circumstances.resize(circumstances.size() - history.events.back().text.size() - 1);
      history.events.pop_back();
    } else {
      wait_start_ = {history.operations.size(), now_ns_};
    }
    now_ns_ += wait_ms * ns_per_ms;
    const auto last = history.operations.size() - 1;
    note(Event::Kind::note, std::nullopt, wait_start_->time_ns + (10 * ticks_),
         fmt::format("{} ms passed {}.", (now_ns_ - wait_start_->time_ns) / ns_per_ms,
                     follows_local_request_       ? "then"
                     : history.operations.empty() ? "first"
                                                  : "after " + quote(last)));
  }

  // It is no operation of the history, so it is told in words.
  void add_local_request(std::uint32_t client, const TaskRequest& request) {
    using Kind = TaskRequest::Kind;
    if (request.kind == Kind::get) return;
    const std::string name = show_word(request.command[0]);
    const std::string deed = request.kind == Kind::now ? "read the clock"
                             : request.kind == Kind::add
                                 ? fmt::format("added {} to {}", request.command[1], name)
                                 : "set " + name;
    note(Event::Kind::note, connection_of(client), tick(),
         fmt::format("Client {} {} at line {}.", client + 1, deed, request.line));
    wait_start_.reset();
    follows_local_request_ = true;
  }

  void add(const ScenarioState& before, const ScenarioMove& move) {
    const Task& task = system_.driver().tasks()[move.task];
    const Node& node = system_.client_states()[before.node(move.task)];
    auto& last = connections_[task.client].last_operation;
    if (move.kind == ScenarioMove::Kind::wait) {
      add_wait(move.wait_ms);
    } else if (move.kind == ScenarioMove::Kind::ask_locally) {
      add_local_request(task.client, node.request);
    } else if (move.kind == ScenarioMove::Kind::die) {
      cut(task.client, fmt::format("Client {} died at line {}.", task.client + 1, node.request.line));
    } else {
      last = send(connection_of(task.client), node.request.command);
      if (task.shares_connection) sharing_tasks[history.operations[last].line] = task.position + 1;
      if (move.kind != ScenarioMove::Kind::send) {
        cut(task.client,
            fmt::format("Client {} got no reply to {}, which {}.", task.client + 1, quote(last),
                        move.kind == ScenarioMove::Kind::lose_reply ? "did run" : "never arrived"));
      } else if (move.effect->reply) {
        answer(last, system_.client_states().reply(*move.effect->reply));
      }
    }
    if (move.effect == nullptr) return;
    for (const auto [client, reply] : move.effect->deliveries)
      answer(connections_[client].last_operation, system_.client_states().reply(reply));
  }

  struct WaitStart {
    std::size_t operations = 0;
    std::int64_t time_ns = 0;
  };

  TransitionSystem& system_;
  std::map<std::uint32_t, Connection> connections_;
  std::optional<WaitStart> wait_start_;
  bool follows_local_request_ = false;
  std::int64_t now_ns_ = 0;
  std::int64_t ticks_ = 0;
};

}  // namespace

ScenarioTrace trace_of(TransitionSystem& system, const EdgePath& path) {
  return TraceBuilder(system, path).finish();
}

}  // namespace redlin::scenario
