// The interface of harness/client. In comes a Round: the code of some clients, each with its own connection.
// Out goes a Recording: the history of all that they sent and received.
//
// This folder opens sockets and reads the clock. It knows no particular target, and judges nothing.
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
  // Waits for the pipeline's phase and pause, sends it, and returns its operations, with any pushes among
  // them. They are valid until the next send. After a cut or a kill they are marked `lost`, and the next send
  // reconnects. The result is empty once the round has been ended early, as by a crash of the server, and the
  // client should then return. A detached pipeline returns as soon as it is sent, and the next call fills in
  // its replies.
  virtual std::span<const Operation> send(const Pipeline& pipeline) = 0;

  // Phases are barriers. This waits until every other client has reached `phase` or returned.
  virtual void await_phase(std::uint32_t phase) = 0;

  // On the target's clock if that is virtual, and otherwise on this machine's.
  virtual void sleep_ms(std::uint32_t duration_ms) = 0;
  virtual std::int64_t unix_ms() = 0;

 protected:
  ~ClientSession() = default;
};

// Starts in phase 0, on a fiber with a stack of 8 MiB, perhaps on another thread than the other clients. It
// must not use its session inside a catch block or a destructor, as fibers share their thread's exception
// state. What it throws ends the round, and is rethrown by Target::play().
using ClientCode = std::function<void(ClientSession&)>;

struct Round {
  std::vector<ClientCode> clients;
  std::string key_prefix;  // From Target::fresh_prefix().
  std::uint64_t seed = 0;  // Decides the schedule, on a target that has one.
  // Trusted as given. An exclusive round gets a flushed server to itself, and is refused on a shared one.
  // Afterwards `keys` are removed from `databases`. If `keys` is empty, every argument that starts with the
  // prefix is taken for one.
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
  // If not empty, why the history must not be judged, such as "interrupted".
  std::string void_because;
};

}  // namespace redlin
