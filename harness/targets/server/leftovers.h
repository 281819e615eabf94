// The names of a run's keys, and what the user is told of those that stay on a server.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/client/endpoint.h"

namespace redlin {

// Not from the seed: two runs with one seed may share a server.
std::string new_run_prefix();

// For SCAN. It matches the keys of any run, and none that a person is likely to have named.
std::string any_run_pattern();

struct Leftovers {
  Endpoint place;  // With the database that they are in.
  std::string pattern;
  bool of_this_run = false;
  std::optional<std::uint64_t> count =
      0;  // Those that were seen. Nothing if the server could not be searched.
};

// Two lines: what is left, and the shell command that removes it. They hold no password.
std::string describe_leftovers(const Leftovers& leftovers, const TlsOptions& tls, bool cluster);

}  // namespace redlin
