#include "harness/report/report.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "checker/explain/draw.h"
#include "protocol/command_table.h"

namespace redlin {
namespace {

void add_count(std::vector<Count>& counts, std::string_view name, std::uint64_t value) {
  auto found = std::ranges::find(counts, name, &Count::name);
  if (found == counts.end()) found = counts.insert(found, {std::string(name), 0});
  found->value += value;
}

// Which occurrence of an anomaly to show. Lower is better: one that fails the run, one that experiments have
// named, one with a saved history, one with evidence, and then a short one.
auto example_cost(const Anomaly& anomaly) {
  const std::size_t size = explanation_size(anomaly);
  return std::tuple(!anomaly.fails_run(), !anomaly.is_generalized, anomaly.history.empty(), size == 0, size);
}

}  // namespace

Anomaly make_anomaly(const History& history, const Explanation& explanation, const CheckOptions& options) {
  return {.kind = explanation.kind,
          .commands = explanation.commands,
          .sentence = explanation.sentence,
          .timeline = draw_history(history, explanation.order,
                                   {explanation.operations, explanation.culprit, explanation.allowed,
                                    explanation.checkpoint.get()},
                                   options)};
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

bool Cause::is_same_as(const Cause& other) const {
  return known == other.known && commands == other.commands &&
         (kind == other.kind || (!commands.empty() && is_about_values(kind) && is_about_values(other.kind)));
}

bool controls_transaction(std::string_view name) {
  const CommandSpec* spec = find_command({&name, 1});
  return spec != nullptr && (spec->family == Family::transaction || spec->name == "RESET");
}

void add_also_through(std::vector<std::string>& also_through, std::span<const std::string> blamed,
                      std::span<const std::string> more) {
  for (const std::string& name : more) {
    const auto place = std::ranges::lower_bound(also_through, name);
    if (std::ranges::count(blamed, name) == 0 && !controls_transaction(name) &&
        (place == also_through.end() || *place != name))
      also_through.insert(place, name);
  }
}

bool Report::add(Anomaly anomaly) {
  if (Anomaly* listed = find(anomaly.cause())) {
    const bool better = example_cost(anomaly) < example_cost(*listed);
    Anomaly& kept = better ? anomaly : *listed;
    const Anomaly& dropped = better ? *listed : anomaly;
    kept.occurrences += dropped.occurrences;
    add_also_through(kept.also_through, kept.commands, dropped.also_through);
    if (!better) return false;
    anomalies.erase(anomalies.begin() + (listed - anomalies.data()));
  }
  const auto rank = [](const Anomaly& each) {
    return std::pair(severity_rank(each.kind), identity_of(each));
  };
  const auto place = std::ranges::upper_bound(anomalies, rank(anomaly), {}, rank);
  anomalies.insert(place, std::move(anomaly));
  return true;
}

const Anomaly* Report::find(const Cause& cause) const {
  const auto found = std::ranges::find_if(anomalies, [&](const Anomaly& each) {
    return each.commands == cause.commands && cause.is_same_as(each.cause());
  });
  return found == anomalies.end() ? nullptr : &*found;
}

Anomaly* Report::find(const Cause& cause) {
  const Anomaly* found = std::as_const(*this).find(cause);
  return found == nullptr ? nullptr : &anomalies[static_cast<std::size_t>(found - anomalies.data())];
}

void Report::count(std::string_view name, std::uint64_t value) { add_count(exercised, name, value); }

void Report::count_undecided(std::string_view reason, std::uint64_t times) {
  add_count(undecided, reason, times);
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
