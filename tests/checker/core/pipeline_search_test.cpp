// The search that keeps pipelines whole, by itself, on the random histories of the agreement test.
#include "checker/core/witness_search/pipeline_search.h"

#include <gtest/gtest.h>

#include "checker/core/replay.h"
#include "tests/checker/core/agreement.h"
#include "tests/checker/core/oracle/oracle.h"

namespace redlin {
namespace {

TEST(PipelineSearch, FindsOnlyOrdersThatReplayAndMissesNoneWithoutPipelines) {
  int found_with_pipelines = 0;
  for (std::uint64_t seed = 1; seed <= 3000 && !HasFailure(); ++seed) {
    const History history = oracle::random_history(seed, {});
    PosedHistory posed(history);
    const bool has_pipelines = checker::has_pipelines(posed.schedule);
    if (const auto order =
            checker::order_whole_pipelines(posed.problem, posed.schedule, posed.budget, UINT64_MAX)) {
      checker::WitnessReplay replay(posed.problem, posed.schedule, posed.budget);
      EXPECT_TRUE(replay.finish({*order})) << "seed " << seed;
      found_with_pipelines += has_pipelines ? 1 : 0;
    } else if (!has_pipelines) {
      const auto plain = checker::search(posed.problem, {.algorithm = checker::Algorithm::plain});
      EXPECT_FALSE(std::holds_alternative<checker::Linearizable>(plain)) << "seed " << seed;
    }
  }
  EXPECT_GT(found_with_pipelines, 100);
}

}  // namespace
}  // namespace redlin
