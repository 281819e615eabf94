// What a command that is not in the command table may change.
#pragma once

#include <cstdint>

#include "protocol/command.h"

namespace redlin {

struct UnmodelledWrites {
  enum class Reach : std::uint8_t {
    keys,       // Only those in `keys`, in the selected database.
    every_key,  // As the command of an unknown module may.
    server,     // Also its connection, other connections or the state of the server.
  };
  Reach reach = Reach::server;
  Args keys;  // Not all of them need be keys.
};

UnmodelledWrites unmodelled_writes(Args args);

}  // namespace redlin
