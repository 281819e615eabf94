// All that the clients of one engine have in common.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "impl/client/script_registry.h"
#include "impl/store/store.h"

namespace redlin::impl {

struct Shared {
  explicit Shared(EngineOptions options) : store(std::move(options)) {}

  StripedStore store;
  ScriptRegistry scripts;
  std::atomic<std::uint64_t> last_client_id = 0;
  std::atomic<std::size_t> next_swept_stripe = 0;

  std::mutex mutex;  // For the strings below. Never held across a yield.
  std::map<std::uint64_t, std::string> client_names;

  std::string reply_buffer;                   // Only for Bug::reply_misrouted.
  std::atomic<std::uint64_t> exec_count = 0;  // Only for Bug::shared_connection.
};

}  // namespace redlin::impl
