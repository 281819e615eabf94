#include <algorithm>
#include <cmath>
#include <tuple>

#include "model/commands/common.h"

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
  for (Options options(args, 2); !options.done();) {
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
  if (const auto members = context.keys.find<Set>(name); members.exists) return members->in_order().items();
  const auto members = context.keys.find<SortedSet>(name);
  if (!members.exists) return std::nullopt;
  std::vector<String> names;
  for (Scored& member : members->in_order().items()) names.push_back(std::move(member.name));
  return names;
}

// SORT reads a weight as it does a score, rather than with strtod.
constexpr Corner sort_parses_scores{release::redis_8_8 | release::valkey_9_1};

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
};

// Runs of elements whose order among themselves is free.
using Ties = std::vector<std::vector<String>>;

// ALPHA without STORE follows the server's locale, and locales agree only on digits and lower-case letters.
bool depends_on_locale(const Context& context, const std::vector<Weighed>& weighed,
                       const SortOptions& given) {
  if (!given.alphabetic || given.destination) return false;
  if (context.situation.reply_is_used && context.observed == nullptr && context.script_reply == nullptr)
    return false;
  return std::ranges::any_of(weighed, [](const Weighed& one) {
    return one.text && one.text->find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz") != String::npos;
  });
}

// None if a weight is not a number.
std::optional<Ties> sort_elements(Context& context, const std::vector<String>& elements,
                                  const SortOptions& given) {
  std::vector<Weighed> weighed;
  for (const String& element : elements) {
    auto weight = given.by ? look_up_pattern(context, *given.by, element) : element;
    const auto number = weight && !given.alphabetic ? parse_sort_weight(context, *weight) : 0;
    if (!number) return std::nullopt;
    if (given.by && given.alphabetic && weight) context.memory.hold(weight->size());
    // Equal numbers are ordered by the elements, but equal texts are not.
    weighed.push_back({*number, given.alphabetic ? std::move(weight) : element, element});
  }
  const auto weight_of = [](const Weighed& one) { return std::tie(one.number, one.text); };
  std::ranges::stable_sort(weighed, {}, weight_of);
  if (given.descending) std::ranges::reverse(weighed);
  const bool all_tie = depends_on_locale(context, weighed, given);
  Ties ties;
  for (std::size_t i = 0; i < weighed.size(); ++i) {
    if (i == 0 || (!all_tie && weight_of(weighed[i - 1]) != weight_of(weighed[i]))) ties.emplace_back();
    ties.back().push_back(weighed[i].element);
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

// Which of the tied elements comes next, when `written` elements of the reply stand before it. `usual` is the
// one that does if nothing says otherwise.
std::size_t next_of_tie(Context& context, const std::vector<String>& tied, std::size_t usual,
                        const SortOptions& given, std::size_t written) {
  if (std::ranges::all_of(tied, [&](const String& element) { return element == tied[0]; })) return usual;
  const bool in_script = context.caller == Caller::script;
  if (given.destination || in_script) {
    if (context.affords(static_cast<double>(tied.size()))) {
      return (usual + context.choices.pick(tied.size())) % tied.size();
    }
    context.choices.note_sampled("SORT may give many elements in any order");
    return usual;
  }
  const auto* seen = context.observed != nullptr ? context.observed->as<Array>() : nullptr;
  for (std::size_t i = 0; seen != nullptr && i < tied.size(); ++i) {
    const Array row = context.memory.briefly([&] { return sort_row(context, tied[i], given); });
    if (written + row.size() > seen->size()) break;
    if (std::ranges::equal(row, std::span(*seen).subspan(written, row.size()), equivalent)) return i;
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

template <bool MayStore>
Reply sort_key(Context& context, Args args) {
  auto given = parse_sort_options(args, MayStore);
  if (!given) return errors::syntax;
  auto elements = sortable_elements(context, args[1]);
  if (!elements) return errors::wrong_type;
  const bool is_set = context.keys.find<Set>(args[1]).exists;
  if (given->unsorted && is_set && (given->destination || context.caller == Caller::script)) {
    // What is stored or scripted must not depend on the order of a set.
    given->unsorted = false;
    given->alphabetic = true;
    given->by.reset();
  }

  std::optional<Ties> ties = Ties{};
  if (!given->unsorted) {
    ties = sort_elements(context, *elements, *given);
  } else if (is_set) {
    ties->push_back(*elements);
  } else {
    if (given->descending) std::ranges::reverse(*elements);
    for (const String& element : *elements) ties->push_back({element});
  }
  if (!ties) return ErrorText{"ERR an element or its weight is not a number"};
  Array rows = sorted_rows(context, std::move(*ties), *given);
  if (!given->destination) return rows;
  List stored;
  for (const Reply& value : rows) stored.push_back(value.is<Bulk>() ? std::get<Bulk>(value).bytes : "");
  return store_and_count(context, *given->destination, stored, stored.size());
}

}  // namespace

Definitions sort_commands() { return {{"SORT", sort_key<true>}, {"SORT_RO", sort_key<false>}}; }

}  // namespace redlin::model
