#include "harness/client/recording_client.h"

#include <fmt/core.h>
#include <boost/algorithm/string/erase.hpp>

#include <algorithm>
#include <optional>

#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// The client gives up on a blocking command after this long, which is no anomaly.
constexpr std::int64_t longest_pop_ns = 5 * second_ns;

// 0 for a command that does not block, and never_ns if its timeout is endless or too long to wait for.
std::int64_t blocking_timeout_ns(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || !spec->accepts_count(command.size())) return 0;
  double seconds = waits(*spec, command.args()) ? timeout_seconds(*spec, command.args()).value_or(-1) : -1;
  // These wait for replicas, which the target need not have.
  if (spec->name.starts_with("WAIT")) seconds = parse_double(command.args().back()).value_or(-1) / 1000;
  if (seconds < 0) return 0;
  return seconds == 0 || seconds * second_ns > longest_pop_ns
             ? never_ns
             : static_cast<std::int64_t>(seconds * second_ns);
}

std::string_view describe(Cut cut) {
  if (cut == Cut::mid_command) return "closed halfway through a command";
  return cut == Cut::before_reply ? "closed before the reply" : "closed between commands";
}

}  // namespace

RecordingClient::RecordingClient(RoundExecutor& executor, std::size_t participant, Scheduler& scheduler)
    : executor_(executor), participant_(participant), scheduler_(scheduler), client_(participant) {
  operations_.reserve(32);
}

void RecordingClient::run() noexcept {
  try {
    executor_.round().clients[participant_](*this);
    executor_.leave(participant_);
    collect();
    stay_subscribed();
    if (transport_ && !server_was_killed()) transport_->release(operations().subspan(first_on_transport_));
  } catch (...) {
    executor_.abort(std::current_exception());
    executor_.leave(participant_);
  }
  // Not left to the destructor: closing a session of the engine may switch tasks, so it must run in one.
  hang_up(never_ns);
}

// A subscriber that left early would change what PUBLISH counts, at a moment that the program does not fix.
void RecordingClient::stay_subscribed() {
  const auto subscribes = [](const Operation& operation) {
    const CommandSpec* spec = find_command(operation.command.args());
    return spec != nullptr && spec->has(CommandSpec::changes_subscriptions);
  };
  if (std::ranges::any_of(operations().subspan(first_on_transport_), subscribes)) await_phase(UINT32_MAX);
}

std::span<const Operation> RecordingClient::send(const Pipeline& pipeline) {
  executor_.advance(participant_, pipeline.phase);
  collect();
  // Connecting early lets the pipelines of one phase leave together.
  if (!transport_) connect();
  await_phase(pipeline.phase);
  if (pipeline.pause_ms > 0) sleep_ms(pipeline.pause_ms);
  while (!executor_.over() && (!transport_ || server_was_killed())) connect();
  if (executor_.over() || pipeline.commands.empty()) return {};
  if (executor_.transports().needs_hello && operations_.size() == first_on_transport_) {
    const Command hello{"HELLO", "3"};
    transmit({&hello, 1}, Cut::none, false);
  }
  const std::size_t first = operations_.size();
  const std::size_t depth = pipeline.detached ? SIZE_MAX : executor_.transports().depth_max;
  std::span<const Command> rest = pipeline.commands;
  if (executor_.transports().follows_redirections && pipeline.cut == Cut::none && !pipeline.detached) {
    transmit_following_redirections(rest);
    return operations().subspan(first);
  }
  // A cut before the reply loses the replies of the whole pipeline.
  for (; transport_ && pipeline.cut == Cut::none && rest.size() > depth; rest = rest.subspan(depth)) {
    transmit(rest.first(depth), Cut::none, false);
  }
  if (transport_) transmit(rest, pipeline.cut, pipeline.detached);
  return operations().subspan(first);
}

void RecordingClient::await_phase(std::uint32_t phase) {
  executor_.advance(participant_, phase);
  collect();
  scheduler_.wait([&] { return executor_.is_open(phase) || executor_.over(); });
}

void RecordingClient::sleep_ms(std::uint32_t duration_ms) {
  scheduler_.wait([&] { return executor_.over(); }, scheduler_.now_ns() + duration_ms * millisecond_ns);
}

// False if the transport failed, which ends the round unless we killed the server, or it fails over.
template <class Step>
bool RecordingClient::attempt(const Step& step) {
  try {
    step();
    return true;
  } catch (const TransportFailure& failure) {
    if (!server_was_killed()) executor_.fail_or_suspend(failure, circumstance());
  }
  record_answers();
  hang_up(server_was_killed() ? executor_.outage.killed_ns : never_ns);
  return false;
}

void RecordingClient::connect() {
  hang_up(never_ns);
  executor_.await_server(scheduler_);
  if (executor_.over()) return;
  kills_seen_ = executor_.outage.kills;
  connecting_ = true;
  attempt([&] { transport_ = executor_.transports().connect(participant_, scheduler_); });
  connecting_ = false;
}

void RecordingClient::transmit(std::span<const Command> commands, Cut cut_at, bool detached) {
  scheduler_.offer_switch();
  const bool torn = cut_at == Cut::mid_command;
  if (operations_.size() == first_on_transport_ && first_on_transport_ > 0) {
    client_ = executor_.name_connection(fmt::format("{}.{}", participant_ + 1, ++reconnections_ + 1));
  }
  const std::int64_t call_ns = scheduler_.now_ns();
  // The half-sent command is not recorded, as it must not take effect.
  for (const Command& command : commands.first(commands.size() - (torn ? 1 : 0))) {
    operations_.push_back({.client = client_, .call_ns = call_ns, .command = command, .lost = true});
  }
  if (!attempt([&] { transport_->send(commands, torn); })) return;
  if (cut_at == Cut::after_reply || (cut_at == Cut::none && !detached)) collect();
  if (transport_ && cut_at != Cut::none) cut(describe(cut_at));
}

void RecordingClient::collect() {
  while (answered_ < operations_.size()) {
    const ReplyTimeout limit = patience();
    bool replied = false;
    const bool alive = attempt([&] {
      replied = transport_->receive(arrived_, limit.duration_ns);
      if (!replied && limit.is_hang) {
        throw TransportFailure(
            TransportFailure::Cause::silent,
            fmt::format("was silent for {:g} s", static_cast<double>(limit.duration_ns) / second_ns));
      }
    });
    if (!alive) return;
    if (!replied) return cut("timed out");
    executor_.count_answers(arrived_);
    record_answers();
    if (answered_ == operations_.size() && is_word(operations_.back().command[0], "QUIT")) hang_up(never_ns);
  }
}

void RecordingClient::record_answers() {
  const std::int64_t return_ns = scheduler_.now_ns();
  for (auto& [reply, is_push] : arrived_) {
    if (is_push) {
      const Operation& before = operations_[std::max(answered_, first_on_transport_ + 1) - 1];
      operations_.insert(
          operations_.begin() + static_cast<std::ptrdiff_t>(answered_),
          {.client = client_, .call_ns = before.call_ns, .command = push_command(), .is_push = true});
    }
    if (answered_ == operations_.size()) break;
    Operation& operation = operations_[answered_++];
    operation.return_ns = return_ns;
    operation.reply = std::move(reply);
    operation.lost = false;
  }
  arrived_.clear();
}

RecordingClient::ReplyTimeout RecordingClient::patience() const {
  const Round& round = executor_.round();
  std::int64_t paused_ns = 0;
  for (const ServerFault& fault : round.faults) paused_ns += fault.duration_ms * millisecond_ns;
  // Half of the clients time out on a paused server, and the others wait it out.
  if (paused_ns > 0 && participant_ % 2 == 1) return {paused_ns / 2, false};
  const std::int64_t timeout_ns = blocking_timeout_ns(operations_[answered_].command);
  if (timeout_ns != never_ns) return {executor_.patience_ns() + paused_ns + timeout_ns, true};
  return {std::min(round.requirements.wait_ms * millisecond_ns, longest_pop_ns) + second_ns / 4, false};
}

void RecordingClient::cut(std::string_view why) {
  const std::int64_t cut_ns = scheduler_.now_ns();
  if (operations_.size() > first_on_transport_)
    executor_.note({Event::Kind::cut, cut_ns, cut_ns, client_, std::string(why)});
  const bool settled = transport_->close_now();
  if (server_was_killed()) return hang_up(executor_.outage.killed_ns);
  hang_up(settled ? scheduler_.now_ns() : never_ns);
}

// Drops the connection. Unanswered operations are lost, and cannot take effect after `until_ns`.
void RecordingClient::hang_up(std::int64_t until_ns) {
  for (; answered_ < operations_.size(); ++answered_) operations_[answered_].return_ns = until_ns;
  first_on_transport_ = operations_.size();
  transport_.reset();
}

std::string RecordingClient::circumstance() const {
  if (answered_ == operations_.size()) return fmt::format("When client {} connected", participant_ + 1);
  const auto replies = static_cast<std::size_t>(std::ranges::count(arrived_, false, &Answer::is_push));
  const std::size_t awaited = std::min(answered_ + replies, operations_.size() - 1);
  std::vector<std::string> words;
  for (const std::string_view word : operations_[awaited].command.args())
    words.push_back(boost::erase_all_copy(std::string(word), executor_.round().key_prefix));
  // A server may answer a pipeline in one piece, so any of its commands may be the cause.
  const std::size_t behind = operations_.size() - 1 - awaited;
  return fmt::format("After client {} sent {}{}", participant_ + 1,
                     show_command(Command(std::span<const std::string>(words)).args(), 80),
                     behind == 0 ? "" : fmt::format(" and {} more in one pipeline", behind));
}

}  // namespace redlin
