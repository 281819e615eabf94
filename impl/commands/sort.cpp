// SORT and SORT_RO. BY and GET patterns reach keys that the command does not name, so they need every lock.
#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/store/dictionary.h"
#include "impl/store/list.h"
#include "impl/store/sorted_set.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

struct SortArguments {
  bool descending = false;
  bool as_text = false;
  bool unsorted = false;    // A BY pattern has no star.
  IndexRange limit{0, -1};  // An offset and a count.
  std::optional<std::string_view> by;
  std::optional<std::string_view> destination;
  std::vector<std::string_view> gets;
};

struct SortItem {
  std::string_view element;
  std::optional<std::string_view> weight;
  double number = 0;
};

std::optional<SortArguments> sort_options(const HandlerCall& call) {
  SortArguments options;
  for (std::size_t i = 2; i < call.args.size(); ++i) {
    const std::size_t following = call.args.size() - 1 - i;
    if (call.is(i, "ASC") || call.is(i, "DESC")) {
      options.descending = call.is(i, "DESC");
    } else if (call.is(i, "ALPHA")) {
      options.as_text = true;
    } else if (following >= 2 && call.is(i, "LIMIT")) {
      const auto limit = index_range(call, i + 1);
      if (!limit) return std::nullopt;
      options.limit = *limit;
      i += 2;
    } else if (following >= 1 && call.spec.has(CommandSpec::writes) && call.is(i, "STORE")) {
      options.destination = call.args[++i];
    } else if (following >= 1 && call.is(i, "BY")) {
      options.by = call.args[++i];
      if (options.by->find('*') == std::string_view::npos) options.unsorted = true;
    } else if (following >= 1 && call.is(i, "GET")) {
      options.gets.push_back(call.args[++i]);
    } else {
      return call.fail(errors::syntax);
    }
  }
  if (options.gets.empty()) options.gets.emplace_back("#");
  return options;
}

// "#" is the element itself, "weight_*" a string and "object_*->field" a field of a hash.
std::optional<std::string_view> follow_pattern(LockedKeys& keys, std::string_view pattern,
                                               std::string_view element) {
  if (pattern == "#") return element;
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return std::nullopt;
  const std::string_view tail = pattern.substr(star + 1);
  const std::size_t arrow = tail.find("->");
  const bool names_field = arrow != std::string_view::npos && arrow + 2 < tail.size();
  std::string name(pattern.substr(0, star));
  name.append(element).append(names_field ? tail.substr(0, arrow) : tail);
  const KeyHandle key = keys.open(name);
  if (!key.exists() || key.holds_other_than(names_field ? Kind::hash : Kind::string)) return std::nullopt;
  if (!names_field) return key.string();
  const Entry* field = key.as<FieldTable>()->find(tail.substr(arrow + 2));
  return field != nullptr ? std::optional(field->string()) : std::nullopt;
}

// False if a weight is not a number.
bool weigh_items(LockedKeys& keys, const SortArguments& options, std::vector<SortItem>& items) {
  for (SortItem& item : items) {
    item.weight = follow_pattern(keys, options.by.value_or("#"), item.element);
    if (options.as_text || !item.weight) continue;
    const auto number = parse_double(*item.weight);
    if (!number) return false;
    item.number = *number;
  }
  return true;
}

// Puts the first `count` items in order.
void order_items(const SortArguments& options, std::vector<SortItem>& items, std::size_t count) {
  const auto ascending = [&](const SortItem& left, const SortItem& right) {
    if (options.as_text) return left.weight < right.weight;
    return left.number != right.number ? left.number < right.number : left.element < right.element;
  };
  const auto before = [&](const SortItem& left, const SortItem& right) {
    return options.descending ? ascending(right, left) : ascending(left, right);
  };
  // Equal weights of text have no tie-break, so their elements keep their order.
  if (options.as_text && options.by) return std::stable_sort(items.begin(), items.end(), before);
  const auto end = items.begin() + static_cast<std::ptrdiff_t>(count);
  std::nth_element(items.begin(), end, items.end(), before);
  std::sort(items.begin(), end, before);
}

// Of a list or a sorted set, touching nothing outside the window.
std::vector<SortItem> items_in_own_order(const KeyHandle& key, Ranks window, bool reverse) {
  std::vector<SortItem> items;
  if (key.holds_other_than(Kind::list)) {
    key.as<RankedSet>()->walk(reverse ? window.mirrored(key.element_count()) : window, reverse,
                              [&](const Entry& member) { items.push_back({member.key()}); });
    return items;
  }
  for (std::size_t i = window.begin; i < window.end; ++i)
    items.push_back({key.as<RingList>()->at(reverse ? ListEnd::right : ListEnd::left, i)});
  return items;
}

// GET patterns multiply what is stored, so it has the limits of a reply. They are checked before any copying.
void store_items(const HandlerCall& call, const SortArguments& options, std::span<const SortItem> items) {
  constexpr std::string_view too_large =
      "ERR the result would be larger than 1 GiB, or have too many elements";
  if (options.gets.size() > 1 && items.size() * options.gets.size() > resp_elements_max)
    return call.out.error(too_large);
  std::vector<std::string_view> values;
  std::size_t bytes = 0;
  for (const SortItem& item : items) {
    for (const std::string_view pattern : options.gets)
      bytes += values.emplace_back(follow_pattern(call.keys, pattern, item.element).value_or("")).size();
  }
  if (bytes > resp_message_bytes_max) return call.out.error(too_large);
  auto stored = std::make_unique<RingList>();
  for (const std::string_view value : values) stored->push(ListEnd::right, value);
  call.keys.open(*options.destination).store(std::move(stored));
  call.out.count(values.size());
}

void deliver_items(const HandlerCall& call, const SortArguments& options, std::span<const SortItem> items) {
  if (options.destination) return store_items(call, options, items);
  call.out.array(items.size() * options.gets.size());
  for (const SortItem& item : items) {
    for (const std::string_view pattern : options.gets) {
      const auto value = follow_pattern(call.keys, pattern, item.element);
      value ? call.out.bulk(*value) : call.out.null();
    }
  }
}

void sort_collection(const HandlerCall& call) {
  auto options = sort_options(call);
  if (!options) return;
  const KeyHandle key = call.keys.open(call.args[1]);
  const Kind kind = key.exists() ? key.entry().kind() : Kind::list;
  if (kind != Kind::list && kind != Kind::set && kind != Kind::sorted_set)
    return call.out.error(errors::wrong_type);
  // A set has no order of its own, and Redis gives it one wherever the result could be replicated.
  if (options->unsorted && kind == Kind::set && (options->destination || call.in_script)) {
    options->unsorted = false;
    options->as_text = true;
    options->by.reset();
  }
  const std::size_t size = key.element_count();
  const std::size_t skipped = std::min<std::size_t>(std::max<std::int64_t>(options->limit.first, 0), size);
  const Ranks window{skipped,
                     skipped + std::min(static_cast<std::size_t>(options->limit.last), size - skipped)};
  if (options->unsorted && kind != Kind::set) {
    return deliver_items(call, *options, items_in_own_order(key, window, options->descending));
  }
  std::vector<SortItem> items;
  if (const auto* elements = key.as<Collection>()) {
    items.reserve(size);
    elements->for_each(
        [&](std::string_view element, std::string_view /*value*/) { items.push_back({element}); });
  }
  if (!options->unsorted) {
    if (!weigh_items(call.keys, *options, items)) {
      return call.out.error("ERR One or more scores can't be converted into double");
    }
    order_items(*options, items, window.end);
  }
  deliver_items(call, *options, std::span(items).subspan(window.begin, window.size()));
}

}  // namespace

Bindings sort_commands() { return {{"SORT", sort_collection}, {"SORT_RO", sort_collection}}; }

}  // namespace redlin::impl
