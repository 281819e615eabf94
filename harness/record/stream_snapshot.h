// The commands that build a stream as a server describes it, with its groups and their pending entries.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

struct StreamStep {
  Command command;
  // No command sets the time at which a consumer was last seen. So one that touches a consumer is said to
  // have run at any time since this one, on the server's clock.
  std::optional<std::int64_t> since_unix_ms;
};

// `described` is the reply of XINFO STREAM FULL COUNT 0, in RESP2. Empty if commands cannot build the stream.
std::vector<StreamStep> steps_to_build_stream(const std::string& key, const Reply& described);

}  // namespace redlin
