// A round: some clients, each on a connection of its own, and what playing them on a target leaves behind.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "histories/format/history.h"
#include "histories/format/program.h"
#include "histories/workload/requirements.h"

namespace redlin {

// One client's connection, which records all that passes over it. Its calls block, while other clients run.
class ClientSession {
 public:
  // Waits for the pipeline's phase and pause, sends it, and returns its operations, which are valid until the
  // next send. They are `lost` after a cut or a kill, and the next pipeline then opens a new connection. They
  // are none at all once the round is over, as when the server has crashed: the client should then return.
  // A detached pipeline returns as soon as it is sent, and the next call fills in its replies.
  virtual std::span<const Operation> send(const Pipeline& pipeline) = 0;

  // Promises to send nothing before `phase`, and waits until every other client has reached it or returned.
  virtual void await_phase(std::uint32_t phase) = 0;

  // On the target's clock, which may be virtual.
  virtual void sleep_ms(std::uint32_t duration_ms) = 0;

 protected:
  ~ClientSession() = default;
};

// Starts in phase 0. It runs on a fiber with a stack of 8 MiB, perhaps on another thread than its round's
// other clients, and must not use its ClientSession inside a catch block or a destructor. An exception that
// it throws ends the round, and leaves Target::play().
using ClientCode = std::function<void(ClientSession&)>;

struct Round {
  std::vector<ClientCode> clients;
  std::string key_prefix;  // From Target::fresh_prefix().
  std::uint64_t seed = 0;  // Decides the schedule, on a target that has one.
  // What it may do. An exclusive round gets a clean server to itself, and is refused by a server that is not
  // ours: the caller vouches for the others. Afterwards `keys` are removed from `databases`, or, with no
  // `keys`, each argument that was sent and starts with the prefix.
  Requirements requirements;
  std::vector<ServerFault> faults;
};

// The server failed in a way that no reply shows.
struct ServerFailure {
  std::string_view kind;  // server-crash, connection-closed, server-hang, protocol-error or engine-mismatch.
  std::string sentence;
  std::string log;  // The end of a spawned server's output.
};

struct Recording {
  History history;  // In the order of the calls. Its header is complete but for the title and the seed.
  std::optional<ServerFailure> server_failure;
  // Not empty: the history is unfit to be judged, for this reason, such as an interruption.
  std::string void_because;
};

}  // namespace redlin
