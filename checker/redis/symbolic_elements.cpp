#include "checker/redis/symbolic_elements.h"

#include <algorithm>
#include <random>

namespace redlin {
namespace {

// A shorter list has too few versions to be worth taking apart.
constexpr std::size_t list_length_min = 8;
// Open pushes and pops shift one version against another by at most about this much.
constexpr std::ptrdiff_t shift_max = 16;
// Versions that differ in more places have little in common.
constexpr std::size_t symbols_at_once_max = 16;

const model::List* list_in(const model::KeyState& key_state) {
  return key_state.value ? std::get_if<model::List>(&*key_state.value) : nullptr;
}

// One version of a list. Element i of the first version is element i + shift of this one.
struct ListVersion {
  const model::List* list = nullptr;
  std::ptrdiff_t shift = 0;

  [[nodiscard]] std::ptrdiff_t begin() const { return -shift; }
  [[nodiscard]] std::ptrdiff_t end() const { return static_cast<std::ptrdiff_t>(list->size()) - shift; }
  [[nodiscard]] std::size_t index(std::ptrdiff_t position) const {
    return static_cast<std::size_t>(position + shift);
  }
  const std::string& operator[](std::ptrdiff_t position) const { return (*list)[index(position)]; }
};

// Finds the shift under which most of a few sampled elements match. Any shift is sound, but a good one leaves
// fewer symbols.
std::optional<ListVersion> align(const ListVersion& first, const model::List& list) {
  constexpr std::ptrdiff_t samples = 5;
  for (std::ptrdiff_t step = 0; step <= 2 * shift_max; ++step) {
    const ListVersion version{&list, step % 2 == 0 ? step / 2 : -(step + 1) / 2};
    std::ptrdiff_t misses = 0;
    for (std::ptrdiff_t sample = 1; sample <= samples && 2 * misses < samples; ++sample) {
      const auto position = first.end() * sample / (samples + 1);
      const bool same =
          position >= version.begin() && position < version.end() && version[position] == first[position];
      misses += same ? 0 : 1;
    }
    if (2 * misses < samples) return version;
  }
  return std::nullopt;
}

// Adds the positions in a range at which two versions differ. False when there are too many.
bool add_differences(const ListVersion& left, const ListVersion& right, std::ptrdiff_t begin,
                     std::ptrdiff_t end, std::vector<std::ptrdiff_t>& positions) {
  for (auto position = begin;; ++position) {
    position += static_cast<std::ptrdiff_t>(left.list->common_length(
        left.index(position), *right.list, right.index(position), static_cast<std::size_t>(end - position)));
    if (position == end) return true;
    if (std::ranges::find(positions, position) == positions.end()) positions.push_back(position);
    if (positions.size() > symbols_at_once_max) return false;
  }
}

}  // namespace

bool SymbolicElements::factor(std::span<const checker::ValueId> values, checker::Factored& result) {
  std::vector<ListVersion> versions;
  for (const auto value : values) {
    const auto* list = list_in(key_states_[value]);
    if (list == nullptr || list->size() < list_length_min) return false;
    const auto version = versions.empty() ? ListVersion{list} : align(versions[0], *list);
    if (!version) return false;
    versions.push_back(*version);
  }
  const auto begin = std::ranges::max(versions, {}, &ListVersion::begin).begin();
  const auto end = std::ranges::min(versions, {}, &ListVersion::end).end();
  std::vector<std::ptrdiff_t> positions;
  for (const auto& version : std::span(versions).subspan(1)) {
    if (begin >= end || !add_differences(versions[0], version, begin, end, positions)) return false;
  }
  if (positions.empty()) return false;

  if (!any()) {
    std::random_device random;
    for (int word = 0; word < 4; ++word) marker_ += std::to_string(random()) + '-';
  }
  for (std::size_t i = 0; i < positions.size(); ++i) result.cells.push_back(cells_.fresh());
  for (std::size_t i = 0; i < versions.size(); ++i) {
    auto key_state = key_states_[values[i]];
    for (std::size_t symbol = 0; symbol < positions.size(); ++symbol) {
      result.parts.push_back(key_states_.intern({.value = model::String(versions[i][positions[symbol]])}));
      std::get<model::List>(key_state.value.value())
          .replace(versions[i].index(positions[symbol]), marker_ + std::to_string(result.cells[symbol]));
    }
    result.wholes.push_back(key_states_.intern(std::move(key_state)));
  }
  return true;
}

std::string SymbolicElements::element_behind(std::string element, checker::Cells& state) const {
  while (is_token(element)) {
    const auto cell = static_cast<checker::Cell>(std::stoul(element.substr(marker_.size())));
    element = std::get<model::String>(key_states_[state.read(cell)].value.value()).bytes();
  }
  return element;
}

std::optional<model::KeyState> SymbolicElements::fill(const model::KeyState& key_state,
                                                      checker::Cells& state) const {
  const auto* list = list_in(key_state);
  if (list == nullptr) return std::nullopt;
  std::optional<model::KeyState> filled;
  std::size_t position = 0;
  for (const auto& element : list->items()) {
    if (is_token(element)) {
      if (!filled) filled = key_state;
      std::get<model::List>(filled->value.value()).replace(position, element_behind(element, state));
    }
    ++position;
  }
  return filled;
}

bool SymbolicElements::adopt(const Reply& reply, Reply& observed, checker::Cells& state) const {
  bool adopted = false;
  matches(reply, observed, state, adopted);
  return adopted;
}

bool SymbolicElements::matches(const Reply& reply, Reply& observed, checker::Cells& state,
                               bool& adopted) const {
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
