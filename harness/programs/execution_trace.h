// Writes down an execution of programs as a history, with a lane for each connection.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "harness/programs/program_server.h"

namespace redlin::programs {

// Connections go by their numbers on the server.
class ExecutionTrace {
 public:
  ExecutionTrace(Header header, const ProgramServer& server)
      : server_(server), history_{.header = std::move(header)} {}

  // Of a handshake, only what changes later replies is kept, and only if the connection sends more.
  void add_local(std::uint32_t connection, const Command& command, const Reply& reply);
  void add_request(std::uint32_t connection, const std::string& lane, const Command& command);
  void add_answer(std::uint32_t connection, const Answer& answer);
  // Whatever has no reply by now gets none.
  void close(std::uint32_t connection);
  // `sentence` is added to the circumstances.
  void add_cut(std::optional<std::uint32_t> connection, const std::string& sentence);
  void add_wait(std::int64_t wait_ms);

  [[nodiscard]] bool is_full() const;
  [[nodiscard]] std::string latest_request() const;
  History& history() { return history_; }
  // The sentences that say where a client crashed or time passed, each after a space.
  [[nodiscard]] const std::string& circumstances() const { return circumstances_; }

 private:
  struct Lane {
    std::optional<std::uint32_t> client;
    std::size_t last_request = 0;
    std::int64_t last_call_ns = 0;
    std::vector<std::pair<Command, Reply>> handshake;
  };

  Operation& add(Lane& lane, const Command& command);
  std::int64_t tick();

  const ProgramServer& server_;
  History history_;
  std::map<std::uint32_t, Lane> lanes_;
  std::string circumstances_;
  std::int64_t now_ns_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace redlin::programs
