#include "harness/programs/execution_trace.h"

#include <fmt/core.h>

#include "harness/programs/local_commands.h"
#include "protocol/text.h"

namespace redlin::programs {

// The model's clock may stand still, so each event gets a few nanoseconds to keep the order.
std::int64_t ExecutionTrace::tick() { return now_ns_ = std::max(now_ns_ + 10, server_.now_ns()); }

Operation& ExecutionTrace::add(Lane& lane, const Command& command) {
  bytes_ += sizeof(Operation);
  for (const std::string_view word : command.args())
    bytes_ += word.size() + sizeof(const char*) + sizeof(std::size_t);
  const auto line = static_cast<std::uint32_t>(history_.operations.size() + 2);
  return history_.operations.emplace_back(
      Operation{.client = *lane.client, .line = line, .call_ns = tick(), .command = command});
}

void ExecutionTrace::add_local(std::uint32_t connection, const Command& command, const Reply& reply) {
  if (!changes_connection(command) || reply.is<Error>()) return;
  // HELLO may go on with a password.
  const Command kept(command.args().first(std::min<std::size_t>(command.size(), 2)));
  lanes_[connection].handshake.emplace_back(kept, reply);
}

void ExecutionTrace::add_request(std::uint32_t connection, const std::string& name, const Command& command) {
  Lane& lane = lanes_[connection];
  if (!lane.client) {
    lane.client = history_.clients.size();
    history_.clients.push_back(name);
  }
  for (auto& [earlier, reply] : std::exchange(lane.handshake, {})) {
    Operation& operation = add(lane, earlier);
    operation.reply = std::move(reply);
    operation.return_ns = tick();
  }
  lane.last_request = history_.operations.size();
  Operation& operation = add(lane, command);
  operation.lost = true;
  lane.last_call_ns = operation.call_ns;
}

void ExecutionTrace::add_answer(std::uint32_t connection, const Answer& answer) {
  Lane& lane = lanes_[connection];
  if (!lane.client) return;
  Operation& operation = answer.is_push ? add(lane, push_command()) : history_.operations[lane.last_request];
  operation.call_ns = lane.last_call_ns;
  operation.return_ns = tick();
  operation.reply = answer.reply;
  operation.lost = false;
  operation.is_push = answer.is_push;
  if (answer.reply) bytes_ += memory_bytes(*answer.reply);
}

void ExecutionTrace::close(std::uint32_t connection) {
  const auto lane = lanes_.extract(connection);
  if (!lane || !lane.mapped().client) return;
  Operation& last = history_.operations[lane.mapped().last_request];
  if (last.lost) last.return_ns = tick();
}

void ExecutionTrace::add_cut(std::optional<std::uint32_t> connection, const std::string& sentence) {
  const std::int64_t from_ns = tick();
  history_.events.push_back(
      {Event::Kind::cut, from_ns, tick(), connection ? lanes_[*connection].client : std::nullopt, sentence});
  circumstances_ += ' ' + sentence;
}

void ExecutionTrace::add_wait(std::int64_t wait_ms) {
  const std::string sentence = fmt::format(
      "{} ms passed {}.", wait_ms, history_.operations.empty() ? "first" : "after " + latest_request());
  const std::int64_t from_ns = now_ns_;
  history_.events.push_back({Event::Kind::note, from_ns, tick(), std::nullopt, sentence});
  circumstances_ += ' ' + sentence;
}

bool ExecutionTrace::is_full() const { return bytes_ > std::size_t{512} << 20U; }

std::string ExecutionTrace::latest_request() const {
  constexpr std::size_t width = 50;
  const auto& operations = history_.operations;
  const auto latest = std::ranges::find(operations.rbegin(), operations.rend(), false, &Operation::is_push);
  return latest == operations.rend() ? "" : show_command(latest->command.args(), width);
}

}  // namespace redlin::programs
