// Tracing a slice of a long order, from its start or from a checkpoint, against tracing all of it.
#include "checker/explain/slice.h"

#include <numeric>
#include <random>

#include <gtest/gtest.h>

namespace redlin::explaining {
namespace {

// Keys 0 and 1 feed each other, as do 2 and 3. Keys 4 and 5 are counters that are often overwritten.
History writes_to_six_keys(std::size_t count, std::mt19937& random) {
  History history{.clients = {"1"}};
  for (std::int64_t time = 0; std::cmp_less(time, count); ++time) {
    const auto number = random() % 6;
    const std::string key = std::to_string(number);
    const std::string fresh = std::to_string(time);
    const bool rare = random() % 50 == 0;
    Command command = rare ? Command{"SET", key, fresh} : Command{"INCRBY", key, fresh};
    if (number < 4)
      command = rare ? Command{"RPOPLPUSH", key, std::to_string(number ^ 1U)} : Command{"RPUSH", key, fresh};
    history.operations.push_back({0, 0, time, time, std::move(command)});
  }
  return history;
}

TEST(Slice, GetsEachKeyRightWithOrWithoutACheckpointThatHoldsIt) {
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  const History history = writes_to_six_keys(5000, random);
  const ParsedHistory parsed(history);
  std::vector<OperationIndex> order(parsed.size());
  std::iota(order.begin(), order.end(), 0);

  Tracer first(history, {});
  const TraceCheckpoint checkpoint =
      trace_slice(parsed, order, {{0, "0"}, {0, "4"}}, 0, first, [](TracedRequest) {});
  ASSERT_GT(checkpoint.length, 0U);

  Tracer whole(history, {});
  for (const OperationIndex index : order) {
    whole.run(parsed.request(index));
    const std::size_t length = index + 1;
    if (length % 1000 != 0 && length != checkpoint.length + 1) continue;
    for (const char* name : {"0", "1", "2", "4", "5"}) {
      Tracer sliced(history, {});
      trace_slice_from(checkpoint, parsed, std::span(order).first(length), {{0, name}}, sliced);
      EXPECT_TRUE(sliced.at({0, name}) == whole.at({0, name})) << name << " after " << length;
    }
  }
  for (const char* name : {"0", "4"}) EXPECT_TRUE(first.at({0, name}) == whole.at({0, name})) << name;
}

}  // namespace
}  // namespace redlin::explaining
