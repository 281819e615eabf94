// Free choices of which members a reply holds, and of their order.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <set>
#include <utility>

#include "model/context.h"

namespace redlin::model {
namespace {

using Indexes = std::vector<std::size_t>;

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

// What was removed is shown no more, so it draws from those members that the history shows last the earliest.
Indexes draw_unshown(Context& context, const Pool& pool, const Draw& wanted) {
  std::vector<std::pair<std::int64_t, std::size_t>> members;
  for (std::size_t index = 0; index < pool.size; ++index)
    members.emplace_back(context.environment.last_shown_ns(pool.name_at(index)), index);
  std::ranges::sort(members);
  std::size_t likeliest = wanted.count;
  while (likeliest < pool.size && context.could_afford(count_ways(likeliest + 1, wanted, false))) ++likeliest;
  context.affords(count_ways(likeliest, wanted, false));
  Indexes drawn = draw_subset(context.choices, likeliest, wanted.count);
  for (std::size_t& index : drawn) index = members[index].second;
  return drawn;
}

}  // namespace

// Takes the members of the pool that `reply` names, in its order, and makes up the count with the first
// others.
Indexes Nondeterminism::members_named_in(const Reply* reply, std::size_t width, const Pool& pool,
                                         const Draw& wanted) {
  Indexes drawn;
  boost::unordered_flat_set<std::size_t> taken(wanted.repeats ? 0 : wanted.count);
  const auto take = [&](std::size_t index) {
    if (drawn.size() < wanted.count && (wanted.repeats || taken.insert(index).second)) drawn.push_back(index);
  };
  std::size_t position = 0;
  for_each_leaf(reply, [&](const Reply& leaf) {
    const auto* name = leaf.as<Bulk>();
    if (position++ % width != 0 || name == nullptr) return;
    if (const auto index = pool.index_of(name->bytes)) take(*index);
  });
  for (std::size_t index = 0; drawn.size() < wanted.count; ++index) take(index % pool.size);
  return drawn;
}

bool Nondeterminism::is_for_client() const {
  return context_.caller != Caller::script || context_.passes_reply_on;
}

bool Nondeterminism::order_matters() const {
  return context_.caller == Caller::script ||
         (context_.environment.reply_is_used && !context_.choices.is_random());
}

Indexes Nondeterminism::members(const Pool& pool, const Draw& wanted) {
  const bool takes_all = !wanted.repeats && wanted.count == pool.size;
  const bool matters =
      order_matters() || (!takes_all && (wanted.removes || context_.environment.reply_is_used));
  if (observed_ != nullptr || !matters) return members_named_in(observed_, wanted.width, pool, wanted);

  if (takes_all && is_for_client() && context_.choices.has_two_orders()) {
    Indexes all = members_named_in(nullptr, wanted.width, pool, wanted);
    if (all.size() > 1 && context_.choices.pick(2) == 1) std::ranges::reverse(all);
    return all;
  }
  const bool ordered = order_matters() || context_.environment.reply_is_used;
  if (context_.affords(count_ways(pool.size, wanted, ordered))) {
    return ordered ? draw_in_order(context_.choices, pool.size, wanted)
                   : draw_subset(context_.choices, pool.size, wanted.count);
  }
  context_.choices.note_sampled("a random pick or an unordered reply that nobody saw can go too many ways");
  if (wanted.removes && script_reply_ == nullptr && pool.name_at && context_.environment.last_shown_ns)
    return draw_unshown(context_, pool, wanted);
  // The script may have returned the rows whole, or only their names.
  const bool whole_rows = wanted.width > 1 && context_.affords(2) && context_.choices.pick(2) == 1;
  return members_named_in(script_reply_, whole_rows ? 1 : wanted.width, pool, wanted);
}

Array Nondeterminism::any_order(Array rows, std::size_t width) {
  const std::size_t size = rows.size() / width;
  if (size < 2 || (observed_ == nullptr && !order_matters())) return rows;
  StepListener* listener = context_.choices.listener;
  if (listener != nullptr && is_for_client() && context_.protocol == Protocol::resp2 &&
      listener->defers_order(rows))
    return rows;
  if (observed_ != nullptr) {
    const auto* seen = observed_->as<Array>();
    if (seen == nullptr || seen->size() != rows.size() || *seen == rows) return rows;
  }
  // For each name, its first row that is not taken, and for each row the next with its name.
  boost::unordered_flat_map<std::string_view, std::size_t, ItemHash> unused(size);
  Indexes next(size);
  for (auto i = size; i-- > 0;)
    next[i] = std::exchange(unused.try_emplace(std::get<Bulk>(rows[i * width]).bytes, size).first->second, i);
  const auto index_of = [&](std::string_view name) -> std::optional<std::size_t> {
    const auto found = unused.find(name);
    if (found == unused.end() || found->second == size) return std::nullopt;
    return std::exchange(found->second, next[found->second]);
  };
  Array ordered;
  ordered.reserve(rows.size());
  for (const std::size_t index : members({size, index_of}, {.count = size, .width = width})) {
    for (std::size_t i = 0; i < width; ++i) ordered.push_back(std::move(rows[(index * width) + i]));
  }
  return ordered;
}

std::vector<std::string_view> Nondeterminism::live_keys(std::vector<std::string_view> names) {
  std::set<std::string_view> listed;
  if (observed_ != nullptr && observed_->is<Array>()) {
    for (const Reply& name : std::get<Array>(*observed_)) {
      if (name.is<Bulk>()) listed.insert(std::get<Bulk>(name).bytes);
    }
  }
  const bool is_seen = context_.caller == Caller::script || context_.environment.reply_is_used;
  std::erase_if(names, [&](std::string_view name) {
    if (observed_ != nullptr) return !context_.keys.exists_preferring(name, listed.contains(name));
    // A list that nobody sees need not settle anything, as any later step can find a key expired by itself.
    return !(is_seen ? context_.keys.exists(name) : context_.keys.may_exist(name));
  });
  return names;
}

}  // namespace redlin::model
