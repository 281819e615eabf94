#include "checker/core/witness_search/ordering_heuristic.h"

namespace redlin::checker {

void OrderingHeuristic::change() {
  kind_ = static_cast<Kind>((static_cast<std::uint32_t>(kind_) + 1) % kind_count);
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
