// Popping from lists and sorted sets: from one key or the first of several, at once or after a wait.
#include <algorithm>
#include <cmath>
#include <string>

#include "impl/commands/call.h"
#include "impl/store/list.h"
#include "impl/store/sorted_set.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

// A sorted set's left end has its lowest scores.
std::optional<ListEnd> end_argument(const HandlerCall& call, std::size_t index, Kind kind = Kind::list) {
  if (call.is(index, kind == Kind::list ? "LEFT" : "MIN")) return ListEnd::left;
  if (call.is(index, kind == Kind::list ? "RIGHT" : "MAX")) return ListEnd::right;
  return call.fail(errors::syntax);
}

// The keys that a pop tries, and how long it waits if its command is a blocking one.
std::optional<WaitRequest> pop_sources(const HandlerCall& call, Args keys, Kind kind,
                                       std::size_t timeout_index) {
  WaitRequest request{keys, kind};
  if (!call.spec.has(CommandSpec::blocking)) return request;
  const auto seconds = parse_long_double(call.args[timeout_index]);
  if (!seconds) return call.fail("ERR timeout is not a float or out of range");
  const long double timeout_ms = std::ceil(*seconds * 1000);
  if (timeout_ms < 0) return call.fail("ERR timeout is negative");
  if (timeout_ms == 0) return request;
  if (timeout_ms > integer_max - call.keys.now_ms()) return call.fail("ERR timeout is out of range");
  request.deadline_ms = call.keys.now_ms() + static_cast<std::int64_t>(timeout_ms);
  return request;
}

// True if the command now waits, and so has no reply yet.
bool start_waiting(const HandlerCall& call, const WaitRequest& request) {
  if (call.wait == nullptr || !call.spec.has(CommandSpec::blocking)) return false;
  *call.wait = request;
  return true;
}

// The first source that exists, once the reply's array is opened and the key's name is in it.
std::optional<KeyHandle> first_source(const HandlerCall& call, const WaitRequest& sources,
                                      std::size_t reply_size) {
  for (const std::string_view name : sources.keys) {
    const KeyHandle key = call.keys.open(name);
    if (!key.exists()) continue;
    if (key.holds_other_than(sources.kind)) return call.fail(errors::wrong_type);
    call.out.array(reply_size);
    call.out.bulk(name);
    return key;
  }
  if (!start_waiting(call, sources)) call.out.null_array();
  return std::nullopt;
}

// Pops `count` elements, which must be there, into the reply. `nested` wraps a member with its score.
void pop_elements(Output& out, KeyHandle& key, ListEnd end, std::size_t count, bool nested = false) {
  if (count == 0) return;
  if (key.entry().kind() == Kind::list) {
    RingList& list = *key.as<RingList>();
    for (std::size_t i = 0; i < count; ++i) out.bulk(list.at(end, i));
    list.drop(end, count);
  } else {
    RankedSet& members = *key.as<RankedSet>();
    const Ranks ranks = end == ListEnd::left ? Ranks{0, count} : Ranks{0, count}.mirrored(members.size());
    members.walk(ranks, end == ListEnd::right, [&](const Entry& member) {
      if (nested) out.array(2);
      out.bulk(member.key());
      out.score(RankedSet::score(member));
    });
    members.erase(ranks);
  }
  key.changed();
}

template <ListEnd end>
void list_pop(const HandlerCall& call) {
  if (call.args.size() > 3) return call.fail_arity();
  const bool counted = call.args.size() == 3;
  const auto wanted = counted ? call.count(2) : 1;
  auto key = wanted ? call.open(1, Kind::list) : std::nullopt;
  if (!key) return;
  if (!key->exists()) return counted ? call.out.null_array() : call.out.null();
  const std::size_t count = std::min(*wanted, key->element_count());
  if (counted) call.out.array(count);
  pop_elements(call.out, *key, end, count);
}

template <ListEnd end>
void sorted_set_pop(const HandlerCall& call) {
  if (call.args.size() > 3) return call.out.error(errors::syntax);
  const bool counted = call.args.size() == 3;
  const auto wanted = counted ? call.count(2) : 1;
  auto key = wanted ? call.open(1, Kind::sorted_set) : std::nullopt;
  if (!key) return;
  const std::size_t count = std::min(*wanted, key->element_count());
  counted ? call.out.pairs(count) : call.out.array(2 * count);
  pop_elements(call.out, *key, end, count, counted && call.out.resp3);
}

// BLPOP, BRPOP, BZPOPMIN and BZPOPMAX.
template <Kind kind, ListEnd end>
void blocking_pop(const HandlerCall& call) {
  const auto sources =
      pop_sources(call, call.args.subspan(1, call.args.size() - 2), kind, call.args.size() - 1);
  auto key = sources ? first_source(call, *sources, kind == Kind::list ? 2 : 3) : std::nullopt;
  if (key) pop_elements(call.out, *key, end, 1);
}

// LMPOP, ZMPOP and their blocking forms.
template <Kind kind>
void multiple_pop(const HandlerCall& call) {
  const std::size_t first_key = call.spec.has(CommandSpec::blocking) ? 3 : 2;
  const auto key_count = call.count(first_key - 1, 1, "ERR numkeys should be greater than 0");
  if (!key_count) return;
  const std::size_t end_index = first_key + *key_count;
  const bool counted = end_index + 3 == call.args.size() && call.is(end_index + 1, "COUNT");
  if (!counted && end_index + 1 != call.args.size()) return call.out.error(errors::syntax);
  const auto end = end_argument(call, end_index, kind);
  if (!end) return;
  const auto wanted = counted ? call.count(end_index + 2, 1, "ERR count should be greater than 0") : 1;
  const auto sources =
      wanted ? pop_sources(call, call.args.subspan(first_key, *key_count), kind, 1) : std::nullopt;
  auto key = sources ? first_source(call, *sources, 2) : std::nullopt;
  if (!key) return;
  const std::size_t count = std::min(*wanted, key->element_count());
  call.out.array(count);
  pop_elements(call.out, *key, *end, count, /*nested=*/true);
}

void move_element(const HandlerCall& call, ListEnd from, ListEnd to) {
  const auto sources = pop_sources(call, call.args.subspan(1, 1), Kind::list, call.args.size() - 1);
  auto source = sources ? call.open(1, Kind::list) : std::nullopt;
  if (!source) return;
  if (!source->exists()) return start_waiting(call, *sources) ? void() : call.out.null();
  auto destination = call.open(2, Kind::list);
  if (!destination) return;
  const std::string element(source->as<RingList>()->at(from, 0));
  source->as<RingList>()->drop(from, 1);
  call.out.bulk(element);
  destination->ensure<RingList>().push(to, element);
  destination->changed();
  source->changed();
}

void lmove(const HandlerCall& call) {
  const auto from = end_argument(call, 3);
  const auto to = from ? end_argument(call, 4) : std::nullopt;
  if (to) move_element(call, *from, *to);
}

void rpoplpush(const HandlerCall& call) { move_element(call, ListEnd::right, ListEnd::left); }

}  // namespace

Bindings pop_commands() {
  return {
      {"LPOP", list_pop<ListEnd::left>},
      {"RPOP", list_pop<ListEnd::right>},
      {"BLPOP", blocking_pop<Kind::list, ListEnd::left>},
      {"BRPOP", blocking_pop<Kind::list, ListEnd::right>},
      {"LMPOP", multiple_pop<Kind::list>},
      {"BLMPOP", multiple_pop<Kind::list>},
      {"LMOVE", lmove},
      {"BLMOVE", lmove},
      {"RPOPLPUSH", rpoplpush},
      {"BRPOPLPUSH", rpoplpush},
      {"ZPOPMIN", sorted_set_pop<ListEnd::left>},
      {"ZPOPMAX", sorted_set_pop<ListEnd::right>},
      {"BZPOPMIN", blocking_pop<Kind::sorted_set, ListEnd::left>},
      {"BZPOPMAX", blocking_pop<Kind::sorted_set, ListEnd::right>},
      {"ZMPOP", multiple_pop<Kind::sorted_set>},
      {"BZMPOP", multiple_pop<Kind::sorted_set>},
  };
}

}  // namespace redlin::impl
