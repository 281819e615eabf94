#include "checker/redis/collections/element_search.h"

#include <algorithm>
#include <set>

#include "checker/redis/collections/element_projection.h"
#include "checker/redis/collections/misplaced_elements.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

// At effort 0: how many projections are tried, and how many of them for one reply.
constexpr std::size_t projections_max = 400;
constexpr std::size_t projections_each_max = 64;

// The elements to try for one step.
struct SuspectReply {
  OperationId step = 0;
  std::vector<ChosenElements> singles;
  std::vector<ChosenElements> pairs;
  std::vector<std::string_view> outermost;  // Of its ordered listings.
};

class ElementSearch {
 public:
  ElementSearch(KeyTimeline& timeline, const ElementSearchScope& scope, checker::Budget& budget)
      : timeline_(timeline), scope_(scope), budget_(budget), to_(scope.to) {}

  std::optional<checker::Violation> run(const model::KeyState& key_state) {
    const auto suspects = suspects_against(HeldElements(key_state));
    // One element blames the reply that is wrong, where a pair may blame an innocent one that met it.
    for (const auto& suspect : suspects) try_each(suspect.step, suspect.singles);
    for (const auto& suspect : suspects) try_each(suspect.step, suspect.pairs);
    // The dead end's state lacks what the steps after it write, and may hold too much of those before it.
    for (const auto element : written_) try_each(scope_.due, {{element}});
    for (const auto& suspect : suspects) {
      for (const auto listed : suspect.outermost) {
        for (const auto element : written_) {
          if (element != listed) try_each(suspect.step, {{listed, element}});
        }
      }
    }
    return std::move(found_);
  }

 private:
  // The steps that had not ended before the dead end: the due one, then the others by end.
  std::vector<SuspectReply> suspects_against(const HeldElements& held) {
    std::vector<SuspectReply> suspects;
    for (const auto step : scope_.near) {
      SuspectReply suspect{step};
      for (const Fact& fact : timeline_.facts_of(step)) {
        if (const auto* puts = std::get_if<fact::Puts>(&fact)) written_.push_back(puts->element);
        if (const auto* removes = std::get_if<fact::Removes>(&fact)) written_.push_back(removes->element);
        if (const auto* holds = std::get_if<fact::Holds>(&fact)) suspect.singles.push_back({holds->element});
        const auto* shows = std::get_if<fact::Shows>(&fact);
        if (shows == nullptr || timeline_.span(step).end < now()) continue;
        held.find_misplaced(*shows, suspect.singles, suspect.pairs);
        if (!shows->ordered || shows->rows.empty()) continue;
        suspect.outermost.push_back(shows->rows.front().element);
        suspect.outermost.push_back(shows->rows.back().element);
      }
      if (timeline_.span(step).end >= now()) suspects.push_back(std::move(suspect));
    }
    std::ranges::stable_sort(suspects, {}, [&](const SuspectReply& suspect) {
      return std::pair(suspect.step != scope_.due, timeline_.span(suspect.step).end);
    });
    return suspects;
  }

  [[nodiscard]] std::int64_t now() const { return timeline_.span(scope_.due).end; }

  void try_each(OperationId suspect, const std::vector<ChosenElements>& choices) {
    const auto scale = std::size_t{1} << (2 * scope_.effort);
    for (const ChosenElements& elements :
         std::span(choices).first(std::min(choices.size(), projections_each_max * scale))) {
      // No reply before the dead end is impossible.
      if (to_ < now() || tried_.size() == projections_max * scale) return;
      if (!tried_.insert(std::minmax(elements.front(), elements.back())).second) continue;
      const ElementQuery query{elements, suspect, scope_.near, to_, usual_reach * scale};
      if (auto violation = refute_by_elements(timeline_, query, budget_)) {
        to_ = timeline_.span(violation->culprit).end - 1;
        violation->evidence = evidence_by_elements(timeline_, query, violation->culprit, budget_);
        checker::supersede(found_, std::move(*violation));
      }
    }
  }

  KeyTimeline& timeline_;
  const ElementSearchScope& scope_;
  checker::Budget& budget_;
  std::int64_t to_;
  std::vector<std::string_view> written_;
  std::set<std::pair<std::string_view, std::string_view>> tried_;
  std::optional<checker::Violation> found_;
};

}  // namespace

std::optional<checker::Violation> refute_by_likely_elements(KeyTimeline& timeline,
                                                            const model::KeyState& held,
                                                            const ElementSearchScope& scope,
                                                            checker::Budget& budget) {
  return ElementSearch(timeline, scope, budget).run(held);
}

}  // namespace redlin::collections
