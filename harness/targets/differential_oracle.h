// Differential testing: the model is given each command that the engine ran, and must give the same reply.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/client/round_and_recording.h"
#include "model/server.h"
#include "protocol/conversation.h"

namespace redlin {

// For a round in which no time passes and pipelines do not interleave. Pushes are left to the checker.
class DifferentialOracle {
 public:
  explicit DifferentialOracle(std::string_view server_name);

  void follow(std::uint32_t connection, std::span<const Command> commands, std::span<const Answer> answers);
  void disconnect(std::uint32_t connection) { model_.disconnect(connection); }

  // Describes the first difference. Empty if there is none.
  [[nodiscard]] const std::string& mismatch() const { return mismatch_; }

 private:
  model::Server model_;
  bool following_ = true;
  std::string mismatch_;
};

// A client that waits for all others, then reads every key of these databases, with its type and deadline.
ClientCode final_state_reader(std::vector<std::uint32_t> databases);

}  // namespace redlin
