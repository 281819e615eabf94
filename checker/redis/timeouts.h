// When a blocking pop that was never served gave up. Its keys must hold nothing for it at that instant, or
// the server has failed to wake it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "histories/history.h"
#include "model/script_index.h"

namespace redlin {

// Borrows its arguments.
class Timeouts {
 public:
  Timeouts(const History& history, model::ScriptIndex& scripts) : history_(history), scripts_(scripts) {}

  // The earliest instant at which a blocking pop that answered null may have stopped waiting.
  std::int64_t earliest_end_ns(const Operation& pop);

 private:
  struct KeyWrites {
    bool has_store = false;
    unsigned count = 0;
  };

  void note(const Command& command);
  bool may_store(const CommandSpec& spec, Args run);
  [[nodiscard]] bool may_be_overlooked(std::string_view key) const;

  const History& history_;
  model::ScriptIndex& scripts_;
  bool surveyed_ = false;
  bool some_script_may_store_ = false;
  std::map<std::string, KeyWrites, std::less<>> writes_;  // By name, whatever the database.
};

}  // namespace redlin
