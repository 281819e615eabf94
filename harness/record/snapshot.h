// Reads a server's keys and functions, and writes the commands that would build them as a history's starting
// state. It sends only commands that read.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "harness/client/connection.h"
#include "harness/record/history_stream.h"

namespace redlin {

inline constexpr std::int64_t snapshot_keys_max = 100'000;
inline constexpr std::int64_t snapshot_elements_max = 1'000'000;  // Of all collections together.
inline constexpr std::int64_t snapshot_bytes_max = std::int64_t{256} << 20U;

// Takes the keys of every database that match one of the patterns, or all if there is none. Nobody may write
// to them meanwhile. Throws TransportFailure, and TargetError past a limit or if the keys cannot be listed.
void take_snapshot(ConnectionPool& server, std::span<const std::string> patterns, HistoryStream& history);

}  // namespace redlin
