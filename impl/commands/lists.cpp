// Lists. The pops that look at several keys, or may wait, are in pops.cpp.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/collections.h"
#include "impl/store/list.h"

namespace redlin::impl {
namespace {

template <ListEnd end, bool creates>
void push(const HandlerCall& call) {
  auto key = call.open(1, Kind::list);
  if (!key) return;
  if (creates || key->exists()) {
    RingList& list = key->ensure<RingList>();
    for (const std::string_view element : call.args.subspan(2)) list.push(end, element);
    key->changed();
  }
  call.out.count(key->element_count());
}

// Empty when the index is out of range.
std::optional<std::size_t> position_in(const KeyHandle& key, std::int64_t index) {
  const Ranks ranks = IndexRange{index, index}.among(key.element_count());
  return ranks.size() == 0 ? std::nullopt : std::optional(ranks.begin);
}

void lindex(const HandlerCall& call) {
  const auto key = call.open(1, Kind::list);
  if (!key) return;
  if (!key->exists()) return call.out.null();
  const auto index = call.integer(2);
  if (!index) return;
  const auto position = position_in(*key, *index);
  position ? call.out.bulk(key->as<RingList>()->at(ListEnd::left, *position)) : call.out.null();
}

void lset(const HandlerCall& call) {
  auto key = call.open(1, Kind::list);
  if (!key) return;
  if (!key->exists()) return call.out.error(errors::no_such_key);
  const auto index = call.integer(2);
  if (!index) return;
  const auto position = position_in(*key, *index);
  if (!position) return call.out.error("ERR index out of range");
  key->as<RingList>()->replace(*position, call.args[3]);
  key->changed();
  call.out.ok();
}

void lrange(const HandlerCall& call) {
  const auto range = index_range(call, 2);
  const auto key = range ? call.open(1, Kind::list) : std::nullopt;
  if (!key) return;
  const Ranks ranks = range->among(key->element_count());
  RingList* list = key->as<RingList>();
  call.out.array(ranks.size());
  for (std::size_t i = ranks.begin; i < ranks.end; ++i) call.out.bulk(list->at(ListEnd::left, i));
}

void ltrim(const HandlerCall& call) {
  const auto range = index_range(call, 2);
  auto key = range ? call.open(1, Kind::list) : std::nullopt;
  if (!key) return;
  if (RingList* list = key->as<RingList>()) {
    const Ranks kept = range->among(list->size());
    list->drop(ListEnd::right, list->size() - kept.end);
    list->drop(ListEnd::left, kept.begin);
    key->changed();  // Even when nothing was dropped.
  }
  call.out.ok();
}

void linsert(const HandlerCall& call) {
  const bool after = call.is(2, "AFTER");
  if (!after && !call.is(2, "BEFORE")) return call.out.error(errors::syntax);
  auto key = call.open(1, Kind::list);
  if (!key) return;
  RingList* list = key->as<RingList>();
  if (list == nullptr) return call.out.integer(0);
  const std::size_t pivot = list->find(call.args[3], ListEnd::left, 0, list->size());
  if (pivot == list->size()) return call.out.integer(-1);
  list->insert(after ? pivot + 1 : pivot, call.args[4]);
  key->changed();
  call.out.count(list->size());
}

ListEnd end_by_sign(std::int64_t number) { return number < 0 ? ListEnd::right : ListEnd::left; }

// Where 0 means no limit.
std::size_t limit_by_size(std::int64_t number) { return number == 0 ? integer_max : std::abs(number); }

void lrem(const HandlerCall& call) {
  const auto count = call.integer(2, -integer_max);
  auto key = count ? call.open(1, Kind::list) : std::nullopt;
  if (!key) return;
  RingList* list = key->as<RingList>();
  const std::size_t removed =
      list == nullptr ? 0 : list->remove(call.args[3], end_by_sign(*count), limit_by_size(*count));
  key->changed_if(removed > 0);
  call.out.count(removed);
}

struct PositionOptions {
  std::optional<std::int64_t> rank = 1;
  std::optional<std::int64_t> count;
  std::optional<std::int64_t> length_max = 0;
};

std::optional<PositionOptions> position_options(const HandlerCall& call) {
  PositionOptions options;
  for (std::size_t i = 3; i < call.args.size(); i += 2) {
    if (i + 1 == call.args.size()) return call.fail(errors::syntax);
    if (call.is(i, "RANK")) {
      options.rank = call.integer(i + 1, -integer_max);
      if (!options.rank) return std::nullopt;
      if (options.rank == 0)
        return call.fail("ERR RANK can't be zero: 1 is the first match, and -1 the last");
    } else if (call.is(i, "COUNT")) {
      options.count = call.integer(i + 1, 0, "ERR COUNT can't be negative");
      if (!options.count) return std::nullopt;
    } else if (call.is(i, "MAXLEN")) {
      options.length_max = call.integer(i + 1, 0, "ERR MAXLEN can't be negative");
      if (!options.length_max) return std::nullopt;
    } else {
      return call.fail(errors::syntax);
    }
  }
  return options;
}

void lpos(const HandlerCall& call) {
  const auto options = position_options(call);
  const auto key = options ? call.open(1, Kind::list) : std::nullopt;
  if (!key) return;
  RingList* list = key->as<RingList>();
  const ListEnd end = end_by_sign(*options->rank);
  const std::size_t reach = std::min(key->element_count(), limit_by_size(*options->length_max));
  const std::size_t wanted = limit_by_size(options->count.value_or(1));
  std::vector<std::size_t> positions;
  for (std::size_t i = 0, matches = 0; i < reach && positions.size() < wanted; ++i) {
    i = list->find(call.args[2], end, i, reach);
    if (i == reach || ++matches < limit_by_size(*options->rank)) continue;
    positions.push_back(end == ListEnd::left ? i : list->size() - 1 - i);
  }
  if (options->count) {
    call.out.array(positions.size());
  } else if (positions.empty()) {
    call.out.null();
  }
  for (const std::size_t position : positions) call.out.count(position);
}

}  // namespace

Bindings list_commands() {
  return {
      {"LPUSH", push<ListEnd::left, true>},
      {"RPUSH", push<ListEnd::right, true>},
      {"LPUSHX", push<ListEnd::left, false>},
      {"RPUSHX", push<ListEnd::right, false>},
      {"LLEN", count_elements<Kind::list>},
      {"LINDEX", lindex},
      {"LSET", lset},
      {"LRANGE", lrange},
      {"LTRIM", ltrim},
      {"LINSERT", linsert},
      {"LREM", lrem},
      {"LPOS", lpos},
  };
}

}  // namespace redlin::impl
