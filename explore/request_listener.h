// Follows one request through the model, scripts and transactions included. It learns what the request read
// besides the keys, as trying every order of the commands does not try every value of that.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "explore/driver.h"
#include "model/server.h"

namespace redlin::scenario {

struct ClockReads {
  std::int64_t ttl_step_ms = INT64_MAX;  // It reads a time to live, whose value changes this often.
  bool reads_date = false;               // As TIME and EXPIREAT do.

  void add(const ClockReads& other) {
    ttl_step_ms = std::min(ttl_step_ms, other.ttl_step_ms);
    reads_date |= other.reads_date;
  }
};

// Borrows all that it is given.
class RequestListener final : model::StepListener {
 public:
  // Adds to `incompleteness` why the model may offer only some of the outcomes.
  RequestListener(Driver& driver, const TaskRequest& request, std::set<std::string>& incompleteness)
      : driver_(driver), request_(request), incompleteness_(incompleteness) {}

  // Runs the request, after its handshake. No reply means that the connection is blocked. Appends each
  // command that runs to `trace`, if given. Throws model::Unjudgeable.
  std::optional<Reply> execute(model::Server& server, std::uint32_t connection, model::Choices& choices,
                               std::string* trace = nullptr);

  [[nodiscard]] const ClockReads& reads() const { return reads_; }

 private:
  void on_command(const CommandSpec* spec, Args args) override;
  void on_sample() override;
  bool defers_order(const Array& rows) override;

  Driver& driver_;
  const TaskRequest& request_;
  std::set<std::string>& incompleteness_;
  const model::Choices* choices_ = nullptr;
  std::string* trace_ = nullptr;
  const CommandSpec* last_spec_ = nullptr;
  std::optional<SourceLine> last_line_;
  ClockReads reads_;
};

}  // namespace redlin::scenario
