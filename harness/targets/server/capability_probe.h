// Finds out, before a run, what a server is and what it can be sent.
#pragma once

#include <string>
#include <string_view>

#include "harness/targets/server/deployment.h"
#include "harness/targets/server/introspection.h"

namespace redlin {

struct ProbeResult {
  TargetInfo info;                // Its server, capabilities and settings.
  bool shares_our_clock = false;  // Its TIME agrees with this machine's.
  bool is_direct = false;         // See is_reached_directly().
};

// `key_prefix` must hold a hash tag. Throws TransportFailure, and TargetError for a server without DEL, or
// one that would spread a round's keys over shards.
ProbeResult probe_server(Deployment& deployment, const TargetOptions& options, const std::string& key_prefix);

// It is Redis or Valkey with no proxy between, as its INFO names the port that we connect to.
bool is_reached_directly(const Endpoint& endpoint, const ServerInfo& info);

// From the text of INFO: "redis 7.0.15", "kvrocks 2.14.0", or "unknown" with the version that it claims.
std::string server_name_from_info(std::string_view text);

}  // namespace redlin
