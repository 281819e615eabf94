#include <algorithm>
#include <tuple>

#include "checker/redis/collections/step_order.h"

namespace redlin::collections {

void add_id_order(const KeyFacts& key, checker::Budget& budget, std::vector<checker::Precedence>& order) {
  // Numbers without leading zeros compare by their length, and then by their digits.
  using IdRank = std::tuple<std::size_t, std::string_view, std::size_t, std::string_view>;
  const auto rank_of = [](std::string_view id) {
    const auto dash = id.find('-');
    return IdRank(dash, id.substr(0, dash), id.size(), id);
  };
  std::vector<std::pair<IdRank, checker::OperationId>> steps;
  bool may_start_again = false;
  key.for_each_fact(budget, [&](auto index, const Fact& fact) {
    const auto* puts = std::get_if<fact::Puts>(&fact);
    const auto* removes = std::get_if<fact::Removes>(&fact);
    const auto* disturbs = std::get_if<fact::Disturbs>(&fact);
    if (puts != nullptr && key.view().part == StreamPart::entries)
      steps.emplace_back(rank_of(puts->element), key.steps()[index]);
    if (removes != nullptr && removes->is_pop)
      steps.emplace_back(rank_of(removes->element), key.steps()[index]);
    may_start_again |= disturbs != nullptr && disturbs->kind >= fact::Disturbs::drops_all;
  });
  std::ranges::sort(steps);
  for (std::size_t at = 1; at < steps.size(); ++at) {
    const auto earlier = steps[at - 1].second;
    const auto later = steps[at].second;
    if (overlap(key.span(earlier), key.span(later))) order.push_back({earlier, later, may_start_again});
  }
}

}  // namespace redlin::collections
