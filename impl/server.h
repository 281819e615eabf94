// The engine as a RESP server. It keeps its data in memory only.
#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "impl/bugs.h"

namespace redlin::impl {

struct ServerOptions {
  std::string address = "127.0.0.1";  // A numeric IPv4 or IPv6 address. The server asks for no password.
  std::uint16_t port = 6379;          // 0: any free port.
  unsigned threads = 0;               // 0: one for every two cores.
  Bug bug = Bug::none;
  std::function<void(std::uint16_t port)> on_listening;  // Called once, when clients can connect.
  std::stop_token stop;
};

// Serves clients until a stop is requested. Throws std::system_error when it cannot listen.
void serve(const ServerOptions& options);

}  // namespace redlin::impl
