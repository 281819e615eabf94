// The commands that work on whole databases.
#include <algorithm>
#include <set>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

// Of an index that lies beyond the databases which the server is known to have, `was_refused` says whether it
// answered so.
template <class Test>
std::optional<int> find_database(std::string_view text, const Settings& settings, Test was_refused) {
  const std::int64_t index = parse_integer(text).value_or(-1);
  if (index < 0) return std::nullopt;
  if (settings.databases ? index >= *settings.databases
                         : index >= settings.databases_min && was_refused(index))
    return std::nullopt;
  if (index >= database_count) throw Unjudgeable{"the server has more databases than the model's 16"};
  return static_cast<int>(index);
}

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
  const auto names = context.keys.names();
  const auto surely_alive = std::ranges::count_if(names, [&](std::string_view name) {
    const KeyState& key_state = context.keys.store().read({context.keys.database(), name});
    return key_state.value &&
           (!key_state.deadline || context.clock.later().latest_ms <= key_state.deadline->window.earliest_ms);
  });
  return Integer{any_between(context, surely_alive, std::ssize(names), "DBSIZE while keys expire")};
}

Reply list_keys(Context& context, Args args) {
  Array rows;
  for (const std::string_view name : live_keys(context, args[1], context.observed))
    rows.push_back(bulk(name));
  return in_any_order(context, std::move(rows));
}

Reply randomkey(Context& context, Args /*args*/) {
  const auto* seen = context.observed != nullptr ? context.observed->as<Bulk>() : nullptr;
  const auto present = context.keys.names();
  if (seen != nullptr && std::ranges::binary_search(present, seen->bytes) &&
      context.keys.exists_as_seen(seen->bytes, true)) {
    return *seen;
  }
  MemberSet names;
  for (const std::string_view name : live_keys(context, "*", context.observed)) names.put(String(name));
  return names.empty() ? null_string : bulk(names.in_order()[draw(context, pool_of(names), {})[0]]);
}

}  // namespace

std::vector<std::string_view> live_keys(Context& context, std::string_view pattern, const Reply* listing) {
  std::set<std::string_view> listed;
  if (listing != nullptr && listing->is<Array>()) {
    for (const Reply& name : std::get<Array>(*listing)) {
      if (name.is<Bulk>()) listed.insert(std::get<Bulk>(name).bytes);
    }
  }
  auto names = context.keys.names();
  std::erase_if(names, [&](std::string_view name) {
    if (pattern != "*" && !glob_matches(pattern, name)) return true;
    return !(listing != nullptr ? context.keys.exists_as_seen(name, listed.contains(name))
                                : context.keys.exists(name));
  });
  return names;
}

std::optional<int> parse_database(std::string_view text) {
  const auto index = parse_integer(text);
  if (!index || *index < 0 || *index >= database_count) return std::nullopt;
  return static_cast<int>(*index);
}

std::optional<int> database_on_server(Context& context, std::string_view text) {
  return find_database(text, *context.environment.settings, [&](std::int64_t index) {
    if (index < database_count) return failed_with(context, errors::database_range_phrase);
    if (context.observed != nullptr) return context.observed->is<Error>();
    context.choices.note_sampled("the server may have more databases than the model's 16");
    return true;
  });
}

Reply select_reply(Args args, const Settings& settings, const Reply* observed) {
  if (!parse_integer(args[1])) return errors::not_an_integer;
  const auto* error = observed != nullptr ? observed->as<Error>() : nullptr;
  const auto was_refused = [&](std::int64_t index) {
    if (index >= database_count) return observed == nullptr || error != nullptr;
    return error != nullptr && error->text.ends_with(errors::database_range_phrase);
  };
  return find_database(args[1], settings, was_refused) ? ok() : errors::no_such_database;
}

Definitions database_commands() {
  return {
      {"SELECT", select_database}, {"FLUSHDB", flush<false>}, {"FLUSHALL", flush<true>}, {"SWAPDB", swapdb},
      {"DBSIZE", dbsize},          {"KEYS", list_keys},       {"RANDOMKEY", randomkey},
  };
}

}  // namespace redlin::model
