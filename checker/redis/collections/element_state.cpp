#include "checker/redis/collections/element_state.h"

#include <algorithm>
#include <utility>

#include "protocol/text.h"

namespace redlin::collections {
namespace {

// A list with more occurrences than this becomes unknown, since a disturbance may drop any subset of them.
constexpr std::size_t occurrences_max = 6;
constexpr std::uint8_t all_unknown = 3;

constexpr std::uint8_t bit_for(std::uint8_t element) { return 1U << element; }

std::optional<double> number_in(const ElementValue& value) {
  const auto* text = std::get_if<std::string_view>(&value);
  return text != nullptr ? parse_double(*text) : std::get<double>(value);
}

bool meets(const ElementState& state, std::uint8_t element, const ElementCondition& condition) {
  const auto own = std::ranges::find(state.occurrences, element, &ElementState::Occurrence::element);
  const auto count = std::ranges::count(state.occurrences, element, &ElementState::Occurrence::element);
  if (!condition.count.contains(count)) return false;
  if (count == 0) return true;
  if (condition.value) return are_equal(own->value, *condition.value);
  const auto number = number_in(own->value);
  return !number || condition.range.contains(*number);
}

void make_absent(ElementState& state, std::uint8_t element) {
  const auto rest = std::ranges::remove(state.occurrences, element, &ElementState::Occurrence::element);
  state.occurrences.erase(rest.begin(), rest.end());
  state.unknown &= ~bit_for(element);
}

}  // namespace

bool are_equal(const ElementValue& left, const ElementValue& right) {
  return left.index() == right.index() ? left == right : number_in(left) == number_in(right);
}

std::optional<std::uint8_t> ElementRules::index_of(std::string_view element) const {
  const auto found = std::ranges::find(elements_, element);
  return found == elements_.end() ? std::nullopt : std::optional<std::uint8_t>(found - elements_.begin());
}

bool ElementRules::concerns(const Fact& fact) const {
  if (const auto* holds = std::get_if<fact::Holds>(&fact)) return index_of(holds->element).has_value();
  if (const auto* puts = std::get_if<fact::Puts>(&fact)) return index_of(puts->element).has_value();
  if (const auto* removes = std::get_if<fact::Removes>(&fact)) return index_of(removes->element).has_value();
  const auto* shows = std::get_if<fact::Shows>(&fact);
  if (shows == nullptr) return false;
  const bool has_scores = family_ == Family::sorted_set && shows->ordered;
  return (shows->none_before && shows->none_after) || has_scores ||
         std::ranges::any_of(shows->rows, [&](const auto& row) { return index_of(row.element).has_value(); });
}

void ElementRules::apply(const Fact& fact, const ElementState& state, States& after) const {
  if (const auto* shows = std::get_if<fact::Shows>(&fact)) return show(*shows, state, after);
  if (const auto* puts = std::get_if<fact::Puts>(&fact))
    return put(*puts, index_of(puts->element).value(), state, after);
  if (const auto* removes = std::get_if<fact::Removes>(&fact))
    return remove(*removes, index_of(removes->element).value(), state, after);
  const auto& holds = std::get<fact::Holds>(fact);
  const auto element = index_of(holds.element).value();
  if ((state.unknown & bit_for(element)) == 0 && !meets(state, element, holds.condition)) return;
  after.push_back(state);
  if (holds.condition.count.most == 0) make_absent(after.back(), element);
}

void ElementRules::put(const fact::Puts& puts, std::uint8_t element, ElementState state,
                       States& after) const {
  const bool is_unknown = (state.unknown & bit_for(element)) != 0;
  const bool has_no_effect = is_unknown ? family_ == Family::list || puts.only_if
                                        : puts.only_if && !meets(state, element, *puts.only_if);
  if (has_no_effect || !puts.certain) after.push_back(state);
  if (has_no_effect) return;

  auto& occurrences = state.occurrences;
  const Occurrence added{element, puts.value.value_or(ElementValue())};
  if (family_ != Family::list) {
    make_absent(state, element);
    if (puts.value) {
      const bool first = occurrences.empty() || stands_before(added, occurrences.front());
      occurrences.insert(first ? occurrences.begin() : occurrences.end(), added);
    } else {
      state.unknown |= bit_for(element);
    }
    return after.push_back(std::move(state));
  }
  if (occurrences.size() == occurrences_max) return after.push_back({.unknown = all_unknown});
  const auto size = std::ssize(occurrences);
  for (auto place = puts.side == Side::right ? size : 0; place <= (puts.side == Side::left ? 0 : size);
       ++place) {
    auto& longer = after.emplace_back(state).occurrences;
    longer.insert(longer.begin() + place, added);
  }
}

void ElementRules::remove(const fact::Removes& removes, std::uint8_t element, ElementState state,
                          States& after) const {
  if (!removes.certain) after.push_back(state);
  if (family_ != Family::list) make_absent(state, element);
  auto& occurrences = state.occurrences;
  if (removes.side == Side::right) std::ranges::reverse(occurrences);
  for (auto left = removes.count; left > 0; --left) {
    const auto own = std::ranges::find(occurrences, element, &Occurrence::element);
    if (own == occurrences.end()) break;
    occurrences.erase(own);
  }
  if (removes.side == Side::right) std::ranges::reverse(occurrences);
  after.push_back(std::move(state));
}

void ElementRules::show(const fact::Shows& shows, ElementState state, States& after) const {
  boost::container::small_vector<std::uint8_t, 4> held;
  for (const Occurrence& each : state.occurrences) {
    if (family_ != Family::sorted_set || shows.scores.contains(std::get<double>(each.value)))
      held.push_back(each.element);
  }
  boost::container::small_vector<std::uint8_t, 4> listed;
  std::uint8_t named = 0;
  for (const auto& row : shows.rows) {
    const auto element = index_of(row.element);
    if (element) named |= bit_for(*element);
    if (!element || (state.unknown & bit_for(*element)) != 0) continue;
    if (!meets(state, *element, {.count = {1, unbounded}, .value = row.value})) return;
    listed.push_back(*element);
  }
  if (shows.none_before && shows.none_after && listed.size() != held.size()) return;
  if (shows.ordered) {
    const auto slack = std::ssize(held) - std::ssize(listed);
    bool fits = false;
    for (auto at = shows.none_after ? slack : 0;
         at >= 0 && at <= (shows.none_before ? 0 : slack) && slack >= 0; ++at)
      fits |= std::equal(listed.begin(), listed.end(), held.begin() + at);
    const auto is_missed = [&](const Occurrence& each) {
      return (named & bit_for(each.element)) == 0 && is_left_out(shows, each);
    };
    if (!fits || std::ranges::any_of(state.occurrences, is_missed)) return;
  }
  if (shows.is_complete()) state.unknown &= named;
  after.push_back(std::move(state));
}

// Whether the scores in a listing show that it should have included this member.
bool ElementRules::is_left_out(const fact::Shows& shows, const Occurrence& member) const {
  if (family_ != Family::sorted_set || shows.rows.empty()) return false;
  const auto& first = shows.rows.front();
  const auto& last = shows.rows.back();
  if (!first.value || !last.value || !shows.scores.contains(std::get<double>(member.value))) return false;
  const auto place = std::pair(member.value, elements_[member.element]);
  return (shows.none_before || place > std::pair(*first.value, first.element)) &&
         (shows.none_after || place < std::pair(*last.value, last.element));
}

bool ElementRules::stands_before(const Occurrence& left, const Occurrence& right) const {
  if (family_ == Family::sorted_set && left.value != right.value) return left.value < right.value;
  return elements_[left.element] < elements_[right.element];
}

void ElementRules::apply(const Disturbances& disturbances, const ElementState& state, States& after) {
  using enum fact::Disturbs::Kind;
  if (disturbances.has(rewrites)) return after.push_back({.unknown = all_unknown});
  if (disturbances.has(drops_all)) after.push_back({.unknown = state.unknown});
  const auto& all = state.occurrences;
  for (unsigned kept = 0; kept < 1U << all.size(); ++kept) {
    ElementState rest{.unknown = state.unknown};
    bool possible = true;
    for (std::size_t at = 0; at < all.size(); ++at) {
      const auto* score = std::get_if<double>(&all[at].value);
      const bool may_go =
          (disturbances.has(drops_left) && rest.occurrences.empty()) ||
          (disturbances.has(drops_right) && kept >> at == 0) ||
          (disturbances.has(drops_any) && (score == nullptr || disturbances.scores.contains(*score)));
      if ((kept >> at & 1U) != 0) {
        rest.occurrences.push_back(all[at]);
      } else {
        possible &= may_go;
      }
    }
    if (possible) after.push_back(std::move(rest));
  }
}

}  // namespace redlin::collections
