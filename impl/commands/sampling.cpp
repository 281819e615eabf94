// Random members of sets, hashes and sorted sets.
#include <cstdlib>

#include "impl/commands/call.h"
#include "impl/store/dictionary.h"
#include "impl/store/sorted_set.h"
#include "protocol/resp.h"

namespace redlin::impl {
namespace {

void spop(const HandlerCall& call) {
  if (call.args.size() > 3) return call.out.error(errors::syntax);
  const bool counted = call.args.size() == 3;
  const auto wanted = counted ? call.count(2) : 1;
  auto key = wanted ? call.open(1, Kind::set) : std::nullopt;
  if (!key) return;
  const std::size_t count = std::min(*wanted, key->element_count());
  if (counted) call.out.set(count);
  if (count == 0) return counted ? void() : call.out.null();
  MemberTable& members = *key->as<MemberTable>();
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view member = members.table().sample(call.keys.random).key();
    call.out.bulk(member);
    members.erase(member);
  }
  key->changed();
}

// A negative count allows repeats, and gives exactly that many.
void reply_sample(const HandlerCall& call, const EntryTable& source, std::int64_t count, bool with_values) {
  const auto wanted = static_cast<std::size_t>(std::abs(count));
  if (count < 0 && wanted > resp_elements_max) return call.out.error("ERR value is out of range");
  const std::size_t size = count < 0 ? wanted : std::min(wanted, source.size());
  with_values ? call.out.pairs(size) : call.out.array(size);
  const auto reply = [&](const Entry& entry) {
    if (with_values) call.out.pair();
    call.out.bulk(entry.key());
    if (!with_values) return;
    source.kind() == Kind::hash ? call.out.bulk(entry.string()) : call.out.score(RankedSet::score(entry));
  };
  if (count < 0) {
    for (std::size_t i = 0; i < size; ++i) reply(source.table().sample(call.keys.random));
  } else {
    for (const Entry* entry : source.sample(size, call.keys.random)) reply(*entry);
  }
}

// SRANDMEMBER, HRANDFIELD and ZRANDMEMBER.
template <Kind kind>
void random_elements(const HandlerCall& call) {
  const bool with_values = kind != Kind::set && call.args.size() == 4 &&
                           call.is(3, kind == Kind::hash ? "WITHVALUES" : "WITHSCORES");
  if (call.args.size() > 3 && !with_values) return call.out.error(errors::syntax);
  const bool counted = call.args.size() > 2;
  const auto count = counted ? call.integer(2, -integer_max) : 1;
  if (!count) return;
  if (with_values && std::abs(*count) > integer_max / 2) return call.out.error("ERR value is out of range");
  const auto key = call.open(1, kind);
  if (!key) return;
  const auto* source = key->template as<EntryTable>();
  if (source == nullptr) return counted ? call.out.array(0) : call.out.null();
  counted ? reply_sample(call, *source, *count, with_values)
          : call.out.bulk(source->table().sample(call.keys.random).key());
}

}  // namespace

Bindings sampling_commands() {
  return {
      {"SPOP", spop},
      {"SRANDMEMBER", random_elements<Kind::set>},
      {"HRANDFIELD", random_elements<Kind::hash>},
      {"ZRANDMEMBER", random_elements<Kind::sorted_set>},
  };
}

}  // namespace redlin::impl
