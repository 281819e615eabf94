// GoogleTest matchers for histories: EXPECT_THAT(history, IsLinearizable(MyModel{})).
//
// An undecided history satisfies neither, so use HasViolation rather than Not(IsLinearizable).
#pragma once

#include <ostream>
#include <utility>

#include "redlin/checker.h"

namespace redlin::checker {

template <Model M>
class VerdictMatcher {
 public:
  using is_gtest_matcher = void;

  VerdictMatcher(M model, const Options& options, bool linearizable)
      : model_(std::move(model)), options_(options), linearizable_(linearizable) {}

  bool MatchAndExplain(const History<M>& history, std::ostream* out) const {
    const auto result = check(model_, history, options_);
    if (out != nullptr) *out << '\n' << explain(model_, history, result);
    return linearizable_ ? result.linearizable() : result.violated();
  }
  void DescribeTo(std::ostream* out) const {
    *out << (linearizable_ ? "is linearizable" : "has a violation");
  }
  void DescribeNegationTo(std::ostream* out) const {
    *out << (linearizable_ ? "has a violation" : "is linearizable") << " or is undecided";
  }

 private:
  M model_;
  Options options_;
  bool linearizable_;
};

template <Model M>
VerdictMatcher<M> IsLinearizable(M model, const Options& options = {}) {
  return {std::move(model), options, true};
}

template <Model M>
VerdictMatcher<M> HasViolation(M model, const Options& options = {}) {
  return {std::move(model), options, false};
}

}  // namespace redlin::checker
