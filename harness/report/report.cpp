#include "harness/report/report.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "checker/explain/draw.h"

namespace redlin {
namespace {

void add_count(std::vector<Count>& counts, std::string_view name, std::uint64_t value) {
  auto found = std::ranges::find(counts, name, &Count::name);
  if (found == counts.end()) found = counts.insert(found, {std::string(name), 0});
  found->value += value;
}

// Which occurrence of an anomaly to show. Lower is better: one with a saved history, then one with evidence,
// then a short one.
auto example_cost(const Anomaly& anomaly) {
  const std::size_t size = explanation_size(anomaly);
  return std::tuple(anomaly.history.empty(), size == 0, size);
}

}  // namespace

Anomaly make_anomaly(const History& history, const Explanation& explanation, const CheckOptions& options) {
  return {
      .kind = explanation.kind,
      .commands = explanation.commands,
      .sentence = explanation.sentence,
      .timeline = draw_history(history, explanation.order,
                               {explanation.operations, explanation.culprit, explanation.allowed}, options)};
}

Anomaly make_anomaly(std::string_view kind, std::string sentence, const History& history,
                     std::optional<OperationIndex> culprit, const std::vector<Reply>& expected) {
  return {.kind = std::string(kind),
          .sentence = std::move(sentence),
          .timeline = draw_unjudged(history, culprit, expected)};
}

Drawing make_drawing(std::string title, const History& history, const checker::Linearizable& passed,
                     const CheckOptions& options) {
  return {std::move(title), draw_history(history, passed.witness, {}, options)};
}

bool Report::add(Anomaly anomaly) {
  if (Anomaly* known = find(identity_of(anomaly))) {
    const std::uint64_t occurrences = known->occurrences + anomaly.occurrences;
    const bool better = example_cost(anomaly) < example_cost(*known);
    if (better) *known = std::move(anomaly);
    known->occurrences = occurrences;
    return better;
  }
  const auto rank = [](const Anomaly& each) {
    return std::pair(severity_rank(each.kind), identity_of(each));
  };
  const auto place = std::ranges::upper_bound(anomalies, rank(anomaly), {}, rank);
  anomalies.insert(place, std::move(anomaly));
  return true;
}

Anomaly* Report::find(std::string_view identity) {
  const auto found =
      std::ranges::find_if(anomalies, [&](const Anomaly& each) { return identity_of(each) == identity; });
  return found == anomalies.end() ? nullptr : &*found;
}

void Report::count(std::string_view name, std::uint64_t value) { add_count(exercised, name, value); }

void Report::count_undecided(std::string_view reason, std::uint64_t histories) {
  add_count(undecided, reason, histories);
}

Outcome Report::outcome() const {
  const auto any_input = [&](Outcome wanted) {
    return std::ranges::count(inputs, wanted, &Input::outcome) > 0;
  };
  if (any_input(Outcome::error)) return Outcome::error;
  if (std::ranges::any_of(anomalies, &Anomaly::fails_run)) return Outcome::anomaly;
  return !undecided.empty() || any_input(Outcome::undecided) ? Outcome::undecided : Outcome::pass;
}

std::string_view name_of(Outcome outcome) {
  constexpr std::array names{"pass", "anomaly", "error", "undecided"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::string identity_of(const Anomaly& anomaly) { return identity_of(anomaly.kind, anomaly.commands); }

std::size_t explanation_size(const Anomaly& anomaly) {
  return static_cast<std::size_t>(std::ranges::count_if(
      anomaly.timeline.operations,
      [](const auto& operation) { return operation.role != checker::Timeline::Role::context; }));
}

}  // namespace redlin
