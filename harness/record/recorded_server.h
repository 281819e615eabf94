// What a recording needs to know of its server, beyond the keys. It is asked with commands that only read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/record/history_stream.h"
#include "harness/targets/server/introspection.h"

namespace redlin {

class RecordedServer {
 public:
  // Throws TransportFailure.
  explicit RecordedServer(ConnectionPool& server);

  // For a history whose clock reads zero at this monotonic time. Throws TransportFailure.
  [[nodiscard]] Header header(std::int64_t origin_ns) const;
  // It is Redis or Valkey, with no proxy between.
  [[nodiscard]] bool is_direct() const;
  // Reasons to fear commands that pass the recorder by.
  [[nodiscard]] std::vector<std::string> warnings() const;

  // Adds a gap if the server has since lost keys through no command, by a restart or an eviction.
  // `first_drop_ns` is when it first dropped a connection.
  void note_losses(HistoryStream& history, std::optional<std::int64_t> first_drop_ns) const;

 private:
  [[nodiscard]] bool has_subscribers() const;

  ConnectionPool& server_;
  ServerInfo info_;
};

}  // namespace redlin
