// The commands that work on whole databases.
#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

Reply select_database(Context& context, Args args) {
  if (!parse_integer(args[1])) return errors::not_an_integer;
  const auto database = database_on_server(context, args[1]);
  if (!database) return errors::no_such_database;
  context.keys.select(*database);
  return ok();
}

template <bool All>
Reply flush(Context& context, Args args) {
  if (!is_flush_mode(args.subspan(1))) return errors::syntax;
  context.keys.flush(All ? std::nullopt : std::optional(context.keys.database()));
  return ok();
}

Reply swapdb(Context& context, Args args) {
  const auto first = database_on_server(context, args[1]);
  const auto second = database_on_server(context, args[2]);
  if (!first || !second) return errors::no_such_database;
  if (*first != *second) context.keys.swap(*first, *second);
  return ok();
}

// Counts the keys that have expired too, until the server gets round to removing them.
Reply dbsize(Context& context, Args /*args*/) {
  const auto [alive, expired] = context.keys.count();
  return Integer{context.choose.number_between(alive, alive + expired, "DBSIZE while keys expire")};
}

Reply list_keys(Context& context, Args args) {
  Array rows;
  for (const std::string_view name : context.choose.live_keys(context.keys.names(args[1])))
    rows.push_back(bulk(name));
  if (context.only_counts_keys) return rows;
  return context.choose.any_order(std::move(rows));
}

Reply randomkey(Context& context, Args /*args*/) {
  const auto present = context.keys.names("*");
  const auto is_live_key = [&](const Reply& reply) {
    const auto* name = reply.as<Bulk>();
    return name != nullptr && is_untyped(reply) && std::ranges::binary_search(present, name->bytes) &&
           context.keys.exists_preferring(name->bytes, true);
  };
  if (auto reply = context.choose.any_reply(is_live_key)) return *reply;
  MemberSet names;
  for (const std::string_view name : context.choose.live_keys(present)) names.put(std::string(name));
  return names.empty() ? null_string : bulk(names.in_order()[context.choose.members(pool_of(names), {})[0]]);
}

}  // namespace

std::optional<int> find_database(std::string_view text, const Settings& settings,
                                 const std::function<bool(std::int64_t index)>& is_refused) {
  const std::int64_t index = parse_integer(text).value_or(-1);
  if (index < 0) return std::nullopt;
  if (settings.databases ? index >= *settings.databases
                         : index >= settings.databases_min && is_refused(index))
    return std::nullopt;
  if (index >= database_count) throw Unjudgeable{"the server has more databases than the model's 16"};
  return static_cast<int>(index);
}

std::optional<int> database_on_server(Context& context, std::string_view text) {
  return find_database(text, *context.environment.settings, [&](std::int64_t index) {
    if (index < database_count) return context.choose.fails_by_setting(errors::database_range_phrase);
    if (!context.choose.follows_recording())
      context.choices.note_sampled("the server may have more databases than the model's 16");
    return context.choose.fails_by_default();
  });
}

Definitions database_commands() {
  return {
      {"SELECT", select_database}, {"FLUSHDB", flush<false>}, {"FLUSHALL", flush<true>}, {"SWAPDB", swapdb},
      {"DBSIZE", dbsize},          {"KEYS", list_keys},       {"RANDOMKEY", randomkey},
  };
}

}  // namespace redlin::model
