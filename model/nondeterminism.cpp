#include "model/nondeterminism.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <string>

#include "protocol/text.h"

namespace redlin::model {
namespace {

using Indexes = std::vector<std::size_t>;

void for_each_leaf(const Reply* reply, const std::function<void(const Reply&)>& visit) {
  if (reply == nullptr) return;
  const auto* array = reply->as<Array>();
  if (array == nullptr) return visit(*reply);
  for (const Reply& element : *array) for_each_leaf(&element, visit);
}

// Takes the members of the pool that `guide` names, in its order, and makes up the count with the first
// others.
Indexes draw_following(const Reply* guide, std::size_t width, const Pool& pool, const Draw& wanted) {
  Indexes drawn;
  std::set<std::size_t> taken;
  const auto take = [&](std::size_t index) {
    if (drawn.size() < wanted.count && (wanted.repeats || taken.insert(index).second)) drawn.push_back(index);
  };
  std::size_t position = 0;
  for_each_leaf(guide, [&](const Reply& leaf) {
    const auto* name = leaf.as<Bulk>();
    if (position++ % width != 0 || name == nullptr) return;
    if (const auto index = pool.index_of(name->bytes)) take(*index);
  });
  for (std::size_t index = 0; drawn.size() < wanted.count; ++index) take(index % pool.size);
  return drawn;
}

double count_ways(std::size_t size, const Draw& wanted, bool ordered) {
  double ways = 1;
  const std::size_t factors = ordered ? wanted.count : std::min(wanted.count, size - wanted.count);
  for (std::size_t i = 0; i < factors; ++i) {
    ways *= static_cast<double>(wanted.repeats ? size : size - i) / static_cast<double>(ordered ? 1 : i + 1);
  }
  return ways;
}

Indexes draw_in_order(Choices& choices, std::size_t size, const Draw& wanted) {
  Indexes drawn;
  std::map<std::size_t, std::size_t> swapped;  // A shuffle that stores only the places that it has changed.
  const auto at = [&](std::size_t place) { return swapped.try_emplace(place, place).first->second; };
  for (std::size_t i = 0; i < wanted.count; ++i) {
    const std::size_t place = wanted.repeats ? choices.pick(size) : i + choices.pick(size - i);
    drawn.push_back(at(place));
    if (!wanted.repeats) swapped[place] = at(i);
  }
  return drawn;
}

Indexes draw_subset(Choices& choices, std::size_t size, std::size_t count) {
  Indexes drawn;
  for (std::size_t next = 0; drawn.size() < count; ++next) {
    next += choices.pick(size - next - (count - drawn.size()) + 1);
    drawn.push_back(next);
  }
  return drawn;
}

const Context::Zeros& zeros_in(Context& context, const Reply* guide) {
  Context::Zeros& zeros = context.zeros;
  if (zeros.guide == guide) return zeros;
  zeros = {.guide = guide};
  std::string_view before;
  for_each_leaf(guide, [&](const Reply& leaf) {
    const std::string_view text = leaf.is<Bulk>() ? leaf.as<Bulk>()->bytes : std::string_view();
    if (text == "-0") zeros.before_negative.insert(before);
    if (text == "0") zeros.before_positive.push_back(before);
    before = text;
  });
  if (!zeros.before_negative.empty()) std::ranges::sort(zeros.before_positive);
  return zeros;
}

// Its sign is whichever the reply shows.
Reply zero_reply(Context& context, std::optional<std::string_view> member) {
  const bool in_script = context.caller == Caller::script;
  const auto& zeros = zeros_in(context, in_script ? context.script_reply : context.observed);
  if (zeros.before_negative.empty()) {
    // A script may act on the sign without returning it.
    if (in_script && context.environment.zero_may_be_negative)
      return Bulk{context.holds(Tristate::either, &context.zeros) ? "0" : "-0"};
    return Bulk{"0"};
  }
  const bool negative = member && zeros.before_negative.contains(*member);
  const bool is_plain = member && negative != std::ranges::binary_search(zeros.before_positive, *member);
  // A script may have moved the scores away from their members.
  constexpr std::size_t few = 4;
  const bool are_few = zeros.before_negative.size() + zeros.before_positive.size() <= few;
  if ((!is_plain || (in_script && are_few)) && context.affords(2))
    return Bulk{context.choices.pick(2) == 0 ? "0" : "-0"};
  if (!is_plain || in_script) context.choices.note_sampled("many scores may each be 0 or -0");
  return Bulk{negative || !member ? "-0" : "0"};
}

}  // namespace

bool order_matters(const Context& context) {
  return context.caller == Caller::script ||
         (context.environment.reply_is_used && !context.choices.is_random());
}

std::vector<std::size_t> draw(Context& context, const Pool& pool, const Draw& wanted) {
  const bool takes_all = !wanted.repeats && wanted.count == pool.size;
  const bool matters =
      order_matters(context) || (!takes_all && (wanted.removes || context.environment.reply_is_used));
  if (context.observed != nullptr || !matters)
    return draw_following(context.observed, wanted.width, pool, wanted);

  const bool ordered = order_matters(context) || context.environment.reply_is_used;
  if (context.affords(count_ways(pool.size, wanted, ordered))) {
    return ordered ? draw_in_order(context.choices, pool.size, wanted)
                   : draw_subset(context.choices, pool.size, wanted.count);
  }
  context.choices.note_sampled("a random pick or an unordered reply that nobody saw can go too many ways");
  // The script may have returned the rows whole, or only their names.
  const bool whole_rows = wanted.width > 1 && context.affords(2) && context.choices.pick(2) == 1;
  return draw_following(context.script_reply, whole_rows ? 1 : wanted.width, pool, wanted);
}

Reply in_any_order(Context& context, Array rows, std::size_t width) {
  const std::size_t size = rows.size() / width;
  if (size < 2 || (context.observed == nullptr && !order_matters(context))) return rows;
  if (context.observed != nullptr) {
    const auto* seen = context.observed->as<Array>();
    if (seen == nullptr || seen->size() != rows.size() || *seen == rows) return rows;
  }
  std::multimap<std::string_view, std::size_t> unused;
  for (std::size_t i = 0; i < size; ++i) unused.emplace(std::get<Bulk>(rows[i * width]).bytes, i);
  const auto index_of = [&](std::string_view name) -> std::optional<std::size_t> {
    const auto found = unused.find(name);
    if (found == unused.end()) return std::nullopt;
    return unused.extract(found).mapped();
  };
  Array ordered;
  for (const std::size_t index : draw(context, {size, index_of}, {.count = size, .width = width})) {
    for (std::size_t i = 0; i < width; ++i) ordered.push_back(std::move(rows[(index * width) + i]));
  }
  return ordered;
}

const Error* find_error(const Reply* reply, const std::function<bool(const Error&)>& test) {
  if (reply == nullptr) return nullptr;
  if (const auto* error = reply->as<Error>()) return test(*error) ? error : nullptr;
  if (const auto* array = reply->as<Array>()) {
    for (const Reply& element : *array) {
      if (const Error* found = find_error(&element, test)) return found;
    }
  }
  return nullptr;
}

bool failed_with(Context& context, std::string_view phrase) {
  const auto has_phrase = [&](const Error& error) { return error.text.find(phrase) != std::string::npos; };
  if (context.caller != Caller::script) return find_error(context.observed, has_phrase) != nullptr;
  if (find_error(context.script_reply, has_phrase) == nullptr) return false;
  if (context.affords(2)) return context.choices.pick(2) == 0;
  context.choices.note_sampled("many of a script's calls may have been refused");
  return false;
}

std::vector<std::int64_t> integers_in_script_reply(const Context& context) {
  std::vector<std::int64_t> integers;
  for_each_leaf(context.script_reply, [&](const Reply& leaf) {
    if (const auto* integer = leaf.as<Integer>()) integers.push_back(integer->value);
    const auto* bulk = leaf.as<Bulk>();
    if (const auto spelt = bulk != nullptr ? parse_integer(bulk->bytes) : std::nullopt)
      integers.push_back(*spelt);
  });
  return integers;
}

std::int64_t any_between(Context& context, std::int64_t least, std::int64_t most, std::string_view what) {
  if (context.caller != Caller::script || least == most) {
    const auto* seen = context.observed != nullptr ? context.observed->as<Integer>() : nullptr;
    return seen != nullptr ? std::clamp(seen->value, least, most) : least;
  }
  // Each way runs the script again, and one that waited long enough to widen the window is slow.
  constexpr std::int64_t width_max = 16;
  if (most - least < width_max && context.affords(static_cast<double>(most - least + 1))) {
    return least +
           static_cast<std::int64_t>(context.choices.pick(static_cast<std::size_t>(most - least + 1)));
  }
  context.choices.note_sampled("a script reads " + std::string(what) + ", which is known only roughly");
  auto sample = integers_in_script_reply(context);
  std::erase_if(sample, [&](std::int64_t value) { return value <= least || value >= most; });
  sample.insert(sample.end(), {most, least});
  return sample[context.affords(static_cast<double>(sample.size())) ? context.choices.pick(sample.size())
                                                                    : 0];
}

Reply score_reply(Context& context, double score, std::optional<std::string_view> member) {
  if (score == 0) return zero_reply(context, member);
  std::string shortest = format_double(score, true);
  if (context.dialect.shortest_doubles == Tristate::yes) return Bulk{std::move(shortest)};
  std::string longest = format_double(score, false);
  return Bulk{shortest == longest || context.holds(context.dialect.shortest_doubles) ? shortest : longest};
}

}  // namespace redlin::model
