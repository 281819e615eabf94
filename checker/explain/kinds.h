// The kinds of anomaly, and the rule that each one breaks.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace redlin {

struct AnomalyKind {
  std::string_view name;
  std::string_view rule;
};

// The worst first: safety faults, then needless aborts, then the shapes and codes of replies.
std::span<const AnomalyKind> anomaly_kinds();

// Null for a name that is not in anomaly_kinds().
const AnomalyKind* find_kind(std::string_view name);

// Lower is worse. An unknown name comes last.
std::size_t severity_rank(std::string_view kind);

// The kinds that are found without explain().
namespace kinds {
inline constexpr std::string_view server_crash = "server-crash";
inline constexpr std::string_view server_hang = "server-hang";
inline constexpr std::string_view protocol_error = "protocol-error";      // The server answered garbage.
inline constexpr std::string_view engine_mismatch = "engine-mismatch";    // Engine and model differ.
inline constexpr std::string_view assertion_failed = "assertion-failed";  // In a scenario.
inline constexpr std::string_view uncaught_error = "uncaught-error";      // In a scenario's client.
inline constexpr std::string_view not_linearizable = "not-linearizable";  // For a model other than Redis.
}  // namespace kinds

}  // namespace redlin
