// The sorted-set commands that work on single members, and the pops.
#include <cmath>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

struct AddOptions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
  bool count_changes = false;
  bool increment = false;
  std::vector<Scored> members;

  [[nodiscard]] bool allow(const Scored* old, double score) const {
    if (old == nullptr) return !xx;
    return !nx && !(gt && score <= old->score) && !(lt && score >= old->score);
  }
};

std::optional<AddOptions> parse_add_options(Context& context, Args args, bool increment) {
  AddOptions given{.increment = increment};
  OptionReader options(args, 2);
  while (options.take_flag({{"NX", &given.nx}, {"XX", &given.xx}, {"GT", &given.gt}, {"LT", &given.lt}}) ||
         options.take_flag({{"CH", &given.count_changes}, {"INCR", &given.increment}})) {
  }
  const Args pairs = options.rest();
  if (pairs.empty() || pairs.size() % 2 != 0 || (given.increment && pairs.size() > 2)) return std::nullopt;
  if ((given.nx && (given.xx || given.gt || given.lt)) || (given.gt && given.lt)) return std::nullopt;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const auto score = parse_score(context, pairs[i]);
    if (!score) return std::nullopt;
    given.members.push_back({*score, std::string(pairs[i + 1])});
  }
  return given;
}

// Trips WATCH only if it adds a member or changes a score.
template <bool Increment>
Reply zadd(Context& context, Args args) {
  auto given = parse_add_options(context, args, Increment);
  if (!given) return ErrorText{"ERR syntax error, or a score is not a valid float"};
  const auto found = context.keys.find<SortedSet>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  SortedSet members = *found;
  std::size_t added = 0;
  std::size_t changed = 0;
  std::optional<double> last_score;
  for (Scored& member : given->members) {
    const Scored* old = members.find(member.name);
    if (given->increment && old != nullptr) member.score += old->score;
    if (!given->allow(old, member.score)) continue;
    if (std::isnan(member.score)) return errors::not_finite;
    last_score = member.score;
    if (old != nullptr && old->score == member.score) continue;
    ++(old == nullptr ? added : changed);
    members.put(std::move(member));
  }
  if (added + changed > 0) context.keys.update(args[1], std::move(members));
  if (given->increment) return last_score ? context.choose.score(*last_score) : null_string;
  return count_reply(given->count_changes ? added + changed : added);
}

Reply score_or_null(Context& context, const Scored* member) {
  return member != nullptr ? context.choose.score(member->score) : null_string;
}

Reply zscore(Context& context, Args args) {
  const auto members = context.keys.find<SortedSet>(args[1]);
  return members.wrong_type ? errors::wrong_type : score_or_null(context, members->find(args[2]));
}

Reply zmscore(Context& context, Args args) {
  const auto members = context.keys.find<SortedSet>(args[1]);
  if (members.wrong_type) return errors::wrong_type;
  Array scores;
  for (const std::string_view name : args.subspan(2))
    scores.push_back(score_or_null(context, members->find(name)));
  return scores;
}

template <bool Reverse>
Reply zrank(Context& context, Args args) {
  OptionReader options(args, 3);
  const bool with_score = options.take("WITHSCORE");
  if (!options.done()) return errors::syntax;
  const auto members = context.keys.find<SortedSet>(args[1]);
  if (members.wrong_type) return errors::wrong_type;
  const Scored* member = members->find(args[2]);
  if (member == nullptr) return with_score ? null_array : null_string;
  const Reply rank =
      count_reply(Reverse ? members->size() - 1 - members->rank(*member) : members->rank(*member));
  return with_score ? Array{rank, context.choose.score(member->score)} : rank;
}

// Pops up to `count` members, and gives each as a name and a score.
std::vector<Array> pop_scored(Context& context, std::string_view name, bool lowest, std::size_t count) {
  SortedSet members = *context.keys.find<SortedSet>(name);
  std::vector<Array> popped;
  while (popped.size() < count && !members.empty()) {
    const Scored member = members.in_order()[lowest ? 0 : members.size() - 1];
    popped.push_back({bulk(member.name), context.choose.score(member.score, member.name)});
    members.erase(member.name);
  }
  if (!popped.empty()) context.keys.update(name, std::move(members));
  return popped;
}

template <bool Lowest>
Reply zpop(Context& context, Args args) {
  if (args.size() > 3) return errors::syntax;
  const auto count = args.size() == 3 ? parse_integer(args[2]) : 1;
  if (!count) return errors::not_an_integer;
  if (*count <= 0 && context.holds(quirk::zpop_takes_negative_count)) return Array{};
  if (*count < 0) return errors::not_an_integer;
  if (context.keys.find<SortedSet>(args[1]).wrong_type) return errors::wrong_type;
  Array flat;
  for (const Array& pair : pop_scored(context, args[1], Lowest, static_cast<std::size_t>(*count))) {
    flat.insert(flat.end(), pair.begin(), pair.end());
  }
  return {args.size() == 3 ? ReplyType::pairs : ReplyType::plain, std::move(flat)};
}

template <std::size_t CountAt>
Reply zmpop(Context& context, Args args) {
  const auto wanted = parse_multi_pop(args.subspan(CountAt), "MIN", "MAX");
  if (!wanted) return errors::syntax;
  const auto name = key_to_pop<SortedSet>(context, wanted->keys);
  if (!name) return null_array;
  if (context.keys.find<SortedSet>(*name).wrong_type) return errors::wrong_type;
  const auto popped = pop_scored(context, *name, wanted->from_front, wanted->count);
  return Array{bulk(*name), Array(popped.begin(), popped.end())};
}

template <bool Lowest>
Reply blocking_zpop(Context& context, Args args) {
  const auto name = key_to_pop<SortedSet>(context, args.subspan(1, args.size() - 2));
  if (!name) return null_array;
  if (context.keys.find<SortedSet>(*name).wrong_type) return errors::wrong_type;
  const auto popped = pop_scored(context, *name, Lowest, 1);
  if (popped.empty()) throw Unjudgeable{"a sorted set went away in the middle of a command"};
  const Array& pair = popped[0];
  return Array{bulk(*name), pair[0], pair[1]};
}

}  // namespace

Definitions sorted_set_commands() {
  return {
      {"ZADD", zadd<false>},
      {"ZINCRBY", zadd<true>},
      {"ZREM", remove_named<SortedSet>},
      {"ZCARD", size_of<SortedSet>},
      {"ZSCORE", zscore},
      {"ZMSCORE", zmscore},
      {"ZRANK", zrank<false>},
      {"ZREVRANK", zrank<true>},
      {"ZPOPMIN", zpop<true>},
      {"ZPOPMAX", zpop<false>},
      {"ZMPOP", zmpop<1>},
      {"BZPOPMIN", blocking_zpop<true>},
      {"BZPOPMAX", blocking_zpop<false>},
      {"BZMPOP", zmpop<2>},
  };
}

}  // namespace redlin::model
