// Rebuilds a stream for an experiment. An ID that no reply has shown takes its least value, and idle times
// start afresh.
#pragma once

#include <string>
#include <vector>

#include "model/stream/stream.h"
#include "protocol/command.h"

namespace redlin::explaining {

std::vector<Command> commands_to_build(const std::string& key, const model::Stream& stream);

}  // namespace redlin::explaining
