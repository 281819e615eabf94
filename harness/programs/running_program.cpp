#include "harness/programs/running_program.h"

#include <algorithm>
#include <array>

#include "harness/client/client_program.h"
#include "harness/programs/local_commands.h"
#include "protocol/command_table.h"

namespace redlin::programs {
namespace {

// Past these, a program is not read until its requests are served, and its replies go out at once.
constexpr std::size_t requests_ahead_max = 10'000;
constexpr std::size_t unsent_bytes_max = std::size_t{1} << 20U;

std::vector<std::string> environment_of(const ProgramCommand& command, std::uint16_t port) {
  std::map<std::string, std::string> added;
  if (command.is_client()) added["REDLIN_CLIENT"] = command.name;
  return program_environment({.host = "127.0.0.1", .port = port}, std::move(added));
}

bool may_block(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  return spec != nullptr && spec->has(CommandSpec::blocking);
}

}  // namespace

bool ProgramConnection::is_next_local() const {
  return !requests.empty() && !is_running && !transaction.in_multi() && is_local(requests.front());
}

RunningProgram::RunningProgram(const ProgramCommand& command)
    : command_(command),
      listener_(0),
      process_(command.shell_command, environment_of(command, listener_.port())) {}

void RunningProgram::watch(PollSet& poll_set) {
  process_.watch_output(poll_set);
  poll_set.add(listener_.descriptor(), POLLIN, [this] {
    while (auto socket = listener_.accept()) {
      connections_.push_back({.serial = accepted_++, .socket = std::move(socket)});
      receive(connections_.back());
    }
  });
  for (ProgramConnection& connection : connections_) {
    if (connection.is_closed()) continue;
    const bool reads = connection.requests.size() < requests_ahead_max;
    const bool writes = connection.socket->unsent_bytes() > 0;
    if (!reads && !writes) continue;
    poll_set.add(connection.socket->descriptor(),
                 static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0)),
                 [this, &connection] { receive(connection); });
  }
}

void RunningProgram::read_sent() {
  PollSet poll_set;
  watch(poll_set);
  poll_set.wait(0);
}

void RunningProgram::receive(ProgramConnection& connection) {
  static std::array<char, std::size_t{64} << 10U> buffer;
  heard_ns_ = monotonic_ns();
  note_woken();
  try {
    connection.socket->receive(buffer, [&](std::string_view bytes) { connection.unread += bytes; });
    connection.socket->send({});
  } catch (const TransportFailure&) {
    connection.socket.reset();
  }
  std::string_view rest = connection.unread;
  try {
    while (const std::size_t size = connection.parser.parse(rest)) {
      if (!connection.parser.args().empty()) connection.requests.emplace_back(connection.parser.args());
      rest.remove_prefix(size);
    }
  } catch (const ProtocolError& error) {
    throw TargetError(fmt::format("{} sent what is no Redis request: {}", command_.title(), error.what()));
  }
  connection.unread.erase(0, connection.unread.size() - rest.size());
}

void RunningProgram::note_woken() { woken_ns_ = woken_ns_.value_or(monotonic_ns()); }

bool RunningProgram::is_waiting() {
  if (!woken_ns_) return true;
  // An interpreter takes long to start. A program that is often overdue has a thread that never sleeps.
  constexpr std::uint32_t overdue_times_max = 3;
  const std::int64_t allowed_ns = !has_connected()                     ? 5 * second_ns
                                  : times_overdue_ < overdue_times_max ? 300 * millisecond_ns
                                                                       : 2 * millisecond_ns;
  const bool is_asleep = process_.end() || process_.is_asleep();
  if (!is_asleep && monotonic_ns() - *woken_ns_ < allowed_ns) return false;
  times_overdue_ = is_asleep ? 0 : times_overdue_ + 1;
  woken_ns_.reset();
  read_sent();
  return !woken_ns_ || !is_asleep;
}

std::int64_t RunningProgram::next_look_ns() const {
  if (!woken_ns_) return millisecond_ns;
  return std::clamp((monotonic_ns() - *woken_ns_) / 8, 50 * microsecond_ns, 4 * millisecond_ns);
}

void RunningProgram::number_connections() {
  std::vector<ProgramConnection*> fresh;
  for (ProgramConnection& connection : connections_) {
    if (!connection.number && connection.is_held()) fresh.push_back(&connection);
  }
  // Threads connect in any order, so those that came together go by what they ask.
  std::ranges::stable_sort(fresh, [](const ProgramConnection* left, const ProgramConnection* right) {
    return std::ranges::lexicographical_compare(left->requests.front().args(),
                                                right->requests.front().args());
  });
  for (ProgramConnection* connection : fresh) connection->number = numbered_++;
}

void RunningProgram::answer(ProgramConnection& connection, const std::optional<Reply>& reply) {
  const bool quits = is_word(connection.requests.front()[0], "QUIT");
  connection.transaction.next(connection.requests.front(), reply ? &*reply : nullptr);
  connection.requests.pop_front();
  connection.is_running = false;
  if (reply) append_reply(connection.unsent, *reply);
  const bool goes_on = !quits && !connection.requests.empty() &&
                       connection.unsent.size() < unsent_bytes_max &&
                       (connection.transaction.in_multi() || !may_block(connection.requests.front()));
  if (!goes_on) flush(connection);
  if (quits) cut(connection);
}

void RunningProgram::push(ProgramConnection& connection, const Reply& message) {
  append_reply(connection.unsent, message);
  flush(connection);
}

void RunningProgram::flush(ProgramConnection& connection) {
  note_woken();
  try {
    if (!connection.is_closed()) connection.socket->send(connection.unsent);
  } catch (const TransportFailure&) {
    connection.socket.reset();
  }
  connection.unsent.clear();
}

void RunningProgram::cut(ProgramConnection& connection) {
  note_woken();
  connection.socket.reset();
  connection.requests.clear();
  connection.is_running = false;
}

void RunningProgram::refuse_bad_end() {
  const ProcessEnd end = process_.end().value();
  const bool did_not_start =
      end.description == "exited with status 126" || end.description == "exited with status 127";
  std::string problem;
  if (end.succeeded && !has_connected()) {
    problem = "never connected; it must find the server in REDIS_URL, or in REDIS_HOST and REDIS_PORT";
  } else if (!end.succeeded && (command_.name == "setup" || (did_not_start && !has_connected()))) {
    problem = end.description + (has_connected() ? "" : ", and never connected");
  } else {
    return;
  }
  const std::string lines = last_lines(process_.output());
  throw TargetError(
      fmt::format("{} {}{}{}", command_.title(), problem, lines.empty() ? "" : ". It printed:\n", lines));
}

std::string last_lines(std::string_view output) {
  constexpr std::size_t lines_max = 20;
  constexpr std::size_t bytes_max = 4000;
  output = output.substr(0, output.find_last_not_of(" \r\n") + 1);
  output.remove_prefix(output.size() - std::min(output.size(), bytes_max));
  std::size_t start = output.size();
  for (std::size_t lines = 0; start > 0; --start) {
    if (output[start - 1] == '\n' && ++lines == lines_max) break;
  }
  return std::string(output.substr(start));
}

}  // namespace redlin::programs
