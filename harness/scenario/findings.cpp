#include "harness/scenario/findings.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include "histories/files.h"
#include "histories/history_file.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

constexpr std::size_t quoted_command_width = 50;

// Writes a path down as a history, one operation after another.
class Chronicle {
 public:
  Chronicle(World& world, const Path& path) : world_(world) {
    constexpr std::int64_t model_epoch_ns = 1'700'000'000'000'000'000;
    history.header.epoch_ns = model_epoch_ns;
    const auto listener = [&](Observer observer, const Command& command, const Reply& reply,
                              std::int64_t now_ns) {
      now_ns_ = now_ns;
      answer(send(lane(field_of(observer)), command), reply);
    };
    State state = world.start(listener);
    lane_clients();
    for (const Edge& edge : path) {
      add(state, edge.move);
      state = edge.state;
    }
    objection = world.judge(state, listener).value_or(Objection());
  }

  History history;
  Objection objection;
  std::string circumstances;
  std::map<std::uint32_t, std::uint32_t> sharing_tasks;  // By line of the history: which task of its client.

 private:
  struct Connection {
    std::uint32_t losses = 0;
    std::size_t last_operation = 0;
  };

  std::uint32_t lane(const std::string& name) {
    const auto found = std::ranges::find(history.clients, name);
    if (found != history.clients.end()) return static_cast<std::uint32_t>(found - history.clients.begin());
    history.clients.push_back(name);
    return static_cast<std::uint32_t>(history.clients.size() - 1);
  }

  // A reconnect is a new client of the history.
  std::uint32_t lane_of(std::uint32_t client) {
    const auto losses = connections_[client].losses;
    return lane(losses == 0 ? std::to_string(client + 1) : fmt::format("{}.{}", client + 1, losses + 1));
  }

  void lane_clients() {
    for (const Task& task : world_.interpreter().tasks()) lane_of(task.client);
  }

  // The model's clock stands still, so its steps are spread over a small part of one millisecond.
  std::int64_t tick() { return now_ns_ + (10 * ++ticks_); }

  std::size_t send(std::uint32_t lane, const Command& command) {
    const auto index = history.operations.size();
    history.operations.push_back({.client = lane,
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

  void note(Event::Kind kind, std::optional<std::uint32_t> lane, std::int64_t from_ns,
            const std::string& sentence) {
    history.events.push_back({kind, from_ns, tick(), lane, sentence});
    circumstances += ' ' + sentence;
  }

  void cut(std::uint32_t client, const std::string& sentence) {
    note(Event::Kind::cut, lane_of(client), tick(), sentence);
    Connection& connection = connections_[client];
    Operation* last = history.operations.empty() ? nullptr : &history.operations[connection.last_operation];
    if (last != nullptr && last->lost && last->client == lane_of(client)) last->return_ns = tick();
    ++connection.losses;
  }

  [[nodiscard]] std::string quote(std::size_t operation) const {
    return show_command(history.operations[operation].command.args(), quoted_command_width);
  }

  void add_wait(std::int64_t wait_ms) {
    // Waits in a row are one to the reader.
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
                     history.operations.empty() ? "first" : "after " + quote(last)));
  }

  void add(const State& before, const Move& move) {
    const Task& task = world_.interpreter().tasks()[move.task];
    const Node& node = world_.behaviours()[before.node(move.task)];
    auto& last = connections_[task.client].last_operation;
    if (move.kind == Move::Kind::wait) {
      add_wait(move.wait_ms);
    } else if (move.kind == Move::Kind::die) {
      cut(task.client, fmt::format("Client {} died at line {}.", task.client + 1, node.request.line));
    } else {
      last = send(lane_of(task.client), node.request.command);
      if (task.shares_connection) sharing_tasks[history.operations[last].line] = task.position + 1;
      if (move.kind != Move::Kind::send) {
        cut(task.client, fmt::format("Client {} got no reply to {}, which {}.", task.client + 1, quote(last),
                                     move.kind == Move::Kind::lose_reply ? "did run" : "never arrived"));
      } else if (move.effect->reply) {
        answer(last, world_.behaviours().reply(*move.effect->reply));
      }
    }
    if (move.effect == nullptr) return;
    for (const auto [client, reply] : move.effect->deliveries)
      answer(connections_[client].last_operation, world_.behaviours().reply(reply));
  }

  struct WaitStart {
    std::size_t operations = 0;
    std::int64_t time_ns = 0;
  };

  World& world_;
  std::map<std::uint32_t, Connection> connections_;
  std::optional<WaitStart> wait_start_;
  std::int64_t now_ns_ = 0;
  std::int64_t ticks_ = 0;
};

std::string conclusion_of(const World& world) {
  const Bounds& bounds = world.bounds();
  const auto clients = world.interpreter().tasks().back().client + 1;
  auto text = fmt::format(
      "The scenario holds for all interleavings of {} client{}, with {}", clients, clients == 1 ? "" : "s",
      bounds.crashes == 0 ? "no crashes"
                          : fmt::format("up to {} crash{}", bounds.crashes, bounds.crashes == 1 ? "" : "es"));
  text += fmt::format(". Each client ends within {} commands.", bounds.requests_max);
  if (world.time_has_passed())
    text += " Time passed between any two commands, to each expiry and each end of a wait.";
  if (bounds.horizon_ms)
    text += fmt::format(" Clients stalled for at most {} ms in all.", *bounds.horizon_ms);
  return text;
}

// EVAL <scripts/deduct.lua> 1 stock. A script written in place shows its first words instead.
std::string label_of_eval(const Command& command, const Source& source, std::string_view key_prefix) {
  constexpr std::size_t script_width = 40;
  std::string name(source.file_with(command[1]));
  if (name.empty()) name = boost::trim_all_copy(std::string(command[1].substr(0, 10 * script_width)));
  std::ranges::replace(name, '\n', ' ');
  auto label = fmt::format("{} <{}> {}", command[0], printable(name, script_width),
                           show_command(command.args().subspan(2)));
  boost::erase_all(label, key_prefix);
  return label;
}

Anomaly saved_anomaly(World& world, const Path& path, const std::string& out_folder) {
  Chronicle chronicle(world, path);
  const auto& [kind, sentence] = chronicle.objection;
  chronicle.history.header.title = sentence;
  chronicle.history.header.anomaly = kind;
  auto anomaly = anomaly_of(kind, with_full_stop(sentence) + chronicle.circumstances, chronicle.history,
                            world.interpreter().source());
  for (auto& operation : anomaly.timeline.operations) {
    const auto task = chronicle.sharing_tasks.find(operation.line);
    if (task != chronicle.sharing_tasks.end())
      operation.label = fmt::format("task {}: {}", task->second, operation.label);
  }
  anomaly.history =
      write_new_file(fmt::format("{}/{}.jsonl", out_folder, kind), format_history(chronicle.history));
  return anomaly;
}

}  // namespace

Anomaly anomaly_of(std::string_view kind, std::string sentence, const History& history,
                   const Source& source) {
  auto anomaly = make_anomaly(kind, std::move(sentence), history);
  for (auto& drawn : anomaly.timeline.operations) {
    const auto& operation = *std::ranges::find(history.operations, drawn.line, &Operation::line);
    const Command& command = operation.command;
    if (command.size() > 2 && (is_word(command[0], "EVAL") || is_word(command[0], "EVAL_RO"))) {
      drawn.label = label_of_eval(command, source, history.header.key_prefix);
    }
    if (operation.return_ns != never_ns) drawn.end = operation.return_ns;
  }
  for (auto& lane : anomaly.timeline.lanes) {
    if (lane.find_first_of("123456789") == std::string::npos) boost::erase_first(lane, "client ");
  }
  return anomaly;
}

std::int64_t waits_ms(const Path& path) {
  std::int64_t total_ms = 0;
  for (const Edge& edge : path) total_ms += edge.move.wait_ms;
  return total_ms;
}

std::string with_full_stop(std::string sentence) {
  if (!sentence.ends_with('.') && !sentence.ends_with('!') && !sentence.ends_with('?')) sentence += '.';
  return sentence;
}

std::string circumstances_of(World& world, const Path& path) { return Chronicle(world, path).circumstances; }

Report report_of(World& world, const Exploration& exploration, const std::string& out_folder) {
  Report report{.mode = "explore", .target = "model", .dialect = std::string(world.bounds().dialect->name)};
  report.operations = exploration.progress.moves;
  report.count("states", exploration.progress.states);
  if (exploration.failure) {
    report.add(saved_anomaly(world, *exploration.failure, out_folder));
  } else if (exploration.doubts.empty()) {
    report.conclusion = conclusion_of(world);
  } else {
    for (const auto& doubt : exploration.doubts) report.count_undecided(doubt);
  }
  return report;
}

}  // namespace redlin::scenario
