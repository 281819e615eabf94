// Asks Redis Sentinel where a primary is.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "harness/client/connection.h"

namespace redlin {

bool is_sentinel_url(std::string_view url);

// For one thread at a time.
class Sentinels {
 public:
  // redis+sentinel://[user:password@]host[:port][,host[:port]].../NAME[/db], or rediss+sentinel://. The login
  // is the primary's, and also serves for a sentinel that asks for one. Throws TargetError.
  Sentinels(std::string_view url, std::string_view default_password, TlsContext* tls,
            std::int64_t patience_ns);

  // As the first sentinel that answers knows it. Throws TransportFailure if none does, and TargetError if the
  // name is unknown.
  Endpoint find_primary();

 private:
  Reply ask(std::size_t sentinel);

  std::string name_;
  Endpoint primary_;  // All but its address.
  std::deque<ConnectionPool> without_login_;
  std::deque<ConnectionPool> with_login_;
  std::size_t first_ = 0;  // The one that answered last.
};

}  // namespace redlin
