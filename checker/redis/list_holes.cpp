#include "checker/redis/list_holes.h"

#include <algorithm>
#include <random>

namespace redlin {
namespace {

// A shorter list has too few versions to be worth taking apart.
constexpr std::size_t list_length_min = 8;
// Lists that differ in more places are shifted against each other, and have nothing in common.
constexpr std::size_t holes_at_once_max = 16;

const model::List* list_in(const model::Slot& slot) {
  return slot.value ? std::get_if<model::List>(&*slot.value) : nullptr;
}

// Adds the positions at which two lists of one length differ. False when there are too many.
bool add_differences(model::List list, const model::List& other, std::vector<std::size_t>& positions) {
  while (list != other) {
    const auto position = list.first_difference(other);
    if (position == list.size() || list[position] == other[position]) return false;
    if (std::ranges::find(positions, position) == positions.end()) positions.push_back(position);
    if (positions.size() > std::min(holes_at_once_max, list.size() / 2)) return false;
    list.replace(position, other[position]);
  }
  return true;
}

}  // namespace

bool ListHoles::factor(std::span<const checker::ValueId> versions, checker::Factored& result) {
  const auto* first = list_in(slots_[versions[0]]);
  if (first == nullptr || first->size() < list_length_min) return false;
  auto common = slots_[versions[0]];
  const auto is_comparable = [&](checker::ValueId version) {
    const auto& slot = slots_[version];
    const auto* list = list_in(slot);
    return list != nullptr && list->size() == first->size() && slot.deadline == common.deadline &&
           slot.watchers == common.watchers;
  };
  if (!std::ranges::all_of(versions, is_comparable)) return false;
  std::vector<std::size_t> positions;
  for (const auto version : versions.subspan(1)) {
    if (!add_differences(*first, *list_in(slots_[version]), positions)) return false;
  }

  if (!any()) {
    std::random_device random;
    for (int word = 0; word < 4; ++word) marker_ += std::to_string(random()) + '-';
  }
  for (const auto position : positions) {
    result.cells.push_back(cells_.fresh());
    std::get<model::List>(*common.value).replace(position, marker_ + std::to_string(result.cells.back()));
  }
  for (const auto version : versions) {
    for (const auto position : positions) {
      result.parts.push_back(slots_.intern({.value = (*list_in(slots_[version]))[position]}));
    }
  }
  result.common = slots_.intern(std::move(common));
  return true;
}

const std::string& ListHoles::element_behind(const std::string& element, checker::Cells& state) const {
  const auto* behind = &element;
  while (is_token(*behind)) {
    const auto cell = static_cast<checker::Cell>(std::stoul(behind->substr(marker_.size())));
    behind = &std::get<model::String>(slots_[state.read(cell)].value.value());
  }
  return *behind;
}

std::optional<model::Slot> ListHoles::fill(const model::Slot& slot, checker::Cells& state) const {
  const auto* list = list_in(slot);
  if (list == nullptr) return std::nullopt;
  std::optional<model::Slot> filled;
  std::size_t position = 0;
  for (const auto& element : list->items()) {
    if (is_token(element)) {
      if (!filled) filled = slot;
      std::get<model::List>(filled->value.value()).replace(position, element_behind(element, state));
    }
    ++position;
  }
  return filled;
}

bool ListHoles::adopt(const Reply& reply, Reply& observed, checker::Cells& state) const {
  bool adopted = false;
  matches(reply, observed, state, adopted);
  return adopted;
}

bool ListHoles::matches(const Reply& reply, Reply& observed, checker::Cells& state, bool& adopted) const {
  if (const auto* items = reply.as<Array>(); items != nullptr && observed.is<Array>()) {
    auto& others = std::get<Array>(observed);
    for (std::size_t i = 0; i < std::min(items->size(), others.size()); ++i) {
      if (!matches((*items)[i], others[i], state, adopted)) return false;
    }
    return items->size() == others.size();
  }
  if (equivalent(reply, observed)) return true;
  const auto* bulk = reply.as<Bulk>();
  if (bulk == nullptr || !is_token(bulk->bytes) ||
      observed != Reply(Bulk{element_behind(bulk->bytes, state)}))
    return false;
  observed = reply;
  adopted = true;
  return true;
}

}  // namespace redlin
