#include <algorithm>

#include "tests/checker/core/oracle/oracle.h"
#include "tests/checker/core/oracle/random_choice.h"

namespace redlin::oracle {
namespace {

constexpr std::string_view publishing_script = "redis.call('PUBLISH', ARGV[1], redis.call('INCR', KEYS[1]))";

Command rare_channel_command(std::minstd_rand& random, std::string_view channel) {
  return one_of<Command>(random, {{"SUBSCRIBE", "x", "y"},
                                  {"PSUBSCRIBE", "*", "x*"},
                                  {"UNSUBSCRIBE"},
                                  {"PUNSUBSCRIBE", "x*"},
                                  {"SSUBSCRIBE", "x"},
                                  {"SPUBLISH", "x", "1"},
                                  {"SUNSUBSCRIBE"},
                                  {"PUBSUB", "NUMSUB", channel},
                                  {"PUBSUB", "NUMPAT"},
                                  {"PUBSUB", "CHANNELS"},
                                  {"EVAL", publishing_script, "1", "a", channel},
                                  {"EVAL", publishing_script, "1", "a", channel},
                                  {"INCR", "a"},
                                  {"GET", "a"},
                                  {"BLPOP", "b", "0"},
                                  {"RPUSH", "b", "1"},
                                  {"RESET"}});
}

Command channel_command(std::minstd_rand& random) {
  const auto channel = one_of<std::string_view>(random, {"x", "x", "x", "y"});
  if (once_in(random, 4)) return rare_channel_command(random, channel);
  if (once_in(random, 2)) return {"PUBLISH", channel, one_of<std::string_view>(random, {"1", "2", "3"})};
  return one_of<Command>(random, {{"SUBSCRIBE", channel},
                                  {"SUBSCRIBE", channel},
                                  {"PSUBSCRIBE", "x*"},
                                  {"UNSUBSCRIBE", channel},
                                  {"PING"}});
}

// The two keep their times, so that the client's lines stay in order.
void swap_arrivals(Operation& first, Operation& second) {
  std::swap(first, second);
  std::swap(first.return_ns, second.return_ns);
  first.call_ns = second.call_ns = std::min(first.call_ns, second.call_ns);
}

// Loses a message, repeats it, changes it, or moves it past a neighbour.
void spoil_message(History& history, std::minstd_rand& random) {
  auto& operations = history.operations;
  std::vector<std::ptrdiff_t> pushes;
  for (std::ptrdiff_t index = 0; index < std::ssize(operations); ++index) {
    if (operations[index].is_push) pushes.push_back(index);
  }
  if (pushes.empty()) return;
  const auto push = operations.begin() + pushes[(random() >> 8U) % pushes.size()];
  const auto is_neighbour = [&](const Operation& other) {
    return other.client == push->client && !other.lost;
  };
  const auto later = std::find_if(push + 1, operations.end(), is_neighbour);
  const auto earlier = std::find_if(std::make_reverse_iterator(push), operations.rend(), is_neighbour);
  if (later != operations.end() && once_in(random, 3)) {
    swap_arrivals(*push, *later);
  } else if (earlier != operations.rend() && once_in(random, 3)) {
    swap_arrivals(*earlier, *push);
  } else if (once_in(random, 3)) {
    operations.erase(push);
  } else if (once_in(random, 2)) {
    operations.insert(push, Operation(*push));
  } else {
    std::get<Array>(push->reply.value()).back() = Bulk{once_in(random, 2) ? "1" : "2"};
  }
}

}  // namespace

Shape subscription_shape(std::uint32_t clients_max, std::uint32_t commands_max) {
  return {.clients_max = clients_max,
          .commands_max = commands_max,
          .command = channel_command,
          .spoil = spoil_message,
          .has_subscribers = true};
}

}  // namespace redlin::oracle
