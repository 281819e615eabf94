#include "model/commands/shapes.h"

#include <algorithm>
#include <vector>

namespace redlin::model {

Reply any_such(Context& context, Args args, const ReplyShape& shape) {
  // Only Redis and Valkey are known to have all of these commands, with all their options.
  const bool may_lack_it = context.dialect.releases == release::all;
  const Reply example = in_protocol(shape.example, context.protocol);
  const auto is_allowed = [&](const Reply& reply) {
    if (equivalent(reply, example) && (reply.is<Error>() || reply.is<Status>() || reply.is<Null>()))
      return true;
    if (reply.is<Error>())
      return (shape.may_fail && shape.may_fail(reply)) || (may_lack_it && equivalent(reply, errors::syntax));
    return reply.index() == example.index() && reply.type == example.type && !reply.is<Status>() &&
           !reply.is<Null>() && (!shape.is_valid || shape.is_valid(reply));
  };
  if (context.caller != Caller::script) return context.choose.any_reply(is_allowed).value_or(example);
  context.choices.note_sampled("a script calls " + to_upper(args[0]));
  return context.choose.any_returned_by_script(is_allowed).value_or(example);
}

ReplyTest error_with_code(std::initializer_list<std::string_view> codes) {
  return [codes = std::vector(codes)](const Reply& reply) {
    return reply.is<Error>() && std::ranges::count(codes, reply.as<Error>()->code()) > 0;
  };
}

ReplyTest integer_from(std::int64_t least, std::int64_t most) {
  return [=](const Reply& reply) {
    const auto* integer = reply.as<Integer>();
    return integer != nullptr && is_untyped(reply) && integer->value >= least && integer->value <= most;
  };
}

ReplyTest each_item(ReplyTest test) {
  return [test = std::move(test)](const Reply& reply) {
    return std::ranges::all_of(std::get<Array>(reply), test);
  };
}

bool has_named_values(const Reply& reply) {
  const auto& items = std::get<Array>(reply);
  for (std::size_t i = 0; i < items.size(); i += 2) {
    if (!items[i].is<Bulk>()) return false;
  }
  return items.size() % 2 == 0;
}

}  // namespace redlin::model
