// All that the clients of one engine have in common.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "impl/client/script_registry.h"
#include "impl/client/subscriber.h"
#include "impl/store/store.h"

namespace redlin::impl {

class Client;

struct Shared {
  explicit Shared(EngineOptions options) : port(options.port), store(std::move(options)) {}

  const std::uint16_t port;
  StripedStore store;
  ScriptRegistry scripts;
  ChannelTables channels;
  const std::int64_t started_ms = store.clock_ms();
  std::atomic<std::uint64_t> last_client_id = 0;
  std::atomic<std::size_t> next_swept_stripe = 0;

  std::mutex mutex;  // For what follows. Never held across a yield.
  std::map<std::uint64_t, Client*> clients;

  std::vector<std::shared_ptr<Client>> orphans;  // Only for Bug::blocked_client_outlives_connection.
  std::string reply_buffer;                      // Only for Bug::reply_misrouted.
  std::atomic<std::uint64_t> exec_count = 0;     // Only for Bug::shared_connection.
};

}  // namespace redlin::impl
