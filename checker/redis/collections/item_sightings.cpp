#include "checker/redis/collections/item_sightings.h"

#include <algorithm>

#include "protocol/text.h"

namespace redlin::collections {
namespace {

// On each side of a new item.
constexpr std::int64_t sighted_neighbours_max = 8;

}  // namespace

ItemSightings::ItemSightings(const KeyFacts& key, checker::Budget& budget) {
  std::array<std::vector<std::pair<checker::Span, std::string_view>>, 2> pops;
  std::size_t listing = 0;
  bool has_dropped = false;  // The fact before did. An LSET drops an item and puts one.
  key.for_each_fact(budget, [&](auto index, const Fact& fact) {
    const auto& span = key.span(key.steps()[index]);
    const auto* puts = std::get_if<fact::Puts>(&fact);
    const auto* disturbs = std::get_if<fact::Disturbs>(&fact);
    const bool follows_drop = std::exchange(has_dropped, disturbs != nullptr);
    may_be_rewritten_ |= disturbs != nullptr && disturbs->kind == fact::Disturbs::rewrites;
    keeps_distances_ &= !follows_drop || puts != nullptr;
    if (puts != nullptr) {
      ++sightings_[puts->element].put_count;
      is_written_in_place_ |= follows_drop;
      keeps_distances_ &= follows_drop || puts->side != Side::anywhere;
      if (!follows_drop && puts->side != Side::anywhere)
        is_pushed_to_.at(static_cast<std::size_t>(puts->side)) = true;
    } else if (const auto* removes = std::get_if<fact::Removes>(&fact)) {
      keeps_distances_ &= removes->is_pop;
      if (removes->is_pop)
        pops.at(static_cast<std::size_t>(removes->side)).emplace_back(span, removes->element);
    } else if (const auto* shows = std::get_if<fact::Shows>(&fact)) {
      ++listing;
      for (const auto& row : shows->rows) {
        Sighting& sighting = sightings_[row.element];
        sighting.last_seen = span.call;
        if (shows->rows.size() < 2) continue;
        sighting.listing = listing;
        sighting.row = &row - shows->rows.data();
      }
    }
  });
  keeps_distances_ &= !has_dropped;
  for (const auto side : {Side::left, Side::right}) rank_pops(side, pops.at(static_cast<std::size_t>(side)));
}

// The pops are ordered by call.
void ItemSightings::rank_pops(Side side,
                              const std::vector<std::pair<checker::Span, std::string_view>>& pops) {
  std::vector<std::int64_t> ends;
  for (const auto& [span, item] : pops) ends.push_back(span.end);
  std::ranges::sort(ends);
  for (const auto& [span, item] : pops) {
    Sighting& sighting = sightings_[item];
    sighting.popped_from = side;
    sighting.popped_by = span.end;
    const auto called =
        std::ranges::upper_bound(pops, span.end, {}, [](const auto& pop) { return pop.first.call; });
    sighting.pop_rank = {std::ranges::lower_bound(ends, span.call) - ends.begin(), called - pops.begin() - 1};
  }
}

const ItemSightings::Sighting* ItemSightings::sighting_of(std::string_view item) const {
  const auto found = sightings_.find(item);
  return found != sightings_.end() && found->second.put_count == 1 ? &found->second : nullptr;
}

bool ItemSightings::may_stand(const Sighting& left, const Sighting& right, std::int64_t distance) const {
  if (left.popped_from == Side::right && left.popped_by < right.last_seen) return false;
  if (right.popped_from == Side::left && right.popped_by < left.last_seen) return false;
  if (left.listing != 0 && left.listing == right.listing)
    return keeps_distances_ ? right.row - left.row == distance : left.row < right.row;
  const Side side = left.popped_from;
  if (!keeps_distances_ || side != right.popped_from || side == Side::anywhere ||
      is_pushed_to_.at(static_cast<std::size_t>(side)))
    return true;
  const CountRange& first = (side == Side::left ? left : right).pop_rank;
  const CountRange& second = (side == Side::left ? right : left).pop_rank;
  return CountRange{second.least - first.most, second.most - first.least}.contains(distance);
}

bool ItemSightings::contradict(Args command, std::int64_t end, const model::List& list) const {
  if (!is_written_in_place_ || may_be_rewritten_) return false;
  const auto size = static_cast<std::int64_t>(list.size());
  std::int64_t place = is_word(command[0], "LPUSH") ? -1 : size;
  std::string_view item = command[2];
  if (is_word(command[0], "LSET")) {
    const auto index = parse_integer(command[2]);
    if (!index || *index >= size || *index < -size) return false;
    place = *index < 0 ? *index + size : *index;
    item = command.back();
    const auto* replaced = sighting_of(list[place]);
    if (replaced != nullptr && replaced->last_seen > end) return true;
  }
  const auto* own = sighting_of(item);
  if (own == nullptr) return false;
  for (auto at = std::max<std::int64_t>(place - sighted_neighbours_max, 0);
       at < std::min(place + sighted_neighbours_max + 1, size); ++at) {
    const auto* other = at != place ? sighting_of(list[at]) : nullptr;
    if (other != nullptr &&
        !(at < place ? may_stand(*other, *own, place - at) : may_stand(*own, *other, at - place)))
      return true;
  }
  return false;
}

}  // namespace redlin::collections
