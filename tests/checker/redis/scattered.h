// Long valid histories, of any commands.
#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "histories/format/history.h"
#include "model/server.h"

namespace redlin {

struct Load {
  std::uint32_t clients = 0;
  std::uint32_t operations = 0;
  std::uint32_t depth = 1;
  std::uint32_t seed = 0;
};

// A run of the model in which each effect lies anywhere inside its interval.
template <class NextCommand>
History scattered(const Load& load, NextCommand next_command) {
  std::minstd_rand random(load.clients + load.seed);
  History history{.header = {.server = "redis 7.0.15"}};
  model::Server server(dialect_of(history.header.server));
  for (std::uint32_t client = 0; client < load.clients; ++client)
    history.clients.push_back(std::to_string(client));
  std::vector<std::vector<std::size_t>> sent(load.clients);
  for (std::uint32_t now = 0; now < load.operations; ++now) {
    const auto client = static_cast<std::uint32_t>(random() % load.clients);
    const Command command = next_command(random, std::to_string(now));
    sent[client].push_back(now);
    history.operations.push_back({client, 0, now, now, command, server.execute(client, command)});
  }
  for (const auto& own : sent) {
    std::int64_t call_ns = 0;
    for (std::size_t first = 0; first < own.size(); first += load.depth) {
      const auto last = std::min(first + load.depth, own.size()) - 1;
      const auto gap = (last + 1 < own.size() ? own[last + 1] : load.operations) - own[last];
      const auto return_ns = static_cast<std::int64_t>(own[last] + (random() % gap));
      for (auto i = first; i <= last; ++i) {
        history.operations[own[i]].call_ns = call_ns;
        history.operations[own[i]].return_ns = return_ns;
      }
      call_ns = return_ns + 1;
    }
  }
  return history;
}

}  // namespace redlin
