#include "harness/programs/program_session.h"

#include "harness/client/interrupt.h"
#include "harness/programs/local_commands.h"
#include "protocol/text.h"

namespace redlin::programs {

ProgramSession::ProgramSession(const ProgramCommand& command, const SessionLimits& limits,
                               Scheduler& scheduler)
    : limits_(limits), scheduler_(scheduler), program_(command), handshakes_(*limits.dialect) {}

ProgramTurn ProgramSession::next_turn() {
  const std::int64_t since_ns = monotonic_ns();
  std::optional<std::int64_t> asleep_ns;
  for (std::int64_t pause_ns = 0;; check_limits(since_ns)) {
    const bool had_ended = program_.process().end().has_value();
    if (!had_ended) scheduler_.sleep(pause_ns);
    program_.read_sent();
    const bool is_waiting = !serve_handshakes() && program_.is_waiting() && !serve_handshakes();
    pause_ns = program_.next_look_ns();
    if (!is_waiting) continue;
    if (ProgramTurn turn = turn_of_held(); asking_ != nullptr) {
      turn.pause_ns = asleep_ns ? std::max<std::int64_t>(program_.heard_ns() - *asleep_ns, 0) : 0;
      return turn;
    }
    if (had_ended && program_.heard_ns() < asleep_ns) break;
    if (!asleep_ns || program_.process().end()) asleep_ns = monotonic_ns();
  }
  if (!was_cut_) program_.refuse_bad_end();
  return {.end = program_.process().end()};
}

bool ProgramSession::serve_handshakes() {
  const std::uint32_t client = parse_integer(program_.command().name).value_or(0);
  bool any = false;
  for (ProgramConnection& connection : program_.connections()) {
    for (; connection.is_next_local(); any = true) {
      const Command& command = connection.requests.front();
      const Reply reply = answer_local(
          handshakes_, client + (connection.serial * scenario::connection_stride), command, *limits_.dialect);
      if (changes_connection(command) && !reply.is<Error>()) changes_[connection.serial].push_back(command);
      program_.answer(connection, reply);
    }
  }
  return any;
}

void ProgramSession::check_limits(std::int64_t since_ns) const {
  const std::string title = program_.command().title();
  const char* state = program_.has_connected() ? "had not ended" : "had never connected to REDIS_URL";
  if (interrupted()) throw ScriptLimitReached("interrupted");
  if (monotonic_ns() > limits_.deadline_ns)
    throw ScriptLimitReached(
        fmt::format("the time ran out, and {} {}; raise --time, or use fewer clients", title, state));
  if (monotonic_ns() - since_ns > limits_.patience_ns) {
    throw ScriptLimitReached(
        fmt::format("a program hung: after {:g} s without a request, {} {}; see --patience",
                    static_cast<double>(limits_.patience_ns) / second_ns, title, state));
  }
}

std::vector<Command> ProgramSession::waiting_requests() {
  std::vector<Command> requests;
  if (program_.command().name == "setup") return requests;
  for (const ProgramConnection& connection : program_.connections())
    std::ranges::remove_copy_if(connection.requests, std::back_inserter(requests), is_local);
  return requests;
}

ProgramTurn ProgramSession::turn_of_held() {
  asking_ = nullptr;
  program_.number_connections();
  program_.connections().remove_if(
      [](const ProgramConnection& each) { return each.is_closed() && each.requests.empty(); });
  for (ProgramConnection& connection : program_.connections()) {
    if (!connection.is_held()) continue;
    if (asking_ != nullptr && program_.command().name != "setup")
      refuse_concurrency(asking_->requests.front(), connection.requests.front());
    asking_ = &connection;
  }
  if (asking_ == nullptr) return {};
  requests_seen_ = waiting_requests().size();
  return {.request = {.command = asking_->requests.front(),
                      .connection = *asking_->number,
                      .handshake = std::exchange(changes_[asking_->serial], {})}};
}

void ProgramSession::refuse_concurrency(const Command& first, const Command& second) const {
  constexpr std::size_t width = 50;
  throw model::Unjudgeable{fmt::format(
      "{} sends {} while {} is still unanswered, as threads and timers do, so not every order is known",
      program_.command().title(), show_command(second.args(), width), show_command(first.args(), width))};
}

void ProgramSession::answer(const Reply& reply, std::int64_t hold_ns) {
  scheduler_.sleep(std::min(hold_ns, limits_.deadline_ns - monotonic_ns()));
  program_.read_sent();
  if (const auto requests = waiting_requests(); requests.size() > requests_seen_)
    refuse_concurrency(asking_->requests.front(), requests.back());
  if (reply == scenario::lost_reply()) {
    was_cut_ = true;
    program_.cut(*asking_);
  } else {
    program_.answer(*asking_, tokens_.to_own(reply));
  }
}

bool ProgramSession::is_stale(std::int64_t start_time_ns) const {
  return monotonic_ns() - program_.heard_ns() > second_ns + (program_.has_connected() ? 0 : start_time_ns);
}

}  // namespace redlin::programs
