#include <algorithm>
#include <cmath>

#include "model/commands/fields.h"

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
std::optional<std::string> look_up_pattern(Context& context, std::string_view pattern,
                                           const std::string& element) {
  if (pattern == "#") return element;
  const auto star = pattern.find('*');
  if (star == std::string_view::npos) return std::nullopt;
  auto arrow = pattern.find("->", star);
  if (arrow == std::string_view::npos || arrow + 2 == pattern.size()) arrow = pattern.size();
  const std::string name = std::string(pattern.substr(0, arrow)).replace(star, 1, element);
  if (arrow == pattern.size()) {
    const auto string = context.keys.find<String>(name);
    return string.exists ? std::optional(string->bytes()) : std::nullopt;
  }
  const Field* field = look_up_field(context, name, pattern.substr(arrow + 2));
  return field != nullptr ? std::optional(field->value) : std::nullopt;
}

std::optional<std::vector<std::string>> sortable_elements(Context& context, std::string_view name) {
  using Elements = std::optional<std::vector<std::string>>;
  const auto& value = context.keys.key_state(name).value;
  if (!value) return std::vector<std::string>();
  return match(
      *value, [](const String&) { return Elements(); }, [](const Hash&) { return Elements(); },
      [](const Stream&) { return Elements(); }, [](const List& list) { return Elements(list.items()); },
      [](const MemberSet& members) { return Elements(members.in_order().items()); },
      [](const SortedSet& members) {
        std::vector<std::string> names;
        for (Scored& member : members.in_order().items()) names.push_back(std::move(member.name));
        return Elements(std::move(names));
      });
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

// None if a weight is not a number.
std::optional<std::vector<SortElement>> sort_elements(Context& context,
                                                      const std::vector<std::string>& elements,
                                                      const SortOptions& given) {
  std::vector<SortElement> weighed;
  for (const std::string& element : elements) {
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
  std::ranges::stable_sort(weighed, {}, &SortElement::weight);
  if (given.descending) std::ranges::reverse(weighed);
  return weighed;
}

// A list or a sorted set keeps its order. A set has none, so all its members tie.
std::vector<SortElement> unsorted_elements(std::vector<std::string> elements, bool is_set, bool descending) {
  if (descending && !is_set) std::ranges::reverse(elements);
  std::vector<SortElement> weighed;
  for (std::string& element : elements)
    weighed.push_back({is_set ? 0 : static_cast<double>(weighed.size()), std::nullopt, std::move(element)});
  return weighed;
}

Array sort_row(Context& context, const std::string& element, const SortOptions& given) {
  if (given.gets.empty()) return {bulk(element)};
  Array row;
  for (const std::string_view pattern : given.gets) {
    const auto value = look_up_pattern(context, pattern, element);
    row.push_back(context.memory.held(value ? bulk(*value) : null_string));
  }
  return row;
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

  const auto sorted = given->unsorted ? unsorted_elements(*elements, is_set, given->descending)
                                      : sort_elements(context, *elements, *given);
  if (!sorted) return ErrorText{"ERR an element or its weight is not a number"};
  Array rows = context.choose.sort_order(
      *sorted, {.skipped = static_cast<std::size_t>(std::max<std::int64_t>(given->offset, 0)),
                .count = static_cast<std::size_t>(given->limit),
                .is_stored = given->destination.has_value(),
                .by_locale = given->alphabetic && !given->destination &&
                             context.environment.settings->collates_by_bytes != true,
                .row_of = [&](const std::string& element) { return sort_row(context, element, *given); }});
  if (!given->destination) return rows;
  List stored;
  for (const Reply& value : rows) stored.push_back(value.is<Bulk>() ? std::get<Bulk>(value).bytes : "");
  return store_and_count(context, *given->destination, stored, stored.size());
}

}  // namespace

Definitions sort_commands() { return {{"SORT", sort_key<true>}, {"SORT_RO", sort_key<false>}}; }

}  // namespace redlin::model
