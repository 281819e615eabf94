// The free choices in SORT's order: elements of equal weight, and texts on which locales disagree.
#include <algorithm>

#include "model/context.h"
#include "protocol/collation.h"

namespace redlin::model {
namespace {

constexpr const char* many_locale_orders = "SORT ALPHA may give many orders, by the server's locale";

bool locale_may_swap(const SortElement& one, const SortElement& other) {
  return one.text && other.text && !locales_agree(*one.text, *other.text);
}

// The part of an order that LIMIT shows, built one element at a time. Each pair that all locales agree on
// keeps the order that it has in `sorted`, whether LIMIT shows it or not.
class LocaleOrder {
 public:
  LocaleOrder(const std::vector<SortElement>& sorted, std::size_t skipped)
      : sorted_(&sorted), places_(sorted.size()), skipped_(skipped) {}

  [[nodiscard]] bool is_unplaced(std::size_t index) const {
    return places_[index] == Place::open || places_[index] == Place::later;
  }

  // The order with this unplaced element shown next, or none if it cannot be.
  [[nodiscard]] std::optional<LocaleOrder> then(std::size_t next) const {
    LocaleOrder order = *this;
    order.places_[next] = Place::shown;
    for (std::size_t other = 0; other < places_.size(); ++other) {
      const SortElement& one = (*sorted_)[other];
      if (!is_unplaced(other) || one.text == (*sorted_)[next].text || locale_may_swap(one, (*sorted_)[next]))
        continue;
      if (other < next && places_[other] == Place::later) return std::nullopt;
      order.places_[other] = other < next ? Place::skipped : Place::later;
    }
    const auto count = [&](Place place) {
      return static_cast<std::size_t>(std::ranges::count(order.places_, place));
    };
    const bool fits =
        count(Place::skipped) <= skipped_ && count(Place::skipped) + count(Place::open) >= skipped_;
    return fits ? std::optional(std::move(order)) : std::nullopt;
  }

 private:
  enum class Place : std::uint8_t { open, skipped, shown, later };

  const std::vector<SortElement>* sorted_;
  std::vector<Place> places_;
  std::size_t skipped_;
};

struct SortRows {
  Context& context;
  const Reply* observed;
  bool tries_every_order;  // There is no reply to follow, and the order matters.
  const std::vector<SortElement>& sorted;
  const SortOutput& output;

  // Whether the recorded reply has this element's row after `rows`.
  [[nodiscard]] bool is_observed_next(const std::string& element, const Array& rows) const {
    const auto* seen = observed->as<Array>();
    const Array row = context.memory.briefly([&] { return output.row_of(element); });
    return seen != nullptr && rows.size() + row.size() <= seen->size() &&
           std::ranges::equal(row, std::span(*seen).subspan(rows.size(), row.size()), equivalent);
  }

  // Which of the tied elements follows `rows`. `usual` is the one that does if nothing says otherwise.
  [[nodiscard]] std::size_t next_of_tie(const std::vector<std::string>& tied, std::size_t usual,
                                        const Array& rows) const {
    if (std::ranges::all_of(tied, [&](const std::string& element) { return element == tied[0]; }))
      return usual;
    if (output.is_stored || tries_every_order) {
      if (context.affords(static_cast<double>(tied.size())))
        return (usual + context.choices.pick(tied.size())) % tied.size();
      context.choices.note_sampled("SORT may give many elements in any order");
      return usual;
    }
    for (std::size_t i = 0; observed != nullptr && i < tied.size(); ++i) {
      if (is_observed_next(tied[i], rows)) return i;
    }
    return usual;
  }

  [[nodiscard]] Array by_bytes() const {
    std::size_t to_skip = output.skipped;
    std::size_t to_take = output.count;
    Array rows;
    for (auto next = sorted.begin(); next != sorted.end();) {
      std::vector<std::string> tied;
      for (const auto first = next; next != sorted.end() && next->weight() == first->weight(); ++next)
        tied.push_back(next->element);
      const std::size_t skipped = std::min(to_skip, tied.size());
      to_skip -= skipped;
      for (; tied.size() > skipped && to_take > 0; --to_take) {
        const auto shown = tied.begin() + static_cast<std::ptrdiff_t>(next_of_tie(tied, skipped, rows));
        for (Reply& value : output.row_of(*shown)) rows.push_back(std::move(value));
        tied.erase(shown);
      }
    }
    return rows;
  }

  // In an order that some locale may give. None if no locale gives the recorded one.
  [[nodiscard]] std::optional<Array> search_locales() const {
    const auto skipped = std::min(output.skipped, sorted.size());
    LocaleOrder order(sorted, skipped);
    Array rows;
    for (auto left = std::min(output.count, sorted.size() - skipped); left > 0; --left) {
      std::vector<std::pair<const std::string*, LocaleOrder>> ways;
      for (std::size_t i = 0; i < sorted.size(); ++i) {
        const std::string& element = sorted[i].element;
        if (!order.is_unplaced(i) || (!ways.empty() && *ways.back().first == element)) continue;
        if (observed != nullptr && !is_observed_next(element, rows)) continue;
        if (auto next = order.then(i)) ways.emplace_back(&element, std::move(*next));
      }
      if (ways.empty()) return std::nullopt;
      const bool tries_all = context.affords(static_cast<double>(ways.size()));
      if (!tries_all) context.choices.note_sampled(many_locale_orders);
      if (!tries_all && observed == nullptr) return std::nullopt;
      auto& [element, next] = ways[tries_all ? context.choices.pick(ways.size()) : 0];
      for (Reply& value : output.row_of(*element)) rows.push_back(std::move(value));
      order = std::move(next);
    }
    return rows;
  }

  // First tries the order of the bytes, which is the usual one and needs no search.
  [[nodiscard]] Array by_locale() const {
    // The search is quadratic with a reply to follow, which takes 2 s for 3,000 elements, and cubic without.
    const std::size_t elements_max = observed != nullptr ? 5000 : 200;
    if (observed != nullptr && equivalent(context.memory.briefly([&] { return by_bytes(); }), *observed))
      return by_bytes();
    if (sorted.size() > elements_max) {
      context.choices.note_sampled(many_locale_orders);
      return by_bytes();
    }
    auto rows = search_locales();
    return rows ? std::move(*rows) : by_bytes();
  }
};

}  // namespace

Array Nondeterminism::sort_order(const std::vector<SortElement>& sorted, const SortOutput& output) {
  const SortRows rows{context_, observed_, observed_ == nullptr && order_matters(), sorted, output};
  // If no two neighbours can swap, no other two can.
  const bool locale_matters = output.by_locale &&
                              (observed_ != nullptr || (order_matters() && !context_.choices.is_random())) &&
                              std::ranges::adjacent_find(sorted, locale_may_swap) != sorted.end();
  return locale_matters ? rows.by_locale() : rows.by_bytes();
}

}  // namespace redlin::model
