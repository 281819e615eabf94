#include "model/refusal.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace redlin::model {
namespace {

constexpr auto refusal_codes = std::to_array<std::string_view>(
    {"OOM", "BUSY", "LOADING", "READONLY", "NOPERM", "NOAUTH", "MISCONF", "MASTERDOWN", "NOREPLICAS", "MOVED",
     "ASK", "TRYAGAIN", "CLUSTERDOWN", "CROSSSLOT", "UNBLOCKED"});

// Under the code ERR: what a cluster, an ACL or a configured limit denies to a command, and to a script's
// call.
constexpr auto denial_phrases = std::to_array<std::string_view>(
    {"luster mode", "insufficient ACL", "max number of clients", "proto-max-bulk-len"});
constexpr auto script_denial_phrases =
    std::to_array<std::string_view>({"ACL failure", "user executing the script", "non local key", "same slot",
                                     "cluster is down", "-OOM", "-READONLY", "-MISCONF", "-NOREPLICAS"});

bool is_refusal_code(std::string_view text) {
  return std::ranges::find(refusal_codes, text.substr(0, text.find(' '))) != refusal_codes.end();
}

bool mentions_any(std::string_view text, const auto& phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return text.find(phrase) != text.npos; });
}

}  // namespace

bool is_refusal(const Reply& reply) {
  const auto* error = reply.as<Error>();
  if (error == nullptr) return false;
  const std::string_view text = error->text;
  if (error->code() == "ERR") return mentions_any(text, denial_phrases);
  if (error->code() != "EXECABORT") return is_refusal_code(text);
  const auto cause = text.find(": ");
  return cause != std::string_view::npos && is_refusal_code(text.substr(cause + 2));
}

const Error* refusal_inside(const Reply& reply) {
  if (const auto* error = reply.as<Error>()) {
    return is_refusal(reply) || mentions_any(error->text, script_denial_phrases) ? error : nullptr;
  }
  if (const auto* array = reply.as<Array>()) {
    for (const Reply& element : *array) {
      if (const Error* found = refusal_inside(element)) return found;
    }
  }
  return nullptr;
}

}  // namespace redlin::model
