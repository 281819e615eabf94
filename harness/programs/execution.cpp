#include "harness/programs/execution.h"

#include <deque>
#include <map>

#include <fmt/format.h>

#include "harness/client/interrupt.h"
#include "harness/programs/execution_trace.h"
#include "harness/programs/following_policy.h"
#include "harness/programs/running_program.h"
#include "harness/programs/varying_arguments.h"
#include "protocol/text.h"

namespace redlin::programs {

class Executor::Attempt {
 public:
  Attempt(Executor& executor, std::optional<std::uint64_t> seed, std::int64_t deadline_ns)
      : executor_(executor), deadline_ns_(deadline_ns), trace_(server_.restart(seed), server_) {
    result_.schedule.seed = seed;
  }

  Execution run(SchedulingPolicy& policy) && {
    const ProgramSet& programs = executor_.programs_;
    try {
      if (run_alone(programs.setup) && run_together(programs.clients, policy)) run_alone(programs.check);
    } catch (const model::Unjudgeable& unjudgeable) {
      result_.undecided = unjudgeable.reason + "; with --spawn, a real server runs the commands";
    }
    result_.history = std::move(trace_.history());
    result_.circumstances = trace_.circumstances();
    return std::move(result_);
  }

 private:
  // The server's clock and the real one, at the same moment.
  struct ClockPair {
    std::int64_t server_ns = 0;
    std::int64_t real_ns = 0;
  };
  struct Participant {
    explicit Participant(const ProgramCommand& command, ClockPair now) : program(command), answered(now) {}
    RunningProgram program;
    ClockPair answered;                            // When it last got anything, or else when it started.
    std::map<std::uint32_t, std::uint32_t> links;  // By the connection's serial number.
    bool has_ended = false;
    bool was_harmed = false;  // By redlin, so it may fail.
  };
  struct Link {
    std::uint32_t client = 0;
    ProgramConnection* connection = nullptr;
    ClockPair since;  // When it last got a reply, or when its running request was released.
    std::optional<std::int64_t> held_ns;
    bool runs_local = false;
  };

  [[nodiscard]] ClockPair now() const { return {server_.now_ns(), monotonic_ns()}; }

  bool run_alone(const ProgramCommand& command) {
    FollowingPolicy policy;
    return command.shell_command.empty() || run_together({&command, 1}, policy);
  }

  // True if all of them passed.
  bool run_together(std::span<const ProgramCommand> commands, SchedulingPolicy& policy) {
    participants_.clear();
    for (const ProgramCommand& command : commands) participants_.emplace_back(command, now());
    progress_ns_ = monotonic_ns();
    for (std::int64_t pause_ns = 0; goes_on();) {
      PollSet poll_set;
      for (Participant& each : participants_) each.program.watch(poll_set);
      poll_set.wait(pause_ns);
      pause_ns = advance(policy);
      if (links_.empty() && std::ranges::all_of(participants_, &Participant::has_ended))
        return !result_.failure;
    }
    return false;
  }

  // Returns how long to wait for the programs before the next call.
  std::int64_t advance(SchedulingPolicy& policy) {
    if (serve_without_turns()) return 0;
    for (Participant& each : participants_) {
      if (!each.program.is_waiting()) return each.program.next_look_ns();
    }
    if (serve_without_turns() || note_ends()) return 0;
    if (const auto step = policy.next(standstill())) {
      perform(*step);
      return 0;
    }
    // Nobody can go on, so blocked requests time out as they would.
    for (const auto& [number, link] : links_) {
      if (link.connection->is_running)
        server_.catch_up(link.since.server_ns + monotonic_ns() - link.since.real_ns);
    }
    return millisecond_ns;
  }

  // Passes answers on, serves handshakes, and notes new and closed connections. True if it answered anything.
  bool serve_without_turns() {
    bool has_answered = deliver();
    for (std::uint32_t client = 0; client < participants_.size(); ++client) {
      Participant& participant = participants_[client];
      auto& connections = participant.program.connections();
      for (auto connection = connections.begin(); connection != connections.end();) {
        const auto [entry, is_new] = participant.links.try_emplace(connection->serial, link_count_);
        if (is_new) links_[link_count_++] = {client, &*connection, participant.answered};
        has_answered |= serve_local(entry->second);
        if (!connection->is_closed() || connection->is_held()) {
          ++connection;
          continue;
        }
        close(entry->second);
        participant.links.erase(entry);
        connection = connections.erase(connection);
      }
    }
    return has_answered;
  }

  bool serve_local(std::uint32_t number) {
    Link& link = links_.at(number);
    const bool has_any = link.connection->is_next_local();
    while (link.connection->is_next_local()) {
      link.runs_local = link.connection->is_running = true;
      server_.send_local(number, link.connection->requests.front());
      deliver();
    }
    if (link.connection->is_held() && !link.held_ns) link.held_ns = monotonic_ns();
    return has_any;
  }

  bool deliver() {
    const auto outputs = server_.take_output();
    for (const auto& [number, answer] : outputs) {
      const auto found = links_.find(number);
      if (found == links_.end()) continue;
      Link& link = found->second;
      Participant& participant = participants_[link.client];
      if (!answer) {
        participant.program.cut(*link.connection);
      } else if (answer->is_push) {
        trace_.add_answer(number, *answer);
        participant.program.push(*link.connection, *answer->reply);
      } else if (link.connection->is_running && link.runs_local) {
        trace_.add_local(number, link.connection->requests.front(), answer->reply.value_or(null_string));
        participant.program.answer(*link.connection, answer->reply);
        continue;  // A heartbeat is no progress, and no time that the program has spent ends with it.
      } else if (link.connection->is_running) {
        trace_.add_answer(number, *answer);
        participant.program.answer(*link.connection, answer->reply);
      }
      link.since = participant.answered = now();
      progress_ns_ = link.since.real_ns;
    }
    return !outputs.empty();
  }

  void close(std::uint32_t number) {
    server_.close(number);
    trace_.close(number);
    links_.erase(number);
  }

  // True if some program has just ended. What it sent last is then still to be read.
  bool note_ends() {
    bool any = false;
    for (Participant& each : participants_) {
      const auto end = each.has_ended ? std::nullopt : each.program.process().end();
      if (!end) continue;
      any = each.has_ended = true;
      progress_ns_ = monotonic_ns();
      each.program.read_sent();
      if (!each.was_harmed) each.program.refuse_bad_end();
      if (end->succeeded || each.was_harmed || result_.failure) continue;
      result_.failure = {each.program.command(), end->description, each.program.process().output(),
                         each.program.has_connected()};
    }
    return any;
  }

  Standstill standstill() {
    Standstill still{.now_ns = monotonic_ns(), .may_skip_time = !executor_.sends_dates_, .server = &server_};
    for (Participant& each : participants_) {
      each.program.number_connections();
      still.is_running.push_back(!each.has_ended);
    }
    for (const auto& [number, link] : links_) {
      const ProgramConnection& connection = *link.connection;
      if (!connection.is_held()) continue;
      still.held.push_back({{link.client, *connection.number},
                            connection.requests.front(),
                            connection.transaction.in_multi(),
                            *link.held_ns});
    }
    std::ranges::sort(still.held, {}, &HeldRequest::sender);
    return still;
  }

  void perform(const ProgramStep& step) {
    progress_ns_ = monotonic_ns();
    if (participants_.front().program.command().is_client()) result_.schedule.steps.push_back(step);
    if (step.kind == ProgramStep::Kind::wait) {
      server_.skip_time(step.wait_ms);
      skipped_ns_ += std::min(step.wait_ms * millisecond_ns, INT64_MAX / 4 - skipped_ns_);
      trace_.add_wait(step.wait_ms);
    } else if (step.kind == ProgramStep::Kind::die) {
      kill(participants_[step.sender.client]);
    } else {
      const auto link = std::ranges::find_if(links_, [&](const auto& each) {
        return each.second.client == step.sender.client &&
               each.second.connection->number == step.sender.connection;
      });
      send(link->first, step);
    }
  }

  void kill(Participant& victim) {
    if (victim.has_ended) return;
    victim.was_harmed = true;
    victim.program.process().kill();
    victim.program.read_sent();
    std::optional<std::uint32_t> lane;
    std::string when;
    for (const auto& [serial, number] : victim.links) {
      ProgramConnection& connection = *links_.at(number).connection;
      if (connection.is_held()) {
        lane = number;
        when = " before its " + name_in_schedule(connection.requests.front());
      }
      victim.program.cut(connection);
    }
    trace_.add_cut(lane, fmt::format("Client {} was killed{}.", victim.program.command().name, when));
  }

  void send(std::uint32_t number, const ProgramStep& step) {
    Link& link = links_.at(number);
    Participant& participant = participants_[link.client];
    const std::string& name = participant.program.command().name;
    const Command command = link.connection->requests.front();
    // The time that the program took to ask passes on the server too, but not the time that it was held.
    executor_.sends_dates_ |= is_word(command[0], "TIME") || !dates_in(command).empty();
    server_.catch_up(link.since.server_ns + std::max<std::int64_t>(*link.held_ns - link.since.real_ns, 0));
    if (executor_.sends_dates_) server_.catch_up(monotonic_ns() - started_ns_ + skipped_ns_);
    link.since = now();
    link.held_ns.reset();
    link.runs_local = false;
    link.connection->is_running = true;
    ++executor_.operations_;
    const std::uint32_t connection = step.sender.connection;
    trace_.add_request(number, connection == 0 ? name : fmt::format("{}.{}", name, connection + 1), command);
    if (step.kind != ProgramStep::Kind::lose_request) server_.send(number, command, step.outcome);
    if (step.kind == ProgramStep::Kind::send) return;
    participant.was_harmed = true;
    participant.program.cut(*link.connection);
    trace_.add_cut(number,
                   fmt::format("Client {} got no reply to {}, which {}.", name, trace_.latest_request(),
                               step.kind == ProgramStep::Kind::lose_reply ? "did run" : "never arrived"));
  }

  bool goes_on() {
    const std::int64_t now_ns = monotonic_ns();
    result_.is_cut_short = !result_.failure && (interrupted() || now_ns > deadline_ns_);
    if (result_.is_cut_short) {
      result_.undecided =
          interrupted() ? "interrupted" : "the time ran out, and " + describe_running() + "; raise --time";
    } else if (now_ns - progress_ns_ > executor_.programs_.patience_ns) {
      result_.undecided =
          fmt::format("the programs hung: after {:g} s without a request, {}; see --patience",
                      static_cast<double>(executor_.programs_.patience_ns) / second_ns, describe_running());
    } else if (trace_.is_full()) {
      result_.undecided = "the programs sent and got more than 512 MB in one schedule";
    }
    return !result_.failure && result_.undecided.empty();
  }

  std::string describe_running() {
    constexpr std::size_t width = 50;
    std::vector<std::string> parts;
    for (Participant& each : participants_) {
      if (each.has_ended) continue;
      std::string state = each.program.has_connected() ? "had not ended" : "had never connected to REDIS_URL";
      for (const ProgramConnection& connection : each.program.connections()) {
        if (connection.is_running)
          state = "was blocked in " + show_command(connection.requests.front().args(), width);
      }
      parts.push_back(each.program.command().title() + ' ' + state);
    }
    return parts.empty() ? "requests were still waiting" : fmt::to_string(fmt::join(parts, ", "));
  }

  Executor& executor_;
  ProgramServer& server_ = executor_.server_;
  std::int64_t deadline_ns_;
  std::int64_t started_ns_ = monotonic_ns();
  std::int64_t skipped_ns_ = 0;
  std::int64_t progress_ns_ = 0;
  ExecutionTrace trace_;
  Execution result_;
  std::deque<Participant> participants_;
  std::map<std::uint32_t, Link> links_;  // By their numbers on the server.
  std::uint32_t link_count_ = 0;
};

Execution Executor::execute(SchedulingPolicy& policy, std::int64_t deadline_ns) {
  return Attempt(*this, policy.seed(), deadline_ns).run(policy);
}

}  // namespace redlin::programs
