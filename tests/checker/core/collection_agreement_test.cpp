// No projection onto elements or sizes may blame a reply that the plain search explains.
#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <set>

#include "checker/redis/collections/element_projection.h"
#include "checker/redis/collections/size_bounds.h"
#include "histories/format/history_file.h"
#include "tests/checker/core/agreement.h"
#include "tests/checker/core/oracle/oracle.h"

namespace redlin::collections {
namespace {

// For each kind of proof, the earliest end of a reply that it refutes.
struct EarliestRefuted {
  std::int64_t by_one = checker::never;
  std::int64_t by_two = checker::never;
  std::int64_t by_size = checker::never;
};

// It tries every element and pair, each on a random part of the history, which a short one would not need.
void refute_key(PosedHistory& posed, checker::Cell cell, const CollectionView& view, std::minstd_rand& random,
                EarliestRefuted& earliest) {
  const PlannedHistory planned{posed.history, posed.folded, posed.plan, posed.schedule};
  KeyTimeline timeline(KeyFacts(planned, cell, view, steps_that_may_use(planned, cell)), posed.budget);
  if (timeline.steps().empty()) return;
  const auto below = [&](std::size_t count) { return (random() >> 8U) % count; };
  const auto any_step = [&] { return timeline.steps()[below(timeline.steps().size())]; };
  const auto any_limit = [&] { return below(2) == 0 ? checker::never - 1 : timeline.span(any_step()).end; };
  const auto note = [&](std::int64_t& time, const std::optional<checker::Violation>& violation) {
    if (violation) time = std::min(time, timeline.span(violation->culprit).end);
  };
  using Names = std::array<std::string_view, 4>;
  const auto names =
      view.part == StreamPart::none ? Names{"1", "2", "3", "4"} : Names{"1-0", "1-1", "1-2", "1-3"};
  for (const auto one : names) {
    for (const auto other : names) {
      if (other < one) continue;
      const auto suspect = any_step();
      const ElementQuery query{one == other ? ChosenElements{one} : ChosenElements{one, other}, suspect,
                               timeline.steps_around(timeline.span(suspect).call, 1 + below(24)), any_limit(),
                               1 + below(8)};
      note(one == other ? earliest.by_one : earliest.by_two,
           refute_by_elements(timeline, query, posed.budget));
    }
  }
  for (const auto from : {std::numeric_limits<std::int64_t>::min(), timeline.span(any_step()).call,
                          timeline.span(timeline.steps().back()).call})
    note(earliest.by_size, refute_by_size(timeline, from, any_limit(), posed.budget));
}

EarliestRefuted refute_collections(const History& history, std::uint64_t seed) {
  PosedHistory posed(history);
  std::minstd_rand random(seed);
  std::set<CollectionView> views;
  for (const auto& operation : history.operations) {
    for (const auto& view : views_of(operation.command.args())) views.insert(view);
  }
  EarliestRefuted earliest;
  for (checker::Cell cell = 0; cell < posed.plan.cells.size(); ++cell) {
    if (posed.plan.cells.key(cell).database < 0) continue;
    for (const auto& view : views) refute_key(posed, cell, view, random, earliest);
  }
  return earliest;
}

// The end of the first reply that no order explains. Nothing if the plain search cannot tell.
std::optional<std::int64_t> first_impossible(const History& history) {
  PosedHistory posed(history);
  const auto verdict =
      checker::search(posed.problem, {.algorithm = checker::Algorithm::plain, .steps = 200'000});
  if (std::holds_alternative<checker::Undecided>(verdict)) return std::nullopt;
  const auto* violation = std::get_if<checker::Violation>(&verdict);
  return violation != nullptr ? posed.schedule.span(violation->culprit).end : checker::never;
}

TEST(Agreement, ElementsAndSizesOfCollections) {
  const auto [first, last] = agreement_seeds(6'000);
  std::array<std::uint64_t, 3> refuted{};
  std::uint64_t invalid = 0;
  for (auto seed = first; seed <= last; ++seed) {
    const auto shape =
        seed % 11 == 0 ? oracle::field_shape(seed, 4, 20) : oracle::collection_shape(seed, 8, 24);
    const History history = oracle::random_history(seed, shape);
    const auto expected = first_impossible(history);
    if (!expected) continue;
    const auto [by_one, by_two, by_size] = refute_collections(history, seed);
    ASSERT_GE(std::min({by_one, by_two, by_size}), *expected)
        << "REDLIN_AGREEMENT_SEEDS=" << seed << "-" << seed << ", refuted at " << by_one << ", " << by_two
        << ", " << by_size << ":\n"
        << format_history(history);
    invalid += *expected != checker::never ? 1 : 0;
    refuted[0] += by_one != checker::never ? 1 : 0;
    refuted[1] += by_two < by_one ? 1 : 0;
    refuted[2] += by_size != checker::never ? 1 : 0;
  }
  std::cout << invalid << " invalid: " << refuted[0] << " refuted by one element, " << refuted[1]
            << " sooner by two, " << refuted[2] << " by size\n";
  EXPECT_GE(invalid, (last - first) / 5);
  EXPECT_GE(refuted[0], invalid / 6);
  EXPECT_GE(refuted[1], invalid / 50);
  EXPECT_GE(refuted[2], invalid / 10);
}

TEST(Facts, AWriteWithNoReplyMayHaveDoneNothing) {
  const History history{
      .header = {.server = "redis 7.0.15"},
      .operations = {{0, 0, 0, 5, {"LPUSHX", "a", "1"}}, {0, 0, 10, 15, {"LLEN", "a"}, Integer{0}}}};
  for (std::uint64_t seed = 1; seed <= 16; ++seed)
    EXPECT_EQ(refute_collections(history, seed).by_one, checker::never);
}

}  // namespace
}  // namespace redlin::collections
