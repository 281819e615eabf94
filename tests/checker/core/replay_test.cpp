// The replay is what keeps a faulty search from passing a bad history, so it is given faulty orders here.
#include "checker/core/replay.h"

#include <gtest/gtest.h>

#include <numeric>

namespace redlin::checker {
namespace {

// Operation N finds N in its cell, and leaves N + 1 there.
class Counting final : public Problem {
 public:
  explicit Counting(std::vector<Span> spans) : spans_(std::move(spans)) {}
  [[nodiscard]] std::span<const Span> spans() const override { return spans_; }
  [[nodiscard]] Footprint footprint(OperationId /*operation*/) const override { return {{&access_, 1}}; }
  void step(OperationId operation, Cells& cells) override {
    if (cells.read(0) != operation) return;
    cells.write(0, operation + 1);
    cells.accept();
  }
  [[nodiscard]] std::size_t value_count() const override { return 0; }
  [[nodiscard]] std::uint64_t value_bytes() const override { return 0; }
  void keep_only(std::span<const ValueId> /*live*/) override {}

 private:
  std::vector<Span> spans_;
  Access access_ = Access::write(0);
};

using Order = std::vector<Placement>;

bool replays(std::vector<Span> spans, const Order& order, const Order& announced = {}) {
  Counting problem(std::move(spans));
  const Options options;
  const Budget budget(options);
  const Schedule schedule(problem.spans());
  WitnessReplay replay(problem, schedule, budget);
  if (!announced.empty()) replay.start_on(announced);
  return replay.finish({order, std::nullopt}).has_value();
}

TEST(WitnessReplay, BelievesOnlyAValidOrder) {
  struct Case {
    std::string_view name;
    std::vector<Span> spans;
    Order order;
    bool valid;
  };
  const std::vector<Span> overlapping{{0, 9, 0}, {0, 9, 1}};
  for (const auto& [name, spans, order, valid] : std::vector<Case>{
           {"right", overlapping, {{0}, {1}}, true},
           {"a reply does not fit", overlapping, {{1}, {0}}, false},
           {"no such successor", overlapping, {{0}, {1, 1}}, false},
           {"an answered operation is missing", overlapping, {{0}}, false},
           {"a lost one is missing", {{0, 9, 0}, {0, never, 1, true}}, {{0}}, true},
           {"against real time", {{5, 9, 0}, {0, 4, 1}}, {{0}, {1}}, false},
       }) {
    EXPECT_EQ(replays(spans, order), valid) << name;
    EXPECT_EQ(replays(spans, order, {order[0]}), valid) << name << ", begun on another thread";
  }
}

TEST(WitnessReplay, JudgesTheFinalOrderAndNotTheOneAnnounced) {
  const std::vector<Span> spans{{0, 9, 0}, {0, 9, 1}};
  EXPECT_TRUE(replays(spans, {{0}, {1}}, {{1}}));
  EXPECT_FALSE(replays(spans, {{1}, {0}}, {{0}, {1}}));
}

}  // namespace
}  // namespace redlin::checker
