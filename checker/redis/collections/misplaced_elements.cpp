#include "checker/redis/collections/misplaced_elements.h"

#include <algorithm>

namespace redlin::collections {
namespace {

// Enough to get past the elements that concurrent steps may add or take.
constexpr std::size_t neighbours_max = 24;

}  // namespace

HeldElements::HeldElements(const model::KeyState& key_state) {
  const auto add = [&](const auto& items, auto value_of) {
    for (std::size_t index = 0; index < items.size(); ++index)
      rows_.push_back({model::name_of(items[index]), value_of(items[index])});
  };
  const auto none = [](const std::string& /*element*/) { return ElementValue(); };
  if (!key_state.value) return;
  model::match(
      *key_state.value, [](const model::String& /*bits*/) {}, [](const model::Stream& /*stream*/) {},
      [&](const model::List& list) { add(list, none); },
      [&](const model::MemberSet& set) { add(set.in_order(), none); },
      [&](const model::Hash& hash) {
        add(hash.in_order(), [](const model::Field& field) { return ElementValue(field.value); });
      },
      [&](const model::SortedSet& set) {
        add(set.in_order(), [](const model::Scored& member) { return ElementValue(member.score); });
      });
  positions_.reserve(rows_.size());
  for (const auto& row : rows_) positions_.emplace(row.element, &row - rows_.data());
}

void HeldElements::find_misplaced(const fact::Shows& shows, std::vector<ChosenElements>& singles,
                                  std::vector<ChosenElements>& pairs) const {
  std::vector<std::ptrdiff_t> listed;
  for (const auto& row : shows.rows) {
    const auto found = positions_.find(row.element);
    if (found != positions_.end()) listed.push_back(found->second);
    if (found == positions_.end() ||
        (row.value && !are_equal(*row.value, rows_[found->second].value.value())))
      singles.push_back({row.element});
  }
  if (!shows.ordered && !shows.none_before) return;
  if (!shows.ordered) std::ranges::sort(listed);
  if (shows.none_before) listed.insert(listed.begin(), -1);
  if (shows.none_after) listed.push_back(std::ssize(rows_));
  const auto add_pair = [&](std::ptrdiff_t position, std::string_view other) {
    if (shows.ordered && position >= 0 && position < std::ssize(rows_) && rows_[position].element != other)
      pairs.push_back({rows_[position].element, other});
  };
  for (std::size_t at = 1; at < listed.size(); ++at) {
    const auto left = listed[at - 1];
    const auto right = listed[at];
    if (right < left) add_pair(left, rows_[right].element);
    if (right <= left + 1) continue;
    for (const auto& skipped : {between(left, right, shows), between(right, left, shows)}) {
      for (const auto element : skipped) {
        singles.push_back({element});
        add_pair(left, element);
        add_pair(right, element);
      }
    }
  }
}

std::vector<std::string_view> HeldElements::between(std::ptrdiff_t from, std::ptrdiff_t to,
                                                    const fact::Shows& shows) const {
  std::vector<std::string_view> elements;
  const std::ptrdiff_t step = from < to ? 1 : -1;
  for (auto position = from + step; position != to && elements.size() < neighbours_max; position += step) {
    const auto* score = std::get_if<double>(&rows_[position].value.value());
    if (score == nullptr || shows.scores.contains(*score)) elements.push_back(rows_[position].element);
  }
  return elements;
}

}  // namespace redlin::collections
