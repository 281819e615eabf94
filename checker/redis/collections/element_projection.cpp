#include "checker/redis/collections/element_projection.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "checker/core/searches.h"
#include "redlin/value_pool.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

constexpr std::int64_t start_of_time = std::numeric_limits<std::int64_t>::min();

struct ProjectedStep {
  OperationId id = 0;
  std::vector<const Fact*> facts;
  // It leaves the state that it saw. Any other step only tests the state, and so commutes with its like.
  bool writes = false;
};

struct Excerpt {
  std::vector<ProjectedStep> steps;        // By call.
  std::optional<std::int64_t> cut_off_by;  // The last end of the writes that are left out.
};

struct ElementStateHash {
  std::uint64_t operator()(const ElementState& state) const {
    std::uint64_t hash = state.unknown;
    for (const auto& each : state.occurrences)
      hash = model::mix(hash + each.element, std::hash<ElementValue>()(each.value));
    return hash;
  }
};

class ElementProblem final : public checker::Problem {
 public:
  ElementProblem(const KeyTimeline& timeline, const ElementRules& rules, const Excerpt& excerpt,
                 std::int64_t to)
      : rules_(rules), steps_(excerpt.steps) {
    boost::unordered_flat_map<std::uint32_t, std::uint32_t> clients;
    for (const auto& step : steps_) {
      auto span = timeline.span(step.id);
      // Whatever struck before the last write that surely precedes it has been applied there.
      auto since = start_of_time;
      for (const auto& earlier : std::views::reverse(std::span(steps_.data(), &step))) {
        const auto& other = timeline.span(earlier.id);
        if (!earlier.writes || other.lost || (other.end >= span.call && other.client != span.client))
          continue;
        since = other.call;
        break;
      }
      auto& disturbances = disturbances_.emplace_back(timeline.disturbances_within(since, span.end));
      if (excerpt.cut_off_by >= since) disturbances.kinds |= 1U << fact::Disturbs::rewrites;
      span.client =
          clients.try_emplace(span.client, static_cast<std::uint32_t>(clients.size())).first->second;
      // It may depend on steps that come after the excerpt.
      if (span.end > to) span = {span.call, checker::never, span.client, true};
      spans_.push_back(span);
    }
  }

  [[nodiscard]] std::span<const checker::Span> spans() const override { return spans_; }
  [[nodiscard]] checker::Footprint footprint(OperationId id) const override {
    static constexpr std::array accesses{checker::Access::read(0), checker::Access::write(0)};
    return {{&accesses.at(steps_[id].writes ? 1 : 0), 1}, false, !steps_[id].writes};
  }

  void step(OperationId id, checker::Cells& cells) override {
    now_.assign(1, states_[cells.read(0)]);
    for (const Fact* fact : steps_[id].facts) {
      if (disturbances_[id].kinds != 0)
        advance([&](const auto& state) { ElementRules::apply(disturbances_[id], state, next_); });
      advance([&](const auto& state) { rules_.apply(*fact, state, next_); });
    }
    if (!steps_[id].writes && !now_.empty()) return cells.accept();
    for (auto& state : now_) {
      cells.write(0, states_.intern(std::move(state)));
      cells.accept();
    }
  }

  [[nodiscard]] std::size_t value_count() const override { return states_.size(); }
  [[nodiscard]] std::uint64_t value_bytes() const override { return states_.size() * sizeof(ElementState); }
  void keep_only(std::span<const checker::ValueId> live) override { states_.keep_only(live); }

 private:
  template <class Apply>
  void advance(Apply apply) {
    next_.clear();
    for (const auto& state : now_) apply(state);
    now_.clear();
    for (auto& state : next_) {
      if (std::ranges::find(now_, state) == now_.end()) now_.push_back(std::move(state));
    }
  }

  const ElementRules& rules_;
  const std::vector<ProjectedStep>& steps_;
  std::vector<checker::Span> spans_;
  std::vector<Disturbances> disturbances_;
  checker::ValuePool<ElementState, ElementStateHash> states_;
  ElementRules::States now_;
  ElementRules::States next_;
};

ProjectedStep project(OperationId id, const Facts& facts, const ElementRules& rules) {
  ProjectedStep step{id};
  for (const Fact& fact : facts) {
    if (!rules.concerns(fact)) continue;
    step.facts.push_back(&fact);
    step.writes |= std::holds_alternative<fact::Puts>(fact) || std::holds_alternative<fact::Removes>(fact);
  }
  return step;
}

// Adds the latest steps that name the element, with all the writes that overlap them.
void add_mentions(const KeyTimeline& timeline, std::string_view element, const ElementQuery& query,
                  std::vector<OperationId>& steps, Excerpt& excerpt) {
  std::size_t reads = 0;
  std::size_t writes = 0;
  auto from = checker::never;
  for (const auto& mention : std::views::reverse(timeline.mentions_of(element))) {
    const auto step = timeline.steps()[mention.index];
    const auto& span = timeline.span(step);
    if (span.call > query.to) continue;
    const bool in_reach = ++(mention.writes ? writes : reads) <= query.reach;
    if (mention.writes && in_reach) from = span.call;
    if (in_reach || (mention.writes && span.end >= from)) {
      steps.push_back(step);
    } else if (mention.writes) {
      excerpt.cut_off_by = std::max(excerpt.cut_off_by, std::optional(span.end));
    }
  }
}

Excerpt excerpt_for(KeyTimeline& timeline, const ElementQuery& query, const ElementRules& rules) {
  Excerpt excerpt;
  std::vector<OperationId> steps;
  for (const auto element : query.elements) add_mentions(timeline, element, query, steps, excerpt);
  const auto by_call = [&](OperationId step) { return std::pair(timeline.span(step).call, step); };
  // A key that was seen empty is known again, whatever came before.
  auto before = timeline.span(query.suspect).call;
  for (const auto time :
       {before, steps.empty() ? before : by_call(std::ranges::min(steps, {}, by_call)).first}) {
    if (const auto emptied = timeline.last_empty_before(time)) steps.push_back(*emptied);
  }
  steps.insert(steps.end(), query.near.begin(), query.near.end());
  std::ranges::sort(steps, {}, by_call);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
  for (const auto id : steps) {
    auto step = project(id, timeline.facts_of(id), rules);
    if (!step.facts.empty() && timeline.span(id).call <= query.to) excerpt.steps.push_back(std::move(step));
  }
  // A read also shows which disturbances have struck. Only reads that do not overlap are left to remember
  // that, since every order of the others would have to be tried.
  if (!excerpt.cut_off_by && timeline.disturbances_within(start_of_time, query.to).kinds == 0) return excerpt;
  for (auto& step : std::views::reverse(excerpt.steps)) {
    if (step.writes || timeline.span(step.id).end >= before) continue;
    step.writes = true;
    before = timeline.span(step.id).call;
  }
  return excerpt;
}

std::optional<checker::Violation> search_excerpt(const KeyTimeline& timeline, const ElementRules& rules,
                                                 const Excerpt& excerpt, std::int64_t to,
                                                 checker::Budget& budget) {
  ElementProblem problem(timeline, rules, excerpt, to);
  try {
    const auto result =
        frontier_search(problem, checker::Schedule(problem.spans()), budget, {}, checker::modest_expansions);
    if (!result.culprit) return std::nullopt;
    return checker::Violation{.culprit = excerpt.steps[*result.culprit].id, .on_one_cell = true};
  } catch (const checker::TooHard&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<checker::Violation> refute_by_elements(KeyTimeline& timeline, const ElementQuery& query,
                                                     checker::Budget& budget) {
  const ElementRules rules(query.elements, timeline.family());
  return search_excerpt(timeline, rules, excerpt_for(timeline, query, rules), query.to, budget);
}

// Forgets one reply after another, the oldest first, as long as the violation stands.
std::vector<OperationId> evidence_by_elements(KeyTimeline& timeline, const ElementQuery& query,
                                              OperationId culprit, checker::Budget& budget) {
  const ElementRules rules(query.elements, timeline.family());
  Excerpt excerpt = excerpt_for(timeline, query, rules);
  const auto to = timeline.span(culprit).end;
  std::erase_if(excerpt.steps, [&](const ProjectedStep& step) { return timeline.span(step.id).call > to; });
  std::deque<Facts> weaker;
  std::vector<OperationId> needed;
  for (auto& step : excerpt.steps) {
    if (step.id == culprit) continue;
    timeline.add_facts_of(step.id, weaker.emplace_back(), false);
    const auto with_reply = std::exchange(step, project(step.id, weaker.back(), rules));
    const auto violation = search_excerpt(timeline, rules, excerpt, to, budget);
    if (violation && violation->culprit == culprit) continue;
    step = with_reply;
    needed.push_back(step.id);
  }
  constexpr std::ptrdiff_t needed_max = 3;
  needed.erase(needed.begin(), needed.end() - std::min(std::ssize(needed), needed_max));
  // Of two pops in the wrong order, the second is still to come.
  for (const auto element : query.elements | std::views::drop(1)) {
    const auto mentions = timeline.mentions_of(element);
    const auto is_late_removal = [&](const auto& mention) {
      return mention.writes && !mention.adds && timeline.span(timeline.steps()[mention.index]).call > to;
    };
    if (const auto late = std::ranges::find_if(mentions, is_late_removal); late != mentions.end())
      needed.insert(needed.begin(), timeline.steps()[late->index]);
  }
  return needed;
}

}  // namespace redlin::collections
