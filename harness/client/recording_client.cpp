#include "harness/client/recording_client.h"

#include <fmt/core.h>
#include <boost/algorithm/string/erase.hpp>

#include <algorithm>
#include <optional>

#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A pop that may wait longer than this is given up on, which is no fault of the server's.
constexpr std::int64_t longest_pop_ns = 5 * second_ns;

// How long a command may rightly keep its client waiting.
std::int64_t rightful_wait_ns(const Command& command) {
  if (command.size() < 3 || (command[0].front() | 0x20) != 'b') return 0;
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || !spec->has(CommandSpec::blocking)) return 0;
  const double seconds =
      parse_double(command[spec->name.ends_with("MPOP") ? 1 : command.size() - 1]).value_or(-1);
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

Actor::Actor(Stage& stage, std::size_t seat, Scheduler& scheduler)
    : stage_(stage), seat_(seat), scheduler_(scheduler), client_(seat) {
  operations_.reserve(32);
}

void Actor::act() noexcept {
  try {
    stage_.round().clients[seat_](*this);
    stage_.leave(seat_);
    collect();
    if (link_ && !server_was_killed()) link_->release(operations().subspan(first_on_link_));
  } catch (...) {
    stage_.abort(std::current_exception());
    stage_.leave(seat_);
  }
  // Here, as closing a link to the engine may switch tasks.
  hang_up(never_ns);
}

std::span<const Operation> Actor::send(const Burst& burst) {
  stage_.advance(seat_, burst.phase);
  collect();
  // Connecting early lets the bursts of one phase leave together.
  if (!link_) connect();
  await_phase(burst.phase);
  if (burst.pause_ms > 0) sleep_ms(burst.pause_ms);
  while (!stage_.over() && (!link_ || server_was_killed())) connect();
  if (stage_.over() || burst.commands.empty()) return {};
  const std::size_t first = operations_.size();
  const std::size_t depth = burst.detached ? SIZE_MAX : stage_.venue().depth_max;
  std::span<const Command> rest = burst.commands;
  // A cut before the reply loses the replies of the whole burst.
  for (; link_ && burst.cut == Cut::none && rest.size() > depth; rest = rest.subspan(depth)) {
    transmit(rest.first(depth), Cut::none, false);
  }
  if (link_) transmit(rest, burst.cut, burst.detached);
  return operations().subspan(first);
}

void Actor::await_phase(std::uint32_t phase) {
  stage_.advance(seat_, phase);
  collect();
  scheduler_.wait([&] { return stage_.is_open(phase) || stage_.over(); });
}

void Actor::sleep_ms(std::uint32_t duration_ms) {
  scheduler_.wait([&] { return stage_.over(); }, scheduler_.now_ns() + duration_ms * millisecond_ns);
}

// False if the link failed, which ends the round unless it was we who killed the server.
template <class Step>
bool Actor::attempt(const Step& step) {
  try {
    step();
    return true;
  } catch (const LinkFailure& failure) {
    if (!server_was_killed()) stage_.fail(failure, circumstance());
  }
  record_replies();
  hang_up(server_was_killed() ? stage_.outage.killed_ns : never_ns);
  return false;
}

void Actor::connect() {
  hang_up(never_ns);
  scheduler_.wait([&] { return !stage_.outage.down || stage_.over(); });
  if (stage_.over()) return;
  kills_seen_ = stage_.outage.kills;
  connecting_ = true;
  attempt([&] { link_ = stage_.venue().connect(seat_, scheduler_); });
  connecting_ = false;
}

void Actor::transmit(std::span<const Command> commands, Cut cut_at, bool detached) {
  scheduler_.offer_switch();
  const bool torn = cut_at == Cut::mid_command;
  if (operations_.size() == first_on_link_ && first_on_link_ > 0) {
    client_ = stage_.enrol(fmt::format("{}.{}", seat_ + 1, ++reconnections_ + 1));
  }
  const std::int64_t call_ns = scheduler_.now_ns();
  // Half a command is none, so the history does not let it take effect.
  for (const Command& command : commands.first(commands.size() - (torn ? 1 : 0))) {
    operations_.push_back({.client = client_, .call_ns = call_ns, .command = command, .lost = true});
  }
  if (!attempt([&] { link_->send(commands, torn); })) return;
  if (cut_at == Cut::after_reply || (cut_at == Cut::none && !detached)) collect();
  if (link_ && cut_at != Cut::none) cut(describe(cut_at));
}

void Actor::collect() {
  while (answered_ < operations_.size()) {
    const Patience limit = patience();
    bool heard = false;
    const bool alive = attempt([&] {
      heard = link_->receive(arrived_, limit.duration_ns);
      if (arrived_.size() > operations_.size() - answered_) {
        throw LinkFailure(LinkFailure::Cause::garbage,
                          "sent a reply that nobody asked for: " + show_reply(arrived_.back()));
      }
      if (!heard && limit.then_hung) {
        throw LinkFailure(
            LinkFailure::Cause::silent,
            fmt::format("was silent for {:g} s", static_cast<double>(limit.duration_ns) / second_ns));
      }
    });
    if (!alive) return;
    if (!heard) return cut("timed out");
    stage_.count_replies(arrived_);
    record_replies();
    if (answered_ == operations_.size() && is_word(operations_.back().command[0], "QUIT")) hang_up(never_ns);
  }
}

void Actor::record_replies() {
  const std::int64_t return_ns = scheduler_.now_ns();
  for (Reply& reply : arrived_) {
    if (answered_ == operations_.size()) break;
    Operation& operation = operations_[answered_++];
    operation.return_ns = return_ns;
    operation.reply = std::move(reply);
    operation.lost = false;
  }
  arrived_.clear();
}

Actor::Patience Actor::patience() const {
  const Round& round = stage_.round();
  std::int64_t paused_ns = 0;
  for (const ServerFault& fault : round.faults) paused_ns += fault.duration_ms * millisecond_ns;
  // Every other client gives up on a paused server, as one with a timeout would.
  if (paused_ns > 0 && seat_ % 2 == 1) return {paused_ns / 2, false};
  const std::int64_t rightful_ns = rightful_wait_ns(operations_[answered_].command);
  if (rightful_ns != never_ns) return {stage_.patience_ns() + paused_ns + rightful_ns, true};
  return {std::min(round.needs.wait_ms * millisecond_ns, longest_pop_ns) + second_ns / 4, false};
}

void Actor::cut(std::string_view why) {
  const std::int64_t cut_ns = scheduler_.now_ns();
  if (operations_.size() > first_on_link_)
    stage_.note({Event::Kind::cut, cut_ns, cut_ns, client_, std::string(why)});
  const bool settled = link_->sever();
  if (server_was_killed()) return hang_up(stage_.outage.killed_ns);
  hang_up(settled ? scheduler_.now_ns() : never_ns);
}

// Whatever is unanswered is lost, and cannot take effect after `until_ns`.
void Actor::hang_up(std::int64_t until_ns) {
  for (; answered_ < operations_.size(); ++answered_) operations_[answered_].return_ns = until_ns;
  first_on_link_ = operations_.size();
  link_.reset();
}

std::string Actor::circumstance() const {
  if (answered_ == operations_.size()) return fmt::format("When client {} connected", seat_ + 1);
  const std::size_t awaited = std::min(answered_ + arrived_.size(), operations_.size() - 1);
  std::vector<std::string> words;
  for (const std::string_view word : operations_[awaited].command.args())
    words.push_back(boost::erase_all_copy(std::string(word), stage_.round().key_prefix));
  // A server may answer a pipeline in one piece, so any of its commands may be the cause.
  const std::size_t behind = operations_.size() - 1 - awaited;
  return fmt::format("After client {} sent {}{}", seat_ + 1,
                     show_command(Command(std::span<const std::string>(words)).args(), 80),
                     behind == 0 ? "" : fmt::format(" and {} more in one pipeline", behind));
}

}  // namespace redlin
