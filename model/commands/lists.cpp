#include <algorithm>
#include <limits>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

enum class End : std::uint8_t { left, right };

std::optional<End> parse_end(std::string_view text) {
  if (is_word(text, "LEFT")) return End::left;
  if (is_word(text, "RIGHT")) return End::right;
  return std::nullopt;
}

void push_at(List& list, End end, std::string_view element) {
  list.insert(end == End::left ? 0 : list.size(), std::string(element));
}

// A list that the command has already found. A store that tries out versions of a key, as an explanation's
// does, may have taken it away since, which no server could.
const List& found_list(Context& context, std::string_view name) {
  const auto list = context.keys.find<List>(name);
  if (!list.exists) throw Unjudgeable{"a list went away in the middle of a command"};
  return *list;
}

// Pops up to `count` elements of a list that exists.
std::vector<std::string> pop_from(Context& context, std::string_view name, End end, std::size_t count) {
  List list = found_list(context, name);
  std::vector<std::string> popped;
  while (popped.size() < count && !list.empty()) {
    const std::size_t index = end == End::left ? 0 : list.size() - 1;
    popped.push_back(list[index]);
    list.erase(index);
  }
  if (!popped.empty()) context.keys.update(name, std::move(list));
  return popped;
}

std::optional<std::size_t> list_position(std::int64_t index, const List& list) {
  const IndexSpan span = index_span(index, index, list.size());
  return span.size() == 1 ? std::optional(span.begin) : std::nullopt;
}

template <End Side, bool MustExist>
Reply push(Context& context, Args args) {
  const auto found = context.keys.find<List>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  if (MustExist && !found.exists) return Integer{0};
  List list = *found;
  for (const std::string_view element : args.subspan(2)) push_at(list, Side, element);
  context.keys.update(args[1], list);
  return count_reply(list.size());
}

template <End Side>
Reply pop(Context& context, Args args) {
  if (args.size() > 3) return errors::wrong_count;
  const bool counted = args.size() == 3;
  const auto count = counted ? parse_count(args[2]) : 1;
  if (!count) return errors::not_an_integer;
  if (*count == 0 && context.holds(quirk::counted_pop_gives_null)) return null_array;
  const auto list = context.keys.find<List>(args[1]);
  if (list.wrong_type) return errors::wrong_type;
  if (!list.exists)
    return counted && !context.holds(quirk::counted_pop_gives_null) ? null_array : null_string;
  auto popped = pop_from(context, args[1], Side, *count);
  if (counted) return bulks(std::move(popped));
  return Bulk{std::move(popped[0])};
}

Reply lindex(Context& context, Args args) {
  const auto list = context.keys.find<List>(args[1]);
  if (list.wrong_type) return errors::wrong_type;
  if (!list.exists) return null_string;
  const auto index = parse_integer(args[2]);
  if (!index) return errors::not_an_integer;
  const auto position = list_position(*index, *list);
  return position ? bulk((*list)[*position]) : null_string;
}

Reply lrange(Context& context, Args args) {
  const auto start = parse_integer(args[2]);
  const auto stop = parse_integer(args[3]);
  if (!start || !stop) return errors::not_an_integer;
  const auto list = context.keys.find<List>(args[1]);
  if (list.wrong_type) return errors::wrong_type;
  const IndexSpan span = index_span(*start, *stop, list->size());
  return bulks(list->slice(span.begin, span.end));
}

// The positions of `element` among the first `looked_at` from one end, nearest first.
std::vector<std::size_t> positions_of(const List& list, std::string_view element, End from,
                                      std::size_t looked_at) {
  const auto elements = list.items();
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < std::min(looked_at, elements.size()); ++i) {
    const std::size_t position = from == End::left ? i : elements.size() - 1 - i;
    if (elements[position] == element) positions.push_back(position);
  }
  return positions;
}

std::size_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::size_t>(value) : static_cast<std::size_t>(value);
}

Reply lpos(Context& context, Args args) {
  std::int64_t rank = 1;
  std::optional<std::size_t> count;
  std::optional<std::size_t> looked_at = 0;
  for (OptionReader options(args, 3); !options.done();) {
    if (options.take("RANK", 1)) {
      rank = parse_integer(options.next()).value_or(0);
      if (rank == 0 || rank == std::numeric_limits<std::int64_t>::min()) return errors::not_an_integer;
    } else if (options.take("COUNT", 1)) {
      count = parse_count(options.next());
      if (!count) return errors::not_an_integer;
    } else if (!options.take("MAXLEN", 1) || !(looked_at = parse_count(options.next()))) {
      return errors::syntax;
    }
  }
  const auto list = context.keys.find<List>(args[1]);
  if (list.wrong_type) return errors::wrong_type;
  const auto positions = positions_of(*list, args[2], rank < 0 ? End::right : End::left,
                                      looked_at == 0U ? list->size() : looked_at.value_or(0));
  Array found;
  for (std::size_t i = magnitude(rank) - 1; i < positions.size(); ++i) {
    if (count == 0U || found.size() < count.value_or(1)) found.push_back(count_reply(positions[i]));
  }
  if (count) return found;
  return found.empty() ? null_string : found[0];
}

Reply lset(Context& context, Args args) {
  const auto found = context.keys.find<List>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  if (!found.exists) return errors::no_such_key;
  const auto index = parse_integer(args[2]);
  if (!index) return errors::not_an_integer;
  const auto position = list_position(*index, *found);
  if (!position) return ErrorText{"ERR index out of range"};
  List list = *found;
  list.replace(*position, std::string(args[3]));
  context.keys.update(args[1], std::move(list));
  return ok();
}

Reply linsert(Context& context, Args args) {
  const bool after = is_word(args[2], "AFTER");
  if (!after && !is_word(args[2], "BEFORE")) return errors::syntax;
  const auto found = context.keys.find<List>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  if (!found.exists) return Integer{0};
  const auto pivots = positions_of(*found, args[3], End::left, found->size());
  if (pivots.empty()) return Integer{-1};
  List list = *found;
  list.insert(pivots[0] + (after ? 1 : 0), std::string(args[4]));
  context.keys.update(args[1], list);
  return count_reply(list.size());
}

Reply lrem(Context& context, Args args) {
  const auto count = parse_integer(args[2]);
  if (!count) return errors::not_an_integer;
  const auto found = context.keys.find<List>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  auto positions = positions_of(*found, args[3], *count < 0 ? End::right : End::left, found->size());
  if (*count != 0) positions.resize(std::min(positions.size(), magnitude(*count)));
  std::ranges::sort(positions, std::greater());
  List list = *found;
  for (const std::size_t position : positions) list.erase(position);
  if (!positions.empty()) context.keys.update(args[1], std::move(list));
  return count_reply(positions.size());
}

Reply ltrim(Context& context, Args args) {
  const auto start = parse_integer(args[2]);
  const auto stop = parse_integer(args[3]);
  if (!start || !stop) return errors::not_an_integer;
  const auto found = context.keys.find<List>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  if (!found.exists) return ok();
  const IndexSpan kept = index_span(*start, *stop, found->size());
  if (kept.size() == found->size() && !context.holds(quirk::idle_trim_touches)) return ok();
  List list = kept.size() == 0 ? List() : *found;
  while (list.size() > kept.end) list.erase(list.size() - 1);
  while (list.size() > kept.size()) list.erase(0);
  context.keys.update(args[1], std::move(list));
  return ok();
}

Reply move_element(Context& context, Args args, End from, End to) {
  const auto source = key_to_pop<List>(context, args.subspan(1, 1));
  if (!source) return null_string;
  if (context.keys.find<List>(*source).wrong_type || context.keys.find<List>(args[2]).wrong_type) {
    return errors::wrong_type;
  }
  // The push comes first, so that a list of one that is rotated keeps its deadline.
  const List& before = found_list(context, *source);
  const std::string element = before[from == End::left ? 0 : before.size() - 1];
  List destination = *context.keys.find<List>(args[2]);
  push_at(destination, to, element);
  context.keys.update(args[2], std::move(destination));
  pop_from(context, *source, from, 1);
  return Bulk{element};
}

Reply lmove(Context& context, Args args) {
  const auto from = parse_end(args[3]);
  const auto to = parse_end(args[4]);
  return from && to ? move_element(context, args, *from, *to) : errors::syntax;
}

Reply rpoplpush(Context& context, Args args) { return move_element(context, args, End::right, End::left); }

template <std::size_t CountAt>
Reply lmpop(Context& context, Args args) {
  const auto wanted = parse_multi_pop(args.subspan(CountAt), "LEFT", "RIGHT");
  if (!wanted) return errors::syntax;
  const auto name = key_to_pop<List>(context, wanted->keys);
  if (!name) return null_array;
  if (context.keys.find<List>(*name).wrong_type) return errors::wrong_type;
  const End end = wanted->from_front ? End::left : End::right;
  return Array{bulk(*name), bulks(pop_from(context, *name, end, wanted->count))};
}

template <End Side>
Reply blocking_pop(Context& context, Args args) {
  const auto name = key_to_pop<List>(context, args.subspan(1, args.size() - 2));
  if (!name) return null_array;
  if (context.keys.find<List>(*name).wrong_type) return errors::wrong_type;
  return Array{bulk(*name), bulk(pop_from(context, *name, Side, 1)[0])};
}

}  // namespace

Definitions list_commands() {
  return {
      {"LPUSH", push<End::left, false>},
      {"RPUSH", push<End::right, false>},
      {"LPUSHX", push<End::left, true>},
      {"RPUSHX", push<End::right, true>},
      {"LPOP", pop<End::left>},
      {"RPOP", pop<End::right>},
      {"LLEN", size_of<List>},
      {"LINDEX", lindex},
      {"LRANGE", lrange},
      {"LPOS", lpos},
      {"LSET", lset},
      {"LINSERT", linsert},
      {"LREM", lrem},
      {"LTRIM", ltrim},
      {"LMOVE", lmove},
      {"RPOPLPUSH", rpoplpush},
      {"LMPOP", lmpop<1>},
      {"BLPOP", blocking_pop<End::left>},
      {"BRPOP", blocking_pop<End::right>},
      {"BLMOVE", lmove},
      {"BRPOPLPUSH", rpoplpush},
      {"BLMPOP", lmpop<2>},
  };
}

}  // namespace redlin::model
