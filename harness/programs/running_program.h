// One start of a user's program, with a port of its own and the requests that have come in on it.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "harness/client/listener.h"
#include "harness/programs/program_set.h"
#include "harness/programs/supervised_process.h"
#include "protocol/resp.h"
#include "protocol/transaction_parser.h"

namespace redlin::programs {

struct ProgramConnection {
  std::uint32_t serial = 0;  // Counts the program's connections from 0, in the order of their arrival.
  // Counts those that send more than a handshake, in an order that is the same in each start.
  std::optional<std::uint32_t> number;
  std::deque<Command> requests;  // The first stays here until it is answered.
  bool is_running = false;       // The server has the first request.

  // The first request waits for its turn.
  [[nodiscard]] bool is_held() const { return !requests.empty() && !is_running && !is_next_local(); }
  // The first request waits, but concerns no other connection, so it needs no turn.
  [[nodiscard]] bool is_next_local() const;
  [[nodiscard]] bool is_closed() const { return socket == nullptr; }

  TransactionParser transaction;
  std::unique_ptr<Socket> socket;
  RequestParser parser;
  std::string unread;
  std::string unsent;
};

// Its functions throw TargetError.
class RunningProgram {
 public:
  explicit RunningProgram(const ProgramCommand& command);

  [[nodiscard]] const ProgramCommand& command() const { return command_; }
  std::list<ProgramConnection>& connections() { return connections_; }
  SupervisedProcess& process() { return process_; }
  [[nodiscard]] bool has_connected() const { return accepted_ > 0; }
  // When it last sent anything, or else when it started.
  [[nodiscard]] std::int64_t heard_ns() const { return heard_ns_; }

  // Lets the set accept its connections, and read its requests and output.
  void watch(PollSet& poll_set);
  // The same, for what has come already.
  void read_sent();
  // It has ended, or waits for a reply or a timer, and all that it has sent has been read. A program that
  // keeps computing counts as waiting after a while.
  bool is_waiting();
  // How long to pause before asking is_waiting() again.
  [[nodiscard]] std::int64_t next_look_ns() const;
  // Numbers the connections that now hold their first request. Call it while the program waits.
  void number_connections();

  // For a program that has ended. Throws if it is a setup that failed, a command that the shell could not
  // run, or a program that passed without ever connecting.
  void refuse_bad_end();

  // Removes the first request. As on a real server, the replies to a pipeline go out together.
  void answer(ProgramConnection& connection, const std::optional<Reply>& reply);
  void push(ProgramConnection& connection, const Reply& message);
  // Closes it, and drops its requests and the replies that have not gone out.
  void cut(ProgramConnection& connection);

 private:
  void receive(ProgramConnection& connection);
  void flush(ProgramConnection& connection);
  void note_woken();

  ProgramCommand command_;
  Listener listener_;
  SupervisedProcess process_;
  std::list<ProgramConnection> connections_;
  std::uint32_t accepted_ = 0;
  std::uint32_t numbered_ = 0;
  std::int64_t heard_ns_ = monotonic_ns();
  std::optional<std::int64_t> woken_ns_ = heard_ns_;  // Empty while it is known to wait.
  std::uint32_t times_overdue_ = 0;
};

// The last lines of a program's output.
std::string last_lines(std::string_view output);

}  // namespace redlin::programs
