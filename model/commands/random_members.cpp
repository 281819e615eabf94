// SRANDMEMBER, HRANDFIELD and ZRANDMEMBER.
#include <cstdlib>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

const auto& by_name(const auto& items) { return items; }
const Dictionary<Field>& by_name(const Hash& fields) { return fields.by_name(); }
const Dictionary<Scored>& by_name(const SortedSet& members) { return members.by_name(); }

template <class Type>
Reply random_members(Context& context, Args args) {
  constexpr bool is_hash = std::is_same_v<Type, Hash>;
  constexpr bool is_sorted = std::is_same_v<Type, SortedSet>;
  const bool counted = args.size() > 2;
  const auto count = counted ? parse_integer(args[2]) : 1;
  OptionReader options(args, counted ? 3 : 2);
  const bool with_values =
      (is_hash && options.take("WITHVALUES")) || (is_sorted && options.take("WITHSCORES"));
  const std::int64_t count_max = INT64_MAX / (with_values ? 2 : 1);
  if (!count || *count < -count_max || *count > count_max || !options.done()) return errors::syntax;
  const bool repeats = *count < 0;
  const auto wanted = static_cast<std::size_t>(std::abs(*count));
  if constexpr (is_hash) {
    context.choose.live_fields(args[1], {.width = with_values ? 2U : 1U, .rows_max = wanted});
    if (!context.keys.find<Hash>(args[1])->expired().empty() &&
        context.holds(quirk::reads_remove_expired_fields))
      context.keys.remove_expired_fields(args[1]);
  }
  const auto found = context.keys.find<Type>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  if (found->empty()) return counted ? Reply(Array{}) : null_string;

  if (repeats && wanted > 1'000'000) throw Unjudgeable{"a command asks for over a million random members"};
  const Draw draw{.count = repeats ? wanted : std::min(wanted, found->size()),
                  .repeats = repeats,
                  .width = with_values ? 2U : 1U};
  Array rows;
  for (const std::size_t index : context.choose.members(pool_of(by_name(*found)), draw)) {
    const auto& item = by_name(*found).in_order()[index];
    rows.push_back(context.memory.held(bulk(name_of(item))));
    if (!with_values) continue;
    if constexpr (is_hash) rows.push_back(context.memory.held(bulk(item.value)));
    if constexpr (is_sorted) rows.push_back(context.choose.score(item.score, item.name));
  }
  if (!counted) return std::move(rows[0]);
  return {with_values ? ReplyType::pairs : ReplyType::plain, std::move(rows)};
}

}  // namespace

Definitions random_member_commands() {
  return {{"SRANDMEMBER", random_members<MemberSet>},
          {"HRANDFIELD", random_members<Hash>},
          {"ZRANDMEMBER", random_members<SortedSet>}};
}

}  // namespace redlin::model
