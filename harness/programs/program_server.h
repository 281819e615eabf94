// The server behind a schedule: the model, or a server that redlin started. It gets one request at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/targets/target.h"
#include "protocol/conversation.h"
#include "protocol/dialect.h"

namespace redlin::programs {

struct ServerOutput {
  std::uint32_t connection = 0;
  std::optional<Answer> answer;  // Empty if the server closed the connection.
};

// Its functions throw TargetError, and model::Unjudgeable for what the model cannot run.
class ProgramServer {
 public:
  virtual ~ProgramServer() = default;

  // Empties it, closes its connections and sets its clock to zero. `seed` is as in ProgramSchedule. Returns
  // the header for a history of what follows.
  virtual Header restart(std::optional<std::uint64_t> seed) = 0;

  // A connection opens with its first request. Unless the request blocks, its answer is ready on return.
  virtual void send(std::uint32_t connection, const Command& command, std::uint32_t outcome) = 0;
  virtual void send_local(std::uint32_t connection, const Command& command) = 0;
  virtual void close(std::uint32_t connection) = 0;
  // What it has answered and pushed since the last call.
  virtual std::vector<ServerOutput> take_output() = 0;

  [[nodiscard]] virtual std::int64_t now_ns() const = 0;
  // The model's clock stands still unless it is moved, so that holding a request costs no lease any time.
  virtual void catch_up(std::int64_t now_ns) = 0;
  // Lets time pass without waiting for it.
  virtual void skip_time(std::int64_t ms) = 0;
  virtual std::optional<std::int64_t> time_to_live_ms(std::string_view key) = 0;
};

std::unique_ptr<ProgramServer> open_model_server(const Dialect& dialect);
// `options` must spawn it, as it is emptied again and again.
std::unique_ptr<ProgramServer> open_spawned_server(const TargetOptions& options);

}  // namespace redlin::programs
