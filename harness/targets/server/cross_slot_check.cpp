#include "harness/targets/server/cross_slot_check.h"

#include <fmt/core.h>

#include "protocol/text.h"

namespace redlin {

std::optional<Recording> try_cross_slot_transaction(Deployment& deployment, const std::string& first_prefix,
                                                    const std::string& second_prefix) {
  const std::vector<std::string> keys{first_prefix + "a", second_prefix + "b"};
  const std::vector<Route> routes{deployment.locate(keys[0]), deployment.locate(keys[1])};
  Recording recording{.history = {.clients = {"1", "2", "3"}}};
  std::vector<Operation>& operations = recording.history.operations;
  const std::int64_t origin_ns = monotonic_ns();
  const auto record = [&](std::uint32_t client, const Route& route, const std::vector<Command>& commands) {
    const std::int64_t call_ns = monotonic_ns() - origin_ns;
    const std::vector<Reply> replies = route.call_all(commands);
    for (std::size_t i = 0; i < commands.size(); ++i) {
      operations.push_back({client, 0, call_ns, monotonic_ns() - origin_ns, commands[i], replies[i]});
    }
    return replies;
  };
  const std::vector<Reply> replies =
      record(0, {routes[0].node}, {{"MULTI"}, {"SET", keys[0], "1"}, {"SET", keys[1], "1"}, {"EXEC"}});
  const Reply& outcome = replies.back();
  routes[0].node->clear();
  // Where MULTI or a DEL is refused, the count of keys proves nothing.
  bool refused = replies.front().is<Error>();
  std::size_t written = 0;
  for (std::uint32_t i = 0; i < 2; ++i) {
    const Reply removed = record(i + 1, routes[i], {{"DEL", keys[i]}}).front();
    refused |= removed.is<Error>();
    written += equivalent(removed, Integer{1}) ? 1 : 0;
  }
  if (refused || written == (outcome.is<Array>() ? 2 : 0)) return std::nullopt;
  recording.server_failure = {
      "half-applied-exec",
      fmt::format("A transaction across two slots was answered {}, yet {} of its 2 writes took effect.",
                  show_reply(outcome, 60), written)};
  return recording;
}

}  // namespace redlin
