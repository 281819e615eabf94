#include <algorithm>
#include <cmath>
#include <tuple>

#include "model/commands/common.h"
#include "protocol/collation.h"

namespace redlin::model {
namespace {

struct SortOptions {
  bool descending = false;
  bool alphabetic = false;
  bool unsorted = false;  // BY a pattern without a star.
  std::int64_t offset = 0;
  std::int64_t limit = -1;
  std::optional<std::string_view> by;
  std::vector<std::string_view> gets;
  std::optional<std::string_view> destination;
};

std::optional<SortOptions> parse_sort_options(Args args, bool may_store) {
  SortOptions given;
  for (OptionReader options(args, 2); !options.done();) {
    if (options.take("ASC")) {
      given.descending = false;
    } else if (options.take("DESC")) {
      given.descending = true;
    } else if (options.take("ALPHA")) {
      given.alphabetic = true;
    } else if (options.take("LIMIT", 2)) {
      const auto offset = parse_integer(options.next());
      const auto limit = parse_integer(options.next());
      if (!offset || !limit) return std::nullopt;
      given.offset = *offset;
      given.limit = *limit;
    } else if (may_store && options.take("STORE", 1)) {
      given.destination = options.next();
    } else if (options.take("BY", 1)) {
      given.by = options.next();
      given.unsorted |= given.by->find('*') == std::string_view::npos;
    } else if (options.take("GET", 1)) {
      given.gets.push_back(options.next());
    } else {
      return std::nullopt;
    }
  }
  return given;
}

// What a pattern such as weight_* or object_*->field names for an element.
std::optional<String> look_up_pattern(Context& context, std::string_view pattern, const String& element) {
  if (pattern == "#") return element;
  const auto star = pattern.find('*');
  if (star == std::string_view::npos) return std::nullopt;
  auto arrow = pattern.find("->", star);
  if (arrow == std::string_view::npos || arrow + 2 == pattern.size()) arrow = pattern.size();
  const String name = String(pattern.substr(0, arrow)).replace(star, 1, element);
  if (arrow == pattern.size()) {
    const auto string = context.keys.find<String>(name);
    return string.exists ? std::optional(*string) : std::nullopt;
  }
  const Field* field = context.keys.find<Hash>(name)->find(pattern.substr(arrow + 2));
  return field != nullptr ? std::optional(field->value) : std::nullopt;
}

std::optional<std::vector<String>> sortable_elements(Context& context, std::string_view name) {
  if (const auto list = context.keys.find<List>(name); !list.wrong_type) return list->items();
  if (const auto members = context.keys.find<MemberSet>(name); members.exists)
    return members->in_order().items();
  const auto members = context.keys.find<SortedSet>(name);
  if (!members.exists) return std::nullopt;
  std::vector<String> names;
  for (Scored& member : members->in_order().items()) names.push_back(std::move(member.name));
  return names;
}

// SORT reads a weight as it does a score, rather than with strtod.
constexpr VersionQuirk sort_parses_scores{release::redis_8_8 | release::valkey_9_1};

std::optional<double> parse_sort_weight(Context& context, std::string_view text) {
  if (const auto score = parse_score(context, text)) {
    return std::fpclassify(*score) != FP_SUBNORMAL || context.holds(sort_parses_scores) ? score
                                                                                        : std::nullopt;
  }
  // strtod stops at a zero byte, skips leading blanks, and takes an empty text for 0.
  const std::string_view terminated = text.substr(0, text.find('\0'));
  const std::size_t blanks = std::min(terminated.find_first_not_of(" \t\n\v\f\r"), terminated.size());
  const auto loose = terminated.empty() ? 0 : parse_score(context, terminated.substr(blanks));
  if (!loose || !context.holds(sort_parses_scores)) return loose;
  // Valkey still stops at a zero byte.
  return blanks == 0 && !terminated.empty() && context.choices.pick(2) == 0 ? loose : std::nullopt;
}

struct Weighed {
  double number = 0;
  std::optional<String> text;
  String element;

  [[nodiscard]] auto weight() const { return std::tie(number, text); }
};

// None if a weight is not a number.
std::optional<std::vector<Weighed>> sort_elements(Context& context, const std::vector<String>& elements,
                                                  const SortOptions& given) {
  std::vector<Weighed> weighed;
  for (const String& element : elements) {
    auto weight = given.by ? look_up_pattern(context, *given.by, element) : element;
    const auto number = weight && !given.alphabetic ? parse_sort_weight(context, *weight) : 0;
    if (!number) return std::nullopt;
    if (given.by && given.alphabetic && weight) context.memory.hold(weight->size());
    // Without STORE, texts are compared with strcoll, which stops at a zero byte.
    if (given.alphabetic && !given.destination && weight)
      weight->resize(std::min(weight->find('\0'), weight->size()));
    // Equal numbers are ordered by the elements, but equal texts are not.
    weighed.push_back({*number, given.alphabetic ? std::move(weight) : element, element});
  }
  std::ranges::stable_sort(weighed, {}, &Weighed::weight);
  if (given.descending) std::ranges::reverse(weighed);
  return weighed;
}

// Runs of elements whose order among themselves is free.
using Ties = std::vector<std::vector<String>>;

Ties ties_of(const std::vector<Weighed>& sorted) {
  Ties ties;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i == 0 || sorted[i - 1].weight() != sorted[i].weight()) ties.emplace_back();
    ties.back().push_back(sorted[i].element);
  }
  return ties;
}

Array sort_row(Context& context, const String& element, const SortOptions& given) {
  if (given.gets.empty()) return {bulk(element)};
  Array row;
  for (const std::string_view pattern : given.gets) {
    const auto value = look_up_pattern(context, pattern, element);
    row.push_back(context.memory.held(value ? bulk(*value) : null_string));
  }
  return row;
}

// Whether the observed reply has this element's row after its first `written` values.
bool is_observed_next(Context& context, const String& element, const SortOptions& given,
                      std::size_t written) {
  const auto* seen = context.observed->as<Array>();
  const Array row = context.memory.briefly([&] { return sort_row(context, element, given); });
  return seen != nullptr && written + row.size() <= seen->size() &&
         std::ranges::equal(row, std::span(*seen).subspan(written, row.size()), equivalent);
}

// Which of the tied elements comes next, when `written` elements of the reply stand before it. `usual` is the
// one that does if nothing says otherwise.
std::size_t next_of_tie(Context& context, const std::vector<String>& tied, std::size_t usual,
                        const SortOptions& given, std::size_t written) {
  if (std::ranges::all_of(tied, [&](const String& element) { return element == tied[0]; })) return usual;
  if (given.destination || (context.observed == nullptr && order_matters(context))) {
    if (context.affords(static_cast<double>(tied.size()))) {
      return (usual + context.choices.pick(tied.size())) % tied.size();
    }
    context.choices.note_sampled("SORT may give many elements in any order");
    return usual;
  }
  for (std::size_t i = 0; context.observed != nullptr && i < tied.size(); ++i) {
    if (is_observed_next(context, tied[i], given, written)) return i;
  }
  return usual;
}

Array sorted_rows(Context& context, Ties ties, const SortOptions& given) {
  auto to_skip = static_cast<std::size_t>(std::max<std::int64_t>(given.offset, 0));
  auto to_take = static_cast<std::size_t>(given.limit);
  Array rows;
  for (std::vector<String>& tied : ties) {
    const std::size_t skipped = std::min(to_skip, tied.size());
    to_skip -= skipped;
    for (; tied.size() > skipped && to_take > 0; --to_take) {
      const auto next =
          tied.begin() + static_cast<std::ptrdiff_t>(next_of_tie(context, tied, skipped, given, rows.size()));
      for (Reply& value : sort_row(context, *next, given)) rows.push_back(std::move(value));
      tied.erase(next);
    }
  }
  return rows;
}

constexpr const char* many_locale_orders = "SORT ALPHA may give many orders, by the server's locale";

bool locale_may_swap(const Weighed& one, const Weighed& other) {
  return one.text && other.text && !locales_agree(*one.text, *other.text);
}

// ALPHA without STORE follows the server's locale. If no two neighbours can swap, no other two can.
bool depends_on_locale(const Context& context, const std::vector<Weighed>& sorted, const SortOptions& given) {
  if (!given.alphabetic || given.destination || context.environment.settings->collates_by_bytes == true)
    return false;
  if (context.observed == nullptr && (context.choices.is_random() || !order_matters(context))) return false;
  return std::ranges::adjacent_find(sorted, locale_may_swap) != sorted.end();
}

// The part of an order that LIMIT shows, built one element at a time. Each pair that all locales agree on
// keeps the order that it has in `sorted`, whether LIMIT shows it or not.
class LocaleOrder {
 public:
  LocaleOrder(const std::vector<Weighed>& sorted, std::size_t skipped)
      : sorted_(&sorted), places_(sorted.size()), skipped_(skipped) {}

  [[nodiscard]] bool is_unplaced(std::size_t index) const {
    return places_[index] == Place::open || places_[index] == Place::later;
  }

  // The order with this unplaced element shown next, or none if it cannot be.
  [[nodiscard]] std::optional<LocaleOrder> then(std::size_t next) const {
    LocaleOrder order = *this;
    order.places_[next] = Place::shown;
    for (std::size_t other = 0; other < places_.size(); ++other) {
      const Weighed& one = (*sorted_)[other];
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

  const std::vector<Weighed>* sorted_;
  std::vector<Place> places_;
  std::size_t skipped_;
};

// The rows in an order that some locale may give, following the observed reply. None if no locale gives that.
std::optional<Array> rows_in_any_locale(Context& context, const std::vector<Weighed>& sorted,
                                        const SortOptions& given) {
  const auto skipped =
      std::min(static_cast<std::size_t>(std::max<std::int64_t>(given.offset, 0)), sorted.size());
  LocaleOrder order(sorted, skipped);
  Array rows;
  for (auto left = std::min(static_cast<std::size_t>(given.limit), sorted.size() - skipped); left > 0;
       --left) {
    std::vector<std::pair<const String*, LocaleOrder>> ways;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const String& element = sorted[i].element;
      if (!order.is_unplaced(i) || (!ways.empty() && *ways.back().first == element)) continue;
      if (context.observed != nullptr && !is_observed_next(context, element, given, rows.size())) continue;
      if (auto next = order.then(i)) ways.emplace_back(&element, std::move(*next));
    }
    if (ways.empty()) return std::nullopt;
    const bool tries_all = context.affords(static_cast<double>(ways.size()));
    if (!tries_all) context.choices.note_sampled(many_locale_orders);
    if (!tries_all && context.observed == nullptr) return std::nullopt;
    auto& [element, next] = ways[tries_all ? context.choices.pick(ways.size()) : 0];
    for (Reply& value : sort_row(context, *element, given)) rows.push_back(std::move(value));
    order = std::move(next);
  }
  return rows;
}

// The same, but first tries the order of the bytes, which is the usual one and takes no quadratic search.
Array rows_by_locale(Context& context, const std::vector<Weighed>& sorted, const SortOptions& given) {
  // The search is quadratic with a reply to follow, which takes 2 s for 3,000 elements, and cubic without.
  const std::size_t elements_max = context.observed != nullptr ? 5000 : 200;
  const auto by_bytes = [&] { return sorted_rows(context, ties_of(sorted), given); };
  if (context.observed != nullptr && equivalent(context.memory.briefly(by_bytes), *context.observed))
    return by_bytes();
  if (sorted.size() > elements_max) {
    context.choices.note_sampled(many_locale_orders);
    return by_bytes();
  }
  auto rows = rows_in_any_locale(context, sorted, given);
  return rows ? std::move(*rows) : by_bytes();
}

template <bool MayStore>
Reply sort_key(Context& context, Args args) {
  auto given = parse_sort_options(args, MayStore);
  if (!given) return errors::syntax;
  auto elements = sortable_elements(context, args[1]);
  if (!elements) return errors::wrong_type;
  const bool is_set = context.keys.find<MemberSet>(args[1]).exists;
  if (given->unsorted && is_set && (given->destination || context.caller == Caller::script)) {
    // What is stored or scripted must not depend on the order of a set.
    given->unsorted = false;
    given->alphabetic = true;
    given->by.reset();
  }

  Ties ties;
  if (!given->unsorted) {
    const auto sorted = sort_elements(context, *elements, *given);
    if (!sorted) return ErrorText{"ERR an element or its weight is not a number"};
    if (depends_on_locale(context, *sorted, *given)) return rows_by_locale(context, *sorted, *given);
    ties = ties_of(*sorted);
  } else if (is_set) {
    ties.push_back(*elements);
  } else {
    if (given->descending) std::ranges::reverse(*elements);
    for (const String& element : *elements) ties.push_back({element});
  }
  Array rows = sorted_rows(context, std::move(ties), *given);
  if (!given->destination) return rows;
  List stored;
  for (const Reply& value : rows) stored.push_back(value.is<Bulk>() ? std::get<Bulk>(value).bytes : "");
  return store_and_count(context, *given->destination, stored, stored.size());
}

}  // namespace

Definitions sort_commands() { return {{"SORT", sort_key<true>}, {"SORT_RO", sort_key<false>}}; }

}  // namespace redlin::model
