// The kinds of anomaly, and the rule that each one breaks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace redlin {

// How much a kind says of the cause.
enum class AnomalyFamily : std::uint8_t {
  specific,  // It names one fault.
  inferred,  // The server behaved as if it had this fault, which a plain wrong reply may also do.
  symptom,   // It says what is wrong with the reply, but names no fault.
};

struct AnomalyKind {
  std::string_view name;
  std::string_view rule;
  AnomalyFamily family = AnomalyFamily::specific;
  std::string_view refines;  // A broader kind, whose entries in an allow file cover this one too.
};

// The worst first: safety faults, then needless aborts, then the shapes and codes of replies.
std::span<const AnomalyKind> anomaly_kinds();

// Null for a name that is not in anomaly_kinds().
const AnomalyKind* find_kind(std::string_view name);

// Lower is worse. An unknown name comes last.
std::size_t severity_rank(std::string_view kind);

// Whether it says only that a value was wrong. One faulty write gives any of these, by what comes after it.
bool is_about_values(std::string_view kind);

// An anomaly's name, as in "torn-command MGET, MSET". Keys and values play no part.
std::string identity_of(std::string_view kind, std::span<const std::string> commands);

// The kinds that no classifier of explain() finds.
namespace kinds {
inline constexpr std::string_view replica_differs = "replica-differs";
inline constexpr std::string_view replica_state_impossible = "replica-state-impossible";
inline constexpr std::string_view server_crash = "server-crash";
inline constexpr std::string_view connection_closed = "connection-closed";  // By a server that is still up.
inline constexpr std::string_view server_hang = "server-hang";
inline constexpr std::string_view protocol_error = "protocol-error";      // The server answered garbage.
inline constexpr std::string_view missing_feature = "missing-feature";    // Required, or the baseline has it.
inline constexpr std::string_view engine_mismatch = "engine-mismatch";    // Engine and model differ.
inline constexpr std::string_view assertion_failed = "assertion-failed";  // In a scenario.
inline constexpr std::string_view uncaught_error = "uncaught-error";      // In a scenario's client.
inline constexpr std::string_view program_failed = "program-failed";      // A --client or the --check.
inline constexpr std::string_view not_linearizable = "not-linearizable";  // For a model other than Redis.
}  // namespace kinds

}  // namespace redlin
