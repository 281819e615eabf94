#include "checker/core/witness_search/ordering_heuristic.h"

#include <algorithm>

namespace redlin::checker {

void OrderingHeuristic::change() {
  take(static_cast<Kind>((static_cast<std::uint32_t>(kind_) + 1) % kind_count));
}

void OrderingHeuristic::review(double work_each) {
  constexpr double cheap = 4;
  // One hard stretch says little about a kind, so each review counts for this share, and for a limited cost.
  constexpr double weight = 0.125;
  constexpr double outlier = 4;
  // The others are tried again now and then, since the traffic may have changed.
  constexpr double fading = 0.995;
  double& own = costs_.at(static_cast<std::size_t>(favoured_));
  own = own == 0 ? work_each : own + (weight * (std::min(work_each, outlier * own) - own));
  if (own > cheap) {
    for (double& cost : costs_) cost *= &cost == &own ? 1 : fading;
    favoured_ = static_cast<Kind>(std::ranges::min_element(costs_) - costs_.begin());
  }
  take(favoured_);
}

void OrderingHeuristic::shuffle_around(OperationId origin) {
  take(favoured_);
  drawn_.resize(schedule_.size());
  const auto& own = schedule_.span(origin);
  const auto call_of = [&](OperationId operation) { return schedule_.span(operation).call; };
  const auto by_call = schedule_.by_call();
  const auto later = std::ranges::upper_bound(by_call, own.end, {}, call_of);
  const auto reach =
      std::min<std::ptrdiff_t>(later - by_call.begin(), 4 * std::ptrdiff_t{schedule_.client_count()});
  for (const auto operation : std::span(later - reach, later)) {
    const auto& span = schedule_.span(operation);
    if (span.end >= own.call && !span.lost)
      drawn_[operation] = std::uniform_int_distribution(span.call, span.end)(random_);
  }
}

void OrderingHeuristic::take(Kind kind) {
  kind_ = kind;
  if (kind_ == Kind::spread && spread_.empty()) spread_out();
}

void OrderingHeuristic::spread_out() {
  spread_.resize(schedule_.size());
  const auto span_at = [&](Position position) { return schedule_.span(schedule_.at(position)); };
  for (std::uint32_t client = 0; client < schedule_.client_count(); ++client) {
    for (Position first = schedule_.first(client), past = first; first < schedule_.past_last(client);
         first = past) {
      while (past < schedule_.past_last(client) && span_at(past).call == span_at(first).call) ++past;
      for (auto position = first; position < past && !span_at(position).lost; ++position) {
        // Half the length cannot overflow, whatever the times are.
        const auto half = (span_at(position).end / 2) - (span_at(position).call / 2);
        const auto share = static_cast<double>(position - first + 1) / (past - first + 1);
        const auto offset = static_cast<std::int64_t>(static_cast<double>(half) * share);
        spread_[schedule_.at(position)] = span_at(position).call + offset + offset;
      }
    }
  }
}

}  // namespace redlin::checker
