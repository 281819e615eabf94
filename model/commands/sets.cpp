#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

Reply sadd(Context& context, Args args) {
  const auto found = context.keys.find<MemberSet>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  MemberSet members = *found;
  std::size_t added = 0;
  for (const std::string_view member : args.subspan(2)) added += members.put(std::string(member)) ? 1 : 0;
  if (added > 0) context.keys.update(args[1], std::move(members));
  return count_reply(added);
}

Reply sismember(Context& context, Args args) {
  const auto members = context.keys.find<MemberSet>(args[1]);
  return members.wrong_type ? errors::wrong_type : flag_reply(members->contains(args[2]));
}

Reply smismember(Context& context, Args args) {
  const auto members = context.keys.find<MemberSet>(args[1]);
  if (members.wrong_type) return errors::wrong_type;
  Array flags;
  for (const std::string_view member : args.subspan(2))
    flags.push_back(flag_reply(members->contains(member)));
  return flags;
}

Reply smove(Context& context, Args args) {
  if (!context.keys.exists(args[1])) return Integer{0};
  const auto source = context.keys.find<MemberSet>(args[1]);
  if (source.wrong_type) return errors::wrong_type;
  MemberSet from = *source;
  const auto destination = context.keys.find<MemberSet>(args[2]);
  if (destination.wrong_type) return errors::wrong_type;
  MemberSet to = *destination;
  if (!from.erase(args[3])) return Integer{0};
  if (args[1] == args[2]) return Integer{1};
  context.keys.update(args[1], std::move(from));
  if (to.put(std::string(args[3]))) context.keys.update(args[2], std::move(to));
  return Integer{1};
}

Reply spop(Context& context, Args args) {
  if (args.size() > 3) return errors::syntax;
  const auto count = args.size() == 3 ? parse_count(args[2]) : 1;
  if (!count) return errors::not_an_integer;
  const auto found = context.keys.find<MemberSet>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  MemberSet kept = *found;
  Array popped;
  for (const std::size_t index :
       context.choose.members(pool_of(*found), {.count = std::min(*count, found->size()), .removes = true})) {
    popped.push_back(bulk(found->in_order()[index]));
    kept.erase(found->in_order()[index]);
  }
  if (!popped.empty()) context.keys.update(args[1], std::move(kept));
  if (args.size() == 3) return {ReplyType::set, std::move(popped)};
  return popped.empty() ? null_string : popped[0];
}

enum class SetOperation : std::uint8_t { intersect, unite, subtract };

// None if any of the keys holds another type, even after one that is missing.
std::optional<MemberSet> combine_sets(Context& context, Args names, SetOperation operation) {
  std::optional<MemberSet> result;
  for (const std::string_view name : names) {
    const auto operand = context.keys.find<MemberSet>(name);
    if (operand.wrong_type) return std::nullopt;
    if (!result) {
      result = *operand;
    } else if (operation == SetOperation::unite) {
      for (std::string& member : operand->in_order().items()) result->put(std::move(member));
    } else {
      for (const std::string& member : result->in_order().items()) {
        if (operand->contains(member) == (operation == SetOperation::subtract)) result->erase(member);
      }
    }
  }
  return result;
}

template <SetOperation Operation>
Reply combined_members(Context& context, Args args) {
  const auto result = combine_sets(context, args.subspan(1), Operation);
  if (!result) return errors::wrong_type;
  return {ReplyType::set, context.choose.listing(bulks(result->in_order().items()))};
}

template <SetOperation Operation>
Reply store_combined_members(Context& context, Args args) {
  const auto result = combine_sets(context, args.subspan(2), Operation);
  if (!result) return errors::wrong_type;
  return store_and_count(context, args[1], *result, result->size());
}

Reply sintercard(Context& context, Args args) {
  const auto key_count = parse_count(args[1], 1);
  if (!key_count || *key_count > args.size() - 2) return errors::syntax;
  std::size_t limit = 0;
  for (OptionReader options(args, 2 + *key_count); !options.done();) {
    const auto given = options.take("LIMIT", 1) ? parse_count(options.next()) : std::nullopt;
    if (!given) return errors::syntax;
    limit = *given;
  }
  const auto result = combine_sets(context, args.subspan(2, *key_count), SetOperation::intersect);
  if (!result) return errors::wrong_type;
  return count_reply(limit == 0 ? result->size() : std::min(limit, result->size()));
}

}  // namespace

Definitions set_commands() {
  return {
      {"SADD", sadd},
      {"SREM", remove_named<MemberSet>},
      {"SCARD", size_of<MemberSet>},
      {"SISMEMBER", sismember},
      {"SMISMEMBER", smismember},
      {"SMEMBERS", combined_members<SetOperation::unite>},
      {"SMOVE", smove},
      {"SPOP", spop},
      {"SINTER", combined_members<SetOperation::intersect>},
      {"SUNION", combined_members<SetOperation::unite>},
      {"SDIFF", combined_members<SetOperation::subtract>},
      {"SINTERCARD", sintercard},
      {"SINTERSTORE", store_combined_members<SetOperation::intersect>},
      {"SUNIONSTORE", store_combined_members<SetOperation::unite>},
      {"SDIFFSTORE", store_combined_members<SetOperation::subtract>},
  };
}

}  // namespace redlin::model
