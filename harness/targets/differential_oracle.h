// The model as the engine's shadow: it is given each command that the engine ran, and must answer alike.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/client/round_and_recording.h"

namespace redlin {

namespace model {
class Server;
}

// For a round in which no time passes, and each pipeline runs without a break.
class DifferentialOracle {
 public:
  explicit DifferentialOracle(std::string_view server_name);
  ~DifferentialOracle();

  void follow(std::uint32_t connection, std::span<const Command> commands, std::span<const Reply> replies);
  void disconnect(std::uint32_t connection);

  // A sentence on the first difference, or nothing.
  [[nodiscard]] const std::string& mismatch() const { return mismatch_; }

 private:
  std::unique_ptr<model::Server> model_;
  bool following_ = true;
  std::string mismatch_;
};

// A client that waits for all others, then reads every key of these databases, with its type and deadline.
ClientCode final_state_reader(std::vector<std::uint32_t> databases);

}  // namespace redlin
