// The settings of a server that change which replies are right. An absent one is not known, and the checker
// then goes by what the history itself shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace redlin {

struct Settings {
  std::optional<std::int64_t> databases;
  std::int64_t databases_min = 1;  // Where their number is not known. Files do not hold this.
  std::optional<std::int64_t> proto_max_bulk_len;
  // How long a script runs before the server starts to answer other clients. Zero: never.
  std::optional<std::int64_t> lua_time_limit_ms;
  // Whether the server's locale orders strings by their bytes, as the C locale does.
  std::optional<bool> collates_by_bytes;
  // In these two modes the server hides expired keys from most commands, but does not delete them.
  bool writable_replica = false;
  bool import_mode = false;
  // In upper case: every command that is renamed away, or that the server never had.
  std::optional<std::vector<std::string>> missing_commands;

  bool operator==(const Settings&) const = default;
};

// Those of a Redis that was started with no configuration, in the C locale.
inline Settings default_settings() {
  return {.databases = 16,
          .proto_max_bulk_len = std::int64_t{512} << 20U,
          .lua_time_limit_ms = 5000,
          .collates_by_bytes = true,
          .missing_commands = std::vector<std::string>()};
}

}  // namespace redlin
